"""The pages under a study's Feedback tab."""

from typing import Any

import numpy as np
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from cbir_common import charts
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import kind_of
from cbir_common.web import Request, back, cleaned, page_of, whole_numbers
from cbir_common.wording import counted
from judging.learning import analysis, experiments, figures, profile_jobs, profiles, residual, template
from judging.learning.forms import ExperimentForm, LearningForm
from judging.learning.models import Experiment, learning_of
from judging.runs import pools
from judging.runs.residuals import Training
from judging.setup import topic_lists
from judging.studies import access
from judging.studies.models import Role, Study, Topic
from judging.studies.revisions import study_revision
from retrieval.engine import methods
from retrieval.engine.feedback.holdout import FEWEST_OF_EACH, FOLDS
from retrieval.engine.feedback.strategies import STRATEGIES

TRIANGLES_A_PAGE = 12
PROFILES_A_PAGE = 50


def _render(request: Request, study: Study, name: str, revision: str, **context: Any) -> HttpResponse:
    return render(request, f"feedback/{name}.html", {"study": study, "revision": revision, **context})


def what_matters(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    if hasattr(study, "residual"):
        return redirect("feedback-runs", study.pk)
    revision = study_revision(study)
    stored = analysis.current(study, request.user)
    findings = stored.findings
    topics = findings.get("topics", [])
    page = page_of(request, topics, TRIANGLES_A_PAGE)
    for topic in page:
        columns = (findings["descriptors"], topic["weights"], topic["low"], topic["high"])
        topic["estimates"] = list(zip(*columns, strict=True))
        topic["unjudged"] = sum(share < analysis.WELL_JUDGED for share in topic["judged"])
    return _render(
        request,
        study,
        "matters",
        revision,
        analysis=stored,
        jobs=[stored.job],
        findings=findings,
        single=list(zip(findings.get("descriptors", ()), findings.get("single", ()), strict=False)),
        gains=figures.gains(findings, page) if "overall" in findings else None,
        page=page,
        triangles=[(topic, f"triangle-{topic['id']}", figures.triangle(findings, topic)) for topic in page],
        unjudged_topics=sum(min(topic["judged"]) < analysis.WELL_JUDGED for topic in topics),
        limits={"folds": FOLDS, "fewest": FEWEST_OF_EACH, "judged": analysis.WELL_JUDGED},
    )


@require_POST
def pool_mixes(request: Request, study_id: int) -> HttpResponse:
    runs = analysis.pool_mixes(access.study_for(request.user, study_id), request.user)
    messages.success(request, f"{counted(len(runs), 'run')} queued. The results will join the pool.")
    return back(request)


def profile_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    learning = learning_of(study)
    listed = topic_lists.matching(study.topics.all(), request.GET.get("find", ""))
    page = page_of(request, listed, PROFILES_A_PAGE)
    topics = list(page)
    newest = profiles.newest(topics)
    labelled = set(topic_lists.taught(Topic.objects.filter(pk__in=[topic.pk for topic in topics])))
    behind = [one for one in topics if one in labelled and not profiles.is_current(newest.get(one.pk), one)]
    if behind and not hasattr(study, "residual"):
        profile_jobs.queue_learning(behind, study.scope)
    weights = {topic: methods.parse(profile.method).weights for topic, profile in newest.items()}
    names = dict.fromkeys(
        name for some in [methods.parse(learning.method).weights, *weights.values()] for name in some
    )
    return _render(
        request,
        study,
        "profiles",
        study_revision(study),
        page=page,
        rows=[(topic, topic in labelled, newest.get(topic.pk), weights.get(topic.pk)) for topic in topics],
        colours=charts.descriptor_colours(list(names)),
        learning=learning,
        lowest_relevant=study.scale[study.threshold],
        form=LearningForm(instance=learning),
    )


@require_POST
def change_learning(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id, Role.OWNER)
    profile_jobs.change_learning(study, **cleaned(LearningForm(request.POST)))
    messages.success(request, "Saved. Each profile is learned anew when it is next needed.")
    return back(request)


def feedback_runs(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision, runs = study_revision(study), pools.current_runs(study)
    if request.method == "POST":
        compared = runs.filter(pk__in=whole_numbers(request.POST.getlist("runs")))
        residual.queue_feedback_runs(study, request.POST.getlist("kinds"), compared, request.user)
        return redirect("feedback-runs", study.pk)
    if hasattr(study, "residual"):
        trainings = Training.objects.filter(topic__study=study).select_related("topic").order_by("topic")
        return _render(request, study, "training", revision, page=page_of(request, trainings))
    return _render(
        request,
        study,
        "runs",
        revision,
        runs=runs,
        jobs=Job.objects.filter(scope=study.scope, kind=kind_of(residual.make)).order_by("-pk")[:1],
        kinds=residual.KINDS,
        start=learning_of(study).method,
        residuals=study.residuals.filter(study__in=access.studies_of(request.user)).select_related("study"),
    )


def experiment_list(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    revision, form = study_revision(study), ExperimentForm(request.POST or None)
    if form.is_valid():
        experiments.queue_experiment(study, user=request.user, **form.cleaned_data)
        return redirect("feedback-experiments", study.pk)
    listed = study.experiments.select_related("job")
    chosen = whole_numbers(request.GET.getlist("experiment"))
    shown = get_object_or_404(listed, pk=chosen[0]) if chosen else listed.first()
    outcome = _outcome(shown) if shown and shown.findings else {"jobs": [shown.job] if shown else []}
    return _render(
        request, study, "experiments", revision, form=form, listed=listed[:20], shown=shown, **outcome
    )


def _outcome(experiment: Experiment) -> dict[str, Any]:
    findings = experiment.findings
    gain = np.array(findings["map"], float) - np.array(findings["unrefined"], float)
    rows = [
        {"title": STRATEGIES[name].title, "gain": gain[at, -1], "p": findings["p"][at]}
        | {"significant": findings["significant"][at]}
        | {column: findings[column][at][-1] for column in ("map", "unrefined", "margin", "found")}
        for at, name in enumerate(experiment.strategies)
    ]
    return {
        "rows": rows,
        "best": max(
            (row for row in rows if row["map"] is not None), key=lambda row: row["gain"], default=None
        ),
        "map_chart": figures.by_round(experiment, findings["map"], "MAP", findings["unrefined"]),
        "gain_chart": figures.by_round(experiment, gain, "Gain in MAP", margins=findings["margin"]),
    }


@require_POST
def add_template(request: Request, study_id: int) -> HttpResponse:
    study = access.study_for(request.user, study_id)
    added = template.add_six_categories(study, request.user)
    messages.success(request, f"{counted(len(added), 'topic')} added. Give each some query pictures.")
    return redirect("topics", study.pk)
