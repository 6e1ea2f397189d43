from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from cbir_common.errors import InputError
from cbir_common.web import Request, cleaned
from judging.runs.engines import running, services
from judging.runs.engines.forms import EngineForm
from judging.runs.engines.presets import PRESETS, settings_of
from judging.runs.engines.previews import with_pictures
from judging.runs.models import Engine
from judging.studies import access
from retrieval.collections import hosts

ANSWER_SHOWN = 5000


def _engine(request: Request, study_id: int, engine_id: int | None) -> Engine:
    study = access.study_for(request.user, study_id)
    return Engine(study=study) if engine_id is None else get_object_or_404(study.engines, pk=engine_id)


@sensitive_post_parameters("headers")
def edit(request: Request, study_id: int, engine_id: int | None = None) -> HttpResponse:
    """The page's script posts the form and shows the answer in place, so typed secrets need not come back."""
    engine = _engine(request, study_id, engine_id)
    if request.method == "POST":
        form, action = EngineForm(request.POST), request.POST.get("action")
        form.fields["name"].required = action != "try"
        cleaned(form)
        if action == "try":
            return JsonResponse({"html": _tried(request, engine, form)})
        _save(request, engine, form, and_run=action == "run")
        return JsonResponse({"onward": reverse("runs", args=[study_id])})
    preset = request.GET.get("preset", "")
    initial: dict[str, Any] = {name: getattr(engine, name) for name in services.FIELDS}
    form = EngineForm(initial=initial | (settings_of(preset) if preset in PRESETS else {}))
    example = PRESETS[preset].header if preset in PRESETS else "Authorization: Bearer …"
    form.fields["headers"].widget.attrs["placeholder"] = example
    context = {
        "study": engine.study,
        "engine": engine,
        "form": form,
        "presets": PRESETS,
        "preset": preset,
        "hosts": sorted(hosts.listed()),
    }
    return render(request, "runs/engine.html", context)


def _tried(request: Request, stored: Engine, form: EngineForm) -> str:
    query = services.query_to_try(stored.study, form.cleaned_data["sample"])
    tried = services.try_engine(stored, form.engine_fields, form.new_headers, request.user, query)
    results = with_pictures(tried.results)
    context = {
        "reply": tried.reply,
        "answer": tried.answer[:ANSWER_SHOWN],
        "results": results,
        "problems": list(dict.fromkeys(result["problem"] for result in results if "problem" in result)),
        "unknown": sum(not (result["image"] or result["picture"]) for result in results),
        "dropped": stored.secret_file and form.new_headers is None and not tried.with_secrets,
    }
    return render_to_string("runs/tried.html", context)


def _save(request: Request, stored: Engine, form: EngineForm, and_run: bool) -> None:
    engine = services.save_engine(stored, form.engine_fields, form.new_headers, request.user)
    messages.success(request, f"The engine “{engine}” is saved.")
    if stored.secret_file and form.new_headers is None and not engine.secret_file:
        messages.warning(request, "Its host has changed, so its secret headers were removed.")
    if and_run:
        try:
            running.queue_run(engine, request.user)
        except InputError as error:
            messages.warning(request, f"It has not been run. {error}")


@require_POST
def run(request: Request, study_id: int, engine_id: int) -> HttpResponse:
    queued = running.queue_run(
        _engine(request, study_id, engine_id), request.user, request.POST.get("name", "").strip()
    )
    messages.success(request, f"“{queued}” is queued. Only results that nobody has judged will need judging.")
    return redirect("runs", study_id)


@require_POST
def resume(request: Request, study_id: int, run_id: int) -> HttpResponse:
    stopped = get_object_or_404(access.study_for(request.user, study_id).runs, pk=run_id)
    running.resume_run(stopped, request.user)
    return redirect("runs", study_id)


@require_POST
def delete(request: Request, study_id: int, engine_id: int) -> HttpResponse:
    engine = _engine(request, study_id, engine_id)
    services.delete_engine(engine)
    messages.success(request, f"The engine “{engine}” is deleted. Its runs stay.")
    return redirect("runs", study_id)
