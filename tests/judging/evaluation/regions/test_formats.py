import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from cbir_common.errors import InputError
from judging.commands.evaluate_regions import main
from judging.evaluation.regions import formats, library, masks
from judging.evaluation.regions.data import Catalogue, Dataset, Picture, Regions
from judging.evaluation.regions.formats import files
from tests.judging.evaluation.regions.scenes import CATALOGUE, PICTURE, box, from_json, painted, random_files
from tests.requirements import real_data


def read(given, catalogue=CATALOGUE, scored=False):
    return formats.align(formats.read(given, catalogue, scored), catalogue).regions


def export(kind, catalogue, regions, scored=False):
    return formats.WRITERS[kind].write(Dataset(catalogue, regions), scored)


def png(values):
    Image.fromarray(np.array(values, np.uint8)).resize((400, 300), Image.NEAREST).save(
        out := io.BytesIO(), "PNG"
    )
    return out.getvalue()


@pytest.mark.parametrize("kind", formats.WRITERS)
@pytest.mark.parametrize("scored", [False, True])
def test_export_then_import_then_export_gives_the_same_files(kind, scored):
    scene = from_json(*random_files(3, outlines=True))
    first = export(kind, scene.catalogue, scene.detections if scored else scene.truth, scored)
    assert export(kind, scene.catalogue, read(first, scene.catalogue, scored), scored) == first


@pytest.mark.parametrize("results", ["fakebbox100", "fakesegm100"])
def test_the_coco_sample_survives_export_and_import_exactly(results):
    folder = real_data("coco")
    catalogue, truth = formats.read(files.from_path(folder / "instances_val2014_100.json"))
    found = read(files.from_path(folder / f"instances_val2014_{results}_results.json"), catalogue, True)
    assert list(read(export("coco", catalogue, truth), catalogue)) == list(truth)
    for kind in ["coco", "voc", "yolo"] if results == "fakebbox100" else ["coco"]:
        again = read(export(kind, catalogue, found, True), catalogue, True)
        assert sorted(again, key=lambda r: r.image) == sorted(found, key=lambda r: r.image)


def test_a_yolo_outline_keeps_the_holes_and_pieces_of_a_mask():
    pixels = np.zeros((60, 90), bool)
    pixels[5:50, 5:50] = pixels[20:30, 70:80] = True
    pixels[15:30, 15:30] = False
    (again,) = read(export("yolo-outlines", CATALOGUE, Regions.of([painted(pixels)])))
    filled = library.decode(masks.run_lengths(again.mask, again.box, PICTURE))
    assert (filled[:60, :90] == pixels).all()


def test_semantic_pixels_become_one_region_per_piece_and_void_is_difficult():
    regions = read({"a.png": png([[1, 0, 1, 0], [0, 0, 0, 0], [2, 2, 0, 255]])})
    assert [(r.category, r.area, r.difficult) for r in regions] == [
        (0, 10_000, False),
        (0, 10_000, False),
        (1, 20_000, False),
        (0, 10_000, True),
    ]


def test_a_black_and_white_mask_needs_its_class_named():
    given = {"a.png": png([[0, 255]])}
    with pytest.raises(InputError, match=r"a\.png: it is black and white"):
        read(given)
    assert read(given | {"classes.txt": b"dog\n"}).category.tolist() == [1]


VOC = """<annotation><filename>old name.jpg</filename><size><width>{}</width><height>{}</height></size>
<object><name> Cat </name><part><name>head</name><bndbox><xmin>0</xmin></bndbox></part>
<bndbox><xmin>10</xmin><ymin>20.5</ymin><xmax>110</xmax><ymax>220</ymax></bndbox></object></annotation>"""


def test_voc_truth_is_found_by_its_own_file_name_and_parts_are_not_objects():
    assert list(read({"Annotations/A.XML": VOC.format(400, 300).encode()})) == [box(10, 20.5, 110, 220)]


def test_a_stated_size_that_disagrees_with_the_picture_is_refused_by_name():
    with pytest.raises(
        InputError, match=r"a is stated as 300 × 400 pixels, but the picture is 400 × 300, so"
    ):
        read({"a.xml": VOC.format(300, 400).encode()})


@pytest.mark.parametrize(
    "given",
    [
        {"a.txt": b"\xef\xbb\xbf\r\nDog\t0.5 100  75 300 225\r\n\r\n"},
        {"comp4_det_test_dog.txt": b"a 0.5 100 75 300 225"},
        {"labels/a.txt": b"1 0.5 0.5 0.5 0.5 0.5"},
        {"a.txt": b"0 .5 .5 .5 .5 .5", "data.yaml": b"names:\n  0: dog\n  1: no\n"},
        {
            "r.json": b'\xef\xbb\xbf[{"image_id":"a.jpg","category_id":"dog",'
            b'"bbox":[100,75,200,150],"score":"0.5"}]'
        },
    ],
)
def test_one_detection_reads_the_same_however_it_was_saved(given):
    assert list(read(given, scored=True)) == [box(100, 75, 300, 225, category=1, score=0.5)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a.txt": b"cat 0.5 1 1 9 9\nemu 0.5 1 1 9 9"}, "a.txt, line 2: unknown class emu"),
        ({"b.txt": b"cat 0.5 1 1 9 9"}, "b.txt: unknown image b"),
        ({"a.txt": b"cat 0.5 9 1 1 9"}, "line 1: the box .* negative width"),
        ({"a.txt": b"cat 0,5 1 1 9 9"}, "line 1: the score must be a number"),
        ({"a.txt": b"0 0.5 0.5 0.1 0.1"}, "then the confidence"),
        ({"a.txt": b"2 0.5 0.5 0.1 0.1 0.9"}, "unknown class 2"),
        ({"r.json": b'[\n{"image_id": 1,,}]'}, "r.json: line 2: it is not valid"),
        ({"r.json": b'{"info":' + b"[" * 100_000}, "r.json: line 1"),
        ({"a.png": b"not a picture"}, "a.png: cannot identify"),
        ({}, "found no COCO"),
    ],
)
def test_bad_detections_are_refused_with_their_place_and_cause(given, message):
    with pytest.raises(InputError, match=message):
        read(given, scored=True)


def test_xml_entities_are_refused():
    with pytest.raises(InputError, match=r"a\.xml: EntitiesForbidden"):
        read({"a.xml": b'<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>'})


def test_images_with_one_name_in_two_folders_are_never_confused():
    names = ["left/1.jpg", "right/1.jpg", "right/1.png", "right/2.jpg"]
    catalogue = Catalogue([Picture(n, name, 400, 300) for n, name in enumerate(names)], CATALOGUE.classes)
    regions = Regions.of([box(0, 0, 9, 9)._replace(image=n) for n in range(4)])
    for kind in formats.WRITERS:
        assert sorted(read(export(kind, catalogue, regions), catalogue).image) == [0, 1, 2, 3]
    for name, message in (("1.txt", "could be left/1.jpg or right/1.jpg"), ("left/2.txt", "unknown image")):
        with pytest.raises(InputError, match=message):
            read({name: b"0 .5 .5 .5 .5"}, catalogue)


def test_a_zip_is_opened_without_its_litter_and_within_the_limit(monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in ("set/a.txt", "__MACOSX/set/._a.txt", "set/a.jpg", "README.dataset.txt"):
            archive.writestr(name, "0 .5 .5 .5 .5")
    assert list(files.from_streams([("set.ZIP", packed)])) == ["set/a.txt"]
    monkeypatch.setattr(files, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="limited to"):
        files.from_streams([("set.zip", packed)])


def test_the_command_takes_yolo_sizes_from_the_pictures_beside_the_labels(tmp_path, capsys):
    for folder in ("images", "labels", "found"):
        (tmp_path / folder).mkdir()
    for name in ("a", "empty"):
        Image.new("RGB", (40, 40)).save(tmp_path / "images" / f"{name}.jpg")
    (tmp_path / "labels/a.txt").write_text("0 0.5 0.5 0.5 0.5")
    (tmp_path / "found/a.txt").write_text("0 0.5 0.5 0.5 0.5 0.6")
    (tmp_path / "found/empty.txt").write_text("0 0.5 0.5 0.5 0.5 0.9")
    main([str(tmp_path / "labels"), str(tmp_path / "found"), "--json"])
    figures = json.loads(capsys.readouterr().out)
    assert (figures["APs"], figures["APl"]) == (pytest.approx(0.5), None)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"a.flipped.txt": b"0 .5 .5 .5 .5"}, "unknown image a.flipped"),
        (
            {"a.txt": b"0 .5 .5 .5 .5", "classes.txt": b"cat\ndog", "obj.names": b"dog\ncat"},
            "different classes",
        ),
        (
            {
                "t.json": b'{"images":[{"id":1,"file_name":"a.jpg"}],"categories":[{"id":1,"name":"cat"}],'
                b'"annotations":[{"image_id":1,"category_id":1,"segmentation":{"size":[2,2],"counts":[1,3]}}]}'
            },
            "its mask is 2 × 2, but a.jpg is 400 × 300",
        ),
    ],
)
def test_truth_that_could_be_misread_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(given)


def test_yolo_labels_are_told_from_the_files_that_tools_put_beside_them():
    catalogue = Catalogue([Picture(1, "test.jpg", 400, 300)], CATALOGUE.classes)
    beside = {"train.txt": b"data/my own set of pictures/test.jpg\n", "val.txt": b"", "notes.json": b"{}"}
    given = beside | {"labels/test.txt": b"1 .5 .5 .5 .5"}
    assert list(read(given, catalogue)) == [box(100, 75, 300, 225, category=1)]


def test_white_is_void_among_masks_of_class_numbers_and_void_is_no_detection():
    given = {"a.png": png([[0, 255]]), "b.png": png([[1, 255]])}
    assert formats.read(given).regions.difficult.tolist() == [True, False, True]
    assert formats.read(given, scored=True).regions.image.tolist() == [1]


@pytest.mark.parametrize("first", [b"__ignore__\n_background_\n", b"Unlabeled\n", b""])
def test_a_class_list_may_name_the_background(first):
    assert read({"a.png": png([[0, 1]]), "labels.txt": first + b"dog\ncat"}).category.tolist() == [1]


def test_an_accent_matches_however_it_is_composed():
    catalogue = Catalogue([Picture(1, "caf\u00e9.jpg", 400, 300)], CATALOGUE.classes)
    assert len(read({"cafe\u0301.txt": b"0 .5 .5 .5 .5"}, catalogue)) == 1
