from typing import Any

from django import forms

from judging.runs.engines import services

CODE = {"spellcheck": "false", "class": "code"}


def _path(label: str, help_text: str, required: bool = True) -> forms.CharField:
    widget = forms.TextInput(CODE)
    return forms.CharField(label=label, help_text=help_text, required=required, max_length=500, widget=widget)


class EngineForm(forms.Form):
    name = forms.CharField(max_length=80)
    url = forms.CharField(label="Address", max_length=2000, widget=forms.TextInput(CODE))
    body = forms.CharField(
        label="JSON to post",
        required=False,
        max_length=services.MAX_BODY_LENGTH,
        widget=forms.Textarea(CODE | {"rows": "4"}),
        help_text="Leave it empty for a GET request. Here or in the address, {{query}} stands for a typed "
        "query and {{count}} for the number of results. {{picture}} is a query's picture, in base64.",
    )
    results_path = _path("Path to the results", "Where the list is in the answer's JSON, as a JMESPath.")
    id_path = _path("Path to a result's id", "It must give the picture's id or name in the collection.")
    picture_path = _path(
        "Path to a result's picture",
        "Its web address. Results that the collection lacks are then added to it.",
        required=False,
    )
    title_path = _path("Path to a result's title", "", required=False)
    headers = forms.CharField(
        label="Secret headers",
        required=False,
        max_length=20_000,
        widget=forms.Textarea(CODE | {"rows": "2", "autocomplete": "off"}),
    )
    remove_headers = forms.BooleanField(label="Remove the stored headers", required=False)
    concurrency = forms.IntegerField(
        label="Requests at once", min_value=1, max_value=services.MAX_CONCURRENCY
    )
    timeout = forms.FloatField(label="Seconds for one request", min_value=0.1, max_value=services.MAX_TIMEOUT)
    sample = forms.CharField(label="A query to try", required=False, max_length=500)

    def clean_headers(self) -> dict[str, str]:
        lines = (line.partition(":") for line in self.cleaned_data["headers"].splitlines() if line.strip())
        return {name.strip(): value.strip() for name, _, value in lines}

    @property
    def engine_fields(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in services.FIELDS}

    @property
    def new_headers(self) -> services.Headers:
        return self.cleaned_data["headers"] or ({} if self.cleaned_data["remove_headers"] else None)
