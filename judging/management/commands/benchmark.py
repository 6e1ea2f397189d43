import json
from argparse import ArgumentParser
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from cbir_common.tables import FORMATS
from judging.evaluation.measures import measure
from judging.evaluation.measures.recall_names import recall_notice, success_for
from judging.evaluation.paper import PaperTable, Style
from judging.evaluation.trec_output import means_of
from judging.evaluation.vectors.protocols import REVISITED_MEASURES, Rules
from judging.folder_benchmark import Benchmark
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
        parser.add_argument("--format", choices=FORMATS, help="print a table for a paper or a spreadsheet")
        parser.add_argument(
            "--split",
            nargs=2,
            metavar=("QUERIES", "GALLERY"),
            help="two folders that each hold the category folders: one's images ask, the other's are ranked",
        )
        Rules.add_arguments(parser)
        Style.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        collection = collection_named(options["collection"])
        wanted = {
            text: methods.parse(text, options["rerank"]) for text in options["method"] or [methods.DEFAULT]
        }
        rules, style = Rules.of(options), Style.of(options)
        asked = [
            measure(name) for name in options["measure"] or (REVISITED_MEASURES if rules.setup else MEASURES)
        ]
        measures = list(dict.fromkeys(each for one in asked for each in (one, success_for(one)) if each))
        style.check(list(wanted))
        benchmark = Benchmark.of(collection, rules, options["split"], options["queries"])
        if job := ensure_indexes(collection, [str(method) for method in wanted.values()]):
            run_here(job)
        scores = {text: benchmark.scores(method, measures) for text, method in wanted.items()}
        for notice in filter(None, [*benchmark.protocol.notices, *map(recall_notice, asked)]):
            self.stderr.write(notice, style_func=str)
        if options["as_json"]:
            means = {text: means_of(values) for text, values in scores.items()}
            self.stdout.write(json.dumps({"queries": len(benchmark.asking), "methods": means}))
        elif options["format"]:
            self.stdout.write(
                PaperTable.of_scores(scores, style, benchmark.classes).written(options["format"])
            )
        else:
            width = max(len("method"), *(len(str(method)) for method in wanted.values()))
            self.stdout.write("method".ljust(width) + "".join(f"  {one.name:>8}" for one in measures))
            for text, values in scores.items():
                cells = (f"  {one.summarise(values[one]):{max(8, len(one.name))}.4f}" for one in measures)
                self.stdout.write(str(wanted[text]).ljust(width) + "".join(cells))
