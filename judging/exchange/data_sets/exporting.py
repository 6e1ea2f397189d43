"""Writing a study's data set, as a job. A study keeps its latest archive."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import F
from django.template.defaultfilters import filesizeformat

from cbir_common.batches import SQL_LIST_SIZE
from cbir_common.errors import InputError
from cbir_common.files import replacing
from cbir_common.jobs.models import Job
from cbir_common.jobs.services import enqueue
from cbir_common.jobs.work import Work
from cbir_common.trec_ids import as_id
from cbir_common.wording import counted, some
from judging.exchange import leftovers
from judging.exchange.data_sets import account, entries, guesses, samples
from judging.exchange.data_sets.entries import (
    ImageEntry,
    Manifest,
    ModelEntry,
    QueryEntry,
    RunEntry,
    TopicEntry,
)
from judging.exchange.exports import Exports, Text, run_file_name, write_zip
from judging.guesses.reading import counting
from judging.judgments.models import PoolItem
from judging.runs.residuals import training_images
from judging.runs.services import MAX_NAME_LENGTH, require_queries
from judging.scoring.pool_state import states_of
from judging.scoring.snapshots import study_state_of
from judging.scoring.topic_tables import TopicTable
from judging.setup.query_sets import ID_LENGTH
from judging.studies.models import Criteria, Study
from retrieval.collections import blobs, catalogue
from retrieval.collections.models import TITLE, Image

PICTURES_A_STEP = 50


@dataclass(frozen=True)
class Publication:
    licence: str
    account: str = ""
    """What only the researchers know of how it was judged."""
    pictures: bool = False


def archive_path(study: Study) -> Path:
    return settings.DATA_DIR / "studies" / str(study.pk) / "data-set.zip"


def queue_archive(study: Study, publication: Publication, user: User) -> Job:
    if not publication.licence.strip():
        raise InputError("Name the licence under which others may use the data set.")
    require_queries(study)
    params = {"study_id": study.pk, **asdict(publication)}
    return enqueue(write_archive, "Make the data set", params, queue="bulk", scope=study.scope, owner=user)


def write_archive(work: Work, study_id: int, **publication: Any) -> dict[str, Any]:
    # The one that was asked for last must be the one that stays.
    leftovers.take_turn(work)
    study = Study.objects.get(pk=study_id)
    data_set = DataSet(study, Publication(**publication))
    with replacing(path := archive_path(study)) as file:
        write_zip(file, data_set.members(work))
        work.progress(1, 1)
    summary = f"{filesizeformat(path.stat().st_size)}, with {counted(len(data_set.pictures), 'picture')}."
    if count := data_set.anonymised.replaced:
        summary += f" An assessor's name became “{account.NOBODY}” in {counted(count, 'place')}."
    if left := [f"“{text[:60]}”" for text in data_set.still_naming()]:
        summary += f" An assessor's name may still be in it: see {some(left)}."
    return {"summary": summary}


class DataSet:
    """Its labels come from the scoring tables, which hold no judge, no note and no model's guess."""

    def __init__(self, study: Study, publication: Publication) -> None:
        self.study, self.publication = study, publication
        self.study_state = study_state_of(study)
        self.study_state.trec_ids = _importable(self.study_state.trec_ids)
        self.exports, self.run_set = Exports(self.study_state), self.study_state.run_set
        self.anonymised = account.Anonymiser(study)
        self.pictures: dict[str, str] = {}
        self.guessers = counting(study.pk) if self.run_set.provisional else []
        self._require_whole_runs()

    def _require_whole_runs(self) -> None:
        """Their images are in the pool, so without them another site would show other figures."""
        run_set = self.run_set
        for run in run_set.left_out if run_set.provisional else ():
            raise InputError(f"The run “{run}” does not answer every query. Complete or withdraw it first.")
        for run, lengths in zip(run_set.runs, run_set.lengths(), strict=True):
            if not lengths.any():
                raise InputError(f"The run “{run}” has no results. Withdraw it first.")

    def still_naming(self) -> list[str]:
        """Titles, queries and tags say what was searched for, so they are left as they are."""
        queries = (self.study_state.queries[pk] for pk in self.run_set.query_ids.tolist())
        asked = (
            text for query in queries for text in (query.name, query.text, query.outside_id, *query.tags)
        )
        return self.anonymised.naming([*self.run_set.titles(), *asked, self.publication.licence])

    def members(self, work: Work) -> Iterator[tuple[str, Text | bytes]]:
        # Read first, while they are as near as can be to the labels that were read.
        states = states_of(self.run_set) if self.run_set.runs and self.run_set.provisional else []
        manifest = self._manifest()
        yield entries.MANIFEST, [manifest.model_dump_json(indent=2)]
        yield "README.md", [account.readme(manifest)]
        yield entries.TOPICS, (topic.line() for topic in self._topics())
        yield entries.IMAGES, (image.line() for image in self._images())
        if self.run_set.counts.started.any():
            yield entries.LABELS, map(self._labels, self.run_set.tables)
            yield "qrels.txt", self.exports.qrels()
        for run, entry in zip(self.run_set.runs, manifest.runs, strict=True):
            yield entry.file, self.exports.run(run, entry.name)
        planned = [pair for pair in zip(self.run_set.titles(), states, strict=False) if pair[1].record]
        if planned:
            yield entries.SAMPLES, (samples.entry_of(*pair, self.exports.names).line() for pair in planned)
        if self.guessers:
            said = guesses.entries_of(self.run_set, self.guessers, self.exports.names)
            yield entries.GUESSES, (entry.line() for entry in said)
        for done, (digest, name) in enumerate(self.pictures.items()):
            if done % PICTURES_A_STEP == 0:
                work.progress(done, len(self.pictures))
            yield name, blobs.rendition(digest, "full").read_bytes()

    def _manifest(self) -> Manifest:
        study, runs = self.study, dict[str, RunEntry]()
        for number, run in enumerate(self.run_set.runs, 1):
            name = self.anonymised(run.name)
            if name in runs or len(name) > MAX_NAME_LENGTH:
                name = f"{name[: MAX_NAME_LENGTH - 10]} ({number})"
            runs[name] = RunEntry(name=name, file=f"runs/{run_file_name(number, name)}", method=run.method)
        told = [self.publication.account, " ".join(account.how_judged(self.study_state))]
        return Manifest(
            format="relevue-data-set",
            version=1,
            name=self.anonymised(study.name)[:100],
            description=self.anonymised(study.description),
            licence=self.publication.licence,
            how_judged=self.anonymised("\n\n".join(filter(None, told))),
            depth=self.study_state.depth,
            shown_fields=study.collection.shown_fields,
            runs=list(runs.values()),
            models=[
                ModelEntry(**{name: self.anonymised(getattr(one, name)) for name in ModelEntry.model_fields})
                for one in self.guessers
            ],
            **{name: getattr(study, name) for name in entries.SETTINGS},
        )

    def _picture(self, digest: str | None) -> str:
        if not digest:
            return ""
        return self.pictures.setdefault(digest, f"{entries.PICTURES}{len(self.pictures) + 1}.jpg")

    @cached_property
    def _withdrawn(self) -> set[int]:
        return set(self.study.withdrawn_images.values_list("pk", flat=True))

    def _names(self, images: Any) -> list[str]:
        return [self.exports.names[image] for image in images if image not in self._withdrawn]

    def _is_complete(self, table: TopicTable) -> bool:
        return table.truth.complete_to >= max(self.study.last_image_id, 1) and table.pool_judged == len(
            table.pool
        )

    def _topics(self) -> Iterator[TopicEntry]:
        training, undecided = training_images(self.study.pk), defaultdict(list)
        passed_over = PoolItem.objects.filter(topic__study=self.study, pooled=True, grade=None, needed=0)
        for topic_id, image in passed_over.values_list("topic", "image"):
            undecided[topic_id].append(image)
        shown = {kind: self._examples(kind) for kind in ("examples", "counter_examples")}
        for topic, table in zip(self.run_set.topics, self.run_set.tables, strict=True):
            open_ones = np.array(sorted(undecided[topic.pk]), np.int64)
            if len(open_ones):
                open_ones = open_ones[np.isin(open_ones, table.pool) & (table.grades_of(open_ones) < 0)]
            yield TopicEntry(
                title=table.title,
                criteria=self.anonymised(topic.criteria)[: entries.CRITERIA_LENGTH],
                queries=list(map(self._query, table.query_ids, table.own_images)),
                complete=self._is_complete(table),
                setup=table.truth.setup,  # type: ignore[arg-type]
                ignored=self._names(sorted({*table.truth.ignored, *training.get(topic.pk, ())})),
                undecided=self._names(open_ones.tolist()),
                **{kind: list(map(self._picture, found[topic.pk])) for kind, found in shown.items()},
            )

    def _examples(self, kind: str) -> defaultdict[int, list[str]]:
        current = Criteria.objects.filter(topic__study=self.study, version=F("topic__criteria_version"))
        found: defaultdict[int, list[str]] = defaultdict(list)
        for topic_id, digest in current.values_list("topic", kind) if self.publication.pictures else ():
            found[topic_id] += [digest] if digest else []
        return found

    def _query(self, query_id: int, own: list[int]) -> QueryEntry:
        query = self.study_state.queries[query_id]
        return QueryEntry.model_construct(
            id=self.study_state.trec_ids[query_id],
            name=query.name,
            text=query.text,
            picture=self._picture(query.blob_id),
            region=query.region or [],
            tags=query.tags,
            copies=self._names(image for image in own if image in query.copies),
            near_copies=self._names(image for image in own if image not in query.copies),
        )

    def _images(self) -> Iterator[ImageEntry]:
        """In the order of their ids, which the estimates' simulation follows."""
        shown, last = self.study.collection.shown_fields, 0
        while part := list(self.study.images.filter(pk__gt=last).order_by("pk")[:SQL_LIST_SIZE]):
            for image in part:
                fields = dict(catalogue.field_values(shown, image.title, image.fields))
                picture = self._picture(image.blob_id) if self.publication.pictures else ""
                title, url = fields.pop(TITLE, ""), _public_url(image)
                yield ImageEntry(id=image.name, title=title, fields=fields, url=url, picture=picture)
            last = part[-1].pk

    def _labels(self, table: TopicTable) -> str:
        """Complete ground truth gives the pool its zeros again."""
        if self._is_complete(table):
            kept = (table.grades > 0) | ~np.isin(table.labelled, table.pool)
            table = replace(table, labelled=table.labelled[kept], grades=table.grades[kept])
        query = as_id(self.study_state.trec_ids[table.query_ids[0]])
        labels = zip(table.labelled.tolist(), table.grades.tolist(), strict=True)
        return "".join(f"{query} 0 {self.exports.ids[image]} {grade}\n" for image, grade in labels)


def _importable(ids: dict[int, str]) -> dict[int, str]:
    """The id that a long caption gets here is longer than one that a query may be given."""
    return {
        pk: text if len(text) <= ID_LENGTH else f"{text[: ID_LENGTH - 10]}~{number}"
        for number, (pk, text) in enumerate(ids.items(), 1)
    }


def _public_url(image: Image) -> str:
    """A password or a query string may be a secret, and a path is this server's own."""
    if not image.has_url or any(mark in image.address for mark in "?#;"):
        return ""
    return "" if "@" in image.address.split("/")[2] else image.address
