from django import template
from django.contrib.auth.models import User

from judging.studies import access
from judging.studies.models import Role, Study
from retrieval.collections.access import RESEARCH_PERMISSION, visible_to

register = template.Library()


@register.filter
def leads(user: User, study: Study) -> bool:
    return access.role_in(user, study.pk) == Role.OWNER


@register.filter
def researches(user: User) -> bool:
    """False for somebody who only assesses, and so sees nothing but their queue."""
    return user.has_perm(RESEARCH_PERMISSION) or visible_to(user).exists()
