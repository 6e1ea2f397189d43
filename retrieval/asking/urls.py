from django.urls import path

from retrieval.asking import views

SEARCH = "collections/<int:collection_id>/search"

urlpatterns = [
    path("image-hosts/", views.image_hosts, name="hosts"),
    path(f"{SEARCH}/fetch", views.fetch, name="search-fetch"),
    path(f"{SEARCH}/region.jpg", views.region_file, name="search-region"),
    path(f"{SEARCH}/matches/<int:image_id>/", views.match_page, name="search-matches"),
]
