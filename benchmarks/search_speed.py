"""The Search page on 100,000 images.

The whole page is fetched from a real `relevue serve` over loopback, by `classic` with 34 results unless the
row says otherwise. The indexes hold synthetic vectors of the real descriptors' lengths. Each of 30 requests
asks with another image, after 10 that warm the server; an uploaded picture is sent, stored and described
within the time.
"""

import json
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import publish, table
from benchmarks.large_collection import add_large_collection, picture_bytes
from benchmarks.site import Site

COUNT, WARMING, TIMED = 100_000, 10, 30
CSRF = "a" * 32
FORM = b'--cut\r\nContent-Disposition: form-data; name="files"; filename="q.jpg"\r\n\r\n%b\r\n--cut--\r\n'


def milliseconds(ask: Callable[[int], bytes]) -> list[float]:
    times = []
    for number in range(WARMING + TIMED):
        start = time.perf_counter()
        page = ask(number)
        times.append(1000 * (time.perf_counter() - start))
        assert f"best of {COUNT:,} images".encode() in page
    return times[WARMING:]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        address = f"{site.url}/collections/{add_large_collection(site, COUNT)}/search/"
        headers = {"Cookie": f"sessionid={site.session()}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
        pictures = [picture_bytes(1000 + number, (1024, 768)) for number in range(WARMING + TIMED)]

        def fetch(rest: str, body: bytes | None = None) -> bytes:
            request = urllib.request.Request(
                address + rest, body, headers | {"Content-Type": "multipart/form-data; boundary=cut"}
            )
            return urllib.request.urlopen(request).read()

        def by_image(more: str) -> Callable[[int], bytes]:
            return lambda number: fetch(f"?image={number * 997 + 1}{more}")

        def by_upload(number: int) -> bytes:
            body = FORM % pictures[number]
            return fetch(f"?picture={json.loads(fetch('upload', body))['pictures'][0]}")

        cases = {
            "An image of the collection": by_image(""),
            "An uploaded 1024 × 768 picture": by_upload,
            "Three pictures, sliders moved": by_image(
                "&image=5&image=6&weight.color=20&weight.texture=70&weight.shape=30"
            ),
            "Re-ranked by `expand`": by_image("&rerank=expand"),
            "100 results": by_image("&top=100"),
        }
        with site:
            times = {name: milliseconds(ask) for name, ask in cases.items()}
    rows = (
        (
            name,
            f"{statistics.median(each):.0f} ms",
            f"{statistics.quantiles(each, n=20)[-1]:.0f} ms",
            "≤ 150 ms",
        )
        for name, each in times.items()
    )
    publish(__file__, __doc__, table(["Query", "Median", "95th percentile", "Target"], rows))


if __name__ == "__main__":
    main()
