"""The editor off the usual path, in a browser."""

import io
import json
from contextlib import ExitStack

import pytest
from PIL import Image
from playwright.sync_api import expect
from pycocotools import mask as peer_masks

from judging.regions.classes import add_classes
from tests.browser import chromium, click_through, open_page

WIDTH, HEIGHT = 96, 72


@pytest.fixture
def browse(live_server, lead):
    """Opens a page. Django refuses database calls from then on."""
    with ExitStack() as stack:
        session = lead.client.cookies["sessionid"].value
        yield lambda: stack.enter_context(open_page(stack.enter_context(chromium()), live_server, session))


def edit(page, sheet):
    page.goto(sheet.get_absolute_url())
    expect(page.locator("#state")).not_to_be_empty()
    return page


def on_screen(page, x, y):
    area = page.locator("#stage image").bounding_box()
    return area["x"] + x * area["width"] / WIDTH, area["y"] + y * area["height"] / HEIGHT


def box(page, left):
    page.mouse.move(*on_screen(page, left, 10))
    page.mouse.down()
    page.mouse.move(*on_screen(page, left + 10, 30), steps=2)
    page.mouse.up()


def says(page, text="✓ All saved"):
    expect(page.locator("[data-save-state]")).to_contain_text(text)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def done(page):
    click_through(page.get_by_role("button", name="Done, next picture"))


def lefts(page, person):
    """Of the boxes that count."""
    exported = page.request.get(person.url("export"), params={"source": "truth:", "format": "coco"}).json()
    return sorted(each["bbox"][0] for each in exported["annotations"])


def test_two_tabs_lose_no_region_even_offline(lead, browse):
    sheet, page = lead.next_sheet(), browse()
    tabs = edit(page, sheet), edit(page.context.new_page(), sheet)
    page.context.route("**/drawings", lambda route: route.fulfill(body="away"))
    for tab, left in zip(tabs * 2, (5, 25, 45, 65), strict=True):
        box(tab, left)
        says(tab, "not saved yet")
    page.context.unroute("**/drawings")
    for tab in tabs:
        says(tab)
        expect(tab.locator(".region")).to_have_count(4)
    done(page)
    assert lefts(page, lead) == [5, 25, 45, 65]


def test_a_refused_drawing_is_kept_until_it_is_mended(lead, browse):
    sheet, page = lead.next_sheet(), browse()
    other = edit(page, sheet).context.new_page()
    other.goto(lead.url("classes"))
    other.on("dialog", lambda dialog: dialog.accept())
    click_through(other.get_by_role("button", name="Delete").first)
    box(page, 5)
    says(page, "could not be saved")
    press(page, "Done, next picture")
    expect(page.locator("#notices")).to_contain_text("not saved, so it stays open")
    page.reload()
    says(page, "could not be saved")
    press(page, "deleted class (box)")
    page.keyboard.press("1")
    says(page)
    done(page)
    assert lefts(page, lead) == [5]


def test_a_redrawn_box_counts_at_once_and_history_brings_back_the_old_one(lead, browse):
    lead.save(sheet := lead.next_sheet(), [5, 10, 10, 20])
    press(page := edit(browse(), sheet), "spot (box)")
    page.keyboard.press("Delete")
    says(page)
    expect(page.locator("#kept")).to_be_visible()
    assert lefts(page, lead) == [5]
    box(page, 45)
    says(page)
    assert lefts(page, lead) == [45]
    edit(page, sheet).get_by_text("History").click()
    with page.expect_response("**/drawings"):
        page.locator("[data-version]").last.click()
    says(page)
    assert lefts(page, lead) == [5]


def test_polygons_are_shown_as_they_are_exported(lead, browse):
    star = [30, 2, 48, 66, 2, 24, 58, 24, 12, 66]
    overlapping = [[62, 10, 82, 10, 82, 40, 62, 40], [72, 20, 72, 60, 94, 60, 94, 20]]
    lead.save(sheet := lead.next_sheet(), {"box": [0, 0, 1, 1], "mask": [star, *overlapping]})
    (exported,) = json.loads(lead.export())["annotations"]
    pixels = peer_masks.decode(
        peer_masks.merge(peer_masks.frPyObjects(exported["segmentation"], HEIGHT, WIDTH))
    )
    page = edit(browse(), sheet)
    page.locator("#stage image").evaluate("picture => (picture.style.opacity = 0)")
    shot = Image.open(io.BytesIO(page.screenshot()))
    places = [(30, 36), (30, 18), (77, 30)]
    blank = shot.getpixel(on_screen(page, 56, 50))
    assert [shot.getpixel(on_screen(page, *each)) != blank for each in places] == [False, True, True]
    assert [pixels[y, x] for x, y in places] == [0, 1, 1]


def test_moved_thresholds_stay_when_the_run_or_the_page_changes(lead, browse):
    lead.save(sheet := lead.next_sheet(), [5, 10, 10, 20])
    for name in ("one.json", "two.json"):
        lead.bring(
            "detections",
            [{"image_id": sheet.image_id, "category_id": 1, "bbox": [5, 10, 10, 16], "score": 0.9}],
            name,
        )
    page = browse()
    page.goto(lead.url("look-image", sheet.image_id))
    page.get_by_role("slider", name="IoU threshold").fill("0.85")
    page.get_by_role("slider", name="Confidence").fill("0.2")
    with page.expect_event("load"):
        page.get_by_label("Run").select_option(label="one")
    expect(page.locator("#caption")).to_contain_text("0.85, confidence 0.2 and up")
    click_through(page.get_by_role("link", name="Whose truth"))
    with page.expect_event("load"):
        page.get_by_label("Run").select_option(label="two")
    click_through(page.get_by_role("link", name="Scores", exact=True))
    assert [page.locator(f".lens [name={name}]").input_value() for name in ("iou", "confidence")] == [
        "0.85",
        "0.2",
    ]


def test_many_long_classes_on_a_phone(lead, browse):
    add_classes(
        lead.study,
        "\n".join(f"{n} {'hairline crack in the plaster ' * 3}" for n in range(12)) + "\ncrack",
        lead.user,
    )
    sheet, page = lead.next_sheet(), browse()
    page.set_viewport_size({"width": 390, "height": 800})
    edit(page, sheet)
    assert page.locator("#stage image").bounding_box()["width"] > 340
    assert page.locator("[data-topic]").evaluate_all(
        "all => all.every(one => one.scrollHeight <= one.clientHeight)"
    )
    page.keyboard.type("/crack\n")
    expect(page.locator("[data-topic][aria-pressed=true]")).to_have_text("crack")
    expect(page.locator("#find-class")).to_have_value("")
    expect(page.locator("[data-topic]:visible")).to_have_count(15)
