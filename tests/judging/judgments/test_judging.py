import re
from collections import Counter

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone
from hypothesis import example, given
from hypothesis import strategies as st

from judging.judgments import queue, recording
from judging.judgments.models import Assignment, Judgment, Source
from judging.runs.updates import relabel
from judging.setup import members, services, topics
from tests.judging.judgments.assessors import Assessor, always, image_of, mark

pytestmark = pytest.mark.usefixtures("small_pages")


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 4)


@pytest.fixture
def topic(study):
    return study.topics.get(title="red")


@pytest.fixture
def first(study):
    return Assessor(study, "assessor-1")


def label_of(tile):
    return Assignment.objects.get(token=tile["tile"]).item.label


def labels(topic):
    return set(topic.items.values_list("label", flat=True))


def test_a_mark_sent_twice_is_stored_once_and_does_not_undo_a_later_one(topic, first):
    tile = first.page(topic)["tiles"][0]
    early = mark(tile, "relevant")
    for batch in ([early, early], [mark(tile, "not_relevant")], [early]):
        assert first.send(batch).json() == {"refused": {}}
    assert list(Judgment.objects.order_by("pk").values_list("verdict", flat=True)) == [
        "relevant",
        "not_relevant",
    ]
    assert label_of(tile) is False


def test_an_undo_is_a_new_row_that_reopens_the_tile(topic, first):
    page = first.page(topic)
    first.send([mark(tile, "relevant") for tile in page["tiles"]] + [mark(page["tiles"][0], "undone")])
    assert (Judgment.objects.count(), label_of(page["tiles"][0])) == (5, None)
    assert [tile["verdict"] for tile in first.page(topic)["tiles"]] == [
        "",
        "relevant",
        "relevant",
        "relevant",
    ]


def test_cannot_judge_leaves_the_image_unjudged_and_tells_the_owner(topic, first, owner_client):
    tile = first.page(topic)["tiles"][0]
    first.send([mark(tile, "cannot_judge", note="Too <dark>")])
    assert label_of(tile) is None
    assert "Too &lt;dark&gt;" in owner_client.get(f"/studies/{topic.study_id}/team/adjudication/").text


def test_the_judging_page_and_its_requests_are_blind(study, topic, first):
    page = first.page(topic)
    assert {key for tile in page["tiles"] for key in tile} == {"tile", "verdict"}
    html = first.client.get(f"/studies/{study.pk}/topics/{topic.pk}/judge/").text
    assert not re.search(r"/images/|\d\.jpg|texture|/collections/", html)
    picture = first.client.get(f"/judge/tiles/{page['tiles'][0]['tile']}/thumb.jpg")
    assert picture.status_code == 200
    assert not {"Content-Disposition", "ETag", "Last-Modified"} & set(picture.headers)


def test_an_assessor_can_fetch_and_mark_only_their_own_tiles(study, topic, first):
    tile = first.page(topic)["tiles"][0]
    second = Assessor(study, "assessor-2")
    assert second.client.get(f"/judge/tiles/{tile['tile']}/thumb.jpg").status_code == 404
    assert first.client.get(image_of(tile).thumbnail_url).status_code == 404
    assert len(second.send([mark(tile, "relevant")]).json()["refused"]) == 1
    members.set_role(study, first.user, None)
    assert first.client.get(f"/judge/tiles/{tile['tile']}/thumb.jpg").status_code == 404
    assert not Judgment.objects.exists()


def test_marks_are_never_saved_under_another_persons_name(topic, first, owner_client):
    body = {"user": first.user.pk, "marks": [mark(first.page(topic)["tiles"][0], "relevant")]}
    assert owner_client.post("/judge/marks", body, "application/json").status_code == 403


def test_one_malformed_mark_saves_none(topic, first):
    tiles = first.page(topic)["tiles"]
    assert first.send([mark(tiles[0], "relevant"), mark(tiles[1], "perhaps")]).status_code == 400
    assert not Judgment.objects.exists()


def test_any_note_and_timing_can_be_stored(topic, first):
    tile = first.page(topic)["tiles"][0]

    @given(st.text(st.characters()), st.none() | st.floats() | st.integers())
    @example("a\0b \ud800 '%s' 🐈" + "x" * 2000, 1.5)
    def check(note, seconds):
        sent = mark(tile, "cannot_judge", note=note, seconds=seconds)
        assert first.send([sent]).json() == {"refused": {}}
        stored = Judgment.objects.get(key=sent["key"])
        assert stored.note == re.sub("[\ud800-\udfff]", "?", note[:1000].replace("\0", ""))
        assert stored.seconds == (seconds if seconds is not None and 0 <= seconds <= 60 else None)

    check()


def test_each_image_meets_exactly_as_many_assessors_as_asked(study, topic):
    services.change_settings(study, assessors_per_image=2)
    team = [Assessor(study, f"assessor-{n}") for n in range(3)]
    for assessor in team:
        assessor.page(topic)
    seen = Counter(image for assessor in team for image in assessor.judge_all(topic))
    assert set(seen.values()) == {2}
    assert len(seen) == topic.items.filter(pooled=True).count()


def test_only_the_overlap_gets_a_second_assessor(study, topic, first):
    services.change_settings(study, assessors_per_image=2, overlap_percent=50)
    first.judge_all(topic)
    again = Assessor(study, "assessor-2").judge_all(topic)
    assert {image.pk for image in again} == {
        item.image_id for item in topic.items.filter(overlap_draw__lt=0.5)
    }


def test_an_abandoned_page_returns_to_the_queue_and_late_marks_are_kept(study, topic, first):
    held = first.page(topic)["tiles"]
    second = Assessor(study, "assessor-2")
    assert not set(second.judge_all(topic)) & set(map(image_of, held))
    Assignment.objects.update(lease_ends=timezone.now())
    assert set(second.judge_all(topic)) == set(map(image_of, held))
    assert first.send([mark(held[0], "relevant")]).json() == {"refused": {}}
    assert first.user.judgments.count() == 1


@pytest.mark.parametrize(("rule", "label"), [("majority", None), ("any", True), ("all", False)])
def test_a_tie_follows_the_rule_and_an_adjudicator_overrides_it(study, topic, first, owner, rule, label):
    services.change_settings(study, assessors_per_image=2)
    first.judge_all(topic, always("relevant"))
    Assessor(study, "assessor-2").judge_all(topic, always("not_relevant"))
    services.change_settings(study, label_rule=rule)
    assert set(topic.items.values_list("label", "disputed")) == {(label, True)}
    item = topic.items.first()
    ruling = recording.Mark("not_relevant" if label else "relevant")
    recording.record(topic, [(item.image_id, ruling)], owner, Source.ADJUDICATION)
    item.refresh_from_db()
    assert (item.label, item.disputed, item.judgments.count()) == (not label, False, 3)


def test_a_judgment_on_another_page_is_not_blind_and_is_not_asked_for_again(study, topic):
    services.change_settings(study, assessors_per_image=2)
    researcher = Assessor(study, "researcher", "researcher")
    image = topic.items.first().image
    body = {"user": researcher.user.pk, "marks": [mark({"tile": None}, "relevant", image=image.pk)]}
    answer = researcher.client.post(f"/studies/{study.pk}/topics/{topic.pk}/marks", body, "application/json")
    assert answer.json()["labels"] == {str(image.pk): "relevant"}
    assert Judgment.objects.get().source == "open"
    assert image not in researcher.judge_all(topic)


def test_a_judgment_records_the_criteria_that_were_on_the_screen(topic, first, owner):
    tiles = first.page(topic)["tiles"]
    topics.revise(topic, owner, title="red", criteria="Redder.")
    first.send([mark(tiles[0], "relevant", version=1), mark(tiles[1], "relevant", version=2)])
    assert list(Judgment.objects.order_by("pk").values_list("criteria_version", flat=True)) == [1, 2]
    assert label_of(tiles[0]) is True


def test_a_topic_sent_back_is_judged_again_and_keeps_its_history(topic, first, owner):
    before = first.judge_all(topic, always("relevant"))
    topics.revise(topic, owner, title="red", criteria="Stricter.", send_back=True)
    assert labels(topic) == {None}
    assert set(first.judge_all(topic, always("not_relevant"))) == set(before)
    assert (labels(topic), Judgment.objects.count()) == ({False}, 2 * len(before))


def test_the_database_refuses_a_judgment_without_a_judge(topic):
    with pytest.raises(IntegrityError), transaction.atomic():
        Judgment.objects.create(
            item=topic.items.first(), verdict="relevant", source="blind", criteria_version=1
        )


def test_an_import_leaves_the_labels_that_its_judgments_give(study, topic, first):
    services.change_settings(study, assessors_per_image=2, overlap_percent=50, depth=3)
    first.judge_all(topic, always("relevant"))
    recording.import_labels(topic, {image.pk: image.pk % 2 == 0 for image in study.images}, "a file")
    outcomes = topic.items.order_by("pk").values_list("label", "needed", "disputed")
    imported = list(outcomes.all())
    relabel(study, [topic.pk])
    assert imported == list(outcomes.all()) and len(imported) == study.images.count()
    assert {label for label, _, _ in imported} == {True, False, None}


def test_criteria_that_a_browser_sends_back_unchanged_keep_their_version(study, owner):
    topic = topics.create_topic(study, "two lines", "Relevant: this.\nNot relevant: that.", owner)
    topics.revise(topic, owner, title="renamed", criteria="Relevant: this.\r\nNot relevant: that.")
    assert (topic.title, topic.criteria_version) == ("renamed", 1)


def test_images_labelled_by_an_import_leave_the_pages_that_hold_them(topic, first):
    labelled, *others = first.page(topic)["tiles"]
    recording.import_labels(topic, {image_of(labelled).pk: True}, "an earlier study")
    assert first.page(topic)["tiles"] == others
    assert first.send([mark(labelled, "relevant")]).json() == {"refused": {}}


def test_the_database_refuses_to_change_a_judgment(topic, first):
    first.send([mark(first.page(topic)["tiles"][0], "relevant")])
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        Judgment.objects.update(verdict="not_relevant")
