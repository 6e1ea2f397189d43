from django import template
from django.contrib.auth.models import User

from cbir_site.accounts import invitations
from judging.studies.models import Study

register = template.Library()


@register.simple_tag
def resettable_members(user: User, study: Study) -> set[int]:
    return set(invitations.resettable(user).filter(memberships__study=study).values_list("pk", flat=True))
