from django.urls import include, path

from judging.learning import collection_views, views

study_pages = [
    path("", views.what_matters, name="feedback"),
    path("pool", views.pool_mixes, name="feedback-pool"),
    path("profiles/", views.profile_list, name="feedback-profiles"),
    path("profiles/settings", views.change_learning, name="feedback-settings"),
    path("runs/", views.feedback_runs, name="feedback-runs"),
    path("experiments/", views.experiment_list, name="feedback-experiments"),
    path("template", views.add_template, name="feedback-template"),
]

urlpatterns = [
    path("studies/<int:study_id>/feedback/", include(study_pages)),
    path("collections/<int:collection_id>/categories/", collection_views.browse, name="categories"),
    path("collections/<int:collection_id>/search/judgments", collection_views.save_marks, name="save-marks"),
]
