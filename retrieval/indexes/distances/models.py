from typing import Any

from django.db import models

from retrieval.indexes.models import Index


class Fit(models.Model):
    """The modifier that TriGen chose for a distance and a tolerance, and how the metric index did with it."""

    index = models.ForeignKey(Index, models.CASCADE, related_name="fits")
    distance = models.CharField(max_length=100)
    tolerance = models.FloatField()
    criterion = models.CharField(max_length=20)
    version = models.CharField(max_length=200, help_text="Of index and distance. A change means a new fit.")

    base = models.CharField(max_length=30)
    weight = models.FloatField()
    t_error = models.FloatField()
    intrinsic_dimensionality = models.FloatField()
    ball_overlap = models.FloatField()
    trials = models.JSONField(help_text="On held-out queries, for rising numbers of neighbours.")

    class Meta:
        ordering = ["tolerance"]
        constraints = [
            models.UniqueConstraint(name="fit_once", fields=["index", "distance", "tolerance", "criterion"])
        ]

    def __str__(self) -> str:
        return f"{self.base} with weight {self.weight:.4g}"

    @property
    def label(self) -> str:
        return f"{self.tolerance:g}"

    @property
    def spelling(self) -> str:
        return f"{self.index.descriptor}@{self.distance}~{self.label}"

    @property
    def trial(self) -> dict[str, Any]:
        return self.trials[0]

    @property
    def recall_percent(self) -> float:
        return 100 * self.trial["recall"]

    @property
    def distance_percent(self) -> float:
        return 100 * self.trial["distance_share"]

    @property
    def milliseconds(self) -> float:
        return 1000 * self.trial["seconds"]

    @property
    def scan_milliseconds(self) -> float:
        return 1000 * self.trial["scan_seconds"]

    @property
    def speed_up(self) -> float:
        return self.scan_milliseconds / self.milliseconds

    def trial_for(self, top: int) -> dict[str, Any]:
        """The trial whose number of neighbours is nearest, by ratio."""
        return min(self.trials, key=lambda trial: max(trial["neighbours"] / top, top / trial["neighbours"]))

    def is_faster(self, top: int, allowed_share: float = 1) -> bool:
        trial = self.trial_for(top)
        return trial["seconds"] < trial["scan_seconds"] * allowed_share

    @property
    def facts(self) -> dict[str, Any]:
        names = (
            "tolerance",
            "criterion",
            "base",
            "weight",
            "t_error",
            "intrinsic_dimensionality",
            "ball_overlap",
        )
        return {name: getattr(self, name) for name in names}
