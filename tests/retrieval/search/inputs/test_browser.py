"""The dialogs, in a real browser."""

from playwright.sync_api import expect

from tests import builders
from tests.browser import open_page
from tests.retrieval.search.inputs.test_addresses import serving


def drag(page, selector, *places):
    box = page.locator(selector).bounding_box()
    for number, (across, down) in enumerate(places):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        if number == 0:
            page.mouse.down()
    page.mouse.up()


def test_asking_by_sketch_region_keywords_and_address(site, browser, tmp_path):
    site.run("ingest", "hues", builders.picture_folder(tmp_path / "hues"))
    site.run("index", "hues", "color-layout")
    with site, serving() as host, open_page(browser, site, site.session()) as page:
        best = page.locator("#results .tile[data-image] .caption").first
        page.goto("/collections/1/search/")
        page.get_by_role("button", name="Sketch", exact=True).click()
        page.get_by_label("Grass green").click()
        page.get_by_role("button", name="Fill all").click()
        page.get_by_label("Red", exact=True).click()
        drag(page, "#sketch canvas", (0.05, 0), (0.05, 1), (0.12, 1), (0.12, 0))
        page.get_by_role("button", name="Fill all").click()
        page.get_by_role("button", name="Undo").click()
        page.get_by_role("button", name="Use this sketch").click()
        expect(best).to_contain_text("green/")

        page.get_by_role("button", name="Crop").click()
        page.locator("#crop img").evaluate("image => image.decode()")
        drag(page, "#crop img", (0.15, 0.9), (0.02, 0.1))
        page.get_by_role("button", name="Use this region").click()
        expect(best).to_contain_text("red/")

        page.get_by_label("Keywords").fill("NOT (red OR green)")
        page.keyboard.press("Enter")
        expect(best).to_contain_text("blue/")

        page.goto("/image-hosts/")
        page.get_by_label("Host", exact=True).fill(host.address)
        page.get_by_role("button", name="Add host").click()
        expect(page.get_by_role("cell", name=host.address, exact=True)).to_be_visible()
        page.goto("/collections/1/search/?method=color-layout")
        page.get_by_role("button", name="Web address").click()
        page.get_by_label("The picture's address").fill(f"{host.url}/a.jpg")
        page.keyboard.press("Enter")
        expect(best).to_contain_text("red/0.jpg")
