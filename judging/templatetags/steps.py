from typing import Any

from django import template
from django.contrib.auth.models import User

from judging.pages import next_step as steps
from judging.pages.design import design_warning
from judging.pages.standing import standing_of
from judging.studies import access
from judging.studies.models import Role, Study
from retrieval.collections.models import Collection

register = template.Library()

ON_THE_WAY = {"study-pictures", "topics", "runs", "study-judging", "exchange"}
ON_THE_WAY |= {"regions-classes", "regions-draw", "regions-runs", "regions-files"}
"""Where a step ends. Elsewhere people have come for something else."""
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
    belongs = here not in (step.page, *step.not_on) and here in (step.only_on or [here])
    offered = belongs and steps.can_take(step, study, user)
    warned = here in WARNED_ON and not step.only_on
    return {
        "step": step if offered else None,
        "stands_out": here in ON_THE_WAY,
        "warning": design_warning(study, standing) if warned else "",
    }


@register.simple_tag
def study_awaiting(user: User, collection: Collection) -> Study | None:
    """The person's newest study that has yet to take any pictures from the collection."""
    return (
        access.studies_of(user, Role.OWNER).filter(collection=collection, last_image_id=0, runs=None).last()
    )
