"""Topics, Team and Feedback pages at 2,000 and 20,000 topics.

Generated graded studies with one typed query a topic, 10 runs to depth 10, a judged pool, and a second
verdict on a tenth of it. Pages are fetched through the test client, with all middleware. "Cold" is the first
fetch in a process that has nothing of the study in memory, and "changed" follows a new judgment. The last
column is Chromium's time to the load event on a second visit to a real `relevue serve`, without pictures.

The targets are 2 s cold, 300 ms warm, 300 KB, and a number of queries that does not grow with the topics.
"""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import compile_product, median_seconds, publish, table
from benchmarks.site import Site
from tests.browser import chromium

HEADER = ["Cold, ms", "Warm, ms", "Changed, ms", "KB", "Queries, cold / warm", "Chromium, ms"]


def in_browser(site: Site, addresses: dict[str, str]) -> dict[str, float]:
    session = site.session()
    with site, chromium() as browser:
        page = browser.new_page(base_url=site.url)
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": site.url}])
        # The generated images have no files. Playwright's own routing would switch the cache off.
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        network.send("Network.setBlockedURLs", {"urls": ["*/thumb*"]})
        visits = {name: partial(page.goto, address) for name, address in addresses.items()}
        return {name: min(median_seconds(visit, 1) for _ in range(2)) for name, visit in visits.items()}


def measure(topics: int) -> str:
    with TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        addresses, visits, (whole, longest, upkeep) = (
            json.loads(site.python(f"from benchmarks import team_pages; team_pages.{call}"))
            for call in (f"build({topics})", "visit_all()", f"import_queries({topics})")
        )
        loads = in_browser(site, addresses)
    rows = [
        [
            f"`{name}`",
            *(f"{1000 * visit[0]:,.0f}" for visit in found.values()),
            found["warm"][2] // 1000,
            f"{found['cold'][3]} / {found['warm'][3]}",
            f"{1000 * loads[name]:,.0f}",
        ]
        for name, found in visits.items()
    ]
    imported = (
        f"Importing {topics:,} typed queries takes {whole:.1f} s, its longest transaction "
        f"{1000 * longest:.0f} ms, and the upkeep after it {1000 * upkeep:.0f} ms."
    )
    return f"{table([f'{topics:,} topics', *HEADER], rows)}\n\n{imported}"


if __name__ == "__main__":
    compile_product()
    publish(__file__, __doc__, measure(2000), measure(20_000))
