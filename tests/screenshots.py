"""Takes the manual's screenshots from a new demo: `python -m tests.screenshots [FOLDER]`."""

import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from benchmarks.harness import ROOT
from benchmarks.site import Site
from tests.browser import chromium, open_page

LAPTOP, TALL, PHONE = (1200, 750), (1200, 1000), (390, 750)
PICTURES_SHOW = """() => [...document.images].every(image =>
    image.complete || !image.checkVisibility() || image.getBoundingClientRect().top > innerHeight)"""


def take(page, address, size, ready, path):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(address)
    expect(page.locator(ready).first).to_be_visible()
    page.wait_for_function(PICTURES_SHOW)
    shot = Image.open(BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    shot.quantize(palette=shot.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)).save(
        path, optimize=True
    )
    print(f"{path}: {path.stat().st_size // 1000} kB")


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch) / "site", demo=True)
        session = site.session("you")
        with site, chromium() as browser, open_page(browser, site, session) as page:
            page.goto("/studies/")
            expect(page.locator("#jobs .job")).to_have_count(0)
            expect(page.locator(".card")).to_have_count(3)
            study = page.locator(".card").first.get_attribute("href")
            take(page, study, TALL, ".lead", folder / "results.png")
            take(page, "/studies/new/", LAPTOP, "h1", folder / "new-study.png")
            take(page, f"{study}judge/", LAPTOP, "img[src*='/judge/tiles/']", folder / "judging.png")
            take(page, f"{study}judge/", PHONE, "img[src*='/judge/tiles/']", folder / "phone.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs")
