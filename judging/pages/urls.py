from django.urls import path

from judging.pages import search

urlpatterns = [path("collections/<int:collection_id>/search/", search.search_page, name="search")]
