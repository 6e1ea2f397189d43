import uuid

import pytest
from django.contrib.auth.models import User

from cbir_common.errors import InputError
from judging.judgments.marks import Mark
from judging.judgments.models import Judgment
from judging.judgments.recording import import_labels, record
from judging.runs import updates
from judging.studies.models import Study
from tests.cbir_site.api.conftest import client_for


@pytest.fixture
def graded(study):
    Study.objects.update(scale=["Wrong", "Related", "Good", "Perfect"], threshold=2)
    return Study.objects.get().topics.get(title="red")


def outcome(topic, image):
    return topic.items.values_list("grade", "label", "disputed").get(image=image)


@pytest.mark.parametrize(
    ("rule", "said", "expected"),
    [
        ("majority", [1], (1, False, False)),
        ("majority", [0, 3, 2], (2, True, True)),
        ("majority", [0, 1, 1, 3], (1, False, True)),
        ("majority", [2, 3], (None, None, True)),
        ("any", [0, 3, 1], (3, True, True)),
        ("all", [2, 3, 1], (1, False, True)),
    ],
)
def test_the_label_follows_from_the_grades(graded, rule, said, expected):
    Study.objects.update(label_rule=rule)
    image = graded.study.images.first().pk
    for number, grade in enumerate(said):
        import_labels(graded, {image: grade}, f"judge {number}")
    assert outcome(graded, image) == expected


def test_a_ruling_settles_a_tie_and_the_threshold_moves_only_the_label(graded, owner):
    image = graded.study.images.first().pk
    for grade in (1, 3):
        record(graded, [(image, Mark(f"grade_{grade}"))], User.objects.create_user(f"said-{grade}"))
    record(graded, [(image, Mark("grade_2"))], owner, "adjudication")
    assert outcome(graded, image) == (2, True, False)
    Study.objects.update(threshold=3)
    updates.relabel(graded.study)
    assert outcome(graded, image) == (2, False, False)


def test_yes_and_no_are_the_threshold_and_the_lowest_grade(graded, owner):
    yes, no = graded.study.images.values_list("pk", flat=True)[:2]
    record(graded, [(yes, Mark("relevant")), (no, Mark("not_relevant"))], owner)
    assert [one.verdict for one in Judgment.objects.order_by("pk")] == ["grade_2", "grade_0"]


def test_a_grade_off_the_scale_stores_nothing(graded, owner):
    first, second = graded.study.images.values_list("pk", flat=True)[:2]
    with pytest.raises(InputError, match="from 0 to 3"):
        record(graded, [(first, Mark("grade_1")), (second, Mark("grade_4"))], owner)
    with pytest.raises(InputError, match="no -1"):
        import_labels(graded, {first: 1, second: -1}, "a file")
    assert not Judgment.objects.exists()


def test_the_api_takes_and_gives_grades(graded, owner):
    api, study = client_for(owner), f"/api/studies/{graded.study_id}"
    first, second, third, *_ = api.post(f"{study}/topics/{graded.pk}/page").json()["tiles"]
    assert first == {"tile": first["tile"], "verdict": ""}

    def send(tile, **said):
        marks = [{"key": str(uuid.uuid4()), "tile": tile["tile"], **said}]
        return api.post("/api/tiles/marks", {"marks": marks}, "application/json")

    assert send(first, grade=0).json() == send(second, verdict="relevant").json() == {"refused": {}}
    assert "from 0 to 3" in str(send(third, grade=4).json()["refused"])
    for muddled in ({}, {"grade": 1, "verdict": "relevant"}):
        assert "either `verdict` or `grade`" in send(third, **muddled).text
    listed = api.get(f"{study}/judgments").json()["items"]
    assert [(one["verdict"], one["grade"]) for one in listed] == [("grade_0", 0), ("grade_2", 2)]


def test_a_grade_in_a_yes_or_no_study_is_stored_as_its_word(study, owner):
    record(study.topics.first(), [(study.images.first().pk, Mark("grade_1"))], owner)
    assert Judgment.objects.get().verdict == "relevant"
