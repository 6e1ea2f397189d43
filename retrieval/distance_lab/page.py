"""What the lab page shows, under a collection or under a study."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict

from cbir_common.web import cleaned
from retrieval.collections.models import Collection
from retrieval.distance_lab import figures, lab
from retrieval.engine import methods
from retrieval.engine.metric import distances, trigen, triplets
from retrieval.engine.metric.modifiers import IDENTITY
from retrieval.engine.metric.statistics import Pairs
from retrieval.indexes.distances.models import Fit
from retrieval.indexes.distances.store import modifier_of
from retrieval.indexes.services import statuses

CRITERIA = {"dimensionality": "Dimensionality (usual)", "overlap": "Ball overlap"}


class Choosing(forms.Form):
    descriptor = forms.CharField(required=False, max_length=100, empty_value="rgb")
    distance = forms.CharField(required=False, max_length=100, empty_value="jeffrey")
    criterion = forms.ChoiceField(required=False, choices=CRITERIA)
    tolerance = forms.FloatField(required=False, min_value=0, max_value=trigen.MAX_TOLERANCE)


@dataclass(frozen=True)
class Chosen:
    setting: lab.Setting
    tolerance: float | None

    @classmethod
    def read(cls, params: QueryDict) -> "Chosen":
        given = cleaned(Choosing(params))
        criterion = given["criterion"] or trigen.DEFAULT_CRITERION
        tolerance = None if given["tolerance"] is None else trigen.checked_tolerance(given["tolerance"])
        return cls(lab.Setting.named(given["descriptor"], given["distance"], criterion), tolerance)

    @property
    def tolerances(self) -> list[float]:
        return [*lab.TOLERANCES, *([] if self.tolerance is None else [self.tolerance])]

    @property
    def link(self) -> str:
        return "?" + urlencode(asdict(self.setting))

    @property
    def full_link(self) -> str:
        return self.link + ("" if self.tolerance is None else f"&tolerance={self.tolerance:g}")


def context(
    collection: Collection, chosen: Chosen, fits: Sequence[Fit], eligible: Sequence[Fit]
) -> dict[str, Any]:
    """One of `eligible` is recommended."""
    setting = chosen.setting
    installed = (status.name for status in statuses(collection) if not status.missing)
    offered = {name: methods.distances_for(name, setting.distance) for name in installed}
    shared = {
        "collection": collection,
        "chosen": chosen,
        "descriptors": {name: list(suitable) for name, suitable in offered.items() if suitable},
        "distances": distances.choices(setting.distance),
        "criteria": CRITERIA,
        "min_recall": lab.MIN_RECALL,
    }
    stored = setting.stored(collection)
    if not (stored and fits):
        return shared
    recommended = lab.recommend(eligible)
    shown = next((fit for fit in fits if fit.tolerance == chosen.tolerance), recommended or fits[0])
    matrix, modifier = stored.table.matrix, modifier_of(shown)
    pairs = Pairs.of(matrix)
    return shared | {
        "fits": fits,
        "rows": [(fit, None) for fit in fits],  # a study fills in each one's scores
        "recommended": recommended,
        "shown": shown,
        "untried": len(set(lab.TOLERANCES) - {fit.tolerance for fit in fits}),
        "searchable": setting.criterion == trigen.DEFAULT_CRITERION,
        "unmodified": trigen.describe(IDENTITY, pairs, triplets.draw(matrix)),
        "table": stored.table,
        "charts": {
            "curve": figures.curve(modifier),
            "histograms": figures.histograms(pairs.distances, modifier),
            "cost": figures.cost(fits),
            "time": figures.time(fits),
        },
    }
