from typing import Any

from django import forms
from django.contrib.auth.models import User

from cbir_common.errors import InputError
from judging.setup.scales import (
    MOST_GRADES,
    NAME_LENGTH,
    USUAL_SCALES,
    check_scale,
    has_judgments,
    usual_scale,
)
from judging.setup.starts import STARTS, Start
from judging.studies.models import GRADED_RULES, MAX_DEPTH, Kind, Question, Role, Study, Topic
from retrieval.collections.access import owned_by
from retrieval.collections.models import Collection

SCALE_FIELDS = ("grades", "threshold", *(f"grade_{grade}" for grade in range(MOST_GRADES)))


def _grades_field(help_text: str, *first: tuple[str, str]) -> forms.TypedChoiceField:
    choices = [
        (count, "Yes or no" if count == 2 else f"{count} grades, from {names[0]} to {names[-1]}")
        for count, names in USUAL_SCALES.items()
    ]
    return forms.TypedChoiceField(
        label="Scale",
        choices=[*first, *choices],
        coerce=int,
        required=False,
        empty_value=None,
        help_text=help_text,
    )


class NewStudy(forms.Form):
    question = forms.ChoiceField(choices=Question.choices, widget=forms.RadioSelect, initial=Question.METHODS)
    name = forms.CharField(label="Name of the study", max_length=100)
    collection: "forms.ModelChoiceField[Collection]" = forms.ModelChoiceField(
        None, label="Pictures", required=False, empty_label="New pictures, which I add next"
    )
    depth = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MAX_DEPTH,
        help_text="How many results of each search are judged and scored. Left empty, it is "
        f"{STARTS[Question.METHODS].depth} for built-in methods, {STARTS[Question.ENGINE].depth} for an "
        f"engine and {STARTS[Question.VECTORS].depth:,} for vectors.",
    )
    grades = _grades_field(
        "How each picture is judged. You can rename the grades under Settings.",
        ("", f"Yes or no, but {STARTS[Question.ENGINE].grades} grades for an engine"),
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        collection = self.fields["collection"]
        assert isinstance(collection, forms.ModelChoiceField)
        collection.queryset = owned_by(user)

    def starts(self) -> list[tuple[Any, Start]]:
        return list(zip(self["question"], (STARTS[question] for question in Question), strict=True))


class StudySettings(forms.ModelForm):
    class Meta:
        model = Study
        fields = ["name", "description", "depth", "assessors_per_image", "overlap_percent", "label_rule"]
        widgets = {"description": forms.Textarea({"rows": 3}), "label_rule": forms.RadioSelect}
        labels = {
            "depth": "Results to judge (depth)",
            "assessors_per_image": "Assessors per picture",
            "overlap_percent": "Overlap: the share seen by several (%)",
            "label_rule": "Label rule, for when assessors disagree",
        }
        help_texts = {
            "depth": "How many of each run's first results, for each query, are judged and scored.",
            "overlap_percent": "These pictures, drawn at random, get that many assessors. The rest get one.",
            "label_rule": "A ruling under Disagreements overrides this. Changing it changes no judgment.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.kind == Kind.REGIONS:
            del self.fields["depth"], self.fields["label_rule"]
        else:
            self._add_scale(self.instance)
        # Only what was changed on the page is saved, so an old tab cannot undo a newer one.
        for field in self.fields.values():
            field.show_hidden_initial = True

    def _add_scale(self, study: Study) -> None:
        # A page from before the first judgment gets its refusal, and not silence.
        if "grades" in self.data or not has_judgments(study):
            self.fields["grades"] = _grades_field(
                "It can change until the first judgment. Save to name its grades."
            )
            self.initial["grades"] = len(study.scale)
        if not study.is_graded:
            return
        self.fields["label_rule"].choices = GRADED_RULES  # type: ignore[attr-defined]
        for grade, name in enumerate(study.scale):
            self.fields[f"grade_{grade}"] = forms.CharField(
                max_length=NAME_LENGTH, required=False, initial=name
            )
        self.fields["threshold"] = forms.TypedChoiceField(
            label="Relevant from",
            choices=[(grade, f"{grade}: {name}") for grade, name in enumerate(study.scale) if grade],
            coerce=int,
            initial=study.threshold,
            help_text="For measures that know only yes and no, such as precision. nDCG uses every grade.",
        )

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            try:
                check_scale(**self._scale())
            except InputError as error:
                raise forms.ValidationError(str(error)) from error

    def _scale(self) -> dict[str, Any]:
        changed = {name: self.cleaned_data[name] for name in self.changed_data}
        if changed.get("grades") not in (None, len(self.instance.scale)):
            return usual_scale(changed["grades"])
        names = [changed.get(f"grade_{grade}", name) for grade, name in enumerate(self.instance.scale)]
        return {"scale": names, "threshold": changed.get("threshold", self.instance.threshold)}

    def changes(self) -> dict[str, Any]:
        plain = {name: self.cleaned_data[name] for name in self.changed_data if name not in SCALE_FIELDS}
        return plain | (self._scale() if len(plain) < len(self.changed_data) else {})


class TopicForm(forms.ModelForm):
    class Meta:
        model = Topic
        fields = ["title", "criteria"]
        widgets = {"criteria": forms.Textarea({"rows": 5})}
        help_texts = {"criteria": "Tell whoever judges what makes a picture relevant, and what does not."}


class FolderTopics(forms.Form):
    each = forms.IntegerField(label="Query pictures from each folder", required=False, min_value=1)


class NewQuery(forms.Form):
    """One of: a text, a sketch, or a region of one of the topic's queries."""

    text = forms.CharField(required=False, max_length=500)
    sketch = forms.FileField(required=False)
    query = forms.IntegerField(required=False)
    region = forms.CharField(required=False, max_length=100)


class MemberForm(forms.Form):
    username = forms.CharField()
    role = forms.ChoiceField(choices=Role.choices, required=False)
    joins = forms.BooleanField(required=False)
