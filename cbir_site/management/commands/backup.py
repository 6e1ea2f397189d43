from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.wording import counted
from cbir_site.backup.archive import LOST, backup


class Command(SiteCommand):
    help = "Write the whole site to one archive. People may go on judging meanwhile."
    migrates = False  # it is what one does before an upgrade

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if lost := backup(file):
            self.stderr.write(
                f"The data folder has lost {counted(len(lost), 'picture')}. See {LOST} in the archive."
            )
        self.stderr.write(f"Backed up to {file}.", str)
