from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from retrieval.collections.services import collection_named
from retrieval.indexes.importing import import_vectors


class Command(SiteCommand):
    help = "Add vectors computed elsewhere. Methods then call them imported.NAME."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("vectors", metavar="VECTORS", type=Path, help="a .npy file, one row per image")
        parser.add_argument(
            "names", metavar="NAMES", type=Path, help="the image name of each row, one a line"
        )

    def handle(
        self, *args: Any, collection: str, name: str, vectors: Path, names: Path, **options: Any
    ) -> None:
        self.stdout.write(import_vectors(collection_named(collection), name, vectors, names).summary)
