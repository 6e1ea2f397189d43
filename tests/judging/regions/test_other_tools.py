"""One scene, written as each tool writes it, with a detector that is perfect unless a test says otherwise."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as peer_masks

from cbir_common.errors import InputError
from judging.commands.evaluate_regions import main

WIDTH, HEIGHT = 96, 72
CLASSES = ["boat", "buoy", "gull"]
# In the order of their names, so that the id of 10.jpg is 2.
STEMS = sorted(map(str, range(1, 13)))
OBJECTS = {
    stem: (number % 3, (4 + number % 4 * 22, 4 + number // 4 * 22, 12, 14))
    for number, stem in enumerate(STEMS)
}


def coco(first_class=1, name="{}.jpg", stems=STEMS):
    return {
        "images": [
            {"id": n, "file_name": name.format(stem), "width": WIDTH, "height": HEIGHT}
            for n, stem in enumerate(stems, 1)
        ],
        "categories": [{"id": n, "name": label} for n, label in enumerate(CLASSES, first_class)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": OBJECTS[stem][0] + first_class, "bbox": OBJECTS[stem][1]}
            for n, stem in enumerate(stems, 1)
        ],
    }


def results(stems=STEMS):
    return [each | {"score": 0.9} for each in coco(stems=stems)["annotations"]]


def predictions():
    return [
        each | {"image_id": int(stem), "file_name": f"{stem}.jpg"}
        for stem, each in zip(STEMS, results(), strict=True)
    ]


def yolo(line="{c} {box}", name="{}.txt", order=(0, 1, 2)):
    def text(number, category, left, top, width, height):
        x, y, w, h = (left + width / 2) / WIDTH, (top + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT
        points = [(x - w / 4, y - h / 3), (x + w / 3, y), (x, y + h / 4)]
        joined = {
            key: " ".join(f"{px} {py}{ending}" for px, py in points)
            for key, ending in (("flat", ""), ("seen", " 2"), ("sure", " 0.93"))
        }
        return line.format(c=order[category], box=f"{x} {y} {w} {h}", id=number, **joined)

    return {name.format(stem): text(n, c, *box) for n, (stem, (c, box)) in enumerate(OBJECTS.items(), 1)}


def voc(source="", low=1, high=0, extra=""):
    return {
        f"{stem}.xml": f"<annotation><source><database>{source}</database></source>"
        f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size><object><name>{CLASSES[c]}</name>{extra}"
        f"<bndbox><xmin>{x + low}</xmin><ymin>{y + low}</ymin><xmax>{x + w + high}</xmax>"
        f"<ymax>{y + h + high}</ymax></bndbox></object></annotation>"
        for stem, (c, (x, y, w, h)) in OBJECTS.items()
    } | {"classes.txt": "\n".join(CLASSES)}


def png(pixels):
    Image.fromarray(pixels).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def pictures(stems=STEMS):
    return {f"images/{stem}.png": png(np.full((HEIGHT, WIDTH), int(stem), np.uint8)) for stem in stems}


def saved(path, content):
    if isinstance(content, list) or "images" in content:
        content = {"file.json": json.dumps(content)}
    for name, data in content.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return str(path)


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(truth, found, *options, inside=""):
        main([saved(tmp_path / "t", truth) + inside, saved(tmp_path / "d", found), "--json", *options])
        printed = capsys.readouterr()
        return json.loads(printed.out) | {"told": printed.err}

    return run


PERFECT = pytest.approx(1)
DETECTED = "{c} {box} 0.9"


@pytest.mark.parametrize("first_class", [0, 1, 5])
def test_ultralytics_predictions_go_by_their_file_names_and_count_classes_from_one(evaluate, first_class):
    assert evaluate(coco(first_class), predictions())["AP"] == PERFECT


def test_ids_that_fit_only_as_file_names_are_refused_until_that_is_stated(evaluate):
    found = [each | {"file_name": None} for each in predictions()]
    with pytest.raises(InputError, match=r"file names.*--ids"):
        evaluate(coco(), found)
    assert evaluate(coco(), found, "--ids", "names")["AP"] == PERFECT
    assert evaluate(coco(), results())["AP"] == PERFECT


@pytest.mark.parametrize(("name", "parent"), [("{}_jpg.rf.0c1d", None), ("{}", "boat")])
def test_roboflows_class_zero_is_no_class(evaluate, name, parent):
    truth = coco(name=name + ".jpg")
    truth["categories"] = [
        {"id": 0, "name": "boat"},
        *(c | {"supercategory": parent} for c in truth["categories"]),
    ]
    figures = evaluate(truth, yolo(DETECTED, name + ".txt"))
    assert (figures["AP"], list(figures["classes"])) == (PERFECT, CLASSES)
    assert "0 → boat (4), 1 → buoy (4), 2 → gull (4)" in figures["told"]


def test_another_class_order_is_refused_with_the_one_that_fits(evaluate, tmp_path):
    found = yolo(DETECTED, order=(1, 0, 2))
    with pytest.raises(InputError, match=r"The order buoy, boat and gull fits.*--classes"):
        evaluate(coco(), found)
    (tmp_path / "model.yaml").write_text("names: [buoy, boat, gull]")
    assert evaluate(coco(), found, "--classes", str(tmp_path / "model.yaml"))["AP"] == PERFECT


@pytest.mark.parametrize(
    "line",
    [
        "{c}.0 {box} 0.9",
        "{c}.000000e+00 {box} 9.0e-01",
        "{c} {box} 0.9 {id}",
        "{c} 0.6 {box}",
        "{c} {box} {sure} 0.9",
        "{c} {box} {sure} 0.9 {id}",
    ],
)
def test_yolo_detections_are_boxes_whatever_else_their_lines_hold(evaluate, line):
    assert evaluate(coco(), yolo(line))["AP"] == PERFECT


@pytest.mark.parametrize("line", ["{c} {box} {id}", "{c} {box} {sure}", "{c} {box}"])
def test_nothing_else_passes_for_a_missing_confidence(evaluate, line):
    with pytest.raises(InputError, match="save_conf"):
        evaluate(coco(), yolo(line))


@pytest.mark.parametrize(("points", "settings"), [("{seen}", ""), ("{flat}", "kpt_shape: [3, 2]")])
def test_pose_truth_is_its_boxes(evaluate, points, settings):
    truth = pictures() | yolo("{c} {box} " + points, "labels/{}.txt") | {"data.yaml": settings}
    assert evaluate(truth, yolo(DETECTED))["AP"] == PERFECT


def test_keypoints_that_could_be_an_outline_are_refused_by_name(evaluate):
    with pytest.raises(InputError, match="keypoints"):
        evaluate(pictures() | yolo("{c} {box} {flat}", "labels/{}.txt"), yolo(DETECTED))


@pytest.mark.parametrize("line", ["{c} {flat}", "{c} {flat} 0.5 0.01"])
def test_outlines_of_one_length_stay_outlines(evaluate, line):
    truth = pictures() | yolo(line, "labels/{}.txt")
    assert evaluate(truth, yolo(line + " 0.9 {id}"), "--masks")["AP"] == PERFECT


def test_the_class_list_beside_the_labels_is_read(evaluate):
    truth = pictures() | yolo(name="labels/{}.txt") | {"data.yaml": "names: [boat, buoy, gull, seal]"}
    figures = evaluate(truth, yolo(DETECTED) | {"1.txt": "3 .5 .5 .1 .1 .2"}, inside="/labels")
    assert list(figures["classes"]) == [*CLASSES, "seal"]


def test_cvats_list_of_images_says_which_pictures_are_backgrounds(evaluate):
    listed = "".join(f"data/images/Train/{stem}.png\n" for stem in [*STEMS, 13])
    truth = pictures([*STEMS, 13, 14]) | yolo(name="labels/Train/{}.txt") | {"Train.txt": listed}
    figures = evaluate(truth, yolo(DETECTED) | dict.fromkeys(["13.txt", "14.txt"], "0 .5 .5 .1 .1 .99"))
    assert (figures["images"], figures["classes"]["0"]["AP"]) == (13, pytest.approx(4 / 5))


@pytest.mark.parametrize(("marks", "objects"), [({"attributes": {"occluded": False}}, 12), ({}, 3)])
def test_cvats_brush_masks_are_objects_and_other_crowds_stay_crowds(evaluate, marks, objects):
    truth = coco()
    for each in truth["annotations"][3:]:
        (runs,) = peer_masks.frPyObjects(np.array([each["bbox"]], float), HEIGHT, WIDTH)
        each |= marks | {"iscrowd": 1, "segmentation": runs | {"counts": runs["counts"].decode()}}
    figures = evaluate(truth, results()[:3])
    assert (figures["objects"], figures["AR100"]) == (objects, pytest.approx(3 / objects))


def test_cvats_colour_masks_are_read_by_their_label_map(evaluate):
    numbers = np.zeros((HEIGHT, WIDTH), np.uint8)
    numbers[5:20, 5:20], numbers[30:60, 30:60] = 1, 2
    colours = np.array([(0, 0, 0), (50, 183, 250), (250, 50, 83)], np.uint8)
    truth = {
        "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\n"
        "boat:50,183,250::\nbuoy:250,50,83::",
        "ImageSets/Segmentation/default.txt": "a",
        "SegmentationClass/a.png": png(colours[numbers]),
        "SegmentationObject/a.png": png(colours[numbers] // 2),
    }
    figures = evaluate(truth, {"a.png": png(numbers)}, "--semantic")
    assert (figures["mIoU"], list(figures["classes"])) == (1, ["boat", "buoy"])


@pytest.mark.parametrize("protocol", ["coco", "voc"])
@pytest.mark.parametrize(
    "truth",
    [
        voc(),
        voc("The VOC2007 Database"),
        voc("Unknown", 0),
        voc("roboflow.com", 1, 1, "<occluded>0</occluded>"),
    ],
)
def test_voc_corners_are_counted_as_their_writer_counts(evaluate, truth, protocol):
    assert evaluate(truth, yolo(DETECTED), "--protocol", protocol, "--iou", "0.999")["AP"] == PERFECT


@pytest.mark.parametrize("encoding", ["GB2312", "Shift_JIS", "Big5", "UTF-16"])
def test_voc_is_read_in_the_encoding_that_it_declares(evaluate, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + voc()["1.xml"].replace("boat", "船")
    assert evaluate({"1.xml": text.encode(encoding)}, {"1.txt": "船 0.9 5 5 16 18"})["AP"] == PERFECT


def test_another_folder_is_another_picture_unless_stated(evaluate):
    truth, found = coco(name="cats/{}.jpg"), yolo(DETECTED, "dogs/{}.txt")
    with pytest.raises(InputError, match=r"unknown image dogs/1 .*--folders ignore"):
        evaluate(truth, found)
    assert evaluate(truth, found, "--folders", "ignore")["AP"] == PERFECT


def test_the_command_says_when_nothing_matches(evaluate):
    assert (
        "Nothing matches" in evaluate(coco(), [each | {"bbox": [0, 0, 2, 2]} for each in results()])["told"]
    )
    assert "Nothing matches" not in evaluate(coco(), results())["told"]


def test_a_detectors_own_mistakes_change_no_class_order(evaluate):
    found = yolo(DETECTED)
    for name in ("1.txt", "10.txt"):
        found[name] = "2" + found[name][1:]
    assert evaluate(coco(), found)["AR100"] == pytest.approx(10 / 12)


def test_cvats_darknet_export_is_read_with_its_lists(evaluate):
    darknet = {name.replace("images", "obj_Train_data"): data for name, data in pictures().items()}
    listed = "".join(f"data/{name}\n" for name in darknet)
    darknet |= yolo(name="obj_Train_data/{}.txt") | {"Train.txt": listed, "obj.names": "\n".join(CLASSES)}
    assert evaluate(darknet, yolo(DETECTED))["AP"] == PERFECT


def test_cvats_voc_export_numbers_its_classes_without_the_background(evaluate):
    xml = {f"Annotations/{name}": text for name, text in voc("Unknown", 0).items() if name != "classes.txt"}
    xml["labelmap.txt"] = "".join(f"{name}:::\n" for name in ["background", *CLASSES])
    xml["ImageSets/Main/default.txt"] = "\n".join(STEMS)
    assert evaluate(xml, yolo(DETECTED))["AP"] == PERFECT
