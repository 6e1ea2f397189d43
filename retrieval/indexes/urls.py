from django.urls import path

from retrieval.indexes import views
from retrieval.indexes.networks import views as networks

urlpatterns = [
    path("models/", networks.model_page, name="models"),
    path("models/revision", networks.revision, name="models-revision"),
    path("models/remove", networks.remove, name="model-remove"),
    path("collections/<int:collection_id>/indexes/", views.index_page, name="collection-indexes"),
    path("collections/<int:collection_id>/indexes/build", views.build, name="collection-index-build"),
    path(
        "collections/<int:collection_id>/indexes/import", views.import_vectors, name="collection-index-import"
    ),
]
