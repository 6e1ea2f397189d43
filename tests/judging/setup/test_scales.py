"""Choosing a scale, and importing grades into it."""

import pytest
from django.urls import reverse

from judging.judgments.models import PoolItem
from judging.judgments.recording import import_labels
from judging.studies.models import Study
from tests import builders
from tests.judging.exchange.test_label_imports import choose, confirm, upload

SCALE = ["Bad", "Fair", "Good"]


@pytest.fixture
def graded(collection, owner):
    return builders.bare_study(collection, owner, queries=1, folders=["red"], scale=SCALE, threshold=2)


def save(client, study, **changes):
    url = reverse("study-settings", args=[study.pk])
    shown = {field.name: field.value() for field in client.get(url).context["form"]}
    page = client.post(
        url, shown | {f"initial-{name}": was for name, was in shown.items()} | changes, follow=True
    )
    study.refresh_from_db()
    return page.text


def grades():
    return dict(PoolItem.objects.exclude(grade=None).values_list("image__name", "grade"))


def test_a_new_study_is_yes_or_no_unless_grades_are_chosen(collection, owner_client):
    form = {"name": "a", "collection": collection.pk, "question": "methods", "depth": 10}
    for chosen in ({}, {"grades": 4}, {"grades": 4, "question": "regions"}):
        owner_client.post(reverse("study-new"), form | chosen)
    assert [(len(one.scale), one.threshold) for one in Study.objects.order_by("pk")] == [
        (2, 1),
        (4, 2),
        (2, 1),
    ]


def test_after_the_first_judgment_only_names_and_the_threshold_change(graded, owner_client):
    save(owner_client, graded, grades=4)
    assert len(graded.scale) == 4
    import_labels(graded.topics.get(), {graded.images.first().pk: 1}, "earlier")
    assert "keeps its 4 grades" in save(owner_client, graded, **{"grades": 3, "initial-grades": 4})
    assert "the same name" in save(owner_client, graded, grade_0="perfect")
    assert PoolItem.objects.get().label is False
    save(owner_client, graded, grade_0="Wrong", threshold=1)
    assert (graded.scale, graded.threshold) == (["Wrong", "Related", "Relevant", "Perfect"], 1)
    assert PoolItem.objects.values_list("grade", "label").get() == (1, True)


def test_an_import_keeps_its_grades_and_one_off_the_scale_needs_a_choice(graded, owner_client):
    preview = upload(owner_client, graded, "".join(f"red 0 red/{n + 1}.jpg {n}\n" for n in range(4)))
    assert "what the file&#x27;s 3 should become" in preview.text
    assert (confirm(preview).status_code, grades()) == (400, {})
    assert "go from 0 to 2" in choose(preview, **{"grade-3": 7}).text
    assert choose(preview, **{"grade-3": 0}).context["total"]["relevant"] == 1
    confirm(preview, **{"grade-3": 2})
    assert grades() == {"red/1.jpg": 0, "red/2.jpg": 1, "red/3.jpg": 2, "red/4.jpg": 2}


def test_two_grades_for_one_image_are_refused(graded, owner_client):
    text = "red 0 red/1.jpg 1\nred/0.jpg 0 red/1.jpg 2\n"
    assert "another label" in upload(owner_client, graded, text).text


def test_a_folder_gives_the_lowest_relevant_grade(graded, owner_client):
    form = {f"folder-{graded.topics.get().pk}": "red"}
    confirm(owner_client.post(reverse("exchange-folders", args=[graded.pk]), form, follow=True))
    assert {(name.partition("/")[0], grade) for name, grade in grades().items()} == {
        ("red", 2),
        ("green", 0),
        ("blue", 0),
    }
