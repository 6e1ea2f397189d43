from django import template
from django.contrib.auth.models import User

from judging.judgments import queue, tiles
from judging.pages.navigation import navigation_of
from judging.studies import access
from judging.studies.models import Role, Study
from retrieval.collections.access import RESEARCH_PERMISSION, visible_to

register = template.Library()
register.filter(tiles.choices)
register.filter("navigation", navigation_of)


@register.filter
def leads(user: User, study: Study) -> bool:
    return user.is_authenticated and access.role_in(user, study.pk) == Role.OWNER


@register.filter
def sees_results(user: User, study: Study) -> bool:
    return access.role_in(user, study.pk) in access.at_least(Role.RESEARCHER)


@register.filter
def awaits_rulings(study: Study) -> bool:
    return queue.items_in(study.pk).filter(disputed=True, label=None).exists()


@register.filter
def researches(user: User) -> bool:
    """False for somebody who only assesses, and so sees nothing but their queue."""
    return user.has_perm(RESEARCH_PERMISSION) or visible_to(user).exists()


@register.filter
def spelled_out(value: object) -> str:
    """A value of a run's provenance, without the braces and quotes of JSON."""
    if isinstance(value, dict):
        return ", ".join(
            f"{name} ({spelled_out(item)})" if isinstance(item, dict | list) else f"{name} {item}"
            for name, item in value.items()
        )
    return ", ".join(map(spelled_out, value)) if isinstance(value, list) else str(value)
