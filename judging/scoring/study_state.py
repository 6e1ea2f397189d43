"""Everything that results, exports and reports say about a study: as it is now, or as it was frozen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count, Q
from django.utils.text import slugify

from judging.judgments.models import Judgment, Source
from judging.runs.residuals import residual_statement
from judging.scoring.estimating import Outlook, outlook_of
from judging.scoring.models import Snapshot
from judging.scoring.run_sets import RunSet
from judging.setup.outside_ids import query_ids
from judging.studies.models import Query, Study


@dataclass
class StudyState:
    study: Study
    run_set: RunSet
    snapshot: Snapshot | None = None
    as_labelled: bool = False
    """A snapshot from before they held estimates. It compares its runs on the labels alone, as then."""

    @cached_property
    def name(self) -> str:
        return self.study.name

    @cached_property
    def outlook(self) -> Outlook | None:
        """The estimates of a partly judged pool. One page shows one outlook throughout."""
        return outlook_of(self.run_set)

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
        return [f"{run} (does not answer every query)" for run in self.run_set.left_out] + [
            f"{name} (made before the study took in new images)"
            for name in older.values_list("name", flat=True)
        ]

    @cached_property
    def near_copies(self) -> dict[int, int]:
        """For a topic's id, how many of its queries' own images are not the very same file."""
        exact = dict(Query.objects.filter(topic__study=self.study).values_list("pk", "copies"))
        return {
            table.topic_id: sum(
                len(set(own).difference(exact.get(query_id, own)))
                for query_id, own in zip(table.query_ids, table.own_images, strict=True)
            )
            for table in self.run_set.tables
        }

    @cached_property
    def description(self) -> str:
        return self.facts["description"] if self.snapshot else self.study.description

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
        counted = judgments.filter(source=Source.IMPORT).exclude(study.work_set_aside)
        imports = counted.values_list("origin").annotate(count=Count("*"))
        people = judgments.aggregate(count=Count("assessor", distinct=True, filter=~Q(source=Source.IMPORT)))
        return {
            "description": study.description,
            "collection": study.collection.name,
            "images": study.images.count(),
            "label_rule": study.get_label_rule_display(),
            "assessors": people["count"],
            "set_aside": study.judges.filter(counts=False, origin="").count(),
            "judgments": [[Source(source).label.lower(), count] for source, count in sorted(sources.items())],
            "imports": sorted(imports),
        }

    @property
    def depth(self) -> int:
        return self.run_set.tables[0].images.shape[2] if self.run_set.tables else self.study.depth

    @property
    def title(self) -> str:
        return f"{self.name}, snapshot “{self.snapshot}”" if self.snapshot else self.name

    @property
    def file_name(self) -> str:
        return slugify(f"{self.name} {self.snapshot or ''}", allow_unicode=True) or "study"
