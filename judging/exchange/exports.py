"""What a study gives out: queries and images for other teams, and labels, runs and judgments for a paper."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from cbir_common.tables import csv_chunks
from cbir_common.trec_ids import encode_id
from judging.evaluation import conditions
from judging.evaluation.rankings import UNJUDGED
from judging.judgments.models import Judgment, verdict_of
from judging.results import caveats, summaries
from judging.results.scope import Scope
from judging.runs.models import Run
from judging.runs.residuals import Training
from judging.scoring.study_state import StudyState
from retrieval.collections import blobs

Text = Iterable[str]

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
        self.names = dict(study_state.study.all_images.values_list("pk", "name"))
        self.ids = {image: encode_id(name) for image, name in self.names.items()}

    def qrels(self) -> Text:
        """A topic's labels under each of its queries. -1 marks a pooled image without one, for infAP."""
        for table in self.run_set.tables:
            if len(table.labelled):
                images = np.union1d(table.labelled, table.pool)
                codes = zip(images.tolist(), table.codes(images).tolist(), strict=True)
                endings = {image: f" {self.ids[image]} {max(code, UNJUDGED)}\n" for image, code in codes}
                for query_id, own in zip(table.query_ids, table.own_images, strict=True):
                    stated = conditions.field(self.study_state.depth, bool(own))
                    query = f"{self.study_state.trec_ids[query_id]} {stated}"
                    yield "".join(query + ending for image, ending in endings.items() if image not in own)

    def run(self, run: Run) -> Text:
        """As it is scored. The score falls by 1 with each rank, so no reader can order ties differently."""
        tag, depth = encode_id(run.name), self.study_state.depth
        for table in self.run_set.tables:
            rankings = table.images[table.run_ids.index(run.pk)]
            for query_id, images in zip(table.query_ids, rankings, strict=True):
                query = self.study_state.trec_ids[query_id]
                yield "".join(
                    f"{query} Q0 {self.ids.get(image, f'unknown-{rank}')} {rank} {depth + 1 - rank} {tag}\n"
                    for rank, image in enumerate(np.trim_zeros(images, "b").tolist(), 1)
                )

    def labels(self) -> Text:
        rows = (
            (topic.title, self.names[image], verdict_of(relevant))
            for topic, table in zip(self.run_set.topics, self.run_set.tables, strict=True)
            for image, relevant in zip(table.labelled.tolist(), table.relevant.tolist(), strict=True)
        )
        return csv_chunks(["topic", "image", "label"], rows)

    def judgments(self) -> Text:
        judgments = Judgment.objects.filter(item__topic__study=self.study_state.study).order_by("pk")
        rows = judgments.values_list(*JUDGMENT_COLUMNS.values()).iterator(5000)
        return csv_chunks(list(JUDGMENT_COLUMNS), ((*row[:-1], row[-1].isoformat()) for row in rows))

    def queries(self) -> Text:
        rows = []
        for topic, table in zip(self.run_set.topics, self.run_set.tables, strict=True):
            for query_id, own in zip(table.query_ids, table.own_images, strict=True):
                query, left_out = (
                    self.study_state.queries[query_id],
                    " ".join(self.ids[image] for image in own),
                )
                asks = query.text, json.dumps(query.region) if query.region else ""
                rows.append(
                    [self.study_state.trec_ids[query_id], topic.title, topic.criteria, *asks, left_out]
                )
        return csv_chunks(["query", "topic", "criteria", "text", "region", "left out"], rows)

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
        yield "queries.csv", self.queries()
        yield from self.residual()
        for run in self.run_set.runs:
            yield f"runs/{run_file_name(run)}", self.run(run)
        scope = Scope(self.study_state, linked=False)
        if scope.scorecard.limits:
            yield "estimates.csv", [summaries.estimates(scope).table().csv()]
        if notes := caveats.of(scope):
            yield "notes.txt", [f"{note}\n" for note in notes]


def run_file_name(run: Run) -> str:
    name = re.sub(r"[^\w.+-]+", "_", run.name)[:80]
    return f"{run.pk}-{name}.txt"


def text_file(text: Text) -> IO[bytes]:
    """Written out first, so that a slow download holds no database cursor open."""
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    file.writelines(part.encode() for part in text)
    file.seek(0)
    return file


def zip_file(members: Iterable[tuple[str, Text | bytes]]) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members:
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(
                    [content] if isinstance(content, bytes) else (part.encode() for part in content)
                )
    file.seek(0)
    return file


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
