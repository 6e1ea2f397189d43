from argparse import ArgumentParser
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from retrieval.collections.services import collection_named
from retrieval.engine import descriptors, methods
from retrieval.indexes.services import update_indexes


class Command(SiteCommand):
    help = "Build or extend a collection's indexes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument(
            "wanted",
            metavar="DESCRIPTOR",
            nargs="*",
            default=[methods.DEFAULT],
            help=f"any of {', '.join(descriptors.names())}, or a method such as classic/graph "
            "(default: color texture shape)",
        )

    def handle(self, *args: Any, collection: str, wanted: list[str], **options: Any) -> None:
        target = collection_named(collection)
        if job := update_indexes(target, wanted):
            run_here(job)
        names = {name for text in wanted for name in methods.parse(text).descriptors}
        for index in target.indexes.filter(descriptor__in=names):
            self.stdout.write(f"{index}: {index.image_count:,} images")
