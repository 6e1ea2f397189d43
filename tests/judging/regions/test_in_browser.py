import io
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from pycocotools import mask as peer_masks

from judging.regions.classes import add_classes
from judging.setup.services import create_study
from tests import builders
from tests.browser import chromium, open_page
from tests.judging.regions.conftest import Person

WIDTH, HEIGHT = 1200, 1800


def sideways_photo(folder):
    """Upright, it has a red block and a blue disc. The file stores it on its side, as a camera would."""
    picture = Image.new("RGB", (WIDTH, HEIGHT), (230, 230, 220))
    ImageDraw.Draw(picture).rectangle((100, 200, 499, 499), (220, 0, 0))
    ImageDraw.Draw(picture).circle((800, 1300), 200, (0, 0, 220))
    exif = Image.Exif()
    exif[0x0112] = 6
    folder.mkdir()
    picture.rotate(90, expand=True).save(folder / "photo.jpg", exif=exif, quality=95)
    return folder


def on_screen(page, x, y):
    area = page.locator("#stage image").bounding_box()
    return area["x"] + x * area["width"] / WIDTH, area["y"] + y * area["height"] / HEIGHT


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=4)
    page.mouse.up()


def outlines(page):
    return page.locator(".region .inside").evaluate_all("paths => paths.map(path => path.getAttribute('d'))")


def colour_under(page, shape):
    """Of the picture as the browser shows it, at the middle of a drawn shape."""
    page.locator("#stage image").evaluate("picture => picture.decode()")
    area = page.locator(shape).first.locator(".inside").bounding_box()
    page.keyboard.press("h")
    clip = {"x": area["x"] + area["width"] / 2, "y": area["y"] + area["height"] / 2, "width": 1, "height": 1}
    colour = Image.open(io.BytesIO(page.screenshot(clip=clip))).getpixel((0, 0))[:3]
    page.keyboard.press("h")
    return colour


def test_regions_drawn_on_a_rotated_photo_stay_on_their_pixels(live_server, owner, tmp_path):
    collection = builders.make_collection(sideways_photo(tmp_path / "photos"), owner)
    person = Person(create_study("shapes", collection, owner, kind="regions"), owner)
    add_classes(person.study, "block\ndisc", owner)

    with (
        chromium() as browser,
        open_page(browser, live_server, person.client.cookies["sessionid"].value) as page,
    ):
        page.goto(person.url("draw"))
        page.get_by_role("button", name="Draw").click()
        expect(page.locator("#state")).to_have_text("Draft")
        drag(page, (100, 200), (500, 500))
        for key in ("2", "m"):
            page.keyboard.press(key)
        drag(page, (700, 1300), (900, 1300))
        page.keyboard.press("p")
        for corner in ((100, 900), (400, 900), (250, 1200), (100, 900)):
            page.mouse.click(*on_screen(page, *corner))
        for key in ("d", "Delete", "Control+z", "b"):
            page.keyboard.press(key)
        drag(page, (560, 1060), (1040, 1540))
        page.keyboard.press("g")
        expect(page.locator(".region.mask")).to_have_count(2)
        page.keyboard.press("e")
        drag(page, (800, 1200), (800, 1200))
        expect(page.locator("[data-save-state]")).to_have_text("✓ All saved")

        # The last change is made while the server refuses it, and must outlive the reload.
        page.route("**/drawings", lambda route: route.fulfill(body="away"))
        page.keyboard.press("c")
        expect(page.locator("[data-save-state]")).to_contain_text("not saved yet")
        drawn = outlines(page)
        page.reload()
        expect(page.locator("#shapes")).to_contain_text("crowd")
        page.unroute("**/drawings")
        expect(page.locator("[data-save-state]")).to_have_text("✓ All saved")
        page.reload()
        expect(page.locator(".region")).to_have_count(4)
        assert outlines(page) == drawn
        assert colour_under(page, ".region.box") == pytest.approx((220, 0, 0), abs=25)
        assert colour_under(page, ".region.mask:not(.flagged)") == pytest.approx((0, 0, 220), abs=25)
        page.get_by_role("button", name="Done, next picture").click()
        expect(page.get_by_text("Nothing left for you")).to_be_visible()

    exported = json.loads(person.export())
    block, stroke, triangle, disc = exported["annotations"]
    assert (exported["images"][0]["width"], exported["images"][0]["height"]) == (WIDTH, HEIGHT)
    assert (block["bbox"], block["category_id"]) == (pytest.approx([100, 200, 400, 300], abs=2), 1)
    rows, columns = np.nonzero(peer_masks.decode(stroke["segmentation"]))
    assert (columns.mean(), rows.mean(), stroke["category_id"]) == pytest.approx((800, 1300, 2), rel=0.003)
    assert triangle["segmentation"][0] == pytest.approx([100, 900, 400, 900, 250, 1200], abs=3)
    assert (triangle["difficult"], disc["iscrowd"]) == (1, 1)
    assert disc["area"] == pytest.approx(np.pi * 200**2, rel=0.04)
    assert peer_masks.decode(disc["segmentation"])[[1200, 1300], 800].tolist() == [0, 1]
