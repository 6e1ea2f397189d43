from django.urls import path

from retrieval.search import views

SEARCH = "collections/<int:collection_id>/search"

urlpatterns = [
    path("image-hosts/", views.image_hosts, name="hosts"),
    path(f"{SEARCH}/upload", views.upload, name="search-upload"),
    path(f"{SEARCH}/fetch", views.fetch, name="search-fetch"),
    path(f"{SEARCH}/pictures/<str:token>/<slug:size>.jpg", views.picture_file, name="search-picture"),
    path(f"{SEARCH}/region.jpg", views.region_file, name="search-region"),
    path(f"{SEARCH}/matches/<int:image_id>/", views.match_page, name="search-matches"),
]
