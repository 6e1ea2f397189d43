"""Memory while large pictures are decoded.

Sixteen requests at once each ask a served site for a different small region of one of four 100-megapixel
pictures (two JPEG, two PNG), so each has to decode a whole picture. One that is answered 503 asks again after
`Retry-After`, as the pages do. Meanwhile an assessor saves ten marks a second. Memory is the proportional set
size of all the site's processes, read five times a second.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from benchmarks.harness import publish, table
from benchmarks.site import Site
from benchmarks.visitor import Refused, Visitor, enrol
from benchmarks.watching import add_small_study, site_megabytes, watching

REQUESTS = 16
SIDE = 10_000
FILES = ("a.jpg", "b.png", "c.jpg", "d.png")
IDS = """
from retrieval.collections.models import Image
print(*Image.objects.filter(collection=2).values_list("pk", flat=True))
"""


def write_pictures(folder: Path) -> None:
    folder.mkdir()
    for number, name in enumerate(FILES):
        ramp = Image.linear_gradient("L")
        small = Image.merge("RGB", [ramp, ramp.rotate(90), ramp.rotate(20 * number)])
        small.resize((SIDE, SIDE), Image.Resampling.NEAREST).save(folder / name, compress_level=1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder, "site"))
        session = site.session()
        add_small_study(site)
        [assessor] = enrol(site, 1, 1)
        write_pictures(Path(folder, "large"))
        site.run("ingest", "large", Path(folder, "large"))
        images = site.python(IDS).split()

        def crop(number: int) -> int:
            """Returns how often it had to ask again."""
            left, visitor, refusals = number / 20, Visitor(site, 1, session), 0
            query = f"image={images[number % len(images)]}&region={left},0.5,{left + 0.05},0.55"
            while True:
                try:
                    visitor.get(f"/collections/2/search/region.jpg?{query}")
                    return refusals
                except Refused as error:
                    if ": 503 " not in str(error):
                        raise
                refusals += 1
                time.sleep(2)

        def crop_all() -> tuple[float, int]:
            start = time.monotonic()
            with ThreadPoolExecutor(REQUESTS) as threads:
                refusals = sum(threads.map(crop, range(REQUESTS)))
            return time.monotonic() - start, refusals

        with site:
            idle = site_megabytes(site)
            with watching(site, assessor) as watched:
                seconds, refusals = crop_all()
            after, again = site_megabytes(site), crop_all()[0]
    rows = [
        [
            "Memory before / at its peak / after",
            f"{idle:,.0f} / {max(watched.megabytes):,.0f} / {after:,.0f} MB",
            "≤ 3 GB",
        ],
        ["Until all are answered", f"{seconds:.1f} s, with {refusals} answers of 503", ""],
        ["The same sixteen again", f"{again * 1000:,.0f} ms", ""],
        ["Saves meanwhile: median / p95 / longest", watched.save_times, "none over 1 s"],
    ]
    publish(__file__, __doc__, table(["", "Measured", "Target"], rows))


if __name__ == "__main__":
    main()
