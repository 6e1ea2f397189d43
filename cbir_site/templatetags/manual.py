"""Tags by which every template can explain a word, or point into the manual."""

from django import template

from cbir_common import glossary
from cbir_site.manual.pages import address

register = template.Library()
register.simple_tag(glossary.term)
register.simple_tag(address, name="manual")
