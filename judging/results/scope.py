"""What a results page is about: a study as it is or was frozen, a measure, and perhaps one topic."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.shortcuts import get_object_or_404
from django.urls import reverse

from cbir_common.web import Request, cleaned
from judging.evaluation.comparison import Comparison
from judging.evaluation.measures import Measure, measure, plain
from judging.results import navigation
from judging.results.listings import number
from judging.results.measure_choices import measure_choices
from judging.scoring.ceilings import is_cap
from judging.scoring.models import Snapshot
from judging.scoring.run_sets import RunSet
from judging.scoring.scorecards import Scorecard, leading_measure
from judging.scoring.snapshots import snapshots_of, study_state_of
from judging.scoring.stopping_advice import Advice, advice_of
from judging.scoring.study_state import StudyState
from judging.scoring.topic_order import is_sampled
from judging.scoring.topic_tables import Ids
from judging.studies import access
from judging.studies.models import Study, Topic
from judging.studies.revisions import study_revision

OF_ONE_QUERY = {
    "map": "AP",
    "gm_map": "AP",
    "gmap": "AP",
    "anmrr": "NMRR",
    "arr": "Retrieval rate",
    "mrr": "RR",
}
OF_ALL_TOPICS = ("results-over-time", "results-tags", "results-snapshots", navigation.REPORT)
FEW_TOPICS = 60
"""Up to this many, a chart has a place for each topic, and a list or a chooser holds them all."""
QUALIFIERS = {
    "interval": "Estimated ",
    "bounds": "Provisional ",
    "provisional": "Provisional ",
    "unchecked": "Unchecked ",
}
LARGEST_ID = 2**63 - 1


def id_field() -> forms.IntegerField:
    return forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)


class Asked(forms.Form):
    measure = forms.CharField(required=False, max_length=100)
    typed = forms.CharField(required=False, max_length=100, label="Measure")
    snapshot = id_field()
    topic = id_field()
    first = id_field()
    second = id_field()


@dataclass(eq=False)
class Scope:
    study_state: StudyState
    measure: Measure
    topic: Topic | None = None
    revision: str = ""
    asked_runs: tuple[int | None, int | None] = None, None
    linked: bool = True
    """A report stands alone, so it has no links into the site."""

    @property
    def study(self) -> Study:
        return self.study_state.study

    @property
    def snapshot(self) -> Snapshot | None:
        return self.study_state.snapshot

    @cached_property
    def scorecard(self) -> Scorecard:
        return Scorecard.of(self.study_state, self.measure, self.topic)

    @property
    def run_set(self) -> RunSet:
        return self.scorecard.run_set

    @property
    def many(self) -> bool:
        return len(self.study_state.run_set.tables) > FEW_TOPICS

    @property
    def word(self) -> str:
        return self.study_state.topic_word

    @property
    def words(self) -> str:
        return self.study_state.topics_word

    @property
    def one_query_each(self) -> bool:
        return self.word == "query"

    @property
    def comparison(self) -> Comparison | None:
        return self.scorecard.comparison

    @property
    def qualifier(self) -> str:
        return "" if self.study_state.as_labelled else QUALIFIERS.get(self.scorecard.kind, "")

    @property
    def is_unchecked(self) -> bool:
        return self.scorecard.kind == "unchecked"

    @property
    def wants_sampling(self) -> bool:
        """Whether it has guesses that its present strategy would be slow to correct."""
        return bool(self.study_state.models) and not is_sampled(self.study)

    @cached_property
    def advice(self) -> Advice | None:
        """Whether judging could stop."""
        decided = self.comparison and self.comparison.decided
        return advice_of(self.scorecard, self.label) if decided and not self.topic else None

    @property
    def heading(self) -> str:
        """The measure's name for a column or an axis, which says when it is not exact."""
        return self.qualifier + self.label

    @property
    def query_heading(self) -> str:
        return self.qualifier + self.query_label

    @property
    def label(self) -> str:
        return "MAP" if self.measure.name.lower() in ("map", "ap") else self.measure.name

    @property
    def query_label(self) -> str:
        return OF_ONE_QUERY.get(self.measure.name.lower(), self.measure.name)

    @property
    def definition(self) -> str:
        text = plain.meaning_of(self.measure, self.label)
        graded = self.study_state.is_graded and self.measure.family.graded
        return f"{text} {self.grades_used}" if graded else text

    @property
    def lowest_relevant(self) -> str:
        return self.study_state.scale[self.study_state.threshold]

    @property
    def grades_used(self) -> str:
        """How the measure reads a graded study's labels."""
        scale, level = self.study_state.scale, self.measure.options.level
        if self.measure.family.graded and not self.measure.options.binary:
            return f"A label is its grade, from 0 for “{scale[0]}” to {len(scale) - 1} for “{scale[-1]}”."
        level = self.study_state.threshold if level is None else level
        name = f" (“{scale[level]}”)" if level < len(scale) else ""
        return f"A picture counts as relevant from grade {level}{name} up."

    @property
    def caption(self) -> str:
        """What a downloaded table is about."""
        topic = f", {self.word} {self.topic}" if self.topic else ""
        return f"{self.study_state.title}{topic}, depth {self.study_state.depth}."

    def shown(self, value: float) -> float | int | None:
        """A count is a whole number, and an undefined value is None."""
        return (
            None if value != value else round(value) if self.measure.family.summary == "sum" else float(value)
        )

    def place_of(self, run_id: int | None) -> int | None:
        return next((at for at, run in enumerate(self.run_set.runs) if run.pk == run_id), None)

    def first_runs(self) -> list[int]:
        """The places of the runs that were asked for, and then of the best ones."""
        asked = [place for place in map(self.place_of, self.asked_runs) if place is not None]
        ranked = self.comparison.order if self.comparison else range(len(self.run_set.runs))
        return list(dict.fromkeys([*asked, *ranked]))

    def two_runs(self) -> tuple[int, int]:
        first, second, *_ = self.first_runs()
        return first, second

    def cap(self, columns: Ids | None = None) -> str:
        """The best possible score, where the depth or the labels keep it short of the measure's best."""
        best = self.scorecard.best_possible(columns)
        return number(self.shown(best)) if best is not None and is_cap(self.measure, best) else ""

    def url(self, name: str, *args: int, **more: Any) -> str:
        """A results page with this measure and snapshot."""
        if not self.linked:
            return ""
        kept = {
            "measure": self.measure != leading_measure(self.study_state) and self.measure.name,
            "snapshot": self.snapshot and self.snapshot.pk,
        }
        query = urlencode({key: value for key, value in (kept | more).items() if value})
        return reverse(name, args=[self.study.pk, *args]) + (f"?{query}" if query else "")

    def page_url(self, name: str, **more: Any) -> str:
        """A results page that keeps the topic too."""
        if name == "results" and self.topic:
            return self.url("results-topic", self.topic.pk, **more)
        return self.url(name, topic=self.topic and self.topic.pk, **more)

    def links(self) -> dict[str, list[navigation.Link]]:
        runs = self.run_set.runs
        return navigation.links(
            lambda name: self.url(name) if name in OF_ALL_TOPICS else self.page_url(name),
            runs=bool(runs),
            tags=bool(self.study_state.tags),
            engines=not self.snapshot and any(run.engine_id for run in runs + self.run_set.left_out),
        )

    @property
    def statistics_url(self) -> str:
        return self.page_url("results-statistics")

    @property
    def compare_url(self) -> str:
        return self.page_url("results-compare")

    @property
    def copies_url(self) -> str:
        return self.page_url("results-copies")

    @property
    def overview_url(self) -> str:
        return self.url("results")

    @property
    def topic_url(self) -> str:
        return self.page_url("results")

    def context(self) -> dict[str, Any]:
        return {
            "scope": self,
            "study": self.study,
            "run_set": self.run_set,
            "topic": self.topic,
            "revision": self.revision,
        }

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        return list(snapshots_of(self.study))

    def measure_choices(self) -> dict[str, dict[str, str]]:
        return measure_choices(leading_measure(self.study_state), self.measure, self.study_state.depth)


def scope_for(request: Request, study_id: int, topic_id: int | None = None) -> Scope:
    study = access.study_for(request.user, study_id)
    asked = cleaned(Asked(request.GET))
    chosen = measure(name) if (name := asked["typed"] or asked["measure"]) else None
    snapshot = get_object_or_404(snapshots_of(study), pk=asked["snapshot"]) if asked["snapshot"] else None
    revision = "" if snapshot else study_revision(study)
    study_state = study_state_of(study, snapshot)
    topic = None
    if wanted := topic_id or asked["topic"]:
        topic = next(iter(study_state.run_set.only(Topic(pk=wanted)).topics), None)
        topic = topic or get_object_or_404(study.topics, pk=wanted)
    return Scope(
        study_state,
        chosen or leading_measure(study_state),
        topic,
        revision,
        (asked["first"], asked["second"]),
    )
