from django.urls import path

from retrieval.ingest import views

urlpatterns = [
    path("collections/", views.collection_list, name="collections"),
    path("collections/<int:collection_id>/", views.collection_page, name="collection"),
    path("collections/<int:collection_id>/revision", views.revision, name="collection-revision"),
    path("collections/<int:collection_id>/upload", views.upload, name="collection-upload"),
    path("collections/<int:collection_id>/folder", views.add_server_folder, name="collection-folder"),
    path("collections/<int:collection_id>/skipped/", views.skipped, name="collection-skipped"),
    path("collections/<int:collection_id>/skipped/<int:job_id>/", views.skipped, name="collection-skipped"),
    path("collections/<int:collection_id>/describe", views.describe, name="collection-describe"),
    path("collections/<int:collection_id>/sharing/", views.sharing, name="collection-sharing"),
    path("collections/<int:collection_id>/delete/", views.delete, name="collection-delete"),
    path("images/<int:image_id>/", views.image_page, name="image"),
    path("images/<int:image_id>/<slug:size>.jpg", views.image_file, name="image-file"),
]
