from playwright.sync_api import expect

from judging.pooling.services import choose_strategy
from judging.scoring.run_sets import run_set_of
from judging.scoring.topic_order import order_of
from tests import builders
from tests.browser import chromium, open_page
from tests.judging.results.made_up import add_run


def test_a_sample_leads_from_topic_to_topic_in_small_pages(
    transactional_db, live_server, collection, owner, owner_client
):
    study = builders.bare_study(collection, owner, depth=10)
    add_run(study, "good")
    add_run(study, "poor", 5)
    choose_strategy(study, "assisted")
    builders.run_jobs()
    titles = (run_set := run_set_of(study)).titles(order_of(run_set))
    with (
        chromium() as browser,
        open_page(browser, live_server, owner_client.cookies["sessionid"].value) as page,
    ):
        page.goto(f"/studies/{study.pk}/judge/")
        for title in (*titles, titles[0]):
            expect(page.locator("h1")).to_contain_text(title)
            expect(page.locator("#grid .tile img")).to_have_count(6)
            page.wait_for_timeout(500)  # a click that comes sooner was meant for the page before
            page.locator("#rest").click()
        expect(page.locator("[data-save-state]")).to_contain_text("All saved")
    assert run_set_of(study).counts.judged[order_of(run_set)].tolist() == [12, 6, 6]
