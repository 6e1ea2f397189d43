"""Every page, endpoint and command, at the usual size and at ten times it.

Generated sites with 40 runs, 4 queries a topic, and 30 assessors who have given 3 verdicts each to 90% of the
pool. Pages and endpoints, by their URL names, are fetched through the test client, with all middleware
and no network. "First" is the first fetch in the process; "again" follows a new judgment, so one topic has
changed. Commands are timed as whole processes. The collection has the indexes of `classic` and every image's
features, so ingesting one more image includes extending the indexes.
Region studies have [their own page](regions_speed.md).
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import compile_product, median_seconds, publish, table
from benchmarks.large_collection import add_large_collection, picture_bytes
from benchmarks.servers import Postgres, new_database
from benchmarks.site import Site

SHOWN_FROM_SECONDS = 0.1


def measure(images: int, topics: int, postgres: Postgres | None = None) -> dict[str, Any]:
    def new_site(path: Path) -> Site:
        return Site(path, {"DATABASE_URL": new_database(postgres.url)} if postgres else {})

    with TemporaryDirectory() as name:
        site, folder = new_site(Path(name, "site")), Path(name)
        add_large_collection(site, images, stored_features=True)
        measured = json.loads(site.python(f"from benchmarks.pages_study import main; main({topics})"))
        (picture := folder / "query.jpg").write_bytes(picture_bytes(12345))
        (another := folder / "another.jpg").write_bytes(picture_bytes(12346))
        commands = {
            "search": lambda: site.run("search", "large", picture),
            "ingest, one more image": lambda: site.run("ingest", "large", picture),
            "backup": lambda: site.run("backup", folder / "site.zip"),
            "restore": lambda: new_site(folder / "restored").run("restore", folder / "site.zip"),
            "index classic/graph": lambda: site.run("index", "large", "classic/graph"),
            "ingest, one more image, with that graph": lambda: site.run("ingest", "large", another),
        }
        for command, run in commands.items():
            measured["times"][f"relevue {command}"] = [median_seconds(run, 1), None]
    return measured | {"size": f"{images:,} images, {topics} topics, {measured['judgments']:,} judgments"}


def main() -> None:
    compile_product()
    usual, large = measure(10_000, 5), measure(100_000, 50)
    with Postgres() as postgres:
        on_postgres = measure(100_000, 50, postgres)
    sites = usual, large, on_postgres

    def again(name: str) -> float:
        return max(site["times"][name][1] or 0 for site in sites[1:])

    def shown(times: list[float | None]) -> str:
        return " / ".join(f"{seconds * 1000:,.0f}" for seconds in times if seconds)

    names = sorted(large["times"], key=again, reverse=True)
    slow = [name for name in names if (again(name) or 1) >= SHOWN_FROM_SECONDS]
    rows = [[f"`{name}`", *(shown(site["times"].get(name, [])) for site in sites)] for name in slow]
    header = ["Milliseconds, first / again", usual["size"], large["size"], "The same on PostgreSQL"]
    rest = f"The other {len(names) - len(slow)} answer again within {SHOWN_FROM_SECONDS * 1000:.0f} ms."
    publish(__file__, __doc__, table(header, rows), rest)


if __name__ == "__main__":
    main()
