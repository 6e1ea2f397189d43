import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from retrieval.collections import sources
from retrieval.ingest import ingest, naming


class Command(SiteCommand):
    help = "Add folders, zip files or images to a collection, which is made if new, and to its indexes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("paths", metavar="PATH", nargs="+", type=Path)
        parser.add_argument(
            "--owner", metavar="USER", help="make this user an owner; without one, only administrators see it"
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the report as JSON")

    def handle(self, *args: Any, collection: str, paths: list[Path], **options: Any) -> None:
        sources.check_paths(paths)
        with ingest.collection_to_fill(collection, options["owner"]) as target:
            run_here(job := ingest.ingest_paths(target, paths))
            self.report(ingest.report_of(job), options["as_json"])
        try:
            if indexing := ingest.follow_with_indexes(target):
                run_here(indexing)
        except InputError as error:
            self.stderr.write(f"The images are added, but the indexes could not be extended. {error}")

    def report(self, report: dict[str, Any], as_json: bool) -> None:
        for skip in report["skipped"]:
            self.stderr.write(f"Skipped {skip['name']}: {skip['reason']}")
        if renamed := report.get("renamed"):
            self.stderr.write(f"{renamed} went into a folder of their own, as other images have their names.")
        summary = (
            f"{report['added']} added, {report['unchanged']} unchanged, {len(report['skipped'])} skipped"
        )
        self.stdout.write(json.dumps(report) if as_json else summary)
        name_taken = any(skip["reason"] in naming.ALREADY_HERE for skip in report["skipped"])
        if not (report["added"] or report["unchanged"] or name_taken):
            raise InputError("None of the files is an image that can be read.")
