import json

import numpy as np
import pytest

from cbir_common.errors import InputError
from judging.commands.evaluate_regions import main
from judging.evaluation.regions.matching import Outcome
from judging.evaluation.regions.report import report
from judging.evaluation.regions.scores import score, tallies
from tests.judging.evaluation.regions.scenes import (
    box,
    by_pycocotools,
    compare,
    from_json,
    painted,
    random_files,
)
from tests.requirements import real_data


def evaluate(capsys, *words):
    main([*map(str, words), "--json"])
    return json.loads(capsys.readouterr().out)


def outcomes(comparison, threshold=0.5):
    return [Outcome(each).label for each in comparison.match(threshold).detections.outcome]


@pytest.mark.parametrize(
    ("first", "second", "iou"),
    [
        ((100, 50, 300, 150), (150, 70, 350, 170), 12 / 28),
        ((100, 50, 300, 150), (50, 25, 350, 175), 20 / 45),
        ((0, 0, 4, 4), (2, 0, 6, 4), 1 / 3),
        ((0, 0, 10, 10), (2, 0, 12, 10), 2 / 3),
        ((0, 0, 40, 40), (2, 0, 42, 40), 38 / 42),
    ],
)
@pytest.mark.parametrize("masks", [False, True])
def test_boxes_overlap_on_continuous_coordinates(first, second, iou, masks):
    objects = compare([box(*first)], [box(*second)], masks=masks).match(0.5).objects
    assert objects.iou == pytest.approx([iou])
    assert objects.outcome == [Outcome.HIT if iou >= 0.5 else Outcome.MISS]


def test_a_thin_mask_loses_half_its_overlap_to_nine_pixels():
    diagonal = np.eye(10, dtype=bool)
    thin, thick = painted(diagonal), painted(diagonal | np.eye(10, k=1, dtype=bool))
    assert compare([thin], [thick], masks=True).match(0.5).objects.iou == pytest.approx([10 / 19])
    assert thin.box == thick.box == (0, 0, 10, 10)


def test_hit_miss_hit_gives_the_three_textbook_average_precisions():
    truth = [box(0, 0, 50, 50), box(100, 100, 150, 150)]
    found = [box(0, 0, 50, 50, score=0.9), box(0, 0, 50, 50, score=0.8), box(100, 100, 150, 150, score=0.7)]
    assert (
        outcomes(compare(truth, found))
        == outcomes(compare(truth, found, "voc"))
        == ["hit", "duplicate", "hit"]
    )
    assert score(compare(truth, found, "voc")).summary == pytest.approx(
        {"AP": 0.833333, "AP11": 0.848485}, abs=1e-6
    )
    assert score(compare(truth, found)).summary["AP"] == pytest.approx(0.834983, abs=1e-6)


@pytest.mark.parametrize(
    ("results", "flags", "published"),
    [
        ("fakebbox100", [], [0.504581, 0.696973, 0.572982, 0.585626, 0.519400, 0.501398]),
        ("fakesegm100", ["--masks"], [0.319545, 0.562288, 0.298927, 0.387374, 0.310183, 0.326934]),
    ],
)
def test_the_coco_sample_scores_as_pycocotools_scores_it(capsys, results, flags, published):
    folder = real_data("coco")
    files = folder / "instances_val2014_100.json", folder / f"instances_val2014_{results}_results.json"
    figures = evaluate(capsys, *files, *flags)
    assert [figures[key] for key in ("AP", "AP50", "AP75", "APs", "APm", "APl")] == pytest.approx(
        published, abs=1e-6
    )
    assert (figures["objects"], figures["ignored"]) == (830, 9)


@pytest.mark.parametrize(("iou", "published"), [(0.5, [0.8958, 0.8864]), (0.75, [0.5097, 0.4924])])
def test_the_voc_sample_scores_as_padilla_published(capsys, iou, published):
    folder = real_data("voc")
    figures = evaluate(capsys, folder / "truth", folder / "detections", "--protocol", "voc", "--iou", iou)
    assert [figures["AP"], figures["AP11"]] == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_random_cases_equal_pycocotools_down_to_each_match(seed, masks):
    files = random_files(seed, masks)
    comparison, peer = from_json(*files, masks=masks), by_pycocotools(*files, masks)
    ours = [-1 if value is None else value for value in score(comparison).summary.values()]
    assert ours == pytest.approx(peer.stats, abs=1e-9)
    for level in (0, 5):
        outcome = comparison.match(peer.params.iouThrs[level]).detections.outcome
        for cell in peer.evalImgs:
            if cell and cell["aRng"] == [0, 1e10]:
                found, ignored = (
                    outcome[np.array(cell["dtIds"], int) - 1],
                    cell["dtIgnore"][level].astype(bool),
                )
                assert list(found == Outcome.IGNORED) == list(ignored)
                assert list(found == Outcome.HIT) == list((cell["dtMatches"][level] > 0) & ~ignored)


@pytest.mark.parametrize(("iou", "limit"), [(0.3, 100), (0.62, 1), (1.0, 2), (0.5, 300)])
def test_any_threshold_and_limit_equal_pycocotools(iou, limit):
    files = random_files(1, False)
    peer = by_pycocotools(*files, False, iouThrs=np.array([iou]), maxDets=[limit] * 3).eval["precision"][
        ..., 0, 0
    ]
    ours = score(from_json(*files, iou=iou, max_detections=limit)).summary["AP"]
    assert ours == pytest.approx(peer[peer >= 0].mean(), abs=1e-9)


def data_set(*annotations, image=1):
    place = {"id": 1, "image_id": image, "category_id": 1, "bbox": [10, 10, 50, 50]}
    return {
        "images": [{"id": image, "width": 400, "height": 300}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [place | each for each in annotations],
    }


PERFECT = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 50, 50], "score": 0.9}


def test_an_annotation_with_id_zero_can_be_found():
    assert score(from_json(data_set({"id": 0}), [PERFECT])).summary["AP"] == pytest.approx(1)


def test_two_annotations_with_one_id_both_count():
    figures = report(from_json(data_set({}, {"bbox": [200, 200, 50, 50]}), [PERFECT]))
    assert (figures["objects"], figures["AR100"]) == (2, 0.5)


@pytest.mark.parametrize("options", [{}, {"masks": True}, {"name": "voc"}])
def test_no_detections_score_zero_and_no_objects_are_undefined(options):
    assert score(from_json(data_set({}), [], **options)).summary["AP"] == 0
    assert score(from_json(data_set(), [PERFECT], **options)).summary["AP"] is None


def test_a_size_class_with_no_objects_is_undefined():
    figures = score(from_json(data_set({}), [PERFECT])).summary
    assert (figures["APs"], figures["APm"], figures["APl"]) == (None, pytest.approx(1), None)


@pytest.mark.parametrize(("stated", "asked"), [("frame-a", "frame-a"), ("7", 7), (7, "7"), (7, 7.0)])
def test_string_image_ids_are_read_as_meant(stated, asked):
    comparison = from_json(data_set({}, image=stated), [PERFECT | {"image_id": asked}])
    assert score(comparison).summary["AP"] == pytest.approx(1)


def test_a_missing_area_is_that_of_the_mask():
    truth = from_json(data_set({"segmentation": [[10, 10, 60, 10, 60, 20, 10, 20]]}, {}), []).truth
    assert truth.area.tolist() == [500, 2500]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 99}, "unknown image 99"),
        ({"category_id": 44}, "unknown class 44"),
        ({"bbox": [10, 10, -5, 5]}, "negative width"),
        ({"bbox": [10, 10, 5]}, "four numbers"),
        ({"bbox": [10, "nan", 5, 5]}, "out of range"),
        ({"bbox": None}, "neither a bbox nor a segmentation"),
        ({"score": None}, "no score"),
        ({"segmentation": {"size": [400, 300], "counts": "55"}}, "300 × 400, but 1 is 400 × 300"),
        ({"segmentation": {"size": [300, 400], "counts": [5, 5]}}, "do not add up"),
        ({"segmentation": {"size": [300, 400], "counts": "55"}}, "do not add up"),
        ({"segmentation": {"size": [300, 400], "counts": "5!"}}, "invalid RLE"),
        ({"segmentation": [[0, 0, 1e8, 0, 5, 5]]}, "far outside"),
    ],
)
def test_a_bad_detection_is_refused_by_name(change, cause):
    with pytest.raises(InputError, match=rf"run\.json: detection 2 \(image .*{cause}"):
        from_json(data_set({}), [PERFECT, PERFECT | change])


def test_voc_widths_include_both_end_pixels():
    assert compare([box(1, 1, 10, 10)], [box(1, 1, 5, 10)], "voc").match(0.5).objects.iou == [0.5]


@pytest.mark.parametrize("protocol", ["coco", "voc"])
def test_difficult_objects_and_detections_on_them_do_not_count(protocol):
    truth = [box(0, 0, 50, 50, difficult=True), box(100, 0, 150, 50), box(200, 0, 250, 50, difficult=True)]
    figures = report(compare(truth, [box(0, 0, 50, 50), box(100, 0, 150, 50, score=0.5)], protocol), 0)
    assert (figures["AP"], figures["F1"], figures["ignored"]) == (pytest.approx(1), 1, 2)


def test_under_voc_a_detection_takes_its_best_object_even_if_that_is_taken():
    scene = [box(0, 0, 100, 100), box(20, 0, 120, 100)], [box(0, 0, 100, 100), box(5, 0, 105, 100, score=0.5)]
    assert outcomes(compare(*scene, "voc")) == ["hit", "duplicate"]
    assert outcomes(compare(*scene, "coco")) == ["hit", "hit"]


def test_a_recall_of_three_tenths_reaches_the_fourth_of_eleven_levels():
    truth = [box(20 * n, 0, 20 * n + 10, 10) for n in range(10)]
    assert score(compare(truth, truth[:3], "voc")).summary["AP11"] == pytest.approx(4 / 11)


def test_precision_and_recall_count_only_confident_detections():
    truth = [box(0, 0, 50, 50), box(100, 0, 150, 50, category=1)]
    found = [box(0, 0, 50, 50), box(200, 0, 250, 50), box(100, 0, 150, 50, category=1, score=0.2)]
    comparison = compare(truth, found)
    overall, (cats, dogs) = tallies(comparison, comparison.match(0.5, comparison.detections.score >= 0.5))
    assert (overall.precision, overall.recall, overall.f1) == (0.5, 0.5, 0.5)
    assert (cats.false_alarms, dogs.misses, dogs.precision) == (1, 1, None)


def test_asking_for_masks_of_a_file_of_boxes_is_refused(tmp_path):
    (tmp_path / "truth.json").write_text(json.dumps(data_set({})))
    (tmp_path / "run.json").write_text(json.dumps([PERFECT]))
    with pytest.raises(InputError, match="no masks"):
        main([str(tmp_path / "truth.json"), str(tmp_path / "run.json"), "--masks"])
