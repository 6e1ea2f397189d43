"""A region study changes as a whole, so its first class carries the revision for all of them."""

from judging.studies.locks import lock
from judging.studies.models import Study
from judging.studies.revisions import raise_revision


def changed(study: Study) -> None:
    """It takes the study's lock, so call it before changing any sheet."""
    lock(study)
    if first := study.topics.values_list("pk", flat=True).first():
        raise_revision(first)


def stamp_of(study: Study) -> str:
    """A cache key for anything computed from the study's classes, truth and scales."""
    topics = tuple(study.topics.values_list("pk", "revision"))
    return f"{study.pk}.{study.created.timestamp()}.{hash(topics):x}"
