from typing import Any

from django import forms
from django.contrib.auth.models import User

from judging.studies.models import Kind, Role, Study, Topic
from retrieval.collections.access import owned_by


class NewStudy(forms.ModelForm):
    class Meta:
        model = Study
        fields = ["name", "collection", "kind", "depth"]
        widgets = {"kind": forms.RadioSelect}
        help_texts = {"collection": "One that you own. The study uses the images that it holds now."}

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        collection = self.fields["collection"]
        assert isinstance(collection, forms.ModelChoiceField)
        collection.queryset, collection.empty_label = owned_by(user).filter(image_count__gt=0), None


class StudySettings(forms.ModelForm):
    class Meta:
        model = Study
        fields = ["name", "description", "depth", "assessors_per_image", "overlap_percent", "label_rule"]
        widgets = {"description": forms.Textarea({"rows": 3}), "label_rule": forms.RadioSelect}
        help_texts = {"label_rule": "An adjudicator overrides any rule. Changing it changes no judgment."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.kind == Kind.REGIONS:
            del self.fields["depth"], self.fields["label_rule"]
        # Only what was changed on the page is saved, so an old tab cannot undo a newer one.
        for field in self.fields.values():
            field.show_hidden_initial = True


class TopicForm(forms.ModelForm):
    class Meta:
        model = Topic
        fields = ["title", "criteria"]
        widgets = {"criteria": forms.Textarea({"rows": 5})}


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
