import json
import os
import uuid
import zipfile
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from retrieval.collections import blobs, services, sources
from retrieval.ingest.ingest import ingest_paths, report_of
from retrieval.ingest.naming import CHANGED
from tests.builders import make_collection, picture_bytes, picture_folder, run_jobs
from tests.requirements import real_data


def add(collection, *paths):
    run_here(job := ingest_paths(collection, paths))
    return report_of(job)


def names(collection):
    return sorted(collection.images.values_list("name", flat=True))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_adding_the_same_files_again_changes_nothing(collection, tmp_path):
    assert add(collection, tmp_path / "hues") == {"added": 0, "unchanged": 24, "skipped": []}
    assert names(collection)[0] == "blue/0.jpg"
    assert collection.image_count == 24


def test_broken_files_are_listed_and_litter_is_passed_over(empty, tmp_path):
    folder = picture_folder(tmp_path / "in", each=1)
    (folder / "cut.jpg").write_bytes(picture_bytes(size=(400, 300))[:-2000])
    (folder / "empty.png").touch()
    os.mkfifo(folder / "pipe.jpg")
    (folder / "loop").symlink_to(folder)
    for litter in (".DS_Store", "red/Thumbs.db", "red/._0.jpg"):
        (folder / litter).write_bytes(b"x")
    report = add(empty, folder)
    assert report["added"] == 3
    assert [skip["name"] for skip in report["skipped"]] == ["cut.jpg", "empty.png", "pipe.jpg"]
    assert all(skip["reason"] for skip in report["skipped"])


def test_a_known_name_keeps_its_bytes(collection, tmp_path):
    before = collection.images.get(name="red/0.jpg").blob_id
    (tmp_path / "hues/red/0.jpg").write_bytes(picture_bytes(seed=99))
    assert add(collection, tmp_path / "hues")["skipped"] == [{"name": "red/0.jpg", "reason": CHANGED}]
    assert collection.images.get(name="red/0.jpg").blob_id == before


def test_equal_bytes_under_two_names_are_two_images_stored_once(empty, tmp_path, data_folder):
    add(empty, zipped(tmp_path / "a.zip", {"a.jpg": picture_bytes(), "b.jpg": picture_bytes()}))
    assert [image.name for image in services.duplicates(empty)] == ["a.jpg", "b.jpg"]
    assert services.count_duplicates(empty) == 2
    assert len(list((data_folder / "images").glob("*/*"))) == 1


def test_an_archive_cannot_write_outside_its_place(empty, tmp_path):
    members = ["../up.jpg", "/abs/b.jpg", "win\\c.jpg", "__MACOSX/._c.jpg", "e\u0301.jpg"]
    report = add(empty, zipped(tmp_path / "A.ZIP", dict.fromkeys(members, picture_bytes())))
    assert names(empty) == ["abs/b.jpg", "win/c.jpg", "é.jpg"]
    assert report["skipped"] == [{"name": "../up.jpg", "reason": "its name points outside its folder"}]
    assert not list(tmp_path.parent.rglob("up.jpg"))


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_ARCHIVE_FILES", "more than 1 files"), ("MAX_ARCHIVE_BYTES", "would unpack")]
)
def test_an_archive_past_a_limit_adds_nothing(empty, tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(sources, limit, 1)
    with pytest.raises(InputError, match=message):
        add(empty, zipped(tmp_path / "a.zip", {"a.jpg": picture_bytes(), "b.jpg": picture_bytes()}))
    assert names(empty) == []


def test_a_file_name_that_is_not_utf8_is_still_added(empty, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / os.fsdecode(b"caf\xe9 100%.jpg")).write_bytes(picture_bytes())
    add(empty, folder)
    assert names(empty) == ["caf\ufffd 100%.jpg"]


@given(st.text())
def test_a_tidy_name_is_relative_and_stays_as_it_is(name):
    tidy = sources.tidy_name(name)
    assert sources.tidy_name(tidy) == tidy
    assert not tidy.startswith("/") and "\0" not in tidy


@given(st.integers(0, 1500), st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_is_read_or_refused_with_a_reason(tmp_path_factory, at, noise):
    path = zipped(tmp_path_factory.mktemp("zip") / "a.zip", {"a/b.jpg": b"picture" * 30, "c.jpg": b"other"})
    content = bytearray(path.read_bytes())
    content[at % len(content) : at % len(content) + len(noise)] = noise
    path.write_bytes(content)
    try:
        assert all(isinstance(sources.read(entry), bytes) for entry in sources.entries(path, "a.zip"))
    except InputError as error:
        assert str(error)


def test_a_drop_may_arrive_in_several_requests(owner_client, empty, data_folder):
    upload = uuid.uuid4().hex
    for seed, last in enumerate(["", "yes"]):
        file = SimpleUploadedFile("file", picture_bytes(seed=seed))
        form = {"upload": upload, "last": last, "names": f"trip/{seed}.jpg", "files": file}
        assert owner_client.post(f"/collections/{empty.pk}/upload", form).status_code == 200
    run_jobs()
    assert names(empty) == ["trip/0.jpg", "trip/1.jpg"]
    assert not list((data_folder / "uploads").iterdir())


@pytest.mark.parametrize("size", blobs.SIDES)
def test_served_pictures_carry_no_place_or_other_metadata(owner_client, owner, tmp_path, size):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (52.0, 31.0, 12.0)})
    (folder := tmp_path / "in").mkdir()
    Image.new("RGB", (60, 40)).save(folder / "a.jpg", exif=exif, comment=b"at home", xmp=b"<x>home</x>")
    image = make_collection(folder, owner).images.get()
    served = owner_client.get(f"/images/{image.pk}/{size}.jpg").content
    assert not Image.open(BytesIO(served)).getexif()
    assert b"home" not in served


@pytest.mark.unmigrated
def test_the_command_reports_as_json_on_an_empty_data_folder(site):
    report = json.loads(site.run("ingest", "formats", real_data("formats"), "--json"))
    assert (report["added"], report["unchanged"]) == (41, 0)
    assert all("LICENSE" in skip["name"] for skip in report["skipped"])
    with pytest.raises(RuntimeError, match=r"^relevue: nowhere: no such file or folder\.\n$"):
        site.run("ingest", "formats", "nowhere")


def test_a_catalogue_among_pictures_is_pointed_to_its_tab(empty, tmp_path):
    (tmp_path / "shop.csv").write_text("id,title\n1,cap")
    [skipped] = add(empty, tmp_path / "shop.csv")["skipped"]
    assert "Catalogue tab" in skipped["reason"]


def test_an_archive_or_a_folder_that_cannot_be_listed_is_skipped_like_a_file(empty, tmp_path, monkeypatch):
    (tmp_path / "in" / "locked").mkdir(parents=True)
    (tmp_path / "in" / "a.jpg").write_bytes(picture_bytes())
    (tmp_path / "cut.zip").write_bytes(b"PK")
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    report = add(empty, tmp_path / "in", tmp_path / "cut.zip")
    assert names(empty) == ["a.jpg"]
    assert {skip["name"]: skip["reason"].partition(":")[0] for skip in report["skipped"]} == {
        "locked": "the folder cannot be read",
        "cut.zip": "not a readable zip archive",
    }
