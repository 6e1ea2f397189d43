"""TREC Deep Learning 2019 as a graded study. Each passage is an image with a stand-in picture."""

from collections import defaultdict

from django.db import transaction
from django.utils import timezone

from judging.evaluation.trec import read_run
from judging.judgments.recording import import_labels
from judging.runs import updates
from judging.runs.services import new_run, store_rankings
from judging.setup.services import create_study
from judging.setup.topics import create_topic
from judging.studies.models import Query
from retrieval.collections.models import Blob, Collection, Image
from tests.builders import run_jobs
from tests.requirements import real_data

SCALE = ["Irrelevant", "Related", "Highly relevant", "Perfectly relevant"]
DEPTH = 10


def folder():
    return real_data("trec-dl") / "dl19"


def _tops(path):
    run, tops = read_run(path), defaultdict(list)
    rows = zip(run.rank.tolist(), run.lines.query.tolist(), run.lines.id.to_list(), strict=True)
    for _, query, passage in sorted(row for row in rows if row[0] <= DEPTH):
        tops[run.lines.queries[query]].append(passage)
    return tops


def make_study(owner, runs=True):
    """An image's name is its passage's id, and a query's `outside_id` its topic's. The labels are NIST's."""
    qrels = defaultdict(dict)
    for topic, _, passage, grade in map(str.split, (folder() / "qrels.txt").read_text().splitlines()):
        qrels[topic][passage] = int(grade)
    ranked = {path.stem: _tops(path) for path in sorted((folder() / "runs").iterdir()) if runs}
    names = sorted({name for one in (qrels, *ranked.values()) for topic in qrels for name in one[topic]})
    collection = Collection.objects.create(name="passages", image_count=len(names))
    blob = Blob.objects.create(digest="0" * 64, width=1, height=1, size=1)
    made = Image.objects.bulk_create(Image(collection=collection, name=name, blob=blob) for name in names)
    ids, queries = {image.name: image.pk for image in made}, {}
    study = create_study("TREC DL 2019", collection, owner, depth=DEPTH, scale=SCALE, threshold=2)
    texts = dict(line.split("\t") for line in (folder() / "topics.tsv").read_text().splitlines())
    with transaction.atomic():
        for number, grades in qrels.items():
            topic = create_topic(study, text := texts[number][:100])
            queries[number] = Query.objects.create(topic=topic, name=text, text=text, outside_id=number).pk
            import_labels(topic, {ids[passage]: grade for passage, grade in grades.items()}, "NIST")
        for name, tops in ranked.items():
            answers = {
                query: ([ids[passage] for passage in tops[number]], range(len(tops[number]), 0, -1))
                for number, query in queries.items()
            }
            store_rankings(new_run(study, name, owner, finished=timezone.now()), answers)
        updates.refresh_pools(study)
    run_jobs()
    return study
