from playwright.sync_api import expect

from judging.setup.services import create_study
from tests.browser import chromium, click_through, open_page


def test_a_sheet_is_dropped_checked_and_added_and_a_picture_is_picked(
    transactional_db, live_server, collection, owner, owner_client, tmp_path
):
    study, session = create_study("shop", collection, owner), owner_client.cookies["sessionid"].value
    (sheet := tmp_path / "queries.csv").write_text("id,text,tags\nq1,red shoes,shoes\nq2,wide hats,hats\n")
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/topics/")
        with page.expect_event("load"):
            page.get_by_label("Choose files").set_input_files(sheet)
        expect(page.locator(".lead")).to_contain_text("2 queries are new")
        click_through(page.get_by_role("button", name="Add 2 queries"))
        click_through(page.get_by_role("link", name="Pick pictures"))
        page.get_by_label("red/1.jpg").check()
        click_through(page.get_by_role("button", name="Add as queries"))
        click_through(page.get_by_role("link", name="All queries"))
        expect(page.locator("#topics tbody a")).to_have_text(["red shoes", "wide hats", "red/1.jpg"])
