"""What a study gives out: queries and images for other teams, and labels, runs and judgments for a paper."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from cbir_common.batches import batched
from cbir_common.tables import csv_chunks
from cbir_common.trec_ids import as_id, encode_id
from judging.evaluation import conditions
from judging.evaluation.rankings import UNJUDGED
from judging.evaluation.setups import JUNK
from judging.judgments.models import Judgment, verdict_of
from judging.results import caveats, summaries
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.runs.residuals import Training, training_images
from judging.scoring.scorecards import leading_measure
from judging.scoring.study_state import StudyState
from judging.scoring.topic_tables import TopicTable, distinct
from retrieval.collections import blobs

Text = Iterable[str]

SKIPPED_ELSEWHERE = (
    "pytrec_eval, and trec_eval without -c, skip a query that a run has no results for, "
    "and so give that run a higher mean than it has here."
)
JUDGMENT_COLUMNS = {
    "topic": "item__topic__title",
    "image": "item__image__name",
    "verdict": "verdict",
    "assessor": "assessor__username",
    "source": "source",
    "origin": "origin",
    "note": "note",
    "criteria version": "criteria_version",
    "seconds": "seconds",
    "time": "created",
}


class Exports:
    def __init__(self, study_state: StudyState) -> None:
        self.study_state, self.run_set = study_state, study_state.run_set

    @cached_property
    def names(self) -> dict[int, str]:
        """Of the images that the study ranks, labels or trained on. A catalogue may hold millions more."""
        study, used = self.study_state.study, set[int]()
        for block in self.run_set.blocks:
            keys = block.keys()
            used.update(
                distinct(
                    np.concatenate([keys.ranked.ravel(), keys.labelled, keys.own]) % keys.stride
                ).tolist()
            )
            used.update(*(truth.ignored for truth in block.truths))
        used.update(*training_images(study.pk).values())
        parts = (study.all_images.filter(pk__in=part) for part in batched(sorted(used)))
        return {pk: name for part in parts for pk, name in part.values_list("pk", "name")}

    @cached_property
    def ids(self) -> dict[int, str]:
        return {image: encode_id(name) for image, name in self.names.items()}

    @cached_property
    def unfound(self) -> int:
        counts = self.run_set.counts
        return int(counts.queries @ counts.unfound) if self.run_set.runs else 0

    @cached_property
    def _unknown(self) -> str:
        """Safari saves pictures as Unknown-2.jpeg, which an import would take `unknown-2` to mean."""
        taken = self.study_state.study.all_images.filter(name__icontains="unknown-").exists()
        return "unknown-result" if taken else "unknown"

    def qrels(self) -> Text:
        """A topic's grades under each of its queries. -1 marks a pooled image without one, for infAP."""
        for table in self.run_set.tables:
            if len(table.labelled):
                images = distinct(np.concatenate([table.labelled, table.images.ravel()]))
                codes = zip(images.tolist(), table.grades_of(images).tolist(), strict=True)
                endings = {image: f" {self.ids[image]} {max(code, UNJUDGED)}\n" for image, code in codes}
                yield from self._under_each_query(table, endings)

    def ignored(self) -> Text:
        """Further lines for the qrels, with which `relevue evaluate` scores a run that still has these."""
        for table in self.run_set.tables:
            endings = {image: f" {self.ids[image]} {JUNK}\n" for image in table.truth.ignored}
            yield from self._under_each_query(table, endings)

    def _under_each_query(self, table: TopicTable, endings: dict[int, str]) -> Text:
        for query_id, own in zip(table.query_ids, table.own_images, strict=True):
            stated = conditions.field(self.study_state.depth, bool(own), table.threshold, self.unfound)
            query = f"{as_id(self.study_state.trec_ids[query_id])} {stated}"
            yield "".join(query + ending for image, ending in endings.items() if image not in own)

    def run(self, run: Run, name: str = "") -> Text:
        """As it is scored. The score falls by 1 with each rank, so no reader can order ties differently."""
        tag, depth = encode_id(name or run.name), self.study_state.depth
        for table in self.run_set.tables:
            rankings = table.images[table.run_ids.index(run.pk)]
            for query_id, images in zip(table.query_ids, rankings.tolist(), strict=True):
                query = as_id(self.study_state.trec_ids[query_id])
                while images and not images[-1]:
                    images.pop()
                ids = (self.ids[pk] if pk else f"{self._unknown}-{rank}" for rank, pk in enumerate(images, 1))
                yield "".join(
                    f"{query} Q0 {one} {rank} {depth + 1 - rank} {tag}\n" for rank, one in enumerate(ids, 1)
                )

    def labels(self) -> Text:
        """In a graded study the label is the grade's number, and its name follows."""
        scale, graded = self.study_state.scale, self.study_state.is_graded
        cells = [(grade, name) if graded else (verdict_of(grade),) for grade, name in enumerate(scale)]
        rows = (
            (table.title, self.names[image], *cells[grade])
            for table in self.run_set.tables
            for image, grade in zip(table.labelled.tolist(), table.grades.tolist(), strict=True)
        )
        ignored = (
            (table.title, self.names[image], *["ignored"] * (1 + graded))
            for table in self.run_set.tables
            for image in table.truth.ignored
        )
        return csv_chunks(["topic", "image", "label", *["meaning"] * graded], chain(rows, ignored))

    def judgments(self) -> Text:
        study = self.study_state.study
        judgments = (
            Judgment.objects.filter(item__topic__study=study).exclude(study.work_arriving).order_by("pk")
        )
        rows = judgments.values_list(*JUDGMENT_COLUMNS.values()).iterator(5000)
        return csv_chunks(list(JUDGMENT_COLUMNS), ((*row[:-1], row[-1].isoformat()) for row in rows))

    def queries(self) -> Text:
        rows, tagged = [], bool(self.study_state.tags)
        for topic, table in zip(self.run_set.topics, self.run_set.tables, strict=True):
            for query_id, own in zip(table.query_ids, table.own_images, strict=True):
                query, left_out = (
                    self.study_state.queries[query_id],
                    " ".join(self.ids[image] for image in own),
                )
                asks = query.text, json.dumps(query.region) if query.region else ""
                about = topic.title, topic.criteria, *asks, left_out, *[", ".join(query.tags)] * tagged
                rows.append([self.study_state.trec_ids[query_id], *about])
        return csv_chunks(
            ["query", "topic", "criteria", "text", "region", "left out", *["tags"] * tagged], rows
        )

    def images(self) -> Text:
        return (
            f"{encode_id(name)}\n"
            for name in self.study_state.study.images.order_by("name").values_list("name", flat=True)
        )

    def residual(self) -> Iterator[tuple[str, Text]]:
        """What a residual study learned from, and so leaves out."""
        if self.study_state.statement:
            trainings = Training.objects.filter(topic__study=self.study_state.study).select_related("topic")
            rows = (
                (training.topic.title, self.names[image], label)
                for training in trainings.order_by("topic")
                for label in ("relevant", "not_relevant", "copies")
                for image in getattr(training, label)
            )
            yield "training.csv", csv_chunks(["topic", "image", "label"], rows)

    def task(self) -> Iterator[tuple[str, Text | bytes]]:
        """For an outside team. Each query's picture lies at its id, without the camera's metadata."""
        yield "queries.csv", self.queries()
        yield "images.txt", self.images()
        yield from self.residual()
        for table in self.run_set.tables:
            for query_id in table.query_ids:
                if digest := self.study_state.queries[query_id].blob_id:
                    yield (
                        f"queries/{self.study_state.trec_ids[query_id]}",
                        blobs.rendition(digest, "full").read_bytes(),
                    )

    def trec(self) -> Iterator[tuple[str, Text | bytes]]:
        yield "qrels.txt", self.qrels()
        if any(table.truth.ignored for table in self.run_set.tables):
            yield "ignored.txt", self.ignored()
        yield "queries.csv", self.queries()
        yield from self.residual()
        for run in self.run_set.runs:
            yield f"runs/{run_file_name(run.pk, run.name)}", self.run(run)
        scope = Scope(self.study_state, leading_measure(self.study_state), linked=False)
        if scope.scorecard.limits:
            yield "estimates.csv", [summaries.estimates(scope).table().csv()]
        if notes := caveats.of(scope) + [SKIPPED_ELSEWHERE] * any(scope.scorecard.unanswered):
            yield "notes.txt", [f"{note}\n" for note in notes]


def run_file_name(number: int, name: str) -> str:
    name = re.sub(r"[^\w.+-]+", "_", name)[:80]
    return f"{number}-{name}.txt"


def text_file(text: Text) -> IO[bytes]:
    """Written out first, so that a slow download holds no database cursor open."""
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    file.writelines(part.encode() for part in text)
    file.seek(0)
    return file


def zip_file(members: Iterable[tuple[str, Text | bytes]]) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_zip(file, members)
    file.seek(0)
    return file


def write_zip(file: IO[bytes], members: Iterable[tuple[str, Text | bytes]]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members:
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(
                    [content] if isinstance(content, bytes) else (part.encode() for part in content)
                )


FILES: dict[str, Callable[[Exports], IO[bytes]]] = {
    "trec.zip": lambda exports: zip_file(exports.trec()),
    "qrels.txt": lambda exports: text_file(exports.qrels()),
    "labels.csv": lambda exports: text_file(exports.labels()),
    "queries.csv": lambda exports: text_file(exports.queries()),
    "task.zip": lambda exports: zip_file(exports.task()),
    "images.txt": lambda exports: text_file(exports.images()),
    "judgments.csv": lambda exports: text_file(exports.judgments()),
}
NOT_FROZEN = ("task.zip", "images.txt", "judgments.csv")
