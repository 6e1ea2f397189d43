from playwright.sync_api import expect

from tests.browser import chromium, click_through, open_page
from tests.builders import run_jobs
from tests.judging.exchange.test_label_imports import GRADED, LABELS, confirm, imports, labels, upload


def test_a_graded_file_replaces_an_import_and_is_taken_back(
    transactional_db, live_server, study, owner_client
):
    confirm(upload(owner_client, study, LABELS))
    session = owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/exchange/")
        file = {"name": "qrels.txt", "mimeType": "text/plain", "buffer": GRADED.encode()}
        page.get_by_label("Label file").set_input_files(file)
        click_through(page.get_by_role("button", name="Preview the labels"))
        expect(page.get_by_role("button", name="Import the labels")).to_be_disabled()
        page.get_by_role("textbox", name="Name").fill("graded")
        click_through(page.get_by_label("Grade 2 and above"))
        click_through(page.get_by_label("Replace “qrels.txt”"))
        expect(page.locator("tbody td")).to_have_text(["2", "3", "3", "0", "2", "1"])
        with page.expect_event("load"):
            page.get_by_role("button", name="Import the labels").dblclick()
    run_jobs()
    assert imports(study) == {"qrels.txt": False, "graded": True}
    assert labels() == {f"red/{number}.jpg": number > 3 for number in range(1, 6)}

    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/team/judges/")
        page.on("dialog", lambda dialog: dialog.accept())
        click_through(page.get_by_role("button", name="Set aside graded"))
        expect(page.get_by_role("button", name="Count again")).to_have_count(2)
    assert labels() == {}
