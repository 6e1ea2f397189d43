from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.local import run_here
from retrieval.indexes.networks.services import add_model


class Command(SiteCommand):
    help = "Make a transformers or timm model a descriptor. Adding it again takes its present files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", metavar="MODEL", help="its name on the Hugging Face hub, or its folder")
        parser.add_argument("--name", default="", help="what methods will call it (default: its own name)")
        parser.add_argument("--revision", default="", help="a branch, tag or commit on the hub")

    def handle(self, *args: Any, source: str, name: str, revision: str, **options: Any) -> None:
        source = str(Path(source).resolve()) if source and Path(source).is_dir() else source
        self.stdout.write(run_here(add_model(source, name, revision))["summary"])
