from django.urls import path

from judging.exchange import views

EXCHANGE = "studies/<int:study_id>/exchange"

urlpatterns = [
    path(f"{EXCHANGE}/", views.exchange, name="exchange"),
    path(f"{EXCHANGE}/runs/", views.upload_runs, name="exchange-runs"),
    path(f"{EXCHANGE}/labels/", views.upload_labels, name="exchange-labels"),
    path(f"{EXCHANGE}/folders/", views.folder_labels, name="exchange-folders"),
    path(f"{EXCHANGE}/drafts/<uuid:token>/", views.preview, name="exchange-preview"),
    path(f"{EXCHANGE}/export/runs/<int:run_id>/", views.export_run, name="exchange-export-run"),
    path(f"{EXCHANGE}/export/<str:name>", views.export, name="exchange-export"),
]
