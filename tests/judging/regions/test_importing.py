"""Imports through their preview, into a study of the scene in test_other_tools."""

import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from cbir_common.jobs.models import Job
from judging.evaluation.regions.formats import files
from judging.regions.classes import add_classes
from judging.regions.models import Drawing
from judging.setup.services import create_study
from tests import builders
from tests.browser import chromium, click_through, open_page
from tests.judging.evaluation.regions.scenes import by_pycocotools
from tests.judging.regions.conftest import Person
from tests.judging.regions.test_other_tools import (
    DETECTED,
    PERFECT,
    STEMS,
    coco,
    pictures,
    predictions,
    results,
    saved,
    voc,
    yolo,
)


@pytest.fixture
def person(owner, tmp_path):
    folder = Path(saved(tmp_path / "harbour", pictures([*STEMS, 13]))) / "images"
    return Person(
        create_study("harbour", builders.make_collection(folder, owner), owner, kind="regions"), owner
    )


def ap(person, **lens):
    return person.get("score", **lens).context["result"].scores.summary["AP"]


def test_nothing_is_stored_before_the_preview_is_confirmed_and_twice_is_once(person):
    person.bring("truth", coco())
    preview = person.upload("detections", predictions())
    assert "12 matched" in preview.text and len(preview.context["tiles"]) == 6
    assert not person.study.runs.exists()
    person.answer(preview)
    assert person.accept(preview).error == ""
    person.answer(preview)
    assert Job.objects.filter(title__startswith="Import detections").count() == 1
    assert (person.study.runs.count(), ap(person)) == (1, PERFECT)


def test_a_discarded_import_cannot_be_confirmed(person, settings):
    preview = person.upload("truth", coco())
    person.answer(preview, discard="")
    person.answer(preview)
    assert not Job.objects.filter(title__startswith="Import truth").exists()
    assert not list(settings.DATA_DIR.glob(f"studies/{person.study.pk}/uploads/*"))


def test_results_find_their_own_truth_after_another_has_reused_its_ids(person):
    person.bring("truth", coco(stems=STEMS[:6]))
    person.bring("truth", coco(stems=STEMS[6:]))
    for stems in (STEMS[:6], STEMS[6:]):
        person.bring("detections", results(stems))
        tally = person.get("score").context["result"].tally
        assert (tally.hits, tally.false_alarms) == (6, 0)


def test_reused_ids_that_fit_both_truths_must_be_chosen(person):
    person.bring("truth", coco(stems=STEMS[:6]))
    person.bring("truth", coco(stems=STEMS[6:]))
    preview = person.upload("detections", [results()[0] | {"bbox": [0, 0, 2, 2]}])
    assert person.answer(preview).status_code == 200
    person.accept(person.answer(preview, ids="earlier-1"))
    assert person.study.runs.get().detections.get().image.name == "1.png"


def test_what_was_previewed_is_what_is_imported(person):
    person.bring("truth", coco(stems=STEMS[:6]))
    preview = person.upload("detections", results(STEMS[6:]))
    person.bring("truth", coco(stems=STEMS[6:]))
    assert "changed since the preview" in person.accept(preview).error


def test_yolo_detections_follow_the_truths_list_and_not_the_classes_page(person, owner):
    add_classes(person.study, "gull\nboat\nbuoy", owner)
    person.bring("truth", yolo() | {"data.yaml": "names: [boat, buoy, gull]"}, "set.zip")
    preview = person.upload("detections", yolo(DETECTED), "run.zip")
    assert not any(each["guess"].doubtful for each in preview.context["questions"])
    person.accept(preview)
    assert ap(person) == PERFECT


def test_a_class_order_that_fits_better_is_shown_and_can_be_overruled(person):
    person.bring("truth", coco())
    preview = person.upload("detections", yolo(DETECTED, order=(2, 0, 1)), "run.zip")
    assert [row.name for row in preview.context["mapping"].classes] == ["buoy", "gull", "boat"]
    overruled = person.answer(preview, classes="boat\r\nbuoy\r\ngull")
    assert "Nothing matches" in overruled.text and not person.study.runs.exists()
    person.accept(overruled)
    assert ap(person) == 0


def test_a_picture_with_no_yolo_file_is_a_background_as_in_the_command(person):
    person.bring("truth", yolo(order=(0, 0, 0)), "set.zip")
    person.bring("detections", yolo(DETECTED, order=(0, 0, 0)) | {"13.txt": "0 .5 .5 .1 .1 .99"}, "run.zip")
    assert ap(person) == pytest.approx(12 / 13)


def test_a_few_yolo_files_do_not_call_a_whole_study_empty(person):
    preview = person.upload("truth", {"1.txt": yolo()["1.txt"]}, "set.zip")
    assert person.answer(preview).status_code == 200
    person.accept(person.answer(preview, backgrounds="undrawn"))
    assert Drawing.objects.count() == 1


def test_voc_truth_fits_a_coco_detector_and_is_exported_as_it_came(person):
    person.bring("truth", voc(), "voc.zip")
    person.bring("detections", predictions())
    assert ap(person) == ap(person, protocol="voc", iou=0.999) == PERFECT
    exported = files.from_streams([("voc.zip", io.BytesIO(person.export(kind="voc")))])
    found = ElementTree.fromstring(exported["1.xml"]).find("object")
    assert [each.text for each in found.find("bndbox")] == ["5", "5", "16", "18"]
    assert (found.findtext("pose"), found.findtext("truncated")) == ("Unspecified", "0")


def test_a_second_author_who_changed_one_box_is_alike_on_nine_of_ten(person):
    person.bring("truth", truth := coco(stems=STEMS[:10]), name="Ann")
    truth["annotations"][0]["bbox"] = [60, 50, 9, 9]
    person.bring("truth", truth, name="Bob")
    (pair,) = person.get("truth").context["pairs"]
    assert (pair.alike, len(pair.by_image)) == (9, 10)


@pytest.mark.parametrize("masks", [False, True])
def test_a_partly_drawn_studys_exports_score_in_pycocotools_as_in_the_study(person, masks):
    person.bring("truth", coco(stems=STEMS[:6]))
    person.bring("detections", yolo(DETECTED) | {"1.txt": "0 .5 .5 .1 .1 .99"}, "run.zip")
    run = f"run:{person.study.runs.get().pk}"
    exported = json.loads(person.export()), json.loads(person.export(run))
    ours = ap(person, shapes="masks" if masks else "boxes")
    assert ours < 1 and by_pycocotools(*exported, masks).stats[0] == pytest.approx(ours)
    assert len(json.loads(person.export(run, everywhere="on"))) == 12


def test_a_partly_drawn_yolo_export_leaves_the_other_pictures_undrawn(person):
    person.bring("truth", coco(stems=STEMS[:6]))
    assert (
        "6 images unchanged" in person.bring("truth", person.export(kind="yolo"), "a.zip").result["summary"]
    )


def test_the_preview_draws_the_regions_and_shows_a_changed_answer_before_it_counts(
    live_server, person, tmp_path
):
    person.bring("truth", coco())
    found = Path(saved(tmp_path / "run", yolo(DETECTED, order=(1, 0, 2))))
    session = person.client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(person.url("runs"))
        if not page.get_by_label("Files", exact=True).is_visible():
            page.get_by_text("Upload a run").click()
        page.get_by_label("Files", exact=True).set_input_files(sorted(found.iterdir()))
        click_through(page.get_by_role("button", name="Preview"))
        expect(page.locator(".scene .region")).to_have_count(12)
        order = page.get_by_label("The classes in the order")
        expect(order).to_have_value("buoy\nboat\ngull")
        order.fill("gull\nboat\nbuoy")
        click_through(page.get_by_role("button", name="Import", exact=True))
        expect(page.get_by_text("mostly lie on objects of another class")).to_be_visible()
        order.fill("buoy\nboat\ngull")
        click_through(page.get_by_role("button", name="Preview with these answers"))
        click_through(page.get_by_role("button", name="Import", exact=True))
        assert page.url.endswith("/regions/runs/")
    builders.run_jobs()
    assert ap(person) == PERFECT
