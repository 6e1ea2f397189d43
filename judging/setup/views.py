from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, back, cleaned, revision_response
from judging.setup import members, services
from judging.setup.forms import MemberForm, NewStudy, StudySettings
from judging.setup.picture_views import is_filling
from judging.setup.starts import start_study
from judging.studies import access
from judging.studies.models import Role
from judging.studies.revisions import study_revision
from retrieval.collections.access import require_researcher
from retrieval.collections.services import user_named


def new_study(request: Request) -> HttpResponse:
    require_researcher(request.user)
    form = NewStudy(request.user, request.POST or None, initial={"collection": request.GET.get("collection")})
    if form.is_valid():
        study = start_study(request.user, **form.cleaned_data)
        if not study.last_image_id or is_filling(study):
            return redirect("study-pictures", study.pk)
        return redirect(study)
    return render(request, "studies/new.html", {"form": form})


def revision(request: Request, study_id: int) -> HttpResponse:
    return revision_response(request, study_revision(access.any_study_for(request.user, study_id)))


def study_settings(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    form = StudySettings(request.POST or None, instance=study)
    if form.is_valid():
        services.change_settings(study, **form.changes())
        messages.success(request, "The settings are saved.")
        return redirect("study-settings", study.pk)
    context = {
        "study": study,
        "form": form,
        "image_count": study.images.count(),
        "waiting": services.waiting_images(study).count(),
        "withdrawn": study.withdrawn_images.order_by("name"),
    }
    return render(request, "studies/settings.html", context)


@require_POST
def take_in(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    if services.take_in_images(study, request.user):
        then = "Its methods are running again."
    elif study.engines.exists():
        then = "Run the engines again to see what they find now."
    else:
        then = "Earlier runs must be made or imported again."
    messages.success(request, f"The new pictures are in the study. {then}")
    return back(request)


@require_POST
def withdraw_image(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    name, restore = request.POST.get("name", "").strip(), "restore" in request.POST
    if not (image := study.all_images.filter(name=name).first()):
        raise InputError(f"The study has no picture named “{name}”. Give the name with its folder.")
    services.withdraw_image(study, image, not restore)
    done = "is back in the study." if restore else "is withdrawn. You can restore it under Settings."
    messages.success(request, f"{image.name} {done}")
    return back(request)


@require_POST
def set_role(request: Request, study_id: int) -> HttpResponse:
    study = access.any_study_for(request.user, study_id, Role.OWNER)
    given = cleaned(MemberForm(request.POST))
    user, role = user_named(given["username"]), given["role"]
    if given["joins"] and study.memberships.filter(user=user).exclude(role=role).exists():
        raise InputError(f"{user} is in the team already, with another role. Change it in the list.")
    members.set_role(study, user, role or None)
    messages.success(request, f"The role of {user} is {role}." if role else f"{user} has left the team.")
    return back(request) if access.role_in(request.user, study_id) == Role.OWNER else redirect("home")
