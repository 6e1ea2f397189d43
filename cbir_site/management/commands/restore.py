from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_site.backup.archive import restore


class Command(SiteCommand):
    help = "Fill an empty site, on SQLite or PostgreSQL, from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        restore(file)
        self.stderr.write(f"Restored from {file}.", str)
