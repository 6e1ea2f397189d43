import io
import json
import uuid
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.management import call_command

from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from cbir_common.jobs.work import execute
from retrieval.collections import blobs, services, uploads
from retrieval.collections.models import Blob, Collection
from retrieval.ingest.catalogue import importing, reading, staging
from retrieval.ingest.catalogue.preview import preview
from retrieval.ingest.catalogue.reading import CatalogueRequest, Sheet
from tests.builders import picture_bytes, run_jobs
from tests.cbir_site.api.conftest import client_for

RED, BLUE = picture_bytes("red"), picture_bytes("blue")
TABLE = 'id,image,title,colour\n1,photos/a.jpg,Röd mössa,Red\n2,photos/b.jpg,"Cap, blue",Blue\n'


@pytest.fixture
def shop(owner):
    return services.create_collection("shop", owner)


def dropped(files, **options):
    named = [
        (name, ContentFile(data.encode() if isinstance(data, str) else data)) for name, data in files.items()
    ]
    uploads.receive(upload := uuid.uuid4().hex, named)
    return CatalogueRequest(upload, **options)


def imported(collection, files, **options):
    report = run_here(importing.import_catalogue(collection, dropped(files, **options)))
    collection.refresh_from_db()
    return report


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def rows(collection):
    return list(collection.images.order_by("pk").values_list("name", "title", "fields", "blob"))


@pytest.mark.parametrize(
    "files",
    [
        {"c.csv": TABLE, "photos/a.jpg": RED, "photos/b.jpg": BLUE, "queries.csv": "id,text\nq1,cap"},
        {"c.csv": TABLE, "a.jpg": RED, "b.jpg": BLUE},
        {"c.csv": TABLE, "photos.zip": zipped({"a.jpg": RED, "b.jpg": BLUE})},
        {
            "all.zip": zipped(
                {"x/c.csv": TABLE, "x/photos/a.jpg": RED, "x/photos/b.jpg": BLUE, "photos/a.jpg": BLUE}
            )
        },
    ],
    ids=["folder", "loose", "zip beside it", "inside a zip"],
)
def test_paths_refer_to_the_files_that_came_with_it(shop, files):
    assert imported(shop, files, shown=["colour"])["added"] == shop.image_count == 2
    assert rows(shop) == [
        ("1", "Röd mössa", {"colour": "Red"}, blobs.digest_of(RED)),
        ("2", "Cap, blue", {"colour": "Blue"}, blobs.digest_of(BLUE)),
    ]
    assert (shop.field_names, shop.shown_fields) == (["colour"], ["colour"])
    assert not any(uploads.folder_of().iterdir())


def test_a_dropped_catalogue_never_reaches_a_file_on_the_server(shop, tmp_path):
    (secret := tmp_path / "secret.jpg").write_bytes(RED)
    table = f"id,image\n1,{secret}\n2,../../../secret.jpg\n3,{secret.as_uri()}\n"
    imported(shop, {"c.csv": table})
    assert shop.images.filter(blob=None).count() == 3
    assert not Blob.objects.exists()


def test_a_file_that_two_paths_could_mean_goes_to_neither(shop):
    report = imported(shop, {"c.csv": "id,image\n1,red/a.jpg\n2,blue/a.jpg\n", "a.jpg": RED})
    assert report["without_picture"] == 2


def test_images_of_the_collection_take_the_ids_of_their_rows(collection):
    red = collection.images.get(name="red/0.jpg")
    table = "id,image,title\nr,red/0.jpg,Red\nr2,red/0.jpg,Again\ng,green/0.jpg,Green\nblue/0.jpg,,Blue\n"
    assert preview(collection, Sheet(dropped({"c.csv": table}))).pictures == {"renamed": 3, "none": 1}
    report = imported(collection, {"c.csv": table})
    assert [report[count] for count in ("added", "updated", "renamed")] == [1, 1, 2]
    assert collection.images.get(name="r").pk == red.pk
    assert collection.images.get(name="r2").blob == red.blob
    assert collection.images.get(name="blue/0.jpg").blob
    assert imported(collection, {"c.csv": table})["unchanged"] == 4
    assert collection.image_count == collection.images.count() == 25


def test_importing_again_updates_fields_adds_rows_and_fills_in_pictures(shop):
    imported(shop, {"c.csv": TABLE, "a.jpg": RED, "b.jpg": b"<html>"})
    assert "photos/b.jpg cannot be used: not a JPEG" in shop.images.get(name="2").problem
    again = "SKU;Image URL;size;colour\n1;a.jpg;L;\n2;b.jpg;;Navy\n3;https://example.org/3.jpg;S;\n"
    report = imported(shop, {"c.csv": again, "a.jpg": BLUE, "b.jpg": BLUE})
    assert rows(shop) == [
        ("1", "Röd mössa", {"size": "L"}, blobs.digest_of(RED)),
        ("2", "Cap, blue", {"colour": "Navy"}, blobs.digest_of(BLUE)),
        ("3", "", {"size": "S"}, None),
    ]
    assert [report[count] for count in ("added", "updated", "pictures_kept", "without_picture")] == [
        1,
        2,
        1,
        0,
    ]
    assert shop.field_names == ["colour", "size"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE + "1,x.jpg,Twice,Red", "line 4: an earlier row has the id “1”"),
        (TABLE + ",x.jpg,None,Red", "line 4: the id is missing"),
        (TABLE + "3,x.jpg,Cap, red,Red", "line 4: there are 5 cells for 4 columns"),
        (TABLE + '3,x.jpg,"Cap', "line 4: this is not CSV"),
        (TABLE + "3,x.jpg,\0", "line 4: .* null character"),
        (TABLE + "3,x.jpg\n4,y.jpg", "line 5: this is past the limit of 3 rows"),
        (TABLE.encode("latin-1"), "line 2: this is not UTF-8"),
        ("id,image,size,size\n1,a,b,c", "two columns are called “size”"),
        ("number,image\n1,a.jpg", "no column called id"),
        ("id,image\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(shop, table, cause, monkeypatch):
    monkeypatch.setattr(staging, "SORTED_AT_ONCE", 1)
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    with pytest.raises(InputError, match=cause):
        imported(shop, {"c.csv": table, "a.jpg": RED})
    assert not (shop.images.exists() or Blob.objects.exists())


def test_chosen_columns_overrule_the_recognised_ones(shop):
    columns = {"id": "number", "title": "Beschreibung"}
    imported(shop, {"c.tsv": "number\tid\ttitle\tBeschreibung\n007\t1\tMr\t'=Hut\n"}, columns=columns)
    assert rows(shop) == [("007", "=Hut", {"id": "1", "title column": "Mr"}, None)]


def test_an_import_goes_on_where_it_was_interrupted_and_is_queued_once(shop, monkeypatch):
    monkeypatch.setattr(staging, "PART_ROWS", 700)
    monkeypatch.setattr(staging, "SORTED_AT_ONCE", 400)
    request = dropped({"c.csv": "id,url\n" + "".join(f"{n},https://example.org/{n}\n" for n in range(1500))})
    job = importing.import_catalogue(shop, request)
    execute(job.pk)
    execute(job.batches.get().pk)
    execute(job.pk, batches=1)
    assert 0 < shop.images.count() < 700
    run_jobs()
    assert importing.import_catalogue(shop, request).result["summary"] == "1,500 added."
    assert [name for name, *_ in rows(shop)] == sorted(map(str, range(1500)))


def test_the_command_reads_paths_from_the_folder_of_the_file(db, data_folder, tmp_path, capsys):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/a.jpg").write_bytes(RED)
    (tmp_path / "more.zip").write_bytes(zipped({"b.jpg": BLUE}))
    (tmp_path / "c.csv").write_text(TABLE)
    call_command("catalogue", "shop", tmp_path / "c.csv", "--preview")
    assert "such as photos/b.jpg" in capsys.readouterr().err
    assert not Collection.objects.exists()
    call_command("catalogue", "shop", tmp_path / "c.csv", tmp_path / "more.zip", "--json")
    assert json.loads(capsys.readouterr().out)["added"] == 2
    assert [row[3] for row in rows(Collection.objects.get())] == [blobs.digest_of(RED), blobs.digest_of(BLUE)]


def test_the_api_previews_imports_and_lists(shop, owner):
    api, url = client_for(owner), f"/api/collections/{shop.pk}"

    def form():
        table = TABLE.replace("photos/b.jpg", "https://example.org/b.jpg").encode()
        return {"files": [ContentFile(table, "c.csv"), ContentFile(RED, "a.jpg")], "shown": ["colour"]}

    seen = api.post(f"{url}/catalogue/preview", form()).json()
    assert seen["columns"] == {"id": "id", "picture": "image", "title": "title"}
    assert seen["pictures"] == {"file": 1, "unlisted": 1}
    assert "no column “sku”" in api.post(f"{url}/catalogue", form() | {"id": "sku"}).json()["error"]
    assert not any(uploads.folder_of().iterdir())
    job = api.post(f"{url}/catalogue", form()).json()
    run_jobs()
    assert api.get(f"/api/jobs/{job['id']}").json()["result"]["added"] == 2
    listed = api.get(f"{url}/images").json()["items"]
    assert [(image["width"], image["fields"]["colour"]) for image in listed] == [(96, "Red"), (None, "Blue")]
    assert api.get(url).json()["shown_fields"] == ["colour"]
    shown = {"shown_fields": ["title", "colour"]}
    assert api.put(f"{url}/shown-fields", shown, "application/json").json() == shown
    assert "has no picture" in api.post(f"{url}/search", {"images": ["2"]}).json()["error"]
    api.post(f"{url}/fetch", {"everything": True}, "application/json")
    run_jobs()
    assert "has not listed" in api.get(f"{url}/images").json()["items"][1]["problem"]


def test_a_data_sets_label_is_not_taken_for_the_title_that_assessors_see(shop):
    imported(shop, {"c.csv": "id,label\n1,cat\n"})
    assert rows(shop) == [("1", "", {"label": "cat"}, None)]
