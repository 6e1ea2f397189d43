from django import template

from retrieval.collections import access, fetching
from retrieval.ingest.navigation import navigation_for

register = template.Library()
register.filter("owns", access.owns)
register.filter("fetch_failure", fetching.a_failure)
register.filter("navigation_for", navigation_for)
