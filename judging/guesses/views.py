from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from cbir_common.web import Request, cleaned
from judging.guesses import built_in, endpoints, services, vision
from judging.guesses.forms import CapForm, EndpointForm
from judging.guesses.models import Guesser
from judging.judgments.models import PoolItem
from judging.studies import access
from judging.studies.revisions import study_revision
from retrieval.collections import hosts, http


def guesser_for(request: Request, study_id: int, guesser_id: int) -> Guesser:
    return get_object_or_404(access.study_for(request.user, study_id).guessers, pk=guesser_id)


def endpoint_for(request: Request, study_id: int, guesser_id: int) -> Guesser:
    guessers = access.study_for(request.user, study_id).guessers
    return get_object_or_404(guessers, pk=guesser_id, source=Guesser.Source.ENDPOINT)


def overview(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision, guessers = study_revision(study), services.listed(study)
    context = {
        "study": study,
        "revision": revision,
        "guessers": guessers,
        "has_built_in": any(guesser.networks for guesser in guessers),
        "missing": built_in.missing(),
        "has_labels": PoolItem.objects.filter(topic__study=study, grade__isnull=False).exists(),
    }
    return render(request, "guesses/overview.html", context)


@require_POST
def start_built_in(request: Request, study_id: int) -> HttpResponse:
    built_in.start(access.study_for(request.user, study_id), request.user)
    return redirect("guesses", study_id)


@sensitive_post_parameters("key")
def edit(request: Request, study_id: int, guesser_id: int | None = None) -> HttpResponse:
    if guesser_id is None:
        guesser = endpoints.new_endpoint(access.study_for(request.user, study_id))
    else:
        guesser = endpoint_for(request, study_id, guesser_id)
    if request.method == "POST":
        given = cleaned(form := EndpointForm(request.POST))
        saved = endpoints.save_endpoint(
            guesser, {name: given[name] for name in endpoints.FIELDS}, form.new_key
        )
        if guesser.secret_file and form.new_key is None and not saved.secret_file:
            messages.warning(request, "Its host has changed, so its key was removed.")
        return redirect("guesser-ask", study_id, saved.pk)
    form = EndpointForm(initial={name: getattr(guesser, name) for name in endpoints.FIELDS})
    context = {"study": guesser.study, "guesser": guesser, "form": form, "hosts": sorted(hosts.listed())}
    return render(request, "guesses/endpoint.html", context)


def ask(request: Request, study_id: int, guesser_id: int) -> HttpResponse:
    guesser = endpoint_for(request, study_id, guesser_id)
    if request.method == "POST":
        endpoints.start(guesser, request.user, cleaned(CapForm(request.POST))["most_requests"])
        return redirect("guesses", study_id)
    left = endpoints.outstanding(guesser)
    first = next(iter(left.pairs(1)), None)
    context = {
        "study": guesser.study,
        "guesser": guesser,
        "left": left,
        "host": http.target_of(guesser.url).address,
        "sent": vision.SENT,
        "first": first,
        "parts": vision.message(guesser, first) if first else [],
    }
    return render(request, "guesses/ask.html", context)


@require_POST
def switch(request: Request, study_id: int, guesser_id: int) -> HttpResponse:
    services.switch(guesser_for(request, study_id, guesser_id), counts="restore" in request.POST)
    return redirect("guesses", study_id)


@require_POST
def delete(request: Request, study_id: int, guesser_id: int) -> HttpResponse:
    services.delete(guesser := guesser_for(request, study_id, guesser_id))
    messages.success(request, f"The guesses of “{guesser}” are deleted.")
    return redirect("guesses", study_id)
