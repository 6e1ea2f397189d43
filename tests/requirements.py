"""What a test needs from the machine, and how to get it when it is absent."""

import os
import shutil
from pathlib import Path

import pytest

from benchmarks.harness import DATA
from benchmarks.servers import postgres_programs

POSTGRES = os.environ.get("RELEVUE_TEST_POSTGRES")
"""Set by `tests.on_servers`."""


def real_data(name):
    if not (DATA / name).exists():
        pytest.skip(f"needs the data set {name}: point RELEVUE_TEST_DATA at it (see docs/development.md)")
    return DATA / name


def missing(what, how):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}: {how}")


def program(name, how, folders=()):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not found:
        missing(name, how)
    return Path(found)


def require_servers():
    program("redis-server", "install it, for example with `apt-get install redis-server`")
    if not postgres_programs():
        missing("PostgreSQL", "install it, for example with `apt-get install postgresql`")
