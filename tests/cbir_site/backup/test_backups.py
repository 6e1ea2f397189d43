import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest

from benchmarks.site import Site
from cbir_site.backup.archive import _pack, _units
from retrieval.engine import storage
from tests.builders import picture_bytes, picture_folder
from tests.cbir_site.backup.record_release import CONTENTS, RELEASES

STORED = sorted(RELEASES.glob("*.zip"))
EVERY_ROW = "from tests.cbir_site.backup.contents import every_row; every_row()"


def unpacked(archive, folder):
    """A backup's files are a data folder as they stand."""
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)
    return Site(folder)


@pytest.mark.parametrize("archive", STORED, ids=lambda path: path.stem)
def test_the_data_folder_of_each_release_opens_whole(archive, tmp_path):
    site = unpacked(archive, tmp_path / "old")
    assert json.loads(site.python(CONTENTS)) == json.loads(archive.with_suffix(".json").read_text())


@pytest.mark.parametrize("archive", [RELEASES / "1.0.0.zip", STORED[-1]], ids=lambda path: path.stem)
def test_every_row_survives_a_restore_and_the_way_back(site, tmp_path, archive):
    """On the second set-up this goes from SQLite to PostgreSQL, and back to SQLite."""
    rows = json.loads(unpacked(archive, tmp_path / "first").python(EVERY_ROW))
    assert rows["judging.Judgment"][0] > 50
    site.run("restore", archive)
    assert json.loads(site.python(EVERY_ROW)) == rows
    site.run("backup", tmp_path / "again.zip")
    assert json.loads(unpacked(tmp_path / "again.zip", tmp_path / "back").python(EVERY_ROW)) == rows
    assert (tmp_path / "again.zip").stat().st_mode & 0o077 == 0

    (tmp_path / "new.jpg").write_bytes(picture_bytes(seed=77))
    assert json.loads(site.run("ingest", "later", tmp_path / "new.jpg", "--json"))["added"] == 1
    with pytest.raises(RuntimeError, match="is not empty"):
        site.run("restore", archive)
    with pytest.raises(RuntimeError, match="exists"):
        site.run("backup", tmp_path / "again.zip")


def test_a_bad_backup_restores_nothing(site, tmp_path):
    def altered(name, change):
        unpacked(STORED[-1], folder := tmp_path / name)
        change(folder)
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            for path in filter(lambda path: path.is_file(), folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
        return tmp_path / f"{name}.zip"

    def from_the_future(folder):
        with closing(sqlite3.connect(folder / "relevue.sqlite3")) as database, database:
            database.execute(
                "INSERT INTO django_migrations VALUES (999, 'judging', '9999_later', '2099-01-01')"
            )

    def with_a_blank_page(folder):
        with closing(sqlite3.connect(folder / "relevue.sqlite3")) as database:
            [[page]] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'judging_judgment'")
        with open(folder / "relevue.sqlite3", "r+b") as file:
            file.seek((page - 1) * 4096)
            file.write(bytes(4096))

    (tmp_path / "cut.zip").write_bytes(STORED[-1].read_bytes()[:-100])
    causes = {
        "not a Relevue backup": tmp_path / "cut.zip",
        "a later release": altered("future", from_the_future),
        "damaged|malformed": altered("rotten", with_a_blank_page),
        "lacks the picture": altered("partial", lambda folder: min(folder.glob("images/*/*")).unlink()),
    }
    for cause, archive in causes.items():
        with pytest.raises(RuntimeError, match=cause):
            site.run("restore", archive)
    site.run("restore", STORED[-1])


def test_an_index_that_has_nothing_fitted_is_searched_after_a_restore(site, tmp_path):
    site.run("ingest", "hues", picture_folder(tmp_path / "hues", each=2))
    search = ["search", "hues", tmp_path / "hues/red/0.jpg", "--method=color-sets", "--json"]
    found = site.run(*search)
    site.run("backup", tmp_path / "backup.zip")
    (restored := Site(tmp_path / "restored")).run("restore", tmp_path / "backup.zip")
    assert restored.run(*search) == found


def test_a_folder_of_an_index_that_is_replaced_during_a_backup_is_left_out_whole(data_folder, tmp_path):
    storage.write(data_folder / "indexes/1/vectors", {"ids": np.arange(2), "vectors": np.eye(2)})
    [names] = _units(data_folder / "indexes")
    (data_folder / names[-1]).unlink()
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        _pack(archive, names)
        assert archive.namelist() == []


def test_a_site_that_has_lost_a_picture_still_gives_a_backup_that_restores(tmp_path):
    damaged = unpacked(STORED[-1], tmp_path / "damaged")
    (picture := min(damaged.data.glob("images/*/*"))).unlink()
    damaged.run("backup", tmp_path / "backup.zip")
    assert zipfile.Path(tmp_path / "backup.zip", "lost-pictures.txt").read_text() == picture.name
    Site(tmp_path / "restored").run("restore", tmp_path / "backup.zip")
