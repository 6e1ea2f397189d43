import json
import uuid
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from judging.regions import queue, truth
from judging.regions.models import Drawing, Sheet
from judging.setup import judges
from judging.setup.members import set_role
from judging.setup.services import change_settings

BOX = [10, 10, 40, 30]


def finish_all(person, *shapes):
    images = []
    while sheet := person.next_sheet():
        person.save(sheet, *shapes)
        images.append(sheet.image_id)
    return images


def test_a_resent_drawing_is_stored_once_and_a_change_is_a_new_row(assessors):
    person, key = assessors[0], uuid.uuid4().hex
    sheet = person.next_sheet()
    person.save(sheet, BOX, key=key)
    person.save(sheet, [1, 1, 5, 5])
    assert person.save(sheet, BOX, key=key).json()["refused"] == {}
    assert Drawing.objects.count() == 2
    assert person.client.get(reverse("regions-drawings", args=[sheet.token])).json()["shapes"][0]["box"] == [
        1,
        1,
        5,
        5,
    ]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ({"box": BOX, "topic": 0}, "its class"),
        ({"box": [1, 1, -5, 5]}, "out of range"),
        ({"box": BOX, "mask": [[0, 0, 5, 0, 5, float("nan")]]}, "out of range"),
        ({"box": BOX, "mask": {"size": [96, 72], "counts": "55"}}, "72 × 96"),
        ({"box": BOX, "mask": {"size": [72, 96], "counts": "!"}}, "invalid RLE"),
        ({"box": BOX, "mask": {"size": [72, 96], "counts": "55"}}, "do not add up"),
        ({"box": "wide"}, "Expected `array`"),
    ],
)
def test_a_malformed_shape_is_refused_without_blocking_the_outbox(assessors, shape, cause):
    (reason,) = assessors[0].save(assessors[0].next_sheet(), shape).json()["refused"].values()
    assert cause in reason
    assert "jpg" not in reason
    assert not Drawing.objects.exists()


def test_a_draft_is_not_truth_and_nothing_here_is(region_study, lead, assessors):
    person = assessors[0]
    sheet = person.next_sheet()
    person.save(sheet, BOX, done=False)
    assert (truth.outlines_of(region_study), person.next_sheet()) == ([], sheet)
    person.save(sheet)
    exported = json.loads(lead.export())
    assert ([image["file_name"] for image in exported["images"]], exported["annotations"]) == (
        [sheet.image.name],
        [],
    )


def test_each_image_meets_as_many_assessors_as_asked_in_a_shuffled_order(region_study, lead, assessors):
    change_settings(region_study, assessors_per_image=2, overlap_percent=50)
    first, second = (finish_all(person, BOX) for person in assessors)
    assert sorted(first) == sorted(region_study.images.values_list("pk", flat=True)) != first
    assert 6 <= len(second) <= 18
    assert lead.next_sheet() is None


def test_a_skipped_or_abandoned_image_goes_to_a_colleague(region_study, assessors):
    first, second = assessors
    skipped = first.next_sheet()
    held = first.next_sheet(skip=skipped.token)
    assert second.next_sheet().image == skipped.image != held.image
    assert queue.progress(region_study, second.user).left == 23
    Sheet.objects.filter(pk=held.pk).update(lease_ends=timezone.now() - timedelta(seconds=1))
    assert queue.progress(region_study, second.user).left == 24


def test_an_assessor_gets_only_their_own_images_and_learns_no_names(region_study, assessors):
    first, second = assessors
    sheet = first.next_sheet()
    picture = reverse("regions-sheet-file", args=[sheet.token, "full"])
    assert (first.client.get(picture).status_code, second.client.get(picture).status_code) == (200, 404)
    assert second.save(sheet, BOX).status_code == 404
    assert first.client.get(sheet.image.thumbnail_url).status_code == 404
    for page in (
        first.client.get(sheet.get_absolute_url()),
        first.get("draw"),
        first.client.get(reverse("judge-queue")),
    ):
        assert page.status_code == 200
        assert sheet.image.name not in page.text and "/images/" not in page.text
    assert {
        first.get(name).status_code for name in ("score", "look", "truth", "runs", "files", "export")
    } == {403}
    set_role(region_study, first.user, None)
    assert first.client.get(picture).status_code == 404


def test_the_first_outline_counts_until_another_is_chosen(region_study, lead, assessors):
    change_settings(region_study, assessors_per_image=2)
    for person, box in zip(assessors, (BOX, [20, 10, 40, 30]), strict=True):
        person.save(sheet := person.next_sheet(), box)
    found = [{"image_id": sheet.image_id, "category_id": 1, "bbox": BOX, "score": 0.9}]
    lead.bring("detections", found)

    page = lead.get("truth", iou=0.75).context
    assert [(each.counts_on, round(each.ap), round(each.shared_ap)) for each in page["authors"]] == [
        (1, 1, 1),
        (0, 0, 0),
    ]
    assert (page["pairs"][0].total.mean_iou, page["pairs"][0].total.share) == (pytest.approx(0.6), 0)
    assert lead.get("score", iou=0.75).context["result"].tally.hits == 1
    lead.post("choose", sheet.image_id, author="assessor-2")
    assert lead.get("score", iou=0.75).context["result"].tally.hits == 0
    judges.switch(judges.person(region_study, assessors[1].user), counts=False)
    assert lead.get("score", iou=0.75).context["result"].tally.hits == 1


def test_a_corrected_copy_can_count_but_is_no_evidence_of_agreement(region_study, lead, assessors):
    assessors[0].save(sheet := assessors[0].next_sheet(), BOX)
    lead.post("draw-on", sheet.image_id, copy=sheet.drawings.get().pk)
    own = Sheet.objects.get(assessor=lead.user)
    assert (own.drawing.shapes, own.finished) == (sheet.drawings.get().shapes, None)
    lead.save(own, BOX)
    assert lead.get("truth").context["pairs"] == []
    assert lead.get("truth-image", sheet.image_id).text.count("✓ Counts") == 1


def test_an_audit_is_a_sample_drawn_again_blind(region_study, lead, assessors):
    author, auditor = assessors
    finish_all(author, BOX)
    lead.post("audit", auditor=auditor.user.pk, size=4)
    auditor.save(auditor.next_sheet())
    assert len(finish_all(auditor, BOX)) == 3
    page = lead.get("truth").context
    assert (page["audits"][0].alike, page["audits"][0].interval) == (
        3,
        pytest.approx((0.3006, 0.9544), abs=1e-4),
    )
    assert [each.counts_on for each in page["authors"]] == [24, 0]


def test_a_class_that_was_drawn_cannot_be_deleted(region_study, lead):
    drawn, unused = region_study.topics.all()
    lead.save(lead.next_sheet(), BOX)
    assert lead.post("class", drawn.pk, delete="").status_code == 400
    lead.post("class", unused.pk, delete="")
    assert list(region_study.topics.all()) == [drawn]
