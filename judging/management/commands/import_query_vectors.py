from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from cbir_common.wording import some
from judging.setup.vector_imports import import_query_vectors
from judging.studies.models import Kind, Study


class Command(SiteCommand):
    help = "Add vectors for a study's queries to those imported for its images, and make their run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY", help="its name, or the number in its address")
        parser.add_argument("name", metavar="NAME", help="as given to import_vectors")
        parser.add_argument("vectors", metavar="VECTORS", type=Path, help="a .npy file, one row per query")
        parser.add_argument("ids", metavar="IDS", type=Path, help="the query id of each row, one a line")

    def handle(self, *args: Any, study: str, name: str, vectors: Path, ids: Path, **options: Any) -> None:
        report = import_query_vectors(_study(study), name, vectors, ids, user=None)
        if report.run.job and report.run.job.active:
            run_here(report.run.job)
        self.stdout.write(report.summary)


def _study(given: str) -> Study:
    studies = list(Study.objects.filter(deleted=False, kind=Kind.RELEVANCE).order_by("pk"))
    found = [one for one in studies if str(one.pk) == given] or [one for one in studies if one.name == given]
    if len(found) > 1:
        raise InputError(
            f"Several studies are named “{given}”. Give one of {some([one.pk for one in found])}."
        )
    if not found:
        raise InputError(f"There is no study “{given}”. There are: {some(studies, 20) or 'none'}.")
    return found[0]
