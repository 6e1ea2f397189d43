"""A slip on the Search page costs nothing."""

import pytest
from playwright.sync_api import expect

from retrieval.indexes.services import ensure_indexes
from tests import builders
from tests.browser import chromium, click_through, open_page


@pytest.fixture
def page(transactional_db, live_server, collection, owner_client):
    ensure_indexes(collection, ["classic", "color-layout"])
    builders.run_jobs()
    address = f"/collections/{collection.pk}/search/?image={collection.images.get(name='red/0.jpg').pk}"
    with (
        chromium() as browser,
        open_page(browser, live_server, owner_client.cookies["sessionid"].value) as page,
    ):
        page.goto(address)
        yield page


def test_unrefined_marks_outlast_an_example_a_reload_a_stray_click_and_back(page):
    tiles, bar = page.locator("#results .tile[data-image]"), page.locator("#refine:visible")
    tiles.nth(1).locator("[data-mark=relevant]").click()
    tiles.nth(20).locator("[data-mark=not_relevant]").click()
    tiles.nth(2).hover()
    tiles.nth(2).locator("[data-add]").click()
    expect(page.locator("#examples figure")).to_have_count(2)
    expect(page.locator("#results [aria-pressed=true]")).to_have_count(2)
    page.reload()
    expect(bar).to_contain_text("1 relevant, 1 not")

    tiles.nth(12).locator("img").click()
    expect(page.locator("#left-behind:visible")).to_contain_text("2 marks are waiting")
    expect(page.locator("#results [aria-pressed=true]")).to_have_count(0)
    page.evaluate("history.back()")
    expect(bar).to_contain_text("1 relevant, 1 not")

    tiles.nth(12).locator("img").click()
    click_through(page.get_by_role("button", name="Back to that search"))
    page.get_by_role("button", name="Refine").click()
    expect(page.locator("#feedback")).to_contain_text("1 relevant, 1 not")
    page.reload()
    expect(page.locator("#refine:visible, #left-behind:visible")).to_have_count(0)


def test_neither_a_mistyped_method_nor_a_sketchs_outlasts_its_search(page):
    status = page.locator("#results [role=status]")
    page.get_by_label("Method", exact=True).last.select_option("texture")
    expect(status).to_contain_text("by texture")
    page.get_by_text("Write the method").click()
    page.get_by_label("The method, written out").fill("colr+shape")
    page.keyboard.press("Enter")
    expect(page.locator("#notices")).to_contain_text("no descriptor “colr”")
    expect(page.get_by_label("The method, written out")).to_have_value("colr+shape")
    expect(status).to_contain_text("by texture")
    assert "colr" not in page.url

    page.goto(page.url.replace("texture", "textur"))
    expect(page.locator("#notices")).to_contain_text("no descriptor “textur”")
    expect(status).to_contain_text("by classic")

    page.get_by_role("button", name="Sketch", exact=True).click()
    page.get_by_role("button", name="Use this sketch").click()
    expect(status).to_contain_text("by color-layout")
    page.locator("#results .tile img").first.click()
    expect(status).to_contain_text("by classic")
