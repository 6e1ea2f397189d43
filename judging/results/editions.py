"""Everything that results, exports and reports say about a study: as it is now, or as it was frozen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, Q
from django.utils.text import slugify

from judging.exchange.names import query_ids
from judging.feedback.models import residual_statement
from judging.judgments.models import Judgment, Source
from judging.pooling.estimating import Outlook, outlook_of
from judging.results.scores import Board
from judging.snapshots.models import Snapshot
from judging.studies.models import Query, Study


@dataclass
class Edition:
    study: Study
    board: Board
    snapshot: Snapshot | None = None

    @cached_property
    def outlook(self) -> Outlook | None:
        """The estimates of a live, partly judged pool. One page shows one outlook throughout."""
        return None if self.snapshot else outlook_of(self.board)

    @cached_property
    def queries(self) -> dict[int, Query]:
        return Query.objects.filter(topic__study=self.study).select_related("topic").in_bulk()

    def query(self, query_id: int) -> Query:
        return self.queries[query_id] if self.snapshot else Query.objects.get(pk=query_id)

    @cached_property
    def trec_ids(self) -> dict[int, str]:
        return query_ids(self.queries.values())

    @cached_property
    def left_out(self) -> list[str]:
        """Runs that are not withdrawn and yet cannot be compared, each with the reason."""
        study = self.study
        older = study.runs.filter(finished__isnull=False, withdrawn=False).exclude(
            last_image_id=study.last_image_id
        )
        return [f"{run} (does not answer every query)" for run in self.board.left_out] + [
            f"{name} (made before the study took in new images)"
            for name in older.values_list("name", flat=True)
        ]

    @cached_property
    def statement(self) -> str:
        """What sets its scores apart from an ordinary study's. Pages, tables and files all carry it."""
        return residual_statement(self.study)

    @cached_property
    def facts(self) -> dict[str, Any]:
        """How the labels came about."""
        study = self.study
        judgments = Judgment.objects.filter(item__topic__study=study)
        sources = dict(judgments.values_list("source").annotate(count=Count("*")))
        imports = judgments.filter(source=Source.IMPORT).values_list("origin").annotate(count=Count("*"))
        people = judgments.aggregate(count=Count("assessor", distinct=True, filter=~Q(source=Source.IMPORT)))
        return {
            "description": study.description,
            "collection": study.collection.name,
            "images": study.images.count(),
            "label_rule": study.get_label_rule_display(),
            "assessors": people["count"],
            "set_aside": len(study.set_aside),
            "judgments": [[Source(source).label.lower(), count] for source, count in sorted(sources.items())],
            "imports": sorted(imports),
        }

    @property
    def depth(self) -> int:
        return self.board.tables[0].images.shape[2] if self.board.tables else self.study.depth

    @property
    def title(self) -> str:
        return f"{self.study}, snapshot “{self.snapshot}”" if self.snapshot else str(self.study)

    @property
    def file_name(self) -> str:
        return slugify(f"{self.study} {self.snapshot or ''}", allow_unicode=True) or "study"
