"""Names as cameras, zip programs and photo software write them."""

import struct
import zipfile
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image
from playwright.sync_api import expect

from retrieval.collections.keywords import embedded
from retrieval.ingest import ingest, naming
from tests.browser import click_through, open_page
from tests.builders import picture_bytes, run_jobs
from tests.cbir_site.api.conftest import client_for
from tests.retrieval.ingest.test_ingest import add, names, zipped

CAMERA = ["IMG_0001.jpg", "IMG_0002.jpg", "IMG_0003.jpg"]
NOTHING_NEW = {"added": 0, "unchanged": 3, "skipped": []}


def shots(hue):
    return {name: picture_bytes(hue, seed) for seed, name in enumerate(CAMERA)}


def folder(path, hue):
    path.mkdir(parents=True)
    for name, content in shots(hue).items():
        (path / name).write_bytes(content)
    return path


def held(collection):
    return {image.name: image.blob.path.read_bytes() for image in collection.images.all()}


def inside(place, files):
    return {f"{place}/{name}": content for name, content in files.items()}


def test_a_second_folder_with_the_same_names_goes_under_its_own(empty, tmp_path):
    cats, dogs = folder(tmp_path / "cats", "red"), folder(tmp_path / "dogs", "blue")
    add(empty, cats)
    assert add(empty, dogs) == {"added": 3, "renamed": 3, "unchanged": 0, "skipped": []}
    assert held(empty) == shots("red") | inside("dogs", shots("blue"))
    assert add(empty, dogs) == add(empty, cats) == add(empty, *dogs.iterdir()) == NOTHING_NEW
    (dogs / CAMERA[0]).write_bytes(picture_bytes("green"))
    assert add(empty, dogs)["skipped"] == [{"name": CAMERA[0], "reason": naming.CHANGED}]
    assert add(empty, dogs / CAMERA[0])["added"] == 1
    assert held(empty)[f"dogs (2)/{CAMERA[0]}"] == picture_bytes("green")


@pytest.mark.parametrize("how", ["together", "in turn", "by their folder"])
def test_zips_of_one_name_are_all_added_once(empty, tmp_path, monkeypatch, how):
    monkeypatch.setattr(ingest, "BATCH_SIZE", 2)
    zips = []
    for year, hue in enumerate(["red", "green", "blue"], 2021):
        (tmp_path / f"in/{year}").mkdir(parents=True)
        zips.append(zipped(tmp_path / f"in/{year}/photos.zip", shots(hue)))
    turns = {"together": [zips], "in turn": [[one] for one in zips], "by their folder": [[tmp_path / "in"]]}
    for paths in turns[how] * 2:
        assert add(empty, *paths)["skipped"] == []
    second, third = ["2022/photos", "2023/photos"] if how == "by their folder" else ["photos", "photos (2)"]
    assert held(empty) == shots("red") | inside(second, shots("green")) | inside(third, shots("blue"))


def test_a_folder_whose_photos_were_tagged_is_not_added_again(empty, tmp_path):
    add(empty, cats := folder(tmp_path / "cats", "red"))
    for path in cats.iterdir():
        path.write_bytes(b"\xff\xd8\xff\xfe\0\x05cat" + path.read_bytes()[2:])
    assert [skip["reason"] for skip in add(empty, cats)["skipped"]] == [naming.SAME_PICTURE] * 3
    assert names(empty) == CAMERA


def test_the_api_keeps_files_of_one_name_and_lists_what_it_skipped(empty, owner):
    api = client_for(owner)
    sent = [(CAMERA[0], picture_bytes(hue)) for hue in ("red", "green", "blue", "blue")] + [("a.jpg", b"")]
    for added in (3, 0):
        files = [SimpleUploadedFile(*file) for file in sent]
        job = api.post(f"/api/collections/{empty.pk}/images", {"files": files}).json()["id"]
        run_jobs()
        result = api.get(f"/api/jobs/{job}").json()["result"]
        assert (result["added"], result["unchanged"]) == (added, 4 - added)
        assert result["skipped"] == [{"name": "a.jpg", "reason": "the file is empty"}]
    assert names(empty) == [CAMERA[0], f"added (2)/{CAMERA[0]}", f"added/{CAMERA[0]}"]


def test_dropped_folders_are_all_added_and_skipped_files_stay_in_reach(site, browser, tmp_path):
    drops = [
        folder(tmp_path / name, hue) for name, hue in [("cats", "red"), ("dogs", "blue"), ("owls", "green")]
    ]
    (drops[0] / "cut.jpg").write_bytes(picture_bytes()[:900])
    with site, open_page(browser, site, site.session()) as page:
        page.goto("/collections/")
        page.get_by_label("Name of a new collection").fill("pets")
        click_through(page.get_by_role("button", name="Create collection"))
        for count, drop in enumerate(drops, 1):
            page.set_input_files("input[webkitdirectory]", drop)
            expect(page.locator("#images .tile")).to_have_count(3 * count)
        expect(page.locator("#images")).to_contain_text(f"dogs/{CAMERA[0]}")
        expect(page.locator("#jobs")).not_to_contain_text("skipped")
        click_through(page.get_by_role("link", name="Files that were skipped"))
        expect(page.get_by_role("row", name="cut.jpg")).to_contain_text("truncated")


def unflagged_zip(path, name):
    """Python's own writer would flag the name as UTF-8."""
    stand_in = "x" * len(name)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(stand_in, picture_bytes())
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name))
    return path


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        *((name.encode(), name) for name in ("Möwen/café.jpg", "写真/海.jpg", "niño.jpg", "l’eau 20°.jpg")),
        ("Mo\u0308wen/cafe\u0301.jpg".encode(), "Möwen/café.jpg"),
        ("Möwen/café.jpg".encode("cp437"), "Möwen/café.jpg"),
    ],
)
def test_a_zip_that_does_not_state_its_encoding_has_its_true_names(empty, tmp_path, stored, name):
    add(empty, unflagged_zip(tmp_path / "a.zip", stored))
    assert names(empty) == [name]


def test_an_image_that_came_in_with_a_garbled_name_is_not_added_again(empty, tmp_path):
    add(empty, zipped(tmp_path / "earlier.zip", {"caf├⌐.jpg": picture_bytes()}))
    assert add(empty, unflagged_zip(tmp_path / "a.zip", "café.jpg".encode()))["unchanged"] == 1


@pytest.mark.parametrize(("word", "encoding"), [("Möwe", "utf-8"), ("海", "utf-8"), ("Möwe", "latin-1")])
def test_iptc_keywords_need_no_character_set(word, encoding):
    record = b"\x1c\x02\x19" + struct.pack(">H", len(text := word.encode(encoding))) + text
    block = b"Photoshop 3.0\08BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    extra = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    Image.new("RGB", (8, 8)).save(file := BytesIO(), "JPEG", extra=extra)
    assert embedded.keywords(file.getvalue()) == [word]
