from django import forms

from judging.learning.models import Learning
from retrieval.engine.feedback.strategies import STRATEGIES
from retrieval.engine.methods import DEFAULT


class LearningForm(forms.ModelForm):
    class Meta:
        model = Learning
        fields = ["method", "shared"]


class ExperimentForm(forms.Form):
    method = forms.CharField(initial=DEFAULT, max_length=400, help_text="The search to start from.")
    strategies = forms.MultipleChoiceField(
        choices=[(name, strategy.title) for name, strategy in STRATEGIES.items()],
        initial=[name for name in STRATEGIES if name != "auto"],
        widget=forms.CheckboxSelectMultiple,
    )
    rounds = forms.IntegerField(initial=3, min_value=1, max_value=10)
    per_round = forms.IntegerField(label="Marks a round", initial=10, min_value=1, max_value=60)
