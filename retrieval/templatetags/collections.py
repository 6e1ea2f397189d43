from django import template

from retrieval.collections import access, fetching

register = template.Library()
register.filter("owns", access.owns)
register.filter("fetch_failure", fetching.a_failure)
