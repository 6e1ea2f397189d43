"""The same methods in several studies. Scores do not carry over between collections, but places do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from judging.evaluation.comparison import Comparison
from judging.results import figures, sentences
from judging.results.listings import Listing, Shown, named
from judging.results.scope import Scope
from judging.results.summaries import Header, Row, share_cell
from judging.runs.models import Run
from judging.studies import access
from judging.studies.models import Kind, Study
from retrieval.charts import Figure, plain
from retrieval.wording import counted, some

MOST_STUDIES = 12


def related_studies(user: User, scope: Scope) -> QuerySet[Study]:
    """The user's other studies with one of this study's methods. Outside runs are matched by name."""
    names = [_method(run) for run in scope.board.runs]
    alike = Run.objects.filter(Q(method__in=names) | Q(method="", name__in=names), withdrawn=False)
    studies = access.studies_of(user).filter(pk__in=alike.values("study"), kind=Kind.RELEVANCE)
    return studies.exclude(pk=scope.study.pk).select_related("collection").order_by("-pk")


def _method(run: Run) -> str:
    return run.method or run.name


def _latest(scope: Scope) -> dict[str, int]:
    return {_method(run): place for place, run in enumerate(scope.board.runs)}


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
            [scored[0][0].board.runs[scored[0][2][method]] for method in shared],
            [comparison.among([latest[method] for method in shared]) for _, comparison, latest in scored],
            [method for method in methods if method not in shared],
        )

    def sentence(self) -> str:
        wins: dict[str, list[Study]] = {}
        for scope, comparison in zip(self.scopes, self.comparisons, strict=True):
            for run, place in zip(self.runs, comparison.places, strict=True):
                if place == 1:
                    wins.setdefault(_method(run), []).append(scope.study)
        label, count = self.scopes[0].label, len(self.scopes)
        if len(self.runs) == 1:
            return f"These studies share only {_method(self.runs[0])}, so there is nothing to rank."
        if everywhere := [method for method, studies in wins.items() if len(studies) == count]:
            every = "both" if count == 2 else f"all {count}"
            verb = "has" if len(everywhere) == 1 else "share"
            return f"{some(everywhere)} {verb} the best {label} in {every} studies."
        winners = "; ".join(f"{method} in {some(studies)}" for method, studies in wins.items())
        return f"No method has the best {label} everywhere. The best is {winners}."

    def listing(self) -> Listing:
        places = np.array([comparison.places for comparison in self.comparisons])
        rows: list[Row] = [
            [
                named(self.runs[at])._replace(value=_method(self.runs[at])),
                *(
                    Shown(
                        scope.shown(one.values[at]),
                        scope.url("results"),
                        note=f"place {place}",
                        strong=place == 1,
                    )
                    for scope, one, place in zip(self.scopes, self.comparisons, places[:, at], strict=True)
                ),
                Shown(float(places[:, at].mean()), text=f"{places[:, at].mean():.1f}"),
            ]
            for at in np.argsort(places.mean(axis=0), kind="stable")
        ]
        header: Header = ["Method", *(Shown(scope.edition.title) for scope in self.scopes), "Mean place"]
        note = "Compare places, not scores, between studies: each has its own images, topics and depth."
        return Listing("studies", f"{self.scopes[0].label} by study", header, rows, note)

    def conditions(self) -> Listing:
        rows: list[Row] = [
            [
                Shown(scope.edition.title, scope.url("results")),
                scope.study.collection.name,
                scope.edition.depth,
                counted(one.units, one.unit),
                share_cell(scope.board.pool_share, scope.board.provisional),
                "" if one.lead.tied else _method(self.runs[one.lead.best]),
                sentences.lead_in_short(one),
            ]
            for scope, one in zip(self.scopes, self.comparisons, strict=True)
        ]
        header = ["Study", "Collection", "Depth", "Tested on", "Judged", "Best", "Its lead"]
        return Listing("conditions", "The studies", header, rows)

    def figure(self) -> Figure:
        values, low, high = np.array([[one.values, *one.interval] for one in self.comparisons]).transpose(
            1, 2, 0
        )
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
        return figures.figure(
            traces, xaxis=figures.axis_of([scope.study for scope in self.scopes]), yaxis=yaxis
        )
