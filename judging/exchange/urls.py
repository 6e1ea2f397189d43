from django.urls import path

from judging.exchange import views
from judging.exchange.data_sets import views as data_sets

EXCHANGE = "studies/<int:study_id>/exchange"

urlpatterns = [
    path(f"{EXCHANGE}/", views.exchange, name="exchange"),
    path(f"{EXCHANGE}/runs/", views.upload_runs, name="exchange-runs"),
    path(f"{EXCHANGE}/labels/", views.upload_labels, name="exchange-labels"),
    path(f"{EXCHANGE}/folders/", views.folder_labels, name="exchange-folders"),
    path(f"{EXCHANGE}/drafts/<uuid:token>/", views.preview, name="exchange-preview"),
    path(f"{EXCHANGE}/export/runs/<int:run_id>/", views.export_run, name="exchange-export-run"),
    path(f"{EXCHANGE}/export/<str:name>", views.export, name="exchange-export"),
    path(f"{EXCHANGE}/data-set/", data_sets.publish, name="data-set"),
    path(f"{EXCHANGE}/data-set/archive", data_sets.download, name="data-set-download"),
    path("studies/import/", data_sets.take_in, name="data-set-import"),
]
