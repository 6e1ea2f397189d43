from playwright.sync_api import expect

from tests import builders
from tests.browser import click_through, open_page


def test_a_distance_and_tolerance_are_chosen_on_the_search_page_and_lead_to_the_lab(site, browser, tmp_path):
    site.run("ingest", "hues", builders.picture_folder(tmp_path / "hues"))
    with site, open_page(browser, site, site.session()) as page:
        page.goto("/collections/1/search/?method=rgb&image=1")
        page.get_by_label("Distance", exact=True).select_option("chi_square")
        page.get_by_label("Tolerance").fill("0.01")
        page.keyboard.press("Enter")
        expect(page.locator("#results")).to_contain_text("rgb@chi_square~0.01 needs an index")
        click_through(page.get_by_role("button", name="Build the index"))
        expect(page.locator("#results")).to_contain_text("by rgb@chi_square~0.01")
        page.get_by_label("Radius").fill("0")
        page.keyboard.press("Enter")
        expect(page.locator("#results")).to_contain_text("1 best of 1 picture")
        page.get_by_role("link", name="Compare tolerances").click()
        expect(page.locator("#curve .scatterlayer .trace")).to_have_count(2)
