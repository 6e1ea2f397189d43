from django.urls import path

from retrieval.indexes import views

urlpatterns = [
    path("collections/<int:collection_id>/indexes/", views.index_page, name="collection-indexes"),
    path("collections/<int:collection_id>/indexes/build", views.build, name="collection-index-build"),
    path(
        "collections/<int:collection_id>/indexes/import", views.import_vectors, name="collection-index-import"
    ),
]
