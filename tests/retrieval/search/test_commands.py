import json
import os
from io import StringIO

import pytest
import pytrec_eval
from django.core.management import call_command

from benchmarks.site import Site
from cbir_common.errors import InputError
from retrieval.collections.models import Collection
from tests import builders


def run(*words, stderr=None):
    call_command(*map(str, words), stdout=(output := StringIO()), stderr=stderr)
    return output.getvalue()


def test_index_builds_the_three_classic_descriptors_by_default(collection):
    assert run("index", "hues").splitlines() == [
        f"{name} version 1: 24 images" for name in ("color", "shape", "texture")
    ]


def test_search_builds_its_index_and_spells_ids_as_trec_needs(collection, tmp_path):
    (queries := tmp_path / "queries" / "my set").mkdir(parents=True)
    (queries / "100%.jpg").write_bytes(builders.picture_bytes("red", 2))
    (queries / "notes.txt").write_text("no picture")
    lines = run("search", "hues", queries.parent, "--top=2", "--format=trec", stderr=(notices := StringIO()))
    first, second = (line.split() for line in lines.splitlines())
    assert first[:4] + first[5:] == ["my%20set/100%25.jpg", "Q0", "red/2.jpg", "1", "classic"]
    assert float(first[4]) == pytest.approx(1, abs=1e-5)
    assert second[3] == "2"
    assert notices.getvalue().startswith("Skipped my set/notes.txt: not a JPEG")


def test_queries_with_one_file_name_keep_apart_or_ask_together(indexed, tmp_path):
    paths = [tmp_path / "hues" / hue / "0.jpg" for hue in ("red", "blue")]
    apart = json.loads(run("search", "hues", *paths, "--format=json"))["queries"]
    assert {query: hits[0]["name"] for query, hits in apart.items()} == {
        str(paths[0]): "red/0.jpg",
        str(paths[1]): "blue/0.jpg",
    }
    assert len(json.loads(run("search", "hues", *paths, "--json", "--together"))["queries"]) == 1


def test_a_named_query_that_is_no_picture_is_an_error(indexed, tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    with pytest.raises(InputError, match=r"notes\.jpg: not a JPEG"):
        run("search", "hues", tmp_path / "notes.jpg")


def test_benchmark_agrees_with_trec_eval_on_the_search_commands_output(collection, tmp_path):
    lines = run("search", "hues", tmp_path / "hues", "--method=shape+texture", "--top=24", "--format=trec")
    ranked = pytrec_eval.parse_run(lines.splitlines())
    others = {
        query: {name: s for name, s in found.items() if name != query} for query, found in ranked.items()
    }
    truth = {query: {name: int(name[0] == query[0]) for name in found} for query, found in others.items()}
    expected = pytrec_eval.RelevanceEvaluator(truth, {"map", "P_10"}).evaluate(others).values()
    scores = json.loads(run("benchmark", "hues", "--method=texture+shape", "--method=color", "--json"))[
        "methods"
    ]
    for measure in ("map", "P_10"):
        assert scores["texture+shape"][measure] == pytest.approx(sum(each[measure] for each in expected) / 24)
    assert scores["texture+shape"]["map"] < 1
    assert [scores["color"][measure] for measure in ("map", "ANMRR", "N-S")] == [1, 0, 4]


def test_benchmark_needs_folders(owner, tmp_path):
    builders.make_collection(builders.picture_folder(tmp_path / "flat") / "red", owner, "flat")
    with pytest.raises(InputError, match="cannot serve as the truth"):
        run("benchmark", "flat")


def test_ingest_extends_the_indexes_that_the_collection_has(indexed, tmp_path):
    run("ingest", "hues", builders.picture_folder(tmp_path / "more", each=1, first=100))
    assert {index.image_count for index in indexed.indexes.all()} == {27}


def test_ingest_gives_a_collection_its_owner_and_leaves_no_empty_one_behind(owner, tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    with pytest.raises(InputError, match="None of the files"):
        run("ingest", "mine", tmp_path / "notes.jpg", "--owner=owner", stderr=StringIO())
    assert not Collection.objects.exists()
    run("ingest", "mine", builders.picture_folder(tmp_path / "hues", each=1), "--owner=owner")
    assert owner.owned_collections.get().image_count == 3


@pytest.mark.parametrize(
    "variable", ["DATABASE_URL", "RELEVUE_TIME_ZONE", "RELEVUE_LEASE_SECONDS", "RELEVUE_DATA"]
)
def test_a_setting_that_cannot_be_used_is_named_in_one_line(tmp_path, variable):
    (tmp_path / "file").touch()
    with pytest.raises(RuntimeError, match=rf"^relevue: {variable} cannot be used: .*\n$"):
        Site(tmp_path / "site", {variable: str(tmp_path / "file")}).run("index", "hues")


def test_a_damaged_database_or_a_name_that_is_not_text_gets_one_line(tmp_path):
    site = Site(tmp_path / "site")
    with pytest.raises(RuntimeError, match=r"^relevue: .* is not utf-8 text\.\n$"):
        site.run("index", os.fsdecode(b"caf\xe9"))
    for path in site.data.glob("relevue.sqlite3*"):
        path.write_bytes(b"something else" * 100)
    with pytest.raises(RuntimeError, match=r"^relevue: The database cannot be used: .*\n$"):
        site.run("index", "hues")
