from django import forms
from django.utils.html import format_html

from judging.evaluation.pooling.strategies import STRATEGIES

MOST_REPEATS = 50


class StrategyForm(forms.Form):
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


class ReplayForm(forms.Form):
    repeats = forms.IntegerField(
        label="Replays of each strategy", min_value=1, max_value=MOST_REPEATS, initial=5
    )
