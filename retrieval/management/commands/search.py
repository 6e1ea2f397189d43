from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.errors import InputError
from cbir_common.jobs.local import run_here
from retrieval.collections.services import collection_named
from retrieval.engine.feedback import strategies
from retrieval.indexes.services import ensure_indexes
from retrieval.search import output, services
from retrieval.search.arguments import METHOD_HELP, add_rerank, positive
from retrieval.search.inputs import arguments, query_files
from retrieval.search.request import SearchRequest


class Command(SiteCommand):
    help = "Search a collection by pictures or words. Indexes that are absent or behind are built first."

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
            metavar="K",
            help=f"results (default {services.DEFAULT_TOP}, or all within a radius)",
        )
        parser.add_argument("--format", choices=output.FORMATS, default="table")
        parser.add_argument("--json", action="store_const", dest="format", const="json", help="--format json")
        parser.add_argument("--together", action="store_true", help="all the pictures make one query")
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

    def answers(self, paths: list[Path], **options: Any) -> Iterator[tuple[str, services.Results]]:
        collection, files = collection_named(options["collection"]), query_files.listed(paths)
        usual = services.DEFAULT_TOP if options["radius"] is None else max(collection.image_count, 1)
        options["top"] = options["top"] or usual
        has_query = bool(paths or options["text"] or options["url"])
        request = SearchRequest.from_options(collection, options, has_query)
        if (needs := request.needs(has_query)) and (job := ensure_indexes(collection, needs)):
            run_here(job)
        if not has_query:
            yield "filter", request.listing()
            return
        unseen = 0
        from_files = query_files.asks(files, options["together"], self.stderr.write)
        for asks in arguments.all_asks(from_files, options):
            results = request.answer(list(asks.values()))
            unseen = results[0].unindexed
            yield from zip(asks, results, strict=True)
        if unseen:
            self.stderr.write(
                f"Not searched, for want of vectors for {request.method}: {unseen:,} of the images."
            )
