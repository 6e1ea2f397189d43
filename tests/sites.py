"""Empty sites. Migrating takes seconds, so it is done once and each site starts from a copy."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.servers import new_database
from benchmarks.site import Site
from tests.requirements import POSTGRES

_scratch = TemporaryDirectory(prefix="relevue-migrated-")


@cache
def _migrated(server):
    site = Site(Path(_scratch.name, "site"), {"DATABASE_URL": new_database(server)} if server else {})
    site.run("upgrade")
    return site


def sqlite_site(data, env=None):
    data.mkdir(parents=True, mode=0o700)
    for path in _migrated("").data.glob("relevue.sqlite3*"):
        shutil.copy(path, data)
    return Site(data, env)


def migrated_database():
    return new_database(POSTGRES, like=_migrated(POSTGRES).env["DATABASE_URL"])
