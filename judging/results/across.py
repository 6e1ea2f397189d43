"""The same methods in several studies. Scores do not carry over between collections, but places do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from cbir_common import charts
from cbir_common.charts import Figure, plain
from cbir_common.wording import counted, some
from judging.evaluation.comparison import Comparison
from judging.results import caveats, figures, sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.summaries import Header, Row, share_cell
from judging.runs.models import Run
from judging.studies import access
from judging.studies.models import Kind, Study

MOST_STUDIES = 12


def related_studies(user: User, scope: Scope) -> QuerySet[Study]:
    """The user's other studies with one of this study's methods. Outside runs are matched by name."""
    names = [_method(run) for run in scope.run_set.runs]
    alike = Run.objects.filter(Q(method__in=names) | Q(method="", name__in=names), withdrawn=False)
    studies = access.studies_of(user).filter(pk__in=alike.values("study"), kind=Kind.RELEVANCE)
    return studies.exclude(pk=scope.study.pk).select_related("collection").order_by("-pk")


def _method(run: Run) -> str:
    return run.method or run.name


def _latest(scope: Scope) -> dict[str, int]:
    return {_method(run): place for place, run in enumerate(scope.run_set.runs)}


@dataclass(frozen=True)
class Across:
    scopes: list[Scope]
    runs: list[Run]
    """The first study's run of each method that every study has."""
    comparisons: list[Comparison]
    """For each study, of those methods alone."""
    unshared: list[str]

    @classmethod
    def of(cls, scopes: Sequence[Scope]) -> "Across":
        scored = [(scope, scope.comparison, _latest(scope)) for scope in scopes if scope.comparison]
        methods = list(dict.fromkeys(method for _, _, latest in scored for method in latest))
        shared = [method for method in methods if all(method in latest for _, _, latest in scored)]
        return cls(
            [scope for scope, _, _ in scored],
            [scored[0][0].run_set.runs[scored[0][2][method]] for method in shared],
            [comparison.among([latest[method] for method in shared]) for _, comparison, latest in scored],
            [method for method in methods if method not in shared],
        )

    def sentence(self) -> str:
        if len(self.runs) == 1:
            return f"These studies share only {_method(self.runs[0])}, so there is nothing to rank."
        return " ".join(filter(None, [self._among_shared(), self._beaten()]))

    def _among_shared(self) -> str:
        wins: dict[str, list[str]] = {}
        for scope, comparison in zip(self.scopes, self.comparisons, strict=True):
            for at in comparison.leaders:
                wins.setdefault(_method(self.runs[at]), []).append(scope.study_state.name)
        label, count = self.scopes[0].label, len(self.scopes)
        if any(scope.run_set.provisional for scope in self.scopes):
            label += " so far"
        if any(scope.is_unchecked for scope in self.scopes):
            label += " (going by a model that is unchecked)"
        among = f"Of the {len(self.runs)} methods that these studies share, " if self.unshared else ""
        if everywhere := [method for method, studies in wins.items() if len(studies) == count]:
            every = "both" if count == 2 else f"all {count}"
            verb = "has" if len(everywhere) == 1 else "share"
            return f"{among}{some(everywhere)} {verb} the best {label} in {every} studies."
        winners = "; ".join(f"{method} in {some(studies)}" for method, studies in wins.items())
        pairs = zip(self.scopes, self.comparisons, strict=True)
        if undecided := [scope.study_state.name for scope, one in pairs if not one.decided]:
            known = f" {among}{'the' if among else 'The'} best is {winners}." if wins else ""
            return f"Too little is judged to name the best in {some(undecided)}.{known}"
        none = f"{among}none" if among else "No method"
        return f"{none} has the best {label} everywhere. The best is {winners}."

    def _beaten(self) -> str:
        """Where a method that is not shared does better than all that are."""
        better = [
            f"{_method(scope.run_set.runs[whole.leaders[0]])} in {scope.study_state.name}"
            for scope, shared in zip(self.scopes, self.comparisons, strict=True)
            if (whole := scope.comparison) and whole.leaders and whole.merit.max() > shared.merit.max()
        ]
        return f"A run that is not compared here does better: {'; '.join(better)}." if better else ""

    def caveats(self) -> Iterator[str]:
        if self.unshared:
            yield f"Not in every study, so left out: {some(self.unshared, 12)}."
        for scope in self.scopes:
            if said := caveats.of(scope):
                yield f"{scope.study_state.title}: {' '.join(said)}"

    def listing(self) -> Listing:
        # A place that is not known is NaN, and so is a mean of it.
        places = np.array([comparison.places for comparison in self.comparisons], float)
        means = places.mean(axis=0)
        rows: list[Row] = [
            [
                named(self.runs[at])._replace(value=_method(self.runs[at])),
                *(
                    Shown(
                        scope.shown(one.values[at]),
                        scope.url("results"),
                        note=f"place {place:.0f}" if place == place else "",
                        strong=at in one.leaders,
                    )
                    for scope, one, place in zip(self.scopes, self.comparisons, places[:, at], strict=True)
                ),
                None if np.isnan(means[at]) else Shown(float(means[at]), text=f"{means[at]:.1f}"),
            ]
            for at in np.argsort(means, kind="stable")
        ]
        studies = (Shown(scope.study_state.title, note=scope.qualifier.lower()) for scope in self.scopes)
        header: Header = ["Method", *studies, "Mean place"]
        note = "Compare places, not scores, between studies: each has its own pictures, topics and depth."
        return Listing("studies", f"{self.scopes[0].label} by study", header, rows, note)

    def conditions(self) -> Listing:
        rows: list[Row] = [
            [
                Shown(scope.study_state.title, scope.url("results")),
                scope.study.collection.name,
                scope.study_state.depth,
                counted(one.units, sentences.unit_of(scope, one)),
                share_cell(scope.run_set.pool_share, scope.run_set.provisional),
                "" if one.winner is None else _method(self.runs[one.winner]),
                sentences.lead_in_short(scope, one),
                sentences.lead_in_short(scope, one.on_these_topics or one),
            ]
            for scope, one in zip(self.scopes, self.comparisons, strict=True)
        ]
        header = [
            "Study",
            "Collection",
            "Depth",
            "Tested on",
            "Judged",
            "Best",
            "How sure, on other topics",
            "On its own topics",
        ]
        note = (
            "The best of the shared methods, and whether it would stay ahead: on other topics like the "
            "study's, and with other queries on its own."
        )
        return Listing("conditions", "The studies", header, rows, note)

    def figure(self) -> Figure:
        # An interval around a value that is neither exact nor an estimate would miss the truth.
        ends = [
            [one.values, *(one.interval if one.decided and not scope.is_unchecked else [one.values] * 2)]
            for scope, one in zip(self.scopes, self.comparisons, strict=True)
        ]
        values, low, high = np.transpose(ends, (1, 2, 0))
        traces = [
            {
                "type": "bar",
                "name": plain(_method(run)),
                "y": values[at],
                "error_y": figures.error_bars(values[at], low[at], high[at]),
                "marker": {"color": run.colour},
                "customdata": [{"url": scope.url("results")} for scope in self.scopes],
                "hovertemplate": "%{y:.3f}",
            }
            for at, run in enumerate(self.runs)
        ]
        yaxis = {"title": {"text": plain(self.scopes[0].label)}}
        return charts.figure(
            traces, xaxis=charts.axis_of([scope.study_state.name for scope in self.scopes]), yaxis=yaxis
        )
