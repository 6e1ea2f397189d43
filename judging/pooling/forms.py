from typing import Any

from django import forms
from django.utils.html import format_html

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.evaluation.pooling.targets import ESTIMATED, target_of
from judging.scoring.outlooks import usual_measure
from judging.studies.models import Study

MOST_REPEATS = 50
AT_CUTOFFS = ("nDCG", "P", "R", "Success")


class StrategyForm(forms.Form):
    measure = forms.CharField(
        required=False,
        max_length=100,
        widget=forms.Select,
        help_text="The score that Results shows first. Assisted picks the pictures that matter most for it.",
    )
    strategy = forms.ChoiceField(
        choices=[
            (
                name,
                format_html('<span><b>{}.</b> <span class="muted">{}</span></span>', one.title, one.summary),
            )
            for name, one in STRATEGIES.items()
        ],
        widget=forms.RadioSelect,
    )
    budget_percent = forms.IntegerField(
        label="Share of the pool to judge (%)",
        min_value=1,
        max_value=100,
        help_text="The queue ends here. Raise it at any time to narrow the intervals.",
    )

    def __init__(self, study: Study, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.study, usual = study, usual_measure(study.is_graded).name
        cutoffs = sorted({min(cutoff, study.depth) for cutoff in (5, 10, 20)})
        names = ["MAP", *(f"{name}@{k}" for name in AT_CUTOFFS for k in cutoffs), "MRR", study.measure]
        others = [(name, name) for name in dict.fromkeys(names) if name and name != usual]
        self.fields["measure"].widget.choices = [("", usual), *others]

    def clean_measure(self) -> str:
        name = self.cleaned_data["measure"]
        try:
            if name and not target_of(measure(name), len(self.study.scale) - 1, self.study.threshold):
                raise InputError(f"{name} has no estimate. Choose from {ESTIMATED}.")
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        return name


class ReplayForm(forms.Form):
    repeats = forms.IntegerField(
        label="Replays of each strategy", min_value=1, max_value=MOST_REPEATS, initial=5
    )
