"""Pages, lists and downloads of a region study while its people, images and truth change."""

import csv
import html
import re

import pytest

from cbir_site.accounts import people
from judging.regions import detection
from judging.regions.classes import add_classes
from judging.regions.models import Sheet
from judging.regions.views import inspect
from judging.setup import judges
from judging.setup.services import change_settings, withdraw_image
from tests import builders

BOX, ELSEWHERE = [10, 10, 40, 30], [60, 45, 20, 20]


def draw(person, count, *boxes):
    sheets = []
    for _ in range(count):
        sheets.append(person.next_sheet())
        person.save(sheets[-1], *boxes)
    return sheets


def detect(lead, sheets):
    lead.bring(
        "detections",
        [{"image_id": each.image_id, "category_id": 1, "bbox": BOX, "score": 0.9} for each in sheets],
    )


def test_a_removed_user_loses_their_name_at_once_and_can_still_be_chosen(region_study, lead, assessors):
    change_settings(region_study, assessors_per_image=2)
    for person in assessors:
        draw(person, 1, BOX)
    assert "assessor-2" in lead.get("truth").text
    people.remove(assessors[1].user)
    page = lead.get("truth")
    assert "assessor-2" not in page.text
    lead.post("choose-all", author=page.context["authors"][1].name)
    assert [each.counts_on for each in lead.get("truth").context["authors"]] == [0, 1]


def test_withdrawn_images_and_set_aside_authors_leave_agreement_and_audits(region_study, lead, assessors):
    author, auditor = assessors
    draw(author, 5, BOX)
    for _ in range(2):
        lead.post("audit", auditor=auditor.user.pk, size=4)
    draw(auditor, 1, BOX)
    (disputed,) = draw(auditor, 1, ELSEWHERE)

    def figures():
        page = lead.get("truth").context
        return [(each.alike, len(each.by_image)) for each in page["pairs"] + page["audits"]], page[
            "audits_left"
        ]

    assert figures() == ([(1, 2), (1, 2)], 2)
    for sheet in (disputed, auditor.next_sheet()):
        withdraw_image(region_study, sheet.image)
    assert figures() == ([(1, 1), (1, 1)], 1)
    judges.switch(judges.person(region_study, auditor.user), counts=False)
    assert figures() == ([], 0)
    assert "set your outlines aside" in auditor.get("draw").text
    assert (
        "Make this count"
        not in lead.get("truth-image", Sheet.objects.filter(assessor=auditor.user).first().image_id).text
    )


@pytest.mark.parametrize("query", ["?", "?show=misses", "?show=false-alarms"])
def test_correcting_a_gallery_page_by_page_skips_nothing(lead, monkeypatch, query):
    monkeypatch.setattr(inspect, "PAGE", 2)
    monkeypatch.setattr(inspect, "CLOSE_UPS", 2)
    wrong = {sheet.image_id: sheet for sheet in draw(lead, 6, ELSEWHERE)}
    detect(lead, wrong.values())
    for _ in range(3):
        page = lead.client.get(lead.url("look") + query).text
        for image_id in re.findall(r"/regions/images/(\d+)/", page):
            lead.save(wrong.pop(int(image_id)), BOX)
        query = html.unescape("".join(re.findall(r'rel="next" href="([^"]+)"', page)))
    assert wrong == {}
    assert lead.get("look", after=['"text"']).status_code == 400


def test_downloads_say_that_they_are_provisional_or_out_of_date(region_study, lead):
    detect(lead, draw(lead, 2, BOX))
    lead.post("score-measure")
    builders.run_jobs()

    def notes():
        lines = lead.get("measurements", region_study.runs.get().pk).text.splitlines()
        return {row["note"].partition(", ")[2] for row in csv.DictReader(lines)}

    provisional = "Provisional: 2 of 24 pictures have truth. 0 objects ignored."
    assert notes() == {f"from confidence 0.5. {provisional}"}
    assert provisional in lead.get("score").text and provisional in lead.get("score-suppress").text
    draw(lead, 1, BOX)
    assert notes() == {"from confidence 0.5. Out of date: the truth or a scale has changed."}


def test_suppressing_twice_makes_one_run(region_study, lead):
    detect(lead, draw(lead, 1, BOX))
    for threshold in (0.5, 0.5, 0.6):
        lead.post("score-suppress", threshold=threshold)
    builders.run_jobs()
    assert [run.name for run in region_study.runs.all()] == ["file", "file + NMS 0.5", "file + NMS 0.6"]


def test_the_detector_runs_again_only_for_other_settings_or_classes(region_study, lead, monkeypatch):
    monkeypatch.setattr(detection.neural, "missing", lambda: "")
    for confidence in (0.1, 0.1, 0.2):
        lead.post("runs", least_confidence=confidence)
    assert region_study.runs.count() == 2
    add_classes(region_study, "Spot\ncat\ncat", lead.user)
    lead.post("runs", least_confidence=0.1)
    assert (region_study.runs.count(), region_study.topics.count()) == (3, 3)
