"""`python -m tests.cbir_site.backup.record_release VERSION` stores a site for later releases to open."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.site import Site

RELEASES = Path(__file__).parent / "releases"
CONTENTS = "from tests.cbir_site.backup.contents import what_people_made as show; show()"
BUILD = """
from pathlib import Path
from django.conf import settings
from django.test.utils import setup_test_environment
from cbir_common.jobs.models import Job
from tests.cbir_site.world import build_world
setup_test_environment()
settings.CORES = 1
world = build_world(Path({folder!r}))
Job.objects.filter(kind__startswith="ingest.").update(params={{}})  # they name the scratch folder
"""

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        site.python(BUILD.format(folder=folder))
        site.run("backup", RELEASES / f"{sys.argv[1]}.zip")
        (RELEASES / f"{sys.argv[1]}.json").write_text(site.python(CONTENTS))
