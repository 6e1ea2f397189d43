import json
from argparse import ArgumentParser
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from judging import folder_benchmark
from judging.evaluation.measures import measure
from retrieval.collections.services import collection_named
from retrieval.engine import methods
from retrieval.indexes.services import ensure_indexes
from retrieval.search.arguments import METHOD_HELP, add_rerank, positive

MEASURES = ["map", "P_10", "P_20", "ANMRR", "N-S"]


class Command(SiteCommand):
    help = (
        "Score methods with each image as a query and its folder as the truth. Indexes are built as needed."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("--method", action="append", metavar="M", help=f"{METHOD_HELP}; may be repeated")
        add_rerank(parser)
        parser.add_argument(
            "-m", "--measure", action="append", help=f"may be repeated (default: {' '.join(MEASURES)})"
        )
        parser.add_argument(
            "--queries", type=positive, metavar="N", help="ask with a seeded sample of N images"
        )
        parser.add_argument("--json", action="store_true", dest="as_json", help="print the scores as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        collection = collection_named(options["collection"])
        wanted = {
            text: methods.parse(text, options["rerank"]) for text in options["method"] or [methods.DEFAULT]
        }
        measures = [measure(name) for name in options["measure"] or MEASURES]
        folder_benchmark.categories(collection)
        if job := ensure_indexes(collection, [str(method) for method in wanted.values()]):
            run_here(job)
        scores = {
            text: folder_benchmark.score(collection, method, measures, options["queries"])
            for text, method in wanted.items()
        }
        if options["as_json"]:
            self.stdout.write(json.dumps({"methods": scores}))
            return
        width = max(len("method"), *(len(str(method)) for method in wanted.values()))
        self.stdout.write("method".ljust(width) + "".join(f"  {one.name:>8}" for one in measures))
        for text, values in scores.items():
            cells = (f"  {values[one.name]:{max(8, len(one.name))}.4f}" for one in measures)
            self.stdout.write(str(wanted[text]).ljust(width) + "".join(cells))
