"""Three studies to look at on the first start, with a module for each."""

from cbir_common.jobs.models import Job, JobState
from cbir_common.jobs.services import enqueue, kind_of
from cbir_common.jobs.work import Work


def queue_demo() -> None:
    if not Job.objects.filter(kind=kind_of(build)).exists():
        enqueue(build, "Build the demo", {}, scope="site")


def build(work: Work) -> None:
    """Each study arrives in one transaction with its collection, so a stopped job goes on with the next."""
    from cbir_site.demo import coins, photos, shop  # they load OpenCV and polars, which `serve` does without

    parts = [coins, shop, photos]  # the list of studies has the newest first
    scopes = []
    for done, part in enumerate(parts):
        work.progress(done, len(parts))
        scopes.append((part.SOURCE.study() or part.make(work)).scope)
    if job := Job.objects.filter(scope__in=scopes).exclude(state=JobState.DONE).first():
        work.wait(job)
