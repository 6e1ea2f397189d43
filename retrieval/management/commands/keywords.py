from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from retrieval.collections.keywords import services
from retrieval.collections.services import collection_named


class Command(SiteCommand):
    help = "List a collection's keywords with their image counts, after adding those of any CSV files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("collection", metavar="COLLECTION")
        parser.add_argument(
            "tables", metavar="CSV", nargs="*", type=Path, help="with columns image and keywords"
        )

    def handle(self, *args: Any, tables: list[Path], **options: Any) -> None:
        collection = collection_named(options["collection"])
        for path in tables:
            with path.open("rb") as file:
                imported = services.import_table(collection, file, str(path))
            for name in imported.unknown:
                self.stderr.write(f"Skipped {name}: not in the collection")
        for keyword in services.commonest(collection):
            self.stdout.write(f"{keyword['images']}\t{keyword['text']}")
