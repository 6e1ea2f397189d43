import gzip

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.evaluation.measures import measure
from judging.exchange.leftovers import remove_leftovers
from judging.judgments.models import PoolItem
from judging.runs import updates
from judging.scoring.run_sets import run_set_of
from tests import builders
from tests.judging.results.made_up import fetch, page

RUN = "red/0.jpg Q0 red/1 1 3 mine\nred/0.jpg Q0 lost.jpg 2 2 mine\nred/0.jpg Q0 /data/red/2.jpg 3 1 mine\n"
LABELS = (
    "red/0.jpg 0 red/1.jpg 1\nred/0.jpg 0 red/2.jpg 2\nred/0.jpg 0 blue/1.jpg 0\nred/0.jpg 0 blue/2.jpg -1\n"
)


@pytest.fixture
def bare(collection, owner):
    return builders.bare_study(collection, owner, queries=1, folders=["red", "blue"], depth=10)


@pytest.fixture
def send(owner_client, bare):
    def post(name, field, files, **form):
        uploads = [
            SimpleUploadedFile(file, text if isinstance(text, bytes) else text.encode())
            for file, text in files.items()
        ]
        return owner_client.post(
            reverse(name, args=[bare.pk]), {field: uploads, "level": 1} | form, follow=True
        )

    return post


def confirm(preview, **form):
    preview.client.post(preview.redirect_chain[-1][0], form)
    for job in Job.objects.filter(key__startswith="import:", state="queued"):
        execute(job.pk)


def test_the_preview_shows_what_matched_and_changes_nothing(send, bare):
    text = send(
        "exchange-runs", "files", {"a.txt": RUN + "red/0.jpg Q0 3.jpg 4 0 mine\nwho Q0 red/1.jpg 1 1 mine\n"}
    ).text
    for shown in (
        "<code>lost.jpg<",
        "<code>who<",
        "3.jpg could be blue/3.jpg or green/3.jpg or 1 more",
        "red/1 → red/1.jpg",
        "<code>blue/0.jpg<",
        'value="mine"',
    ):
        assert shown in text
    assert not bare.runs.exists()


@pytest.mark.parametrize(("gaps", "ap"), [("keep", (1 + 2 / 3) / 2), ("close", 1)])
def test_outside_runs_join_the_pool_and_an_unknown_image_keeps_its_rank(send, bare, owner_client, gaps, ap):
    other = gzip.compress(b"blue Q0 green/5.jpg 2 1e300 t\nblue Q0 blue/0.jpg 1 1e301 t\n")
    confirm(send("exchange-runs", "files", {"a.txt": RUN, "b.gz": other}), names=["one", "two"], gaps=gaps)
    pooled = PoolItem.objects.filter(pooled=True).values_list("topic__title", "image__name")
    assert set(pooled) == {("red", "red/1.jpg"), ("red", "red/2.jpg"), ("blue", "green/5.jpg")}
    confirm(send("exchange-labels", "file", {"qrels": LABELS}), origin="2019", level=1)
    assert run_set_of(bare).overall(measure("map")).tolist() == pytest.approx([ap, 0])
    assert "no results for 1 query" in page(owner_client, "results-statistics", bare)
    exported = fetch(owner_client, "exchange-export-run", bare, bare.runs.first().pk)
    assert (b"unknown-2" in exported) == (gaps == "keep")


def test_confirming_twice_adds_the_run_once(send, bare):
    preview = send("exchange-runs", "files", {"a.txt": RUN})
    confirm(preview, names=["one"])
    confirm(preview, names=["one"])
    assert bare.runs.count() == 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (RUN + "red/0.jpg Q0 red/3.jpg 4\n", "b.txt, line 4: there are too few fields"),
        (RUN + "red/0.jpg Q0 red/1.jpg 4 0 mine\n", "b.txt, line 4: “red/1.jpg” is “red/1.jpg”, which"),
        (RUN + "red Q0 red/5.jpg 1 0 mine\n", "b.txt, line 4: “red” is a second name for the query"),
        ("301 Q0 red/1.jpg 1 1 t\n", "b.txt names no query of this study: “301” is not known"),
        ("red Q0 1.jpg 1 1 t\n", "b.txt names no image of this study: “1.jpg” could be blue/1.jpg or"),
    ],
)
def test_one_bad_file_refuses_the_whole_upload(send, bare, bad, message):
    response = send("exchange-runs", "files", {"a.txt": RUN, "b.txt": bad})
    assert (response.status_code, message in response.text) == (400, True)
    assert not bare.runs.exists()


def test_an_import_that_fails_halfway_changes_nothing(send, bare, owner_client, monkeypatch):
    preview = send("exchange-runs", "files", {"a.txt": RUN})
    owner_client.post(preview.redirect_chain[-1][0], {"names": ["one"]})
    monkeypatch.setattr(updates, "refresh_pools", lambda study: 1 / 0)
    execute(Job.objects.get(key__startswith="import:").pk)
    remove_leftovers()
    execute(Job.objects.get(kind="tidy.import").pk)
    assert (bare.runs.count(), Job.objects.filter(state="failed").count()) == (0, 1)
