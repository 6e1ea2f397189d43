"""The steps by which a hidden study takes in a data set. Each can be taken again after a crash."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Max

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.models import Job
from cbir_common.jobs.work import Work
from cbir_common.wording import counted
from judging.evaluation.names import Names
from judging.exchange import earlier_labels, outside_runs
from judging.exchange.data_sets import guesses, samples
from judging.exchange.data_sets.archive import Archive
from judging.exchange.data_sets.entries import (
    IMAGES,
    LABELS,
    PICTURES,
    SAMPLES,
    TOPICS,
    ImageEntry,
    QueryEntry,
    SampleEntry,
    TopicEntry,
)
from judging.exchange.label_drafts import LabelImport
from judging.exchange.matching import first_mismatch
from judging.judgments import bulk, statements
from judging.pooling.planning import adopt_plans
from judging.runs import updates
from judging.scoring.run_sets import run_set_of
from judging.setup import queries, topics
from judging.setup.outside_ids import image_names
from judging.studies.locks import lock
from judging.studies.models import Criteria, Query, Study, Topic
from judging.studies.truths import Truth
from retrieval.collections import catalogue
from retrieval.collections.models import TITLE, Blob, Collection, Image
from retrieval.ingest.catalogue.importing import store_pictures
from retrieval.ingest.ingest import BATCH_SIZE

ORIGIN = "Data set"


@dataclass
class Arrival:
    work: Work
    archive: Archive
    study: Study
    user: User
    own_collection: bool

    def add_pictures(self) -> None:
        """A collection that is there needs only those of the queries and criteria."""
        names = {
            name
            for topic in self.archive.topics
            for name in (*topic.examples, *topic.counter_examples, *(one.picture for one in topic.queries))
        }
        if self.own_collection:
            names.update(name for name in self.archive.files if name.startswith(PICTURES))
        files = [(name, self.archive.member(name)) for name in sorted(names - {""})]
        if files and not self.work.has_batches(store_pictures):
            self.work.spawn(
                store_pictures, [({"files": one}, len(one)) for one in batched(files, BATCH_SIZE)]
            )
            self.work.wait()

    @cached_property
    def _digests(self) -> dict[str, str]:
        stored = self.work.results(store_pictures)
        for problem in (problem for result in stored for problem in result["problems"].values()):
            raise InputError(problem)
        return {name: digest for result in stored for name, digest in result["digests"].items()}

    def _digest(self, name: str) -> str | None:
        if name and name not in self._digests:
            raise InputError(f"The data set lacks the picture {name[:200]}.")
        return self._digests.get(name)

    def add_images(self) -> None:
        entries, collection = self.archive.lines(IMAGES, ImageEntry), self.study.collection
        if not self.own_collection:
            self._ids((entry.id for entry in entries), IMAGES)
            return
        shown = self.archive.manifest.shown_fields
        fields = dict.fromkeys(shown)
        while part := list(islice(entries, catalogue.ROWS_AT_ONCE)):
            self.work.progress(self.work.job.done, self.work.job.total)  # stops here once it is cancelled
            fields.update((name, None) for entry in part for name in entry.fields)
            records = (
                catalogue.Record(one.id, one.url, one.title, one.fields, self._digest(one.picture))
                for one in part
            )
            catalogue.add_images(collection.pk, records)
        self.study.last_image_id = collection.images.aggregate(last=Max("pk", default=0))["last"]
        with self.work.transaction():
            names = [name for name in fields if name != TITLE]
            Collection.objects.filter(pk=collection.pk).update(field_names=names, shown_fields=shown)
            self.study.save(update_fields=["last_image_id"])

    @cached_property
    def _images(self) -> Names:
        return image_names(self.study)

    def _ids(self, names: Iterable[str], source: str) -> list[int]:
        try:
            return [self._images.one(name) for name in names]
        except InputError as error:
            where = IMAGES if self.own_collection else f"the collection “{self.study.collection}”"
            raise InputError(f"{source} does not fit {where}: {error}.") from None

    def add_topics(self) -> None:
        for part in _parts(self.archive.topics[self.study.topics.count() :]):
            drafts = [Topic(study=self.study, title=one.title, criteria=one.criteria) for one in part]
            pairs = list(zip(drafts, part, strict=True))
            asked = [self._query(topic, query) for topic, entry in pairs for query in entry.queries]
            self._prefer_originals(asked)
            with self.work.batch():
                lock(self.study)
                topics.save_topics(self.study, drafts, self.user)
                Query.objects.bulk_create(asked, batch_size=queries.AT_ONCE)
                for topic, entry in pairs:
                    if entry.examples or entry.counter_examples:
                        criteria = Criteria.objects.get(topic=topic)
                        criteria.examples.set(Blob.objects.filter(pk__in=map(self._digest, entry.examples)))
                        criteria.counter_examples.set(
                            Blob.objects.filter(pk__in=map(self._digest, entry.counter_examples))
                        )

    def _query(self, topic: Topic, entry: QueryEntry) -> Query:
        """What was left out as its own stays so, and nothing more is guessed."""
        near = self._ids(entry.near_copies, TOPICS)
        return Query(
            topic=topic,
            outside_id=entry.id,
            name=entry.name or entry.text or entry.id,
            text=entry.text,
            blob_id=self._digest(entry.picture),
            region=entry.region or None,
            tags=entry.tags,
            copies=self._ids(entry.copies, TOPICS),
            near_copies=near,
            keeps_near_copies=False if near else None,
        )

    def _prefer_originals(self, asked: list[Query]) -> None:
        """The archive's pictures are copies without metadata, whose bytes are not the collection's."""
        own = {query.copies[0] for query in asked if query.copies}
        digests = dict(Image.objects.filter(pk__in=own).values_list("pk", "blob"))
        for query in asked:
            if query.blob_id and query.copies:
                query.blob_id = digests[query.copies[0]] or query.blob_id

    def add_labels(self) -> None:
        if LABELS not in self.archive.files:
            return
        with self.archive.opened(LABELS) as (file, size):
            if not size:
                return
            draft = earlier_labels.stage_label_file(self.study, LABELS, file)
        chosen = LabelImport(self.study, draft, ORIGIN)
        _require_known(chosen.preview, "queries", "images")
        if (top := max(chosen.given, default=0)) >= len(self.study.scale):
            raise InputError(f"{LABELS} has the grade {top}, which is not on the data set's scale.")
        earlier_labels.accept_labels(chosen, self.user)

    def add_truths(self) -> None:
        """Before the runs, so that the pools are cut once."""
        study, ids = self.study, dict(self.study.topics.values_list("title", "pk"))
        truths, undecided = {}, list[tuple[int, int]]()
        for one in self.archive.topics:
            ignored = self._ids(one.ignored, TOPICS) or ()
            truths[ids[one.title]] = Truth(study.last_image_id * one.complete, ignored, one.setup)
            undecided += [(ids[one.title], image) for image in self._ids(one.undecided, TOPICS)]
        if not (undecided or any(map(any, truths.values()))):
            return
        with self.work.transaction():
            judge, _ = study.judges.get_or_create(origin=ORIGIN)
        earlier_labels.store_truths(self.work, judge, truths)
        for some in batched(sorted(set(undecided) - statements.items_at(undecided, "id").keys()), 500):
            with self.work.batch():
                items = bulk.add_imported([(*place, None) for place in some], ORIGIN, self.user.pk)
                bulk.relabel(list({topic_id for topic_id, _ in some}), items)

    def add_runs(self) -> None:
        """As many at a time as one upload may hold."""
        results = self.study.depth * sum(len(topic.queries) for topic in self.archive.topics)
        at_once = max(1, min(outside_runs.MAX_FILES, outside_runs.MAX_RESULTS // results))
        sent = Job.objects.filter(scope=self.study.scope, kind="import.runs").count()
        if runs := self.archive.manifest.runs[sent * at_once :][:at_once]:
            with ExitStack() as stack:
                files = [(run.file, stack.enter_context(self.archive.opened(run.file))[0]) for run in runs]
                draft = outside_runs.stage_runs(self.study, files)
            for preview in draft.preview()["runs"]:
                _require_known(preview, "queries")
            self.work.wait(outside_runs.accept_runs(self.study, draft, [run.name for run in runs], self.user))
        if not sent:
            updates.refresh_pools(self.study)

    def add_guesses(self) -> None:
        if self.archive.manifest.models:
            guesses.add_guesses(self.work, self.study, self.archive, self._ids)

    def add_samples(self) -> None:
        if SAMPLES not in self.archive.files:
            return
        tables, records = {table.title: table for table in run_set_of(self.study).tables}, {}
        for entry in self.archive.lines(SAMPLES, SampleEntry):
            if not (table := tables.get(entry.topic)):
                raise InputError(f"{SAMPLES} has the topic “{entry.topic[:100]}”, which {TOPICS} lacks.")
            image_ids = np.array(self._ids(entry.images, SAMPLES), np.int64)
            records[table.topic_id] = samples.record_of(entry, image_ids, table.pool)
        adopt_plans(self.work, self.study, records)

    def remark(self) -> str:
        if self.own_collection:
            return ""
        further = self.study.images.count() - sum(1 for _ in self.archive.lines(IMAGES, ImageEntry))
        said = f" New runs will also search {counted(further, 'image')} that the data set lacks."
        return said if further > 0 else ""


STEPS = (
    Arrival.add_pictures,
    Arrival.add_images,
    Arrival.add_topics,
    Arrival.add_labels,
    Arrival.add_truths,
    Arrival.add_runs,
    Arrival.add_guesses,
    Arrival.add_samples,
)


def _parts(entries: list[TopicEntry]) -> Iterator[list[TopicEntry]]:
    """Whole topics, with about as many queries as one transaction takes."""
    start = asked = 0
    for end, entry in enumerate(entries, 1):
        asked += len(entry.queries)
        if asked >= queries.AT_ONCE or end == len(entries):
            yield entries[start:end]
            start, asked = end, 0


def _require_known(preview: dict[str, Any], *kinds: str) -> None:
    if mismatch := first_mismatch(preview | {"missing": None}, kinds):
        raise InputError(mismatch)
