"""Which topics or queries a long list shows, and in what order."""

from dataclasses import dataclass

import numpy as np
from django import forms

from cbir_common.errors import InputError
from cbir_common.web import Request, cleaned
from judging.results.scope import Scope
from judging.scoring.topic_tables import Ids

ORDERS = {
    "": "As added",
    "title": "By name",
    "worst": "Worst first",
    "best": "Best first",
    "spread": "Runs differ most",
    "unjudged": "Least judged",
}


class Asked(forms.Form):
    find = forms.CharField(required=False, max_length=100)
    tag = forms.CharField(required=False, max_length=500, strip=False)
    order = forms.CharField(required=False, max_length=30)


@dataclass(frozen=True)
class Filter:
    scope: Scope
    find: str = ""
    tag: str = ""
    order: str = ""

    @classmethod
    def of(cls, request: Request, scope: Scope) -> "Filter":
        return cls(scope, **cleaned(Asked(request.GET)))

    @property
    def offered(self) -> bool:
        return self.scope.many or bool(self.find or self.tag or self.order)

    @property
    def orders(self) -> dict[str, str]:
        return ORDERS | {f"run-{run.pk}": f"Worst for {run}" for run in self.scope.run_set.runs}

    @property
    def tags(self) -> list[str]:
        """The most used, for a chooser. The page of tags leads to all."""
        return list(dict.fromkeys([*list(self.scope.study_state.tags)[:100], *filter(None, [self.tag])]))

    def queries(self) -> np.ndarray:
        """(queries,) whether each is shown."""
        run_set = self.scope.run_set
        shown = np.ones(len(run_set.query_ids), bool)
        if wanted := self.find.casefold():
            found = np.array([wanted in title.casefold() for title in run_set.titles()], bool)
            shown &= found[run_set.topic_of_query]
        if self.tag:
            columns = run_set.columns if run_set.whole else np.arange(len(shown))
            shown &= np.isin(columns, self.scope.study_state.tags.get(self.tag, []))
        return shown

    def topics(self) -> Ids:
        """The places of those that are shown. One without a score comes last in an order by score."""
        run_set = self.scope.run_set
        places = np.flatnonzero(np.bincount(run_set.topic_of_query[self.queries()]))
        if not (self.order and run_set.runs):
            return places
        return places[np.argsort(self._keys()[places], kind="stable")]

    def _keys(self) -> np.ndarray:
        scope, run_set = self.scope, self.scope.run_set
        if self.order not in self.orders:
            raise InputError(f"A list cannot be put in the order “{self.order}”.")
        if self.order == "title":
            return np.array([title.casefold() for title in run_set.titles()], object)
        if self.order == "unjudged":
            return run_set.counts.share
        merit = scope.scorecard.per_topic * (1 if scope.measure.family.higher_is_better else -1)
        if self.order == "spread":
            return -np.ptp(merit, axis=0)
        if self.order.startswith("run-"):
            return merit[scope.place_of(int(self.order.removeprefix("run-")))]
        return merit.mean(axis=0) * (-1 if self.order == "best" else 1)
