from django import template

from retrieval.collections import access

register = template.Library()
register.filter("owns", access.owns)
