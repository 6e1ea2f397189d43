from django.urls import path

from retrieval.ingest import navigation, views
from retrieval.ingest.catalogue import views as catalogue

CATALOGUE = "collections/<int:collection_id>/catalogue"

urlpatterns = [
    path("collections/", views.collection_list, name="collections"),
    path("collections/<int:collection_id>/", views.collection_page, name="collection"),
    path("collections/<int:collection_id>/more/", navigation.more, name="collection-more"),
    path("collections/<int:collection_id>/revision", views.revision, name="collection-revision"),
    path("collections/<int:collection_id>/upload", views.upload, name="collection-upload"),
    path("collections/<int:collection_id>/folder", views.add_server_folder, name="collection-folder"),
    path("collections/<int:collection_id>/skipped/", views.skipped, name="collection-skipped"),
    path("collections/<int:collection_id>/skipped/<int:job_id>/", views.skipped, name="collection-skipped"),
    path("collections/<int:collection_id>/describe", views.describe, name="collection-describe"),
    path("collections/<int:collection_id>/sharing/", views.sharing, name="collection-sharing"),
    path("collections/<int:collection_id>/delete/", views.delete, name="collection-delete"),
    path(f"{CATALOGUE}/", catalogue.page, name="collection-catalogue"),
    path(f"{CATALOGUE}/upload", catalogue.upload, name="catalogue-upload"),
    path(f"{CATALOGUE}/import", catalogue.confirm, name="catalogue-import"),
    path(f"{CATALOGUE}/fields", catalogue.choose_fields, name="catalogue-fields"),
    path(f"{CATALOGUE}/fetch", catalogue.fetch_all, name="catalogue-fetch"),
    path(f"{CATALOGUE}/retry", catalogue.retry, name="catalogue-retry"),
    path("images/<int:image_id>/", views.image_page, name="image"),
    path("images/<int:image_id>/<slug:size>.jpg", views.image_file, name="image-file"),
]
