from playwright.sync_api import expect

from retrieval.distances import lab
from retrieval.jobs.local import run_here
from tests.browser import chromium, open_page


def test_a_distance_and_tolerance_are_chosen_on_the_search_page_and_lead_to_the_lab(
    live_server, owner_client, collection, small_fits
):
    run_here(lab.ensure_fits(collection, lab.Setting("rgb", "chi_square"), [0.01]))
    address = f"/collections/{collection.pk}/search/?method=rgb&image={collection.images.first().pk}"
    session = owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(address)
        page.get_by_label("Distance", exact=True).select_option("chi_square")
        page.get_by_label("Tolerance").fill("0.01")
        page.keyboard.press("Enter")
        expect(page.locator("#results")).to_contain_text("by rgb@chi_square~0.01")
        page.get_by_role("link", name="Compare tolerances").click()
        expect(page.locator("#curve .scatterlayer .trace")).to_have_count(2)
