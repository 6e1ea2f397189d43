"""Which of two marks on an image stands, whatever the order in which they arrive."""

import pytest
from django.urls import reverse

from judging.judgments.models import Assignment, Judgment
from judging.setup import topics
from tests.judging.judgments.assessors import Assessor, mark

HOUR = 3600


@pytest.fixture
def topic(study):
    return study.topics.get(title="red")


@pytest.fixture
def assessor(study):
    return Assessor(study, "assessor", "researcher")


@pytest.fixture
def tile(assessor, topic):
    return assessor.page(topic)["tiles"][0]


def label_of(tile):
    return Assignment.objects.get(token=tile["tile"]).item.label


def send_open(person, topic, url_name, tile, verdict, **fields):
    one = mark(tile, verdict, image=Assignment.objects.get(token=tile["tile"]).item.image_id, **fields)
    body = {"user": person.user.pk, "marks": [one]}
    answer = person.client.post(
        reverse(url_name, args=[topic.study_id, topic.pk]), body, "application/json"
    ).json()
    return answer.get("overtaken", {}).get(one["key"])


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_devices_that_were_offline_the_later_mark_stands(assessor, tile, order):
    for one in [mark(tile, "relevant", waited=2 * HOUR), mark(tile, "not_relevant", waited=HOUR)][::order]:
        assessor.send([one])
    assert label_of(tile) is False


def test_a_later_undo_stands_too(assessor, tile):
    assessor.send([mark(tile, "relevant", waited=0), mark(tile, "undone", waited=0)])
    old = mark(tile, "not_relevant", waited=HOUR)
    assert assessor.send([old]).json() == {"refused": {}, "overtaken": {old["key"]: "undone"}}
    assert (label_of(tile), Judgment.objects.count()) == (None, 2)


def test_one_browsers_marks_keep_their_order_however_slow_the_requests(assessor, tile):
    first, second = mark(tile, "relevant", waited=0), mark(tile, "cannot_judge", waited=HOUR)
    assessor.send([first])
    assert assessor.send([first, second]).json() == {"refused": {}}
    assessor.send([mark(tile, "not_relevant", waited=2 * HOUR, follows=second["key"])])
    assert label_of(tile) is False


def test_the_rest_leaves_a_verdict_from_a_ranking_but_not_a_colleagues(study, topic, assessor, tile):
    other = assessor.page(topic)["tiles"][1]
    send_open(assessor, topic, "topic-marks", tile, "relevant")
    send_open(Assessor(study, "colleague", "researcher"), topic, "topic-marks", other, "relevant")
    rest = [mark(one, "not_relevant", waited=0, only_over="undone") for one in (tile, other)]
    assert assessor.send(rest).json()["overtaken"] == {rest[0]["key"]: "relevant"}


@pytest.mark.parametrize("url_name", ["topic-rulings", "team-gold-marks"])
def test_an_old_ruling_yields_to_a_colleagues_later_one(study, topic, assessor, tile, url_name):
    send_open(Assessor(study, "colleague", "researcher"), topic, url_name, tile, "relevant", waited=0)
    assert send_open(assessor, topic, url_name, tile, "not_relevant", waited=HOUR) == "relevant"
    assert label_of(tile) is True
    assert send_open(assessor, topic, url_name, tile, "not_relevant", waited=0) is None
    assert label_of(tile) is False


def test_a_mark_from_before_a_send_back_is_kept_and_said_not_to_count(topic, assessor, tile, owner):
    topics.revise(topic, owner, title="red", criteria="Stricter.", send_back=True)
    old = mark(tile, "relevant", version=1, waited=HOUR)
    for _ in range(2):
        assert assessor.send([old]).json() == {"refused": {}, "outdated": [old["key"]]}
    assert (label_of(tile), Judgment.objects.count()) == (None, 1)


@pytest.mark.parametrize("fields", [{"waited": "long"}, {"follows": 7}, {"only_over": "perhaps"}])
def test_a_malformed_condition_is_refused(assessor, tile, fields):
    assert assessor.send([mark(tile, "relevant", **fields)]).status_code == 400
