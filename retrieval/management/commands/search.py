from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from retrieval.asking import arguments, filters, texts
from retrieval.collections.services import collection_named
from retrieval.command import SiteCommand
from retrieval.engine import methods
from retrieval.engine.feedback import strategies
from retrieval.errors import InputError
from retrieval.feedback.services import Feedback, named_marks
from retrieval.indexes.services import ensure_indexes
from retrieval.jobs.local import run_here
from retrieval.search import output, query_files, services
from retrieval.search.arguments import METHOD_HELP, add_rerank, positive


class Command(SiteCommand):
    help = "Search a collection by example. Indexes that are absent or behind are built first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        # With nargs="*", argparse would take no query that comes after an option.
        parser.add_argument(
            "paths", metavar="QUERY", nargs="+", default=[], type=Path, help="an image, or a folder of them"
        ).required = False
        parser.add_argument("--method", metavar="M", help=METHOD_HELP)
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
        for verdict in ("relevant", "not relevant"):
            parser.add_argument(
                f"--{verdict.replace(' ', '-')}",
                action="append",
                default=[],
                metavar="NAME",
                help=f"an image of the collection that is {verdict}; may be repeated",
            )
        parser.add_argument(
            "--feedback", choices=strategies.STRATEGIES, default=strategies.DEFAULT, help="how marks are used"
        )
        arguments.add_ways_of_asking(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        answers = self.answers(**options)
        if not (first := next(answers, None)):
            raise InputError("None of the queries is an image that can be read.")
        for text in output.FORMATS[options["format"]](chain([first], answers)):
            self.stdout.write(text, ending="")

    def answers(self, paths: list[Path], top: int, **options: Any) -> Iterator[tuple[str, services.Results]]:
        collection = collection_named(options["collection"])
        default = texts.TEXT_METHOD if options["text"] else methods.DEFAULT
        method = methods.parse(options["method"] or default, options["rerank"])
        files, bounds = query_files.listed(paths), arguments.bounds_of(options)
        has_query = bool(paths or options["text"] or options["url"])
        marks = named_marks(collection, options["relevant"], options["not_relevant"])
        if marks and not has_query:
            raise InputError("Marks refine a search, so give a query as well.")
        refine = Feedback([marks], options["feedback"]) if marks else None
        wanted = [str(method)] * has_query + [filters.TONE] * any(bounds)
        if wanted and (job := ensure_indexes(collection, wanted)):
            run_here(job)
        allowed = filters.allowed_ids(collection, options["keywords"], bounds)
        if not has_query:
            if allowed is None:
                raise InputError("Give a query image, or --text, --url, --keywords or a bound such as --hue.")
            yield "filter", filters.listing(collection, allowed, top)
        from_files = query_files.asks(files, options["together"], self.stderr.write)
        for asks in arguments.all_asks(from_files, options):
            results = services.search_each(collection, method, list(asks.values()), top, allowed, refine)
            yield from zip(asks, results, strict=True)
