from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict

from cbir_common.web import cleaned
from judging.evaluation.regions.formats import WRITERS
from judging.evaluation.regions.protocol import PROTOCOLS, Protocol
from judging.regions.models import author_name
from judging.regions.truth import finished_sheets
from judging.runs.models import Run
from judging.runs.pools import current_runs
from judging.studies.models import Study

CONFIDENCE = 0.5
SHAPES = [("boxes", "Boxes"), ("masks", "Masks")]
UNITS = ["nm", "µm", "mm", "cm", "m", "km", "in", "ft"]


def _any_step(**attributes: str) -> forms.NumberInput:
    return forms.NumberInput({"step": "any"} | attributes)


def author_choices(study: Study) -> list[tuple[str, str]]:
    rows = finished_sheets(study).order_by().values_list("assessor__username", "origin").distinct()
    return [("", "The outlines that count"), *sorted((author_name(*row),) * 2 for row in rows)]


class LensForm(forms.Form):
    run = forms.TypedChoiceField(coerce=int, required=False)
    protocol = forms.ChoiceField(choices=list(PROTOCOLS.items()))
    shapes = forms.ChoiceField(label="Overlap of", choices=SHAPES)
    iou = forms.FloatField(
        label="Least overlap (IoU)",
        required=False,
        min_value=0.01,
        max_value=1,
        widget=_any_step(placeholder="standard"),
    )
    confidence = forms.FloatField(label="Least confidence", widget=_any_step())
    author = forms.ChoiceField(label="Truth", required=False)


@dataclass(frozen=True)
class Lens:
    """What a page of figures is looking at, as its address says."""

    form: LensForm
    runs: list[Run]
    run: Run | None
    protocol: Protocol
    confidence: float
    author: str

    @property
    def is_standard(self) -> bool:
        return (self.protocol, self.confidence, self.author) == (
            Protocol("coco", False, None),
            CONFIDENCE,
            "",
        )

    @property
    def caption(self) -> str:
        return f"{self.protocol.caption}, confidence {self.confidence:g} and up"


def lens_of(study: Study, query: QueryDict) -> Lens:
    runs = {run.pk: run for run in current_runs(study)}
    defaults = {"run": max(runs, default=""), "protocol": "coco", "shapes": "boxes", "confidence": CONFIDENCE}
    form = LensForm(defaults | {name: value for name, value in query.items() if value})
    _offer(form, run=[(pk, run.name) for pk, run in runs.items()], author=author_choices(study))
    given = cleaned(form)
    protocol = Protocol(given["protocol"], given["shapes"] == "masks", given["iou"])
    return Lens(
        form, list(runs.values()), runs.get(given["run"]), protocol, given["confidence"], given["author"]
    )


def _offer(form: forms.Form, **choices: list[tuple[Any, str]]) -> None:
    for name, offered in choices.items():
        field = form.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = offered


class ImportForm(forms.Form):
    holds = forms.ChoiceField(
        label="The files hold", choices=[("truth", "Truth"), ("detections", "Detections")]
    )
    name = forms.CharField(required=False, max_length=100)


class ExportForm(forms.Form):
    source = forms.ChoiceField(label="What")
    format = forms.ChoiceField(
        choices=[(key, f"{writer.title} ({writer.holds})") for key, writer in WRITERS.items()],
        widget=forms.RadioSelect,
        initial="coco",
    )
    confidence = forms.FloatField(
        initial=CONFIDENCE,
        required=False,
        widget=_any_step(),
        help_text="Only for a run as PNG, which cannot hold confidences: weaker detections are left out.",
    )
    everywhere = forms.BooleanField(
        label="With a run, also the pictures that have no truth yet",
        required=False,
        help_text="Other tools cannot score such a file against the truth's export.",
    )

    def __init__(self, study: Study, query: QueryDict | None = None) -> None:
        super().__init__(query)
        truths = [(f"truth:{key}", f"Truth: {label}") for key, label in author_choices(study)]
        runs = [(f"run:{run.pk}", f"Run: {run.name}") for run in study.runs.exclude(finished=None)]
        _offer(self, source=truths + runs)


class DetectForm(forms.Form):
    least_confidence = forms.FloatField(
        label="Keep detections from confidence",
        initial=0.05,
        min_value=0,
        max_value=1,
        widget=_any_step(),
        help_text="From 0 to 1. Keep it low: the score needs the doubtful ones too.",
    )
    outline = forms.BooleanField(label="Also outline what is in each box", required=False)


class SuppressForm(forms.Form):
    threshold = forms.FloatField(
        label="Drop above an overlap of", initial=0.5, min_value=0, max_value=1, widget=_any_step()
    )


class ScaleForm(forms.Form):
    where = forms.CharField(
        label="Picture or folder", required=False, help_text="Leave it empty for all pictures."
    )
    per_pixel = forms.FloatField(
        label="One pixel is",
        required=False,
        min_value=1e-9,
        max_value=1e9,
        widget=_any_step(),
        help_text="Leave it empty to remove the scale.",
    )
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in UNITS], initial="mm")


class AuditForm(forms.Form):
    auditor = forms.ModelChoiceField(User.objects.none(), empty_label=None)
    size = forms.IntegerField(label="Pictures", initial=20, min_value=1, max_value=5000)

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data)
        auditor = self.fields["auditor"]
        assert isinstance(auditor, forms.ModelChoiceField)
        auditor.queryset = User.objects.filter(memberships__study=study).exclude(
            pk__in=study.judges.filter(counts=False, origin="").values("user")
        )


class ClassesForm(forms.Form):
    titles = forms.CharField(label="Names, one a line", widget=forms.Textarea({"rows": 5}))


class SkipForm(forms.Form):
    skip = forms.UUIDField(required=False)
