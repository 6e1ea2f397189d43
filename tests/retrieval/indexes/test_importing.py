import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import call_command
from django.db.models import Value
from django.db.models.functions import Concat
from django.urls import reverse

from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from retrieval.indexes.importing import import_vectors
from retrieval.ingest.ingest import ingest_paths
from retrieval.search.inputs.query_inputs import QueryInput, Unstored
from retrieval.search.services import search
from tests import builders

NAMES = [f"{hue}/{number}.jpg" for number in range(8) for hue in builders.HUES]
# Images of one number are alike, which no descriptor would think.
VECTORS = np.repeat(np.eye(8), 3, axis=0) * 5


@pytest.fixture
def files(tmp_path):
    def write(vectors=VECTORS, names=None):
        np.save(tmp_path / "vectors.npy", vectors)
        (tmp_path / "names.txt").write_bytes(("\n".join(NAMES) if names is None else names).encode())
        return tmp_path / "vectors.npy", tmp_path / "names.txt"

    return write


def nearest(collection, method="imported.mine"):
    hits = search(collection, method, QueryInput([collection.images.get(name="red/5.jpg").blob]), 3).hits
    return {hit.image.name: round(hit.score, 5) for hit in hits}


FIVES = {"blue/5.jpg": 1, "green/5.jpg": 1, "red/5.jpg": 1}


@pytest.mark.parametrize(
    "names",
    [
        "\n".join(NAMES),
        "\ufeff" + "\r\n\r\n".join(NAMES) + "\r\n",
        "\n".join("./" + name.replace("/", "\\") for name in NAMES),
        "\n".join(f"/data/hues/{name}" for name in NAMES),
        "\n".join(["Name", *(f'"{name}"' for name in NAMES)]),
        "\n".join(["My export", "", "row;File", *(f"{row};{name}" for row, name in enumerate(NAMES))]),
    ],
)
def test_rows_are_matched_by_name_and_compared_by_cosine(collection, files, names):
    import_vectors(collection, "Mine", *files(names=names))
    assert nearest(collection) == FIVES


def test_names_may_lack_the_folder_that_holds_all_images_but_not_have_another(collection, files):
    collection.images.update(name=Concat(Value("train/"), "name"))
    assert import_vectors(collection, "mine", *files()).unused == 0
    with pytest.raises(InputError, match="lacks 24"):
        import_vectors(collection, "mine", *files(names="\n".join(f"test/{name}" for name in NAMES)))


def test_an_owner_imports_in_the_browser_and_blends_the_vectors(owner_client, indexed, files):
    vectors, names = files(np.vstack([VECTORS, np.ones(8)]), "\n".join([*NAMES, "elsewhere.jpg"]))
    with vectors.open("rb") as vectors_file, names.open("rb") as names_file:
        form = {"name": "mine", "vectors": vectors_file, "names": names_file}
        owner_client.post(reverse("collection-index-import", args=[indexed.pk]), form)
    assert "1 of the rows" in owner_client.get(reverse("collection-indexes", args=[indexed.pk])).text
    assert nearest(indexed, "imported.mine:9+color").keys() == FIVES.keys()


def test_the_command_imports_a_new_version_that_benchmark_can_score(collection, files):
    for vectors in (VECTORS, np.tile(np.eye(3), (8, 1))):
        call_command("import_vectors", "hues", "mine", *files(vectors), stdout=StringIO())
    call_command("benchmark", "hues", "--method=imported.mine", "--json", stdout=(output := StringIO()))
    assert json.loads(output.getvalue())["methods"]["imported.mine"]["map"] == 1
    assert collection.indexes.get().version == 2


@pytest.mark.parametrize(
    ("vectors", "names", "cause"),
    [
        (VECTORS[1:], NAMES, "has 23 rows, but .* has 24 names"),
        (VECTORS[1:], NAMES[1:], "lacks 1 of the collection's images, such as “red/0.jpg”"),
        (VECTORS, [NAMES[1], *NAMES[1:]], "names “green/0.jpg” more than once"),
        (VECTORS[:, 0], NAMES, r"of shape \(24,\)"),
        (VECTORS.astype(object), NAMES, "not a whole .npy file of numbers"),
        (
            np.vstack([VECTORS[:-1], np.full(8, np.nan)]),
            NAMES,
            "row of “blue/7.jpg” is all zeros or holds NaN",
        ),
    ],
)
def test_bad_vectors_are_refused_and_the_earlier_ones_stay(collection, files, vectors, names, cause):
    import_vectors(collection, "mine", *files())
    with pytest.raises(InputError, match=cause):
        import_vectors(collection, "mine", *files(vectors, "\n".join(names)))
    assert nearest(collection) == FIVES


def test_an_outside_picture_has_no_imported_vector(collection, files, tmp_path):
    import_vectors(collection, "mine", *files())
    with pytest.raises(InputError, match="only by whole images that it holds"):
        search(collection, "imported.mine", QueryInput([Unstored("0", tmp_path / "hues/red/0.jpg")]))


def test_vectors_that_lack_an_image_are_never_called_up_to_date(owner_client, collection, files, tmp_path):
    import_vectors(collection, "mine", *files())
    run_here(ingest_paths(collection, [builders.picture_folder(tmp_path / "more", each=1, first=50)]))
    asked = {"method": "imported.mine", "image": collection.images.first().pk}
    page = owner_client.get(reverse("search", args=[collection.pk]), asked).text
    assert "3 pictures have no vector in imported.mine" in page
    assert "Extend the index" not in page
    answer = owner_client.post(reverse("collection-index-build", args=[collection.pk]), asked, follow=True)
    assert "imported.mine has no vector for 3 images" in answer.text
    with pytest.raises(InputError, match="Import them again"):
        call_command("index", collection.name, "imported.mine")
