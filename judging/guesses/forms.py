from django import forms

from judging.guesses import endpoints, services
from judging.runs.engines.forms import CODE
from judging.runs.engines.services import MAX_CONCURRENCY


class EndpointForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=2000,
        widget=forms.TextInput(CODE | {"placeholder": "https://models.example.org/v1"}),
    )
    model = forms.CharField(
        max_length=services.MAX_NAME_LENGTH, widget=forms.TextInput(CODE), help_text="As its server names it."
    )
    key = forms.CharField(
        required=False, max_length=4000, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    remove_key = forms.BooleanField(label="Remove the stored key", required=False)
    name = forms.CharField(
        label="Name in this study",
        required=False,
        max_length=services.MAX_NAME_LENGTH,
        help_text="Leave it empty for the model's own.",
    )
    prompt = forms.CharField(
        label="Instructions",
        max_length=services.MAX_PROMPT_LENGTH,
        widget=forms.Textarea({"rows": "4"}),
        help_text="The query, its criteria, the picture and the scale follow them.",
    )
    temperature = forms.FloatField(
        required=False,
        min_value=0,
        max_value=2,
        help_text="How much its answers may vary. Leave it empty if the model refuses one.",
    )
    concurrency = forms.IntegerField(label="Requests at once", min_value=1, max_value=MAX_CONCURRENCY)
    timeout = forms.FloatField(
        label="Seconds for one request", min_value=0.1, max_value=endpoints.MAX_TIMEOUT
    )

    @property
    def new_key(self) -> str | None:
        return self.cleaned_data["key"] or ("" if self.cleaned_data["remove_key"] else None)


class CapForm(forms.Form):
    most_requests = forms.IntegerField(
        label="Stop after this many requests", min_value=1, max_value=endpoints.MAX_REQUESTS
    )
