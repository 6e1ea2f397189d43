"""Topics from the folders that a study's own pictures lie in, as a benchmark's classes do."""

from collections import defaultdict

from django.contrib.auth.models import User

from cbir_common.errors import InputError
from judging.setup import queries
from judging.setup.topics import Titles
from judging.studies.models import Query, Study


def add_folder_topics(study: Study, each: int | None, user: User) -> list[Query]:
    """`each` pictures of a folder, evenly spread, become its queries, or else all do."""
    by_folder = defaultdict(list)
    filed = study.images.exclude(blob=None).filter(name__contains="/").order_by("name")
    for name, digest in filed.values_list("name", "blob"):
        by_folder[name.split("/")[-2]].append((name, digest))
    if not by_folder:
        raise InputError("The study's pictures do not lie in folders.")
    titles, drafts = Titles(study), []
    for folder, pictures in by_folder.items():
        topic, count = titles.topic(folder), min(each or len(pictures), len(pictures))
        picked = (pictures[at * len(pictures) // count] for at in range(count))
        drafts += [Query(topic=topic, name=name, blob_id=digest) for name, digest in picked]
    return queries.add_queries(study, drafts, user)
