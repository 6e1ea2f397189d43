"""How each run stands, for the pages that list runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count

from judging.runs.models import Ranking, Run
from judging.studies.models import Query, Study


@dataclass
class Standing:
    run: Run
    state: str
    tone: str = ""
    remark: str = ""

    @property
    def can_resume(self) -> bool:
        return self.tone == "failed" and self.run.engine_id is not None and not self.run.finished


def standings(study: Study, runs: Sequence[Run], query_count: int) -> list[Standing]:
    """The runs come with their jobs."""
    # Counting all and taking away the withdrawn reads the index alone, where a join reads every query.
    rankings = Ranking.objects.filter(run__in=[run.pk for run in runs if not run.withdrawn])
    withdrawn = rankings.filter(query__in=Query.objects.filter(topic__study=study, withdrawn=True))
    every, gone = (dict(rows.values_list("run").annotate(Count("query"))) for rows in (rankings, withdrawn))
    return [_standing(study, run, every.get(run.pk, 0) - gone.get(run.pk, 0), query_count) for run in runs]


def _standing(study: Study, run: Run, answered: int, query_count: int) -> Standing:
    job = run.job
    if run.withdrawn:
        return Standing(run, "withdrawn")
    if run.last_image_id != study.last_image_id:
        return Standing(run, "not comparable", "warning", "Made before the study took in new images.")
    if job and job.active:
        if job.state == "queued":
            return Standing(run, "queued")
        return Standing(run, "running", "running", f"{job.done:,} of {job.total:,}" if job.total else "")
    if run.finished and answered == query_count:
        if (asked := run.provenance.get("results_asked_for")) and asked < study.depth:
            remark = f"It has only the first {asked} results. Run the engine again to reach the depth."
            return Standing(run, "finished", "warning", remark)
        return Standing(run, "finished", "done")
    if job and job.stopped:
        return Standing(run, job.state, "failed", job.error)
    advice = " Run the engine again." if run.engine_id else ""
    return Standing(
        run, "not comparable", "warning", f"It answers {answered:,} of {query_count:,} queries.{advice}"
    )
