"""What the grid does with stray keys, breaks and send-backs."""

import pytest
from playwright.sync_api import expect

from judging.judgments.models import Judgment
from judging.setup import topics
from tests.browser import chromium, open_page
from tests.judging.judgments.assessors import always, mark

GLANCE_MS = 500


@pytest.fixture
def page(grid, live_server):
    """Its clock runs as usual, and can be put forward."""
    with chromium() as browser, open_page(browser, live_server, grid.session) as opened:
        opened.clock.install()
        yield opened


def look(page):
    expect(page.locator("#grid img").first).to_be_visible()
    page.locator("#grid img").evaluate_all("pictures => Promise.all(pictures.map((one) => one.decode()))")
    page.clock.fast_forward(GLANCE_MS)


def saved(grid, page, field):
    expect(page.locator("[data-save-state]")).to_have_text("✓ All saved")
    with grid.turn:
        return list(Judgment.objects.order_by("pk").values_list(field, flat=True))


def test_no_stray_click_or_key_confirms_a_second_page(grid, page):
    page.goto(grid.url, wait_until="networkidle")
    look(page)
    page.locator("#rest").hover()
    page.mouse.down()
    page.mouse.up()
    look(page)
    # The second half of a slow double click.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("Space")
    assert saved(grid, page, "verdict") == ["not_relevant"] * 4 + ["relevant"]

    page.locator("#grid .picture").nth(1).dblclick()
    page.locator("#rest").focus()
    for _ in range(4):
        page.keyboard.down("Enter")
        page.clock.fast_forward(GLANCE_MS)
    assert saved(grid, page, "verdict")[4:] == ["relevant"] * 2 + ["not_relevant"] * 2


def test_a_break_is_not_judging_time_but_a_long_look_is(grid, page):
    page.goto(grid.url, wait_until="networkidle")
    look(page)
    page.clock.fast_forward("03:00")
    page.click("#rest")
    assert saved(grid, page, "seconds") == [None] * 4
    look(page)
    for step in range(3):
        page.clock.fast_forward(30_000)
        page.mouse.move(400 + step, 300)
    page.click("#rest")
    assert all(seconds >= 90 / 4 for seconds in saved(grid, page, "seconds")[4:8])


@pytest.mark.parametrize("confirms", [True, False], ids=["on the last page", "finished"])
def test_an_assessor_at_the_end_is_told_of_a_send_back(grid, page, owner, confirms):
    with grid.turn:
        total = len(grid.assessor.judge_all(grid.topic, always("relevant")))
        if confirms:
            grid.assessor.send([mark({"tile": grid.topic.assignments.first().token}, "undone")])
    page.goto(grid.url, wait_until="networkidle")
    expect(page.locator("#counts")).to_have_text(f"{total - confirms} of {total} judged")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 2"))
    with grid.turn:
        topics.revise(grid.topic, owner, title="red", criteria="Stricter.", send_back=True)
    if confirms:
        page.click("#rest")
    else:
        page.clock.resume()
        page.clock.fast_forward(5000)
    expect(page.get_by_text("your earlier marks no longer count")).to_be_visible()
    expect(page.get_by_label("Criteria")).to_contain_text("Stricter.")
    expect(page.locator("#counts")).to_have_text(f"0 of {total} judged")
    expect(page.locator("#grid [data-verdict]")).to_have_count(0)
