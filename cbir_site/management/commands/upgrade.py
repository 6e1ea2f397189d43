from typing import Any

from cbir_common.command import SiteCommand


class Command(SiteCommand):
    help = "Bring the database up to this release. Every other command but `backup` does so first."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stderr.write("The database is up to date.", str)
