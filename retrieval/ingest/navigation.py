"""A collection's tabs, and the page More."""

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render

from cbir_common.navigation import Navigation, Place
from cbir_common.web import Request
from retrieval.collections import access
from retrieval.collections.models import Collection

SETTINGS = Place(
    "Settings", "collection-sharing", "Rename, share or delete the collection.", "collection-delete"
)
CATALOGUE = Place("Catalogue", "collection-catalogue", also="catalogue")
TABS = [
    Place("Pictures", "collection", also="image"),
    Place("Search", "search"),
    CATALOGUE,
    Place("More", "collection-more"),
]
PAGES = {
    "The collection": [
        Place("Keywords", "keywords", "See the words that its pictures are found by."),
        Place("Categories", "categories", "Browse the pictures by the topics that studies have judged."),
        SETTINGS,
    ],
    "How it is searched": [
        Place(
            "Indexes", "collection-indexes", "Prepare it for other kinds of search, or for your own vectors."
        ),
        Place("Distances", "distances", "See how much quality a faster search would cost."),
    ],
}


def navigation_for(collection: Collection, user: User) -> Navigation:
    owns = access.owns(user, collection)
    return Navigation([tab for tab in TABS if owns or tab != CATALOGUE], PAGES)


def more(request: Request, collection_id: int) -> HttpResponse:
    collection = access.readable_collection(request.user, collection_id)
    useless = [] if access.owns(request.user, collection) else [SETTINGS.url_name]
    groups = navigation_for(collection, request.user).more_without(useless)
    return render(request, "collections/more.html", {"collection": collection, "groups": groups})
