"""Everything that results, exports and reports say about a study: as it is now, or as it was frozen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Count
from django.utils.text import slugify

from cbir_common.batches import SQL_LIST_SIZE
from cbir_common.wording import plural
from judging.evaluation.measures import Measure
from judging.evaluation.pooling.targets import Target
from judging.guesses.models import NETWORKS, Guesser
from judging.guesses.reading import counting
from judging.judgments.models import Judgment, Source
from judging.judgments.pace import USUAL_SECONDS, measured_pace
from judging.runs.residuals import residual_statement
from judging.scoring import protocols
from judging.scoring.estimating import outlook_of
from judging.scoring.model_verdicts import Check, checks_of, unguessed_shares
from judging.scoring.models import Snapshot
from judging.scoring.outlooks import Outlook, target_in
from judging.scoring.run_sets import RunSet
from judging.scoring.tag_columns import Tagged, columns_by_tag, tagged_in
from judging.scoring.topic_tables import Ids
from judging.setup.outside_ids import query_ids
from judging.studies.models import Query, Study


@dataclass
class StudyState:
    study: Study
    run_set: RunSet
    snapshot: Snapshot | None = None
    as_labelled: bool = False
    """A snapshot from before they held estimates. It compares its runs on the labels alone, as then."""
    all_sampled: bool = False
    """A snapshot from before tests of many units had a shortcut. It keeps the p-values that it had."""

    @cached_property
    def scale(self) -> list[str]:
        return self.study.scale

    @cached_property
    def threshold(self) -> int:
        return self.study.threshold

    @property
    def is_graded(self) -> bool:
        return len(self.scale) > 2

    @cached_property
    def topic_word(self) -> str:
        return self.study.topic_word

    @property
    def topics_word(self) -> str:
        return plural(self.topic_word)

    @cached_property
    def name(self) -> str:
        return self.study.name

    @cached_property
    def measure_name(self) -> str:
        """Empty unless the study has chosen one, or follows a benchmark that has."""
        return self.study.measure or protocols.usual_measure_name(self.run_set)

    @cached_property
    def guessers(self) -> list[Guesser]:
        return counting(self.study.pk) if self.run_set.provisional else []

    @cached_property
    def outlooks(self) -> dict[Target | None, Outlook | None]:
        return {}

    def outlook_of(self, measure: Measure) -> Outlook | None:
        """The estimates of a partly judged pool. One page shows one outlook throughout."""
        if not (self.run_set.tables and (target := target_in(self.run_set, measure))):
            return None
        if target not in self.outlooks and self.is_live:
            self.outlooks[target] = outlook_of(self.run_set, measure, self.guessers)
        return self.outlooks.get(target)

    @cached_property
    def is_live(self) -> bool:
        """Otherwise it has only the estimates that it was given."""
        return not self.snapshot

    @cached_property
    def models(self) -> list[str]:
        """The names of those whose guesses count."""
        return [guesser.name for guesser in self.guessers]

    @cached_property
    def favoured(self) -> list[str]:
        """The runs that search with a network that also made guesses. Files have only names to go by."""
        models = " ".join(" ".join([one.model, *one.networks]) for one in self.guessers).lower()
        shared = [network for network in NETWORKS if network in models]
        return [
            run.name
            for run in self.run_set.runs
            if any(network in (run.method or run.name).lower() for network in shared)
        ]

    @cached_property
    def unguessed(self) -> list[tuple[str, float]]:
        return unguessed_shares(self.run_set, self.guessers)

    @cached_property
    def checks(self) -> list[Check]:
        return checks_of(self.run_set, counting(self.study.pk))

    @cached_property
    def effort(self) -> list[float]:
        """Judgments for each label, and seconds for each judgment."""
        study = self.study
        each = 1 + (study.assessors_per_image - 1) * study.overlap_percent / 100
        return [each, float(measured_pace(study) or USUAL_SECONDS)]

    @cached_property
    def queries(self) -> dict[int, Query]:
        return Query.objects.filter(topic__study=self.study).select_related("topic").in_bulk()

    def some_queries(self, ids: Sequence[int]) -> list[Query]:
        """A page reads only those that it shows. One that has just been deleted has no name."""
        some = Query.objects.select_related("topic").filter(pk__in=ids)
        found = {query.pk: query for query in some} if len(ids) <= SQL_LIST_SIZE else self.queries
        return [found.get(pk) or Query(pk=pk) for pk in ids]

    @cached_property
    def tags(self) -> dict[str, Ids]:
        """Where each tag's queries are in the run set. The most used tag comes first."""
        return columns_by_tag(self.run_set, self._tagged())

    def _tagged(self) -> Tagged:
        return tagged_in(self.study.pk)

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
            f"{name} (made before the study took in new pictures)"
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
            if any(table.own_images)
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
        judgments = Judgment.objects.filter(item__topic__study=study).exclude(study.work_arriving)
        groups = list(judgments.values_list("source", "origin", "assessor").annotate(count=Count("*")))
        sources, imports, set_aside = Counter[str](), Counter[str](), study.set_aside
        for source, origin, assessor, count in groups:
            sources[source] += count
            if source == Source.IMPORT and (origin or assessor) not in set_aside:
                imports[origin] += count
        people = {assessor for source, _, assessor, _ in groups if source != Source.IMPORT}
        return {
            "description": study.description,
            "collection": study.collection.name,
            "images": study.images.count(),
            "label_rule": study.get_label_rule_display(),
            "assessors": len(people),
            "set_aside": study.judges.filter(counts=False, origin="").count(),
            "judgments": [[Source(source).label.lower(), count] for source, count in sorted(sources.items())],
            "imports": sorted(imports.items()),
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
