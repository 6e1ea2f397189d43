from django.urls import path

from retrieval.search import views

urlpatterns = [
    path("collections/<int:collection_id>/search/", views.search_page, name="search"),
    path("collections/<int:collection_id>/search/upload", views.upload, name="search-upload"),
    path(
        "collections/<int:collection_id>/search/pictures/<str:token>/<slug:size>.jpg",
        views.picture_file,
        name="search-picture",
    ),
]
