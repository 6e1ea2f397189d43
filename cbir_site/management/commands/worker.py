from argparse import ArgumentParser
from typing import Any

from cbir_common.command import SiteCommand
from cbir_common.jobs.models import QUEUES
from cbir_site import supervisor


class Command(SiteCommand):
    help = "Run the workers alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queue", action="append", choices=QUEUES, help="serve only this queue (may be repeated)"
        )

    def handle(self, *args: Any, queue: list[str] | None, **options: Any) -> None:
        supervisor.supervise([supervisor.worker(name) for name in queue or supervisor.default_queues()])
