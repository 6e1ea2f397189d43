import threading
import time
from email.utils import formatdate

import numpy as np
import pytest

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Stop, execute
from judging.exchange.gate import Terms, queue_gate
from judging.judgments.models import PoolItem
from judging.judgments.recording import import_labels
from judging.runs import pools
from judging.runs import services as runs
from judging.runs.engines import calling, running
from judging.runs.engines.services import delete_engine, save_engine
from judging.runs.models import Engine
from judging.setup.query_sets import QueryRow, add_query_set
from judging.setup.services import create_study, take_in_images
from retrieval.collections import hosts, http
from retrieval.collections.catalogue import Record, add_images
from retrieval.collections.services import create_collection
from tests.judging.runs.conftest import SECRET
from tests.judging.runs.mock_engine import hits, mock_engine


def made(run):
    execute(run.job_id)
    run.refresh_from_db()
    return run


def run_of(engine):
    return made(running.queue_run(engine, None))


def rankings(run):
    names = dict(run.study.collection.images.values_list("pk", "name"))
    return {
        text: [names.get(image) for image in np.frombuffer(images, pools.IMAGE_ID)]
        for text, images in run.rankings.values_list("query__text", "images")
    }


def pooled(study):
    return set(PoolItem.objects.filter(topic__study=study, pooled=True).values_list("image__name", flat=True))


def test_a_run_holds_the_answers_and_their_latency(engine, mock, owner_client):
    def answer(asked):
        time.sleep(0.03)
        return hits() if asked.text == "green" else hits(f"{asked.text}/1.jpg", f"{asked.text}/2")

    mock.answer = answer
    run = run_of(engine)
    assert rankings(run) == {
        "red": ["red/1.jpg", "red/2.jpg"],
        "green": [],
        "blue": ["blue/1.jpg", "blue/2.jpg"],
    }
    assert pooled(run.study) == {"red/1.jpg", "red/2.jpg", "blue/1.jpg", "blue/2.jpg"}
    assert run.provenance["latency_ms"]["median"] >= 30
    assert {asked.headers["Authorization"] for asked in mock.asked} == {f"Bearer {SECRET}"}
    assert "Half answered within" in owner_client.get(run.get_absolute_url()).text


def test_repeated_ids_count_once_and_unknown_ones_keep_their_rank(engine, mock, owner_client):
    mock.answer = lambda asked: hits("red/1.jpg", "red/1.jpg", "gone", "red/1", "blue/1.jpg")
    run = run_of(engine)
    assert rankings(run)["red"] == ["red/1.jpg", None, "blue/1.jpg"]
    assert "3 unknown ids · 6 repeated ids" in owner_client.get(f"/studies/{run.study_id}/runs/").text
    assert "such as gone" in owner_client.get(run.get_absolute_url()).text


def test_an_engine_is_not_run_before_the_pictures_have_joined_the_study(engine):
    engine.study.last_image_id = 0
    engine.study.save()
    with pytest.raises(InputError, match="have yet to join the study"):
        run_of(engine)
    assert not engine.runs.exists()


def test_a_run_with_no_known_id_is_refused(engine, mock):
    mock.answer = lambda asked: hits("sku-1")
    run = run_of(engine)
    assert not run.finished and "No id in the answers, such as “sku-1”" in run.job.error


FAILURES = {
    "status 500: Bearer [secret]": (3, (500, {}, f"Bearer {SECRET}".encode())),
    "status 401": (1, (401, {}, b"")),
    "status 429": (9, (429, {"Retry-After": "0"}, b"")),
    "not valid JSON": (1, (200, {}, b'{"hits": [')),
    "no list at “hits”. It has error.": (1, (200, {}, {"error": "overloaded"})),
    "Result 2 has no usable id": (1, hits("red/1.jpg", {"sku": 1})),
    "larger than the limit": (1, (200, {"Content-Length": http.MAX_BYTES + 1}, b"")),
    "did not answer within 0.3 seconds": (3, None),
}


def test_a_failed_query_is_never_an_empty_answer_and_alone_is_asked_again(engine, mock, owner, owner_client):
    for cause, (tries, bad) in FAILURES.items():
        # On a busy machine a short time-out would add tries to the other failures.
        save_engine(engine, {"timeout": 30 if bad else 0.3}, None, owner)

        def answer(asked, bad=bad):
            return hits("red/1.jpg") if asked.text != "green" else bad or mock.ended.wait(5)

        mock.answer, mock.asked = answer, []
        run = run_of(engine)
        assert run.job.error.startswith("No answer to 1 of 3 queries. For “green”") and cause in run.job.error
        assert [asked.text for asked in mock.asked].count("green") == tries
        assert not run.finished and set(rankings(run)) == {"red", "blue"} and not pooled(run.study)
    assert cause in owner_client.get(run.get_absolute_url()).text

    mock.answer, mock.asked = lambda asked: hits("green/1.jpg"), []
    owner_client.post(f"{run.get_absolute_url()}resume")
    run.refresh_from_db()
    assert made(run).finished and [asked.text for asked in mock.asked] == ["green"]
    assert pooled(run.study) == {"red/1.jpg", "green/1.jpg"}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(engine, mock, owner, as_date):
    until = []

    def answer(asked):
        if until:
            return hits("red/1.jpg")
        until.append(int(time.time()) + 1 if as_date else time.time() + 1)
        return (
            503 if as_date else 429,
            {"Retry-After": formatdate(until[0], usegmt=True) if as_date else 1},
            b"",
        )

    mock.answer = answer
    assert run_of(save_engine(engine, {"concurrency": 1}, None, owner)).finished
    assert len(mock.asked) == 4 and mock.asked[1].time >= until[0] - 0.01


def test_a_very_long_retry_after_stops_the_run(engine, mock):
    mock.answer = lambda asked: (429, {"Retry-After": 86400}, b"")
    assert "left alone for 86,400 seconds" in run_of(engine).job.error
    assert len(mock.asked) <= 3


def test_requests_are_bounded_and_a_dead_engine_is_not_asked_everything(engine, mock, owner):
    add_query_set(engine.study, [QueryRow(text=f"q{number}") for number in range(57)], owner)
    engine = save_engine(engine, {"concurrency": 3}, None, owner)
    three, seats = threading.Barrier(3, timeout=20), threading.Semaphore(3)

    def answer(asked):
        if not seats.acquire(blocking=False):
            return 400, {}, b"too many"
        three.wait()
        seats.release()
        return hits("red/1.jpg")

    mock.answer = answer
    assert run_of(engine).finished
    mock.answer = lambda asked: time.sleep(0.02) or (404, {}, b"")
    run = run_of(engine)
    assert "No answer to 60 of 60" in run.job.error and len(run.failures) == 10


def test_a_run_goes_on_after_a_crash_but_never_mixes_two_requests(engine, mock, owner, monkeypatch):
    def crashed():
        def crash(*_):
            raise Stop

        with monkeypatch.context() as patch:
            patch.setattr(running, "_nothing_matched", lambda run: run.rankings.exists() and crash())
            run = run_of(engine)
        run.rankings.filter(query__text="blue").delete()
        Job.objects.filter(pk=run.job_id).update(state="queued")
        mock.asked = []
        return run

    assert made(crashed()).finished and [asked.text for asked in mock.asked] == ["blue"]
    run = crashed()
    save_engine(engine, {"url": f"{mock.url}/v2?q={{{{query}}}}"}, None, owner)
    assert made(run).finished and len(mock.asked) == 3


def test_a_redirect_never_carries_the_secret_nor_leaves_the_listed_hosts(engine, mock):
    with mock_engine(listed=False) as other:
        mock.answer = lambda asked: (307, {"Location": f"{other.url}{asked.path}"}, b"")
        assert "has not listed" in run_of(engine).job.error and not other.asked
        hosts.list_host(other.url)
        assert run_of(engine).finished
        assert [asked.headers["Authorization"] for asked in other.asked] == [None] * 3
    hosts.unlist_host(mock.url.removeprefix("http://"))
    with pytest.raises(InputError, match="has not listed"):
        running.queue_run(engine, None)


def test_running_again_adds_only_what_is_new_and_twice_is_once(engine, mock, owner_client):
    first = run_of(engine)
    items = set(PoolItem.objects.values_list("pk", flat=True))
    mock.answer = lambda asked: hits("blue/1.jpg", "green/5.jpg")
    for _ in range(2):
        owner_client.post(
            f"/studies/{engine.study_id}/runs/engines/{engine.pk}/run", {"name": "with synonyms"}
        )
    assert [run.name for run in engine.runs.all()] == [first.name, "with synonyms"]
    second = made(engine.runs.last())
    assert set(PoolItem.objects.exclude(pk__in=items).values_list("image__name", flat=True)) == {
        "green/5.jpg"
    }

    owner_client.post(first.get_absolute_url(), {"name": "last week"})
    assert "last week" in owner_client.get(f"/studies/{engine.study_id}/results/").text
    with pytest.raises(InputError, match="already has a run named"):
        runs.rename_run(second, "last week")

    third = running.queue_run(engine, None)
    delete_engine(engine)
    assert made(third).job.state == "cancelled"
    assert list(pools.current_runs(first.study)) == [first, second]


def test_a_long_run_lets_waiting_jobs_go_first(engine, monkeypatch):
    monkeypatch.setattr(running, "TURN_SECONDS", 0)
    monkeypatch.setattr(calling, "BATCH_SIZE", 2)
    run, other = (running.queue_run(engine, None, name) for name in "ab")
    jobs.mark_sent([other.job])
    assert made(run).job.state == "queued" and run.rankings.count() < 3
    assert made(other).finished and made(run).finished


def test_a_cancelled_run_can_go_on(engine, mock):
    run = running.queue_run(engine, None)
    jobs.cancel(run.job)
    assert not made(run).finished and not mock.asked
    running.resume_run(run, None)
    assert made(run).finished


def test_answers_fill_an_empty_collection_and_earlier_runs_stay_comparable(mock, owner):
    study = create_study("no catalogue", create_collection("empty", owner), owner, depth=2)
    add_query_set(study, [QueryRow(text="red")], owner)
    paths = {"results_path": "hits", "id_path": "id", "picture_path": "photo", "title_path": "about.name"}
    engine = save_engine(
        Engine(study=study), {"name": "e", "url": mock.url + "/?q={{query}}", **paths}, None, owner
    )

    def product(number, photo=""):
        return {"id": number, "photo": photo or f"/photos/{number}.jpg", "about": {"name": f"Hat {number}"}}

    mock.answer = lambda asked: hits(product(1), product(2))
    first = run_of(engine)
    mock.answer = lambda asked: hits(product(3), product(1), product(4, "file:///photos/4.jpg"))
    second = run_of(engine)
    study.refresh_from_db()
    assert list(pools.current_runs(study)) == [first, second] and pooled(study) == {"1", "2", "3"}
    assert sorted(study.images.values_list("name", "title", "address")) == [
        *((f"{n}", f"Hat {n}", f"{mock.url}/photos/{n}.jpg") for n in (1, 2, 3)),
        ("4", "Hat 4", ""),
    ]


def test_an_engines_runs_stay_comparable_when_images_are_taken_in_even_if_it_is_deleted(engine, owner):
    run, study = run_of(engine), engine.study
    delete_engine(engine)
    add_images(study.collection_id, [Record("new")])
    take_in_images(study, owner)
    assert study.images.filter(name="new").exists() and list(pools.current_runs(study)) == [run]


def test_the_gate_counts_an_image_once_under_two_spellings_of_its_id(engine, mock, owner):
    mock.answer = lambda asked: hits(f"{asked.text}/1.jpg")
    baseline = run_of(engine)
    for topic in engine.study.topics.all():
        import_labels(topic, {engine.study.images.get(name=f"{topic}/1.jpg").pk: 1}, "a file")
    mock.answer = lambda asked: hits(f"{asked.text}/1.jpg", f"{asked.text}/1")
    job = queue_gate(baseline, engine, Terms(measure="P@2"), owner)
    execute(job.pk)
    job.refresh_from_db()
    assert job.result["candidate"] == job.result["baseline"] == 0.5
