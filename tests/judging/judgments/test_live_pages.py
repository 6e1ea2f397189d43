from playwright.sync_api import expect

from judging.setup.topics import create_topic
from tests.browser import chromium, open_page


def test_a_live_page_says_when_it_is_stale_and_catches_up(
    grid, live_server, proxy, study, owner, owner_client
):
    session = owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        warning = page.locator("#stale")
        page.goto(f"/studies/{study.pk}/topics/")
        # The revision has moved, and it is the page itself that a proxy answers for.
        proxy.path, proxy.answer = "/topics/", ("200 OK", "text/html", "<h1>Back soon</h1>")
        with grid.turn:
            create_topic(study, "Made meanwhile")
        expect(warning).to_contain_text("This page has not been updated since")

        page.context.clear_cookies(name="sessionid")
        proxy.answer = None
        expect(warning.get_by_role("link", name="Sign in again")).to_be_visible()
        page.context.set_offline(True)
        expect(warning).to_contain_text("The server cannot be reached.")

        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.context.set_offline(False)
        expect(page.locator("#topics")).to_contain_text("Made meanwhile")
        expect(warning).to_be_empty()
        page.problems[:] = [
            problem for problem in page.problems if "ERR_INTERNET_DISCONNECTED" not in problem
        ]
