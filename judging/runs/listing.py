"""How each run stands, for the pages that list runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count

from judging.runs.models import Ranking, Run
from judging.studies.models import Query, Study


@dataclass
class RunStatus:
    run: Run
    state: str
    tone: str = ""
    remark: str = ""

    @property
    def can_resume(self) -> bool:
        return self.tone == "failed" and self.run.engine_id is not None and not self.run.finished


def statuses(study: Study, runs: Sequence[Run], query_count: int) -> list[RunStatus]:
    """The runs come with their jobs."""
    # Counting all and taking away the withdrawn reads the index alone, where a join reads every query.
    rankings = Ranking.objects.filter(run__in=[run.pk for run in runs if not run.withdrawn])
    withdrawn = rankings.filter(query__in=Query.objects.filter(topic__study=study, withdrawn=True))
    every, gone = (dict(rows.values_list("run").annotate(Count("query"))) for rows in (rankings, withdrawn))
    return [_status(study, run, every.get(run.pk, 0) - gone.get(run.pk, 0), query_count) for run in runs]


def _status(study: Study, run: Run, answered: int, query_count: int) -> RunStatus:
    job = run.job
    if run.withdrawn:
        return RunStatus(run, "withdrawn")
    if run.last_image_id != study.last_image_id:
        return RunStatus(run, "not comparable", "warning", "Made before the study took in new pictures.")
    if job and job.active:
        if job.state == "queued":
            return RunStatus(run, "queued")
        return RunStatus(run, "running", "running", f"{job.done:,} of {job.total:,}" if job.total else "")
    if run.finished and answered == query_count:
        if (asked := run.provenance.get("results_asked_for")) and asked < study.depth:
            remark = f"It has only the first {asked} results. Run the engine again to reach the depth."
            return RunStatus(run, "finished", "warning", remark)
        return RunStatus(run, "finished", "done")
    if job and job.stopped:
        return RunStatus(run, job.state, "failed", job.error)
    advice = " Run the engine again." if run.engine_id else ""
    return RunStatus(
        run, "not comparable", "warning", f"It answers {answered:,} of {query_count:,} queries.{advice}"
    )
