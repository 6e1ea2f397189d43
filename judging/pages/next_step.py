"""The one thing to do next in a study, worked out from what the study holds."""

from dataclasses import dataclass, replace

from django.contrib.auth.models import User

from judging.judgments import work
from judging.pages.standing import Standing
from judging.studies import access
from judging.studies.models import Kind, Question, Role, Study
from retrieval.collections.access import owns


@dataclass(frozen=True)
class Step:
    page: str
    """The name of the URL at which it is taken."""
    action: str
    reason: str
    only_on: tuple[str, ...] = ()
    """The pages that offer it, if not all do."""
    not_on: tuple[str, ...] = ()
    """The pages that are another way to take it."""


ADD_PICTURES = Step("study-pictures", "add pictures", "The study has no pictures to search yet.")
USE_PICTURES = Step("study-pictures", "use the pictures", "New pictures are waiting to join the study.")
VECTORS = Step("study-pictures", "import your vectors", "The pictures have no vectors of yours yet.")
ADDING_QUERIES, ADDING_RUNS = ("topics-preview", "topics-pick"), ("engine-new", "engine", "exchange-preview")
QUERIES = Step("topics", "add queries", "The study has nothing to search for yet.", not_on=ADDING_QUERIES)
ONLY_QUERIES = replace(QUERIES, reason="No pictures are needed if your engine gives their addresses.")
LABELS = Step(
    "exchange-folders",
    "import labels",
    "The benchmark's labels say what is relevant.",
    not_on=("exchange-preview",),
)
METHODS = Step("runs", "choose the methods", "Each method will search for every query.", not_on=ADDING_RUNS)
OWN_METHOD = replace(METHODS, action="run your vectors", reason="They will search for every query.")
ENGINE = replace(METHODS, action="run your engine", reason="It will be asked every query.")
ENGINE_AGAIN = replace(
    METHODS, action="run it again", reason="Once you have changed your engine, see whether it got better."
)
AWAIT_RUNS = Step("study-judging", "judging", "The runs are still searching.")
JUDGE = Step("study-judging", "judging", "There are pictures to judge.")
RESULTS = Step("results", "see the results", "The scores are ready.", ("runs", "exchange"))
IMPORTS = ("regions-files", "regions-import")
CLASSES = Step("regions-classes", "name the classes", "Say which kinds of thing to outline.", not_on=IMPORTS)
DRAW = Step(
    "regions-draw", "draw", "Outline the things in some pictures, or import their outlines.", not_on=IMPORTS
)
DETECT = Step(
    "regions-runs",
    "add a run",
    "A detector's results are scored against the outlines.",
    not_on=("regions-import",),
)
REGION_RESULTS = Step(
    "regions-score", "see the results", "The scores are ready.", ("regions-runs", "regions-files")
)

RUN_STEPS = {Question.ENGINE.value: ENGINE, Question.VECTORS.value: OWN_METHOD}
PERSONAL = (ADD_PICTURES, USE_PICTURES, VECTORS, JUDGE)
"""Not every researcher of a study can take these."""


def next_step(study: Study, standing: Standing) -> Step | None:
    if not standing.has_had_runs and (step := _picture_step(study, standing)):
        return step
    return _region_step(standing) if study.kind == Kind.REGIONS else _search_step(study, standing)


def _picture_step(study: Study, standing: Standing) -> Step | None:
    """A study that was made without a question may mean to leave pictures out, or to have an engine's."""
    if standing.pictures_waiting and (study.question or not study.last_image_id):
        return USE_PICTURES
    is_engines = study.kind == Kind.RELEVANCE and study.question in ("", Question.ENGINE)
    if not (study.last_image_id or is_engines):
        return ADD_PICTURES
    return VECTORS if study.question == Question.VECTORS and not standing.vectors else None


def _search_step(study: Study, standing: Standing) -> Step | None:
    if not standing.queries:
        return QUERIES if study.last_image_id or study.question != Question.ENGINE else ONLY_QUERIES
    if study.question == Question.VECTORS and not (standing.labels_imported or standing.handed_out):
        return None if standing.importing else LABELS
    if standing.runs_at_work:
        return None if standing.labels_imported else AWAIT_RUNS
    if not standing.runs:
        return RUN_STEPS.get(study.question, METHODS if study.last_image_id else ENGINE)
    if standing.queued:
        return JUDGE
    if study.question == Question.ENGINE and standing.runs == 1:
        return ENGINE_AGAIN
    return RESULTS if standing.just_worked and not standing.importing else None


def _region_step(standing: Standing) -> Step | None:
    if standing.importing:
        return None
    if not standing.classes:
        return CLASSES
    if not standing.drawn:
        return DRAW
    if not (standing.runs or standing.runs_at_work):
        return DETECT
    return REGION_RESULTS if standing.just_worked and not standing.runs_at_work else None


def can_take(step: Step, study: Study, user: User) -> bool:
    """For somebody who is at least a researcher of the study."""
    if step == JUDGE:
        return work.first_open_topic(user.pk, study.pk) is not None
    if step not in PERSONAL:
        return True
    leads = access.role_in(user, study.pk) == Role.OWNER
    return leads and (step == USE_PICTURES or owns(user, study.collection))
