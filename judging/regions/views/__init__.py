"""The pages of a region study, one module for each tab."""

from typing import Any

from django.shortcuts import get_object_or_404

from cbir_common.web import Request
from judging.regions.forms import lens_of
from judging.studies import access
from judging.studies.models import Kind, Role, Study
from judging.studies.revisions import study_revision
from retrieval.collections.models import Image


def region_study(request: Request, study_id: int, role: Role = Role.RESEARCHER) -> Study:
    return access.study_for(request.user, study_id, role, Kind.REGIONS)


def image_in(study: Study, image_id: int) -> Image:
    return get_object_or_404(study.images.select_related("blob"), pk=image_id)


def live_context(request: Request, study: Study) -> dict[str, Any]:
    return {"study": study, "revision": study_revision(study), "lens": lens_of(study, request.GET)}
