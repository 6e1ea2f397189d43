"""A catalogue of a million rows.

A CSV file of ids in random order, picture addresses, titles and four more fields is dropped on a SQLite
site and imported, while an assessor of another study saves ten marks a second. The time runs from the click
on Import until the job is done. Memory is the proportional set size of all the site's processes. The
addresses are on a listed host, which counts the connections made to it.
"""

import random
import re
import socket
import sys
import tempfile
import time
import uuid
from itertools import cycle
from pathlib import Path

from benchmarks.harness import median_seconds, publish, table
from benchmarks.site import Site, eventually
from benchmarks.visitor import Visitor, enrol
from benchmarks.watching import add_small_study, site_megabytes, watching

ROWS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
COLOURS = ("Black", "Navy Blue", "Red", "Olive", "Off White")
PAGES = {
    "The collection's page": "/collections/2/",
    "Its last page": f"/collections/2/?page={ROWS}",
    "Filtered by a word of the title": "/collections/2/?name=olive",
    "Its Catalogue page": "/collections/2/catalogue/",
    "The list of collections": "/collections/",
}


def catalogue(host: str) -> bytes:
    numbers = random.Random(0).sample(range(10 * ROWS), ROWS)
    rows = (
        f'{n},http://{host}/photos/{n}.jpg,"Jacket {n % 9973}, {colour}",Jackets,{colour},Men,Apparel\n'
        for n, colour in zip(numbers, cycle(COLOURS))
    )
    return ("id,image,title,type,colour,gender,department\n" + "".join(rows)).encode()


def drop(owner: Visitor, content: bytes) -> str:
    token = str(uuid.uuid4())
    parts = {'"upload"': token.encode(), '"last"': b"yes", '"files"; filename="catalogue.csv"': content}
    heading = "--part\r\nContent-Disposition: form-data; name={}\r\n\r\n"
    body = b"".join(heading.format(name).encode() + data + b"\r\n" for name, data in parts.items())
    kind = {"Content-Type": "multipart/form-data; boundary=part"}
    owner.request("POST", "/collections/2/catalogue/upload", body + b"--part--\r\n", **kind)
    return token


def connections(listener: socket.socket) -> int:
    listener.setblocking(False)
    count = 0
    try:
        while listener.accept():
            count += 1
    except BlockingIOError:
        pass
    return count


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        site, host = Site(Path(folder, "site")), f"127.0.0.1:{listener.getsockname()[1]}"
        owner = Visitor(site, 1, site.session())
        add_small_study(site)
        [assessor] = enrol(site, 1, 1)
        content = catalogue(host)
        with site:
            owner.submit("/image-hosts/", address=host)
            owner.submit("/collections/", name="shop")
            token = drop(owner, content)
            previewing = median_seconds(lambda: owner.get("/collections/2/catalogue/"), 3)
            idle = site_megabytes(site)

            def outcome() -> list[str]:
                return re.findall(r'"badge (done|failed)"', owner.get("/collections/2/catalogue/").decode())

            with watching(site, assessor) as watched:
                start = time.monotonic()
                owner.submit("/collections/2/catalogue/import", upload=token)
                eventually(outcome, 900, 1)
                seconds = time.monotonic() - start
            if f"{ROWS:,} added" not in owner.get("/collections/2/").decode():
                raise RuntimeError(f"The import failed. {site.log.read_text()}")
            pages = {name: median_seconds(lambda: owner.get(path)) for name, path in PAGES.items()}  # noqa: B023
        rows = [
            ["Import", f"{seconds:.1f} s", "≤ 60 s"],
            [
                "Memory of the whole site, before / at its peak",
                f"{idle:,.0f} / {max(watched.megabytes):,.0f} MB",
                "≤ 1 GB",
            ],
            ["Pictures asked for", connections(listener), 0],
            ["Saves meanwhile: median / p95 / longest", watched.save_times, "p95 ≤ 100 ms, none over 1 s"],
            ["The preview", f"{previewing * 1000:,.0f} ms", ""],
            *([name, f"{taken * 1000:,.0f} ms", ""] for name, taken in pages.items()),
        ]
    publish(__file__, __doc__, table([f"{ROWS:,} rows, {len(content) >> 20} MB", "Measured", "Target"], rows))


if __name__ == "__main__":
    main()
