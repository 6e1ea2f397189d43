from playwright.sync_api import expect

from judging.judgments import queue
from judging.judgments.models import Judgment
from tests.browser import chromium, open_page, until


def test_an_open_grid_shows_criteria_that_have_changed(
    transactional_db, live_server, study, owner_client, monkeypatch
):
    monkeypatch.setattr(queue, "PAGE_SIZE", 4)
    topic, session = study.topics.first().get_absolute_url(), owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        answers = []
        page.on(
            "response", lambda response: response.url.endswith("/judge/page") and answers.append(response)
        )
        page.goto(f"{topic}judge/", wait_until="networkidle")
        # The page in view and the one held ready are both from before the change.
        until(page, lambda: len(answers) == 2)
        page.locator("#grid img").evaluate_all("pictures => Promise.all(pictures.map((one) => one.decode()))")
        owners = page.context.new_page()
        owners.goto(topic)
        owners.get_by_role("textbox", name="Criteria").fill("Only the very bluest.")
        owners.get_by_role("button", name="Save topic").click()
        expect(owners.get_by_text("Criteria version 2", exact=True)).to_be_visible()
        owners.close()
        page.get_by_role("button", name="The rest are not relevant").click()
        expect(page.get_by_label("Criteria")).to_contain_text("Only the very bluest.")
        expect(page.locator("[data-save-state]")).to_contain_text("All saved")
    assert Judgment.objects.filter(criteria_version=1).count() == Judgment.objects.count() == 4


def test_a_mark_saved_while_its_page_is_on_the_way_stays_in_view(
    transactional_db, live_server, study, owner_client
):
    topic, session = study.topics.first().get_absolute_url(), owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        first, state = page.locator("#grid .tile").first, page.locator("[data-save-state]")
        page.goto(f"{topic}judge/", wait_until="networkidle")
        page.route("**/judge/marks", lambda route: route.fulfill(body="The server is busy."))
        first.locator(".picture").click()
        expect(state).to_contain_text("1 mark not saved yet")

        held = []
        page.route("**/judge/page", lambda route: held.append(route))
        page.reload()
        until(page, lambda: held)
        before_the_mark = held[0].fetch()
        page.unroute("**/judge/marks")
        expect(state).to_contain_text("All saved")
        held[0].fulfill(response=before_the_mark)
        expect(first).to_have_attribute("data-verdict", "relevant")
