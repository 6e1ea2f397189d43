"""The study that the timing benchmarks judge: Corel-1k, with 12 queries for each topic, at depth 34."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import DATA
from benchmarks.servers import Postgres, Redis
from benchmarks.site import Site

METHODS = ["color", "texture", "shape"]

BUILD = """
from django.contrib.auth.models import User
from retrieval.collections.models import Collection
from tests.builders import make_study
owner = User.objects.create_superuser("administrator")
make_study(Collection.objects.get(), owner, {methods}, 12, {folders}, assessors_per_image={assessors})
"""


@contextmanager
def corel_site(
    topics: int,
    methods: Sequence[str],
    assessors: int = 1,
    servers: bool = False,
    env: Mapping[str, str] | None = None,
) -> Iterator[Site]:
    """Not yet served. The study, its topics and its owner are numbered from 1."""
    with ExitStack() as stack:
        environment = dict(env or {})
        if servers:
            environment["DATABASE_URL"] = stack.enter_context(Postgres()).url
            environment["REDIS_URL"] = stack.enter_context(Redis()).url
        site = Site(Path(stack.enter_context(TemporaryDirectory())) / "site", environment)
        site.run("ingest", "corel", DATA / "corel1k")
        site.run("index", "corel")
        folders = sorted(folder.name for folder in (DATA / "corel1k").iterdir())[:topics]
        site.python(BUILD.format(methods=list(methods), folders=folders, assessors=assessors))
        yield site
