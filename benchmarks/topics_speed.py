"""Every page of a study of 10, 2,000 and 20,000 topics, on the server and in Chromium.

Generated studies: one typed query a topic, 10 runs at depth 10, and a judgment for each of about 24 pooled
images a topic. Pages and endpoints, by their URL names, are fetched through Django's test client, with all
middleware and no network. "Cold" follows emptying the score cache, and "warm" follows a new judgment. In
Chromium a page is timed until it has loaded and every chart is drawn, against `relevue serve`.
The targets are 300 ms warm, 2 s cold, 300 KB, a number of queries that does not grow, and for Results in
Chromium twice its time at 10 topics. The report and the exports are downloads, and have no target.
"""

import json
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import publish, table
from benchmarks.site import Site
from tests.browser import chromium

Pages = dict[str, dict[str, Any]]

FEW, SOME, MANY = 10, 2000, 20_000
DRAWN = "[...document.querySelectorAll('.chart')].every((chart) => chart.querySelector('.main-svg'))"


def on_server(site: Site, topics: int, judged: float = 1.0, wanted: str = "") -> Pages:
    code = f"from benchmarks.topics_study import main, make; make({topics}, {judged}); main({wanted!r})"
    return json.loads(site.python(code))


def in_browser(site: Site, studies: dict[int, Pages]) -> None:
    """Adds the seconds in Chromium to every page at the largest size, and to Results at each."""
    session = site.session("owner")
    with site, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": site.url}])

        def seconds(url: str) -> float:
            started = time.perf_counter()
            page.goto(site.url + url)
            page.wait_for_function(DRAWN)
            return time.perf_counter() - started

        for pages in studies.values():
            # Each web process has a cache of its own, which the first visits fill.
            times = [seconds(pages["results"]["url"]) for _ in range(15)]
            pages["results"]["browser"] = statistics.median(times[8:])
        for one in studies[max(studies)].values():
            if one["kind"] == "page" and "browser" not in one:
                one["browser"] = seconds(one["url"])


def _times(one: dict[str, Any]) -> str:
    return f"{1000 * one['cold']:,.0f} / {1000 * one['warm']:,.0f}"


def main(sizes: tuple[int, int, int] = (FEW, SOME, MANY)) -> None:
    few, some, many = sizes
    with TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        studies = {topics: on_server(site, topics) for topics in sizes}
        in_browser(site, studies)
        partly = on_server(site, some, judged=0.5, wanted="results")
    rows = [
        [
            f"`{name}`{' (download)' if one['kind'] == 'download' else ''}",
            *(
                _times(pages[name]) if name in pages else ""
                for pages in (studies[some], partly, studies[many])
            ),
            f"{one['bytes'] / 1000:,.0f}",
            " / ".join(str(pages.get(name, {}).get("queries", "–")) for pages in studies.values()),
            f"{1000 * one['browser']:,.0f}" if "browser" in one else "",
        ]
        for name, one in sorted(studies[many].items(), key=lambda pair: -pair[1]["warm"])
    ]
    header = [
        "Milliseconds, cold / warm",
        f"{some:,}",
        f"{some:,}, half judged",
        f"{many:,}",
        f"KB at {many:,}",
    ]
    header += [f"Queries at {few} / {some:,} / {many:,}", f"Chromium at {many:,}, ms"]
    seconds = {topics: pages["results"]["browser"] for topics, pages in studies.items()}
    results = [
        [f"{topics:,}", f"{1000 * one:,.0f}", f"{one / seconds[few]:.1f}×"] for topics, one in seconds.items()
    ]
    publish(
        __file__, __doc__, table(["Topics", "Results in Chromium, ms", "Ratio"], results), table(header, rows)
    )


if __name__ == "__main__":
    main()
