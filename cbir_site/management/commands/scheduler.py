from typing import Any

from cbir_common.command import SiteCommand
from cbir_site import supervisor


class Command(SiteCommand):
    help = "Run the scheduler alone, beside a WSGI server and Celery workers that you start yourself."

    def handle(self, *args: Any, **options: Any) -> None:
        supervisor.supervise([])
