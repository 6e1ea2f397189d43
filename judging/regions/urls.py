from django.urls import path

from judging.regions.views import classes, draw, import_export, inspect, preview, score, truth

STUDY = "studies/<int:study_id>/regions"
IMAGE = f"{STUDY}/images/<int:image_id>"
SHEET = "draw/<uuid:token>"

urlpatterns = [
    path(f"{STUDY}/", score.scores, name="regions-score"),
    path(f"{STUDY}/suppress/", score.suppress, name="regions-score-suppress"),
    path(f"{STUDY}/measure/", score.measure, name="regions-score-measure"),
    path(f"{STUDY}/measure/<int:run_id>.csv", score.measurements, name="regions-measurements"),
    path(f"{STUDY}/scale", score.set_scale, name="regions-scale"),
    path(f"{STUDY}/look/", inspect.gallery, name="regions-look"),
    path(f"{IMAGE}/", inspect.image_page, name="regions-look-image"),
    path(f"{IMAGE}/outcomes", inspect.image_outcomes, name="regions-outcomes"),
    path(f"{STUDY}/truth/", truth.overview, name="regions-truth"),
    path(f"{STUDY}/truth/choose", truth.choose, name="regions-choose-all"),
    path(f"{STUDY}/truth/audit", truth.audit, name="regions-audit"),
    path(f"{IMAGE}/outlines/", truth.image_page, name="regions-truth-image"),
    path(f"{IMAGE}/choose", truth.choose, name="regions-choose"),
    path(f"{IMAGE}/draw", truth.draw_on, name="regions-draw-on"),
    path(f"{STUDY}/runs/", import_export.run_list, name="regions-runs"),
    path(f"{STUDY}/files/", import_export.files_page, name="regions-files"),
    path(f"{STUDY}/import", preview.import_files, name="regions-import"),
    path(f"{STUDY}/export", import_export.export, name="regions-export"),
    path(f"{STUDY}/classes/", classes.class_list, name="regions-classes"),
    path(f"{STUDY}/classes/<int:topic_id>", classes.change_class, name="regions-class"),
    path(f"{STUDY}/draw/", draw.overview, name="regions-draw"),
    path(f"{STUDY}/draw/next", draw.next_sheet, name="regions-next"),
    path(f"{SHEET}/", draw.editor, name="regions-sheet"),
    path(f"{SHEET}/drawings", draw.drawings, name="regions-drawings"),
    path(f"{SHEET}/box-to-mask", draw.box_to_mask, name="regions-box-to-mask"),
    path(f"{SHEET}/picture/<str:size>", draw.picture_file, name="regions-sheet-file"),
]
