import io
import json
import shutil

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from judging.evaluation.regions.formats import files
from judging.pages.deletion import delete_study
from judging.regions.classes import add_classes
from judging.regions.models import Drawing, Measurement
from judging.regions.truth import outlines_of
from judging.setup.services import create_study
from retrieval.engine import detector
from tests import builders
from tests.judging.evaluation.regions.scenes import by_pycocotools
from tests.judging.regions.conftest import Person
from tests.requirements import real_data
from tests.retrieval.engine.descriptors.test_neural_descriptors import require

PAGES = ("score", "score-suppress", "score-measure", "look", "truth", "runs", "files", "classes", "draw")


def data_set(count=3, width=96):
    shape = {"category_id": 7, "bbox": [10, 10, 40, 20], "segmentation": [[10, 10, 50, 10, 50, 20, 10, 20]]}
    return {
        "images": [
            {"id": 900 - n, "file_name": f"red/{n}.jpg", "width": width, "height": 72} for n in range(count)
        ],
        "categories": [{"id": 7, "name": "<b>blot</b>"}],
        "annotations": [{"id": n, "image_id": 900 - n} | shape for n in range(count)],
    }


def detections(count=2):
    boxes = [([10, 10, 40, 20], 0.9), ([12, 10, 40, 20], 0.8), ([60, 40, 9, 9], 0.7)]
    return [
        {"image_id": 900 - n, "category_id": 7, "bbox": b, "score": s} for n in range(count) for b, s in boxes
    ]


@pytest.fixture
def scored(lead):
    lead.bring("truth", data_set())
    lead.bring("detections", detections(), "first.json")
    return lead


def test_every_page_of_an_empty_study_opens(collection, owner):
    person = Person(create_study("empty", collection, owner, kind="regions"), owner)
    image = collection.images.first().pk
    responses = [*map(person.get, PAGES), person.get("look-image", image), person.get("truth-image", image)]
    assert {response.status_code for response in responses} == {200}


def test_pages_keep_names_as_text_and_their_queries_do_not_grow(scored):
    def queries():
        with CaptureQueriesContext(connection) as seen:
            for page in [*map(scored.get, PAGES), scored.get("look", show="duplicates")]:
                assert page.status_code == 200 and "<b>blot" not in page.text
        return len(seen)

    few = queries()
    scored.bring("truth", data_set(8))
    assert queries() <= few


def test_a_study_scores_the_coco_sample_as_pycocotools_does(owner):
    folder = real_data("coco")
    study = create_study("coco", builders.make_collection(folder / "images", owner), owner, kind="regions")
    person, known = Person(study, owner), json.loads((folder / "instances_val2014_100.json").read_bytes())
    found = json.loads((folder / "instances_val2014_fakesegm100_results.json").read_bytes())
    assert "76 images left out" in person.bring("truth", known).result["summary"]
    person.bring("detections", found)
    ours = list(person.get("score", shapes="masks").context["result"].scores.summary.values())
    present = [int(image.name[-16:-4]) for image in study.images]
    assert ours == pytest.approx(by_pycocotools(known, found, True, imgIds=present).stats, abs=1e-9)
    exported = json.loads(person.export()), json.loads(person.export(f"run:{study.runs.get().pk}"))
    assert ours == pytest.approx(by_pycocotools(*exported, True).stats, abs=1e-9)


def test_importing_an_export_changes_nothing(lead):
    lead.save(
        lead.next_sheet(),
        [1.5, 2, 30, 20],
        {"box": [0, 0, 0, 0], "mask": [[1, 1, 30, 2, 9, 40]], "difficult": True},
    )
    lead.save(lead.next_sheet())
    first = lead.export()
    assert "2 images unchanged" in lead.bring("truth", first).result["summary"]
    assert (lead.export(), Drawing.objects.count()) == (first, 2)


@pytest.mark.parametrize("kind", ["voc", "yolo", "yolo-outlines", "png"])
def test_an_export_imported_into_another_study_is_exported_the_same(scored, collection, owner, kind):
    other = Person(create_study("other", collection, owner, kind="regions"), owner)
    assert other.bring("truth", first := scored.export(kind=kind), "truth.zip").error == ""
    assert unzipped(other.export(kind=kind)) == unzipped(first)


def unzipped(content):
    return files.from_streams([("export.zip", io.BytesIO(content))])


def test_a_file_with_a_wrong_size_is_refused_by_name_and_leaves_nothing(region_study, lead):
    refused = lead.upload("truth", data_set(width=192))
    assert "red/2.jpg is stated as 192 × 72 pixels, but the picture is 96 × 72" in refused.text
    assert (region_study.topics.count(), Drawing.objects.count()) == (2, 0)


def test_a_detection_on_an_unknown_image_makes_no_run(region_study, scored):
    assert "unknown image 897" in scored.upload("detections", detections(4)).text
    assert region_study.runs.count() == 1


def test_galleries_and_sliders_agree_with_the_score(region_study, scored):
    tally = scored.get("score").context["result"].tally
    assert (tally.hits, tally.false_alarms, tally.duplicates, tally.misses) == (2, 2, 2, 1)
    (missed,) = scored.get("look", show="misses").context["tiles"]
    assert missed["name"] == "red/2.jpg"
    image = region_study.images.get(name="red/0.jpg").pk
    found = scored.get("outcomes", image).json()["detections"]
    assert [(each["outcome"], round(each["iou"], 3)) for each in found] == [
        ("hit", 1),
        ("duplicate", 0.905),
        ("false alarm", 0),
    ]
    found = scored.get("outcomes", image, iou=0.95, confidence=0.75).json()["detections"]
    assert [each["outcome"] for each in found] == ["hit", "false alarm", "ignored"]


def test_suppression_makes_a_new_run_without_the_duplicates(region_study, scored):
    assert [effect.duplicates for effect in scored.get("score-suppress").context["effects"]] == [0] * 9 + [2]
    scored.post("score-suppress", threshold=0.5)
    builders.run_jobs()
    results = scored.get("score").context["results"]
    assert [(each.run.name, each.tally.duplicates) for each in results] == [
        ("first", 2),
        ("first + NMS 0.5", 0),
    ]


def test_areas_are_in_real_units_where_an_image_has_a_scale(scored):
    scored.post("scale", where="red/0.jpg", per_pixel=0.5, unit="mm")
    scored.client.post(scored.url("score-measure") + "?confidence=0.85")
    builders.run_jobs()
    in_pixels, scaled = scored.get("score-measure", confidence=0.85).context["totals"]
    assert (scaled.unit, scaled.cells[0], scaled.cells[3]) == ("mm", ("100", ""), ("200", "+100%"))
    assert (in_pixels.truth.count, in_pixels.found.count, in_pixels.miscounted) == (2, 1, 1)
    assert (
        '"red/0.jpg","<b>blot</b>","mm",1,100.0'
        in scored.get("measurements", Measurement.objects.get().pk).text
    )
    scored.post("scale", where="red", per_pixel=2, unit="cm")
    assert scored.get("score-measure", confidence=0.85).context["stale"]


def test_a_region_study_can_be_deleted_with_all_that_it_holds(region_study, scored):
    scored.save(scored.next_sheet(), [1, 1, 5, 5])
    delete_study(region_study, region_study.name)
    assert not Drawing.objects.exists()


def test_detr_finds_the_cats_of_a_real_photo_and_outlines_them(owner, tmp_path):
    voc = real_data("voc")
    require(detector.NETWORK)
    (tmp_path / "cats").mkdir()
    shutil.copy(voc / "images/2007_009346.jpg", tmp_path / "cats")
    study = create_study("cats", builders.make_collection(tmp_path / "cats", owner), owner, kind="regions")
    person = Person(study, owner)
    add_classes(study, "Cat\nunicorn", owner)
    person.bring("truth", (voc / "truth/2007_009346.xml").read_bytes(), "2007_009346.xml")
    person.post("runs", least_confidence=0.5, outline="on")
    builders.run_jobs()
    assert person.get("score", protocol="voc").context["result"].tally.recall == 1
    assert all("segmentation" in each for each in json.loads(person.export(f"run:{study.runs.get().pk}")))
    assert "no class for: unicorn" in person.get("runs").text


def test_a_drawers_work_can_be_set_aside_and_stays_in_the_admin_history(lead, assessors, admin_client):
    drawer = assessors[0]
    drawer.save(drawer.next_sheet(), [10, 10, 20, 20])
    assert (
        "Set aside the work of assessor-1" in lead.client.get(f"/studies/{lead.study.pk}/team/judges/").text
    )
    lead.client.post(f"/studies/{lead.study.pk}/team/{drawer.user.pk}/set-aside")
    lead.study.refresh_from_db()
    assert outlines_of(lead.study) == []
    assert "assessor-1</td>" in admin_client.get("/admin/judging/drawing/").text
    assert admin_client.post(f"/admin/judging/drawing/{Drawing.objects.get().pk}/change/").status_code == 403


def test_a_class_keeps_its_id_when_later_truth_does_not_list_it(lead):
    others = [{"id": 9, "name": "ring"}, {"id": 10, "name": "star"}]
    lead.bring("truth", data_set() | {"categories": data_set()["categories"] + others})
    lead.bring("truth", data_set(), name="second")
    ids = {each["name"]: each["id"] for each in json.loads(lead.export())["categories"]}
    assert (ids["ring"], ids["star"], len(set(ids.values()))) == (9, 10, 5)


def test_yolo_truth_for_images_outside_the_study_is_left_out_and_counted(lead):
    preview = lead.upload(
        "truth", dict.fromkeys(("red/0.txt", "elsewhere.txt"), "0 .5 .5 .5 .5"), "labels.zip"
    )
    assert lead.accept(lead.answer(preview, backgrounds="undrawn")).result["summary"] == (
        "1 region on 1 image; 1 image left out as not in the study, such as elsewhere"
    )
