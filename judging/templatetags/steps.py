from typing import Any

from django import template

from judging.pages import next_step as steps
from judging.pages.design import design_warning
from judging.pages.standing import standing_of
from judging.studies.models import Study

register = template.Library()

WARNED_ON = ("topics", "runs")
"""Where the design can be mended. The Judging page gives the warning itself."""


@register.simple_tag(takes_context=True)
def guidance(context: template.Context, study: Study) -> dict[str, Any] | None:
    """None where it differs among the researchers who share this rendering: each page keeps its own."""
    user, match = context["user"], context["request"].resolver_match
    here, standing = match.url_name if match else "", standing_of(study)
    if not (step := steps.next_step(study, standing)):
        return {"step": None}
    if step in steps.PERSONAL and not user.is_authenticated:
        return None
    offered = here != step.page and here in (step.only_on or [here]) and steps.can_take(step, study, user)
    warned = here in WARNED_ON and not step.only_on
    return {"step": step if offered else None, "warning": design_warning(study, standing) if warned else ""}
