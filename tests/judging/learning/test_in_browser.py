from playwright.sync_api import expect

from tests import builders
from tests.browser import chromium, open_page


def test_marks_refine_in_rounds_that_can_be_undone_and_saved_and_a_category_hides_the_sliders(
    transactional_db, live_server, judged, owner_client
):
    owner_client.get(f"/studies/{judged.pk}/feedback/")
    builders.run_jobs()
    query, session = judged.collection.images.get(name="red/0.jpg"), owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/collections/{judged.collection_id}/search/?image={query.pk}")
        tiles = page.locator("#results .tile[data-image]")
        tiles.nth(3).locator("[data-mark=relevant]").click()
        page.get_by_role("button", name="The others above").click()
        expect(page.locator("#refine")).to_contain_text("1 relevant, 3 not")
        page.get_by_role("button", name="Refine").click()
        expect(tiles).to_have_count(20)
        tiles.first.locator("[data-mark=not_relevant]").click()
        page.keyboard.press("r")
        expect(page.locator("#feedback .moves .shares")).to_have_count(3)
        page.reload()
        expect(tiles).to_have_count(19)
        page.get_by_role("link", name="Undo round").click()
        expect(tiles).to_have_count(20)
        page.locator("[data-unmark]").last.click()
        expect(tiles).to_have_count(21)

        page.get_by_label("Category", exact=True).select_option("auto")
        expect(page.locator("#category")).to_contain_text("Recognised as red")
        expect(page.get_by_label("Weight of color")).to_be_hidden()
        page.get_by_role("button", name="Save as judgments").click()
        expect(page.locator("#notices")).to_contain_text("3 marks saved under “red”")

        page.goto(f"/studies/{judged.pk}/feedback/")
        expect(page.locator(".chart .ternary")).to_have_count(3)
