"""Changes too large for one transaction: here, anything of more than a few rows."""

import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks import many_topics
from cbir_common.errors import Deleted, InputError
from cbir_common.jobs import purging, work
from cbir_common.jobs import services as jobs
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import execute
from judging.exchange.earlier_labels import accept_labels, stage_label_file
from judging.exchange.label_drafts import LabelImport
from judging.exchange.leftovers import remove_leftovers
from judging.exchange.outside_runs import accept_runs, stage_runs
from judging.judgments.marks import Mark
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import record
from judging.pages.deletion import delete_study
from judging.runs import pools, updates
from judging.runs.models import Pool, Ranking
from judging.setup.judges import switch
from judging.setup.services import change_settings, withdraw_image
from judging.setup.topics import delete_topic
from judging.studies.models import Study
from retrieval.collections.models import Collection, Image
from retrieval.ingest.deletion import delete_collection


def make(owner, topics=6, **options):
    collection = many_topics.make_collection(200, f"for {Collection.objects.count()}")
    return many_topics.make_study(owner, topics, runs=2, collection=collection, **options)


@pytest.fixture
def large(owner, monkeypatch):
    for name in ("FEWEST_ROWS", "FIRST_ROWS", "MOST_ROWS"):
        monkeypatch.setattr(work, name, 11)
    monkeypatch.setattr(updates, "RESULTS_AT_ONCE", 0)
    monkeypatch.setattr(updates, "LABELS_AT_ONCE", 0)
    monkeypatch.setattr(updates, "TOPICS_AT_ONCE", 4)
    monkeypatch.setattr(purging, "BATCHES_IN_A_REQUEST", 2)
    return make(owner, judged=0.5)


def work_off():
    while (
        job := Job.objects.filter(state="queued", kind__regex="^(study|import|tidy)").order_by("pk").first()
    ):
        execute(job.pk)
    assert list(Job.objects.exclude(error="").values_list("error")) == []


def labels(study):
    items = PoolItem.objects.filter(topic__study=study).exclude(grade=None)
    return set(items.values_list("topic__title", "image__name", "grade"))


def assert_pooled_to(study, depth, without=()):
    expected = set()
    for topic, images in Ranking.objects.filter(run__study=study).values_list("query__topic", "images"):
        kept = [image for image in memoryview(bytes(images)).cast("q") if image not in without]
        expected |= {(topic, image) for image in kept[:depth]}
    assert set(PoolItem.objects.filter(pooled=True).values_list("topic", "image")) == expected
    stored = {
        (pool.pk, image) for pool in Pool.objects.all() for image in pools.images_of(pool).flat if image
    }
    assert stored == expected


def import_of(study, owner, topics=6):
    text = "".join(f"q{topic} 0 {n}.jpg {n % 2}\n" for topic in range(topics) for n in range(10))
    return LabelImport(study, stage_label_file(study, "qrels", io.BytesIO(text.encode())), "qrels")


def run_of(study, owner, topics=6):
    text = "".join(f"q{topic} Q0 {n}.jpg {n + 1} {-n} new\n" for topic in range(topics) for n in range(10))
    draft = stage_runs(study, [("a", io.BytesIO(text.encode())), ("b", io.BytesIO(text.encode()))])
    return accept_runs(study, draft, ["a", "b"], owner)


def test_no_figure_is_shown_until_a_change_is_whole_and_judging_goes_on(large, owner, owner_client):
    url, image = reverse("results", args=[large.pk]), large.images.first()
    change_settings(large, depth=3)
    execute(Job.objects.get(kind="study.update").pk, batches=2)
    page = owner_client.get(url)
    assert (page.status_code, "is being updated" in page.text) == (202, True)
    assert owner_client.get(url, headers={"X-Live": "1"}).status_code == 204
    record(topic := large.topics.last(), [(image.pk, Mark("relevant"))], owner)
    work_off()
    assert owner_client.get(url).status_code == 200
    assert_pooled_to(large, 3)
    assert topic.items.get(image=image).grade == 1


def test_a_batch_that_a_further_change_overtook_is_not_written(large, monkeypatch):
    change_settings(large, depth=3)
    moves, image = pools.moves, Image.objects.get(pk=pools.images_of(Pool.objects.first())[0, 0, 0])

    def overtaken(cut):
        monkeypatch.setattr(pools, "moves", moves)
        withdraw_image(large, image)
        return moves(cut)

    monkeypatch.setattr(pools, "moves", overtaken)
    work_off()
    assert_pooled_to(large, 3, {image.pk})


def test_a_cancelled_update_is_taken_up_when_figures_are_wanted(large):
    change_settings(large, assessors_per_image=3)
    jobs.cancel(Job.objects.get(kind="study.update"))
    with pytest.raises(updates.Updating):
        updates.require_settled(large)
    work_off()
    assert set(PoolItem.objects.values_list("needed", "grade")) == {(3, None), (2, 0), (2, 1)}


def test_an_import_is_unseen_until_it_is_whole_and_can_be_set_aside(large, owner, owner_client):
    change_settings(large, label_rule="any")
    work_off()
    before, judgments = labels(large), Judgment.objects.count()
    job = accept_labels(import_of(large, owner), owner)
    execute(job.pk, batches=2)
    assert (labels(large), Judgment.objects.count()) == (before, judgments + 22)
    assert (
        "being imported"
        in owner_client.get(reverse("exchange-export", args=[large.pk, "judgments.csv"])).text
    )
    with pytest.raises(InputError, match="still being imported"):
        switch(large.judges.get(origin="qrels"), counts=True)
    execute(job.pk)
    assert Job.objects.get(pk=job.pk).active
    work_off()
    assert Job.objects.get(pk=job.pk).state == "done"
    given = {(f"query {topic}", f"{n}.jpg", n % 2) for topic in range(6) for n in range(10)}
    every = before | given
    assert labels(large) == {row for row in every if row[2] or (*row[:2], 1) not in every}
    assert Judgment.objects.count() == judgments + 60
    switch(large.judges.get(origin="qrels"), counts=False)
    work_off()
    assert labels(large) == before


def test_cancelled_imports_leave_nothing_and_can_be_tried_again(large, owner):
    def counts():
        return [rows.count() for rows in (Judgment.objects, Ranking.objects, large.runs, large.judges)]

    before, started = counts(), [accept_labels(import_of(large, owner), owner), run_of(large, owner)]
    for job in started:
        execute(job.pk, batches=1)
        jobs.cancel(job)
    assert pools.current_runs(large).count() == 2 and counts() != before
    remove_leftovers()
    work_off()
    assert counts() == before
    for job in started:
        jobs.retry(job)
    work_off()
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [60, 12, 2, 1]
    assert_pooled_to(large, 10)


def test_the_same_runs_sent_twice_come_in_once(large, owner):
    sent = [run_of(large, owner), run_of(large, owner)]
    work_off()
    first, second = (Job.objects.get(pk=job.pk).result["runs"] for job in sent)
    assert (first, large.runs.count()) == (second, 4)


def test_an_import_passes_over_a_topic_that_is_deleted_meanwhile(large, owner):
    study = make(owner, judged=0)
    job = accept_labels(import_of(study, owner), owner)
    execute(job.pk, batches=1)
    delete_topic(study.topics.last())
    work_off()
    assert Job.objects.get(pk=job.pk).result["summary"].startswith("50 labels")
    assert len(labels(study)) == 50


def test_what_is_deleted_is_gone_at_once_and_its_rows_follow(large, owner, admin_client):
    topic, collection = large.topics.last(), large.collection
    delete_study(large, large.name)
    assert Judgment.objects.exists()
    assert admin_client.get(reverse("results", args=[large.pk])).status_code == 404
    with pytest.raises(Deleted):
        record(topic, [(large.images.first().pk, Mark("relevant"))], owner)
    delete_collection(collection, collection.name)
    assert admin_client.get(collection.get_absolute_url()).status_code == 404
    Collection.objects.create(name=collection.name)
    work_off()
    assert not any(model.objects.exists() for model in (Study, Judgment, PoolItem, Ranking, Image))
    assert Collection.objects.count() == 1


def test_changes_take_no_more_queries_for_more_topics(owner):
    def queries(topics):
        study = make(owner, topics, depth=2)
        chosen, image = import_of(study, owner, topics), study.topics.first().items.first().image
        with CaptureQueriesContext(connection) as captured:
            change_settings(study, depth=1, label_rule="any")
            withdraw_image(study, image)
            chosen.forecast()
            accept_labels(chosen, owner)
            run_of(study, owner, topics)
            work_off()
            switch(study.judges.get(origin="qrels"), counts=False)
        return len(captured)

    assert queries(40) <= queries(4) + 5
