import io
import zipfile

import numpy as np
import pytest
import pytrec_eval
from django.core.management import call_command

from judging.evaluation.measures import measure
from judging.exchange.earlier_labels import stage_label_file
from judging.exchange.label_drafts import LabelImport
from judging.exchange.outside_runs import accept_runs, stage_runs
from judging.judgments.recording import Mark, record
from judging.scoring.run_sets import run_set_of
from judging.setup.services import withdraw_image
from tests import builders
from tests.judging.results.made_up import add_run, fetch, judged_study, rows


def unzipped(client, study, name):
    return zipfile.ZipFile(io.BytesIO(fetch(client, "exchange-export", study, name)))


def test_pytrec_eval_reproduces_the_figures_from_the_export(owner_client, collection, owner):
    study = judged_study(collection, owner, [("my run", lambda query: query.pk % 3)], queries=3, depth=6)
    add_run(study, "partly judged", 5)
    withdraw_image(study, study.images.get(name="red/5.jpg"))
    archive, run_set = unzipped(owner_client, study, "trec.zip"), run_set_of(study)
    names = {"map", "bpref", "infAP", "ndcg", "P_5", "Rprec", "num_ret", "num_rel"}
    oracle = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel(archive.read("qrels.txt").decode().splitlines()), names
    )
    files = [name for name in archive.namelist() if name.startswith("runs/")]
    assert (len(files), run_set.provisional) == (2, True)
    for place, file in enumerate(files):
        theirs = oracle.evaluate(pytrec_eval.parse_run(archive.read(file).decode().splitlines())).values()
        for name in names:
            ours = np.hstack(run_set.per_query(measure(name)))[place]
            assert [query[name] for query in theirs] == pytest.approx(ours.tolist(), abs=1e-9)


def test_an_outside_team_can_answer_the_task_with_the_search_command(owner_client, study, owner, tmp_path):
    archive = unzipped(owner_client, study, "task.zip")
    archive.extractall(tmp_path / "task")
    assert len(archive.read("images.txt").split()) == 24
    assert rows(archive.read("queries.csv"))[0]["left out"] == "blue/0.jpg"
    flags = "--method", "color", "--format", "trec", "--top", "24"
    call_command(
        "search", "hues", str(tmp_path / "task" / "queries"), *flags, stdout=(lines := io.StringIO())
    )
    draft = stage_runs(study, [("theirs.txt", io.BytesIO(lines.getvalue().encode()))])
    (preview,) = draft.preview()["runs"]
    assert (preview["queries"]["matched"], preview["missing"]["count"], preview["gaps"]) == (6, 0, 0)
    accept_runs(study, draft, ["theirs"], owner)
    builders.run_jobs()
    builders.label_by_folder(study)
    assert run_set_of(study).overall(measure("map"))[-1] > 0.9


@pytest.mark.parametrize("name", ["labels.csv", "qrels.txt"])
def test_exported_labels_can_be_imported_again(owner_client, collection, owner, name):
    study = judged_study(collection, owner)
    draft = stage_label_file(study, name, io.BytesIO(fetch(owner_client, "exchange-export", study, name)))
    tables = run_set_of(study).tables
    forecast = LabelImport(study, draft, "again").forecast().values()
    assert [(row["same"], row["reversed"]) for row in forecast] == [(len(one.labelled), 0) for one in tables]


def test_every_judgment_is_exported_and_a_note_is_no_formula(owner_client, collection, owner):
    study = builders.bare_study(collection, owner)
    image = study.images.first()
    for mark in (Mark("cannot_judge", note="=SUM(A1)"), Mark("relevant")):
        record(study.topics.first(), [(image.pk, mark)], owner)
    exported = rows(fetch(owner_client, "exchange-export", study, "judgments.csv"))
    assert [(row["image"], row["verdict"], row["assessor"], row["note"]) for row in exported] == [
        (image.name, "cannot_judge", "owner", "'=SUM(A1)"),
        (image.name, "relevant", "owner", ""),
    ]
