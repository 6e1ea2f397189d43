from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from retrieval.collections.services import collection_named
from retrieval.command import SiteCommand
from retrieval.engine import methods
from retrieval.errors import InputError
from retrieval.indexes.services import ensure_indexes
from retrieval.jobs.local import run_here
from retrieval.search import output, query_files, services
from retrieval.search.arguments import METHOD_HELP, add_rerank, positive


class Command(SiteCommand):
    help = "Search a collection by example. Indexes that are absent or behind are built first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument(
            "paths", metavar="QUERY", nargs="+", type=Path, help="an image, or a folder of them"
        )
        parser.add_argument("--method", default=methods.DEFAULT, metavar="M", help=METHOD_HELP)
        add_rerank(parser)
        parser.add_argument(
            "--top",
            type=positive,
            default=services.DEFAULT_TOP,
            metavar="K",
            help="results (default %(default)s)",
        )
        parser.add_argument("--format", choices=output.FORMATS, default="table")
        parser.add_argument("--json", action="store_const", dest="format", const="json", help="--format json")
        parser.add_argument(
            "--together", action="store_true", help="all the pictures are examples of one query"
        )

    def handle(self, *args: Any, paths: list[Path], top: int, **options: Any) -> None:
        collection = collection_named(options["collection"])
        method = methods.parse(options["method"], options["rerank"])
        files = query_files.listed(paths)
        if job := ensure_indexes(collection, method):
            run_here(job)
        answers: dict[str, services.Results] = {}
        for asks in query_files.asks(files, options["together"], self.stderr.write):
            results = services.search_each(collection, method, list(asks.values()), top)
            answers |= zip(asks, results, strict=True)
        if not answers:
            raise InputError("None of the queries is an image that can be read.")
        self.stdout.write(output.FORMATS[options["format"]](answers))
