"""Judging with a thumb, through Chromium's own touch input, and with keys alone."""

from collections import Counter
from functools import partial

from playwright.sync_api import expect

from judging.judgments import queue
from judging.judgments.models import Assignment, PoolItem
from tests.browser import chromium, open_page, until

PHONE = {"viewport": {"width": 360, "height": 560}, "has_touch": True, "is_mobile": True}
GLANCE_MS = 500


def settle(page):
    """The pictures are there, and have been for long enough to be looked at."""
    expect(page.locator("#grid .current img")).to_be_visible()
    until(page, lambda: page.locator("#grid img").evaluate_all("all => all.every((one) => one.naturalWidth)"))
    page.clock.fast_forward(GLANCE_MS)


def stored(grid, page):
    expect(page.locator("[data-save-state]")).to_have_text("✓ All saved")
    with grid.turn:
        judged = Assignment.objects.exclude(verdict="").values_list("token", "verdict")
        return {str(token): verdict for token, verdict in judged}


def shown(page):
    return page.locator("#grid .current").get_attribute("data-tile")


def touch(page, *fingers, ending="touchEnd"):
    """Each finger is (x, y, x at the end, y at the end)."""
    input_ = page.context.new_cdp_session(page)
    for step in range(9):
        points = [
            {"x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8, "id": finger}
            for finger, (x, y, to_x, to_y) in enumerate(fingers)
        ]
        kind = "touchMove" if step else "touchStart"
        input_.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    input_.send("Input.dispatchTouchEvent", {"type": ending, "touchPoints": []})


def test_a_thumb_confirms_only_what_has_been_on_the_screen(grid, live_server, monkeypatch):
    monkeypatch.setattr(queue, "PAGE_SIZE", 24)
    grid.topic.items.all().delete()
    images = grid.topic.study.collection.images.all()
    PoolItem.objects.bulk_create(PoolItem(topic=grid.topic, image=image, pooled=True) for image in images)
    with chromium() as browser, open_page(browser, live_server, grid.session, **PHONE) as page:
        page.clock.install()
        page.goto(grid.url)
        settle(page)
        tiles, rest = page.locator("#grid .tile"), page.locator("#rest")
        tokens = tiles.evaluate_all("all => all.map((one) => one.dataset.tile)")
        tiles.first.locator(".picture").tap()
        expect(rest).to_have_text("These 5 are not relevant ↓")

        # A leap to the end passes over the rows between.
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        for part in (page.locator("h1"), page.locator(".question img"), rest):
            expect(part).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Criteria").tap()
        expect(page.get_by_label("Criteria")).to_contain_text("It belongs with the red pictures.")
        page.touchscreen.tap(60, 100)
        expect(page.get_by_label("Criteria")).to_be_hidden()
        rest.tap()
        expect(tiles.last).to_have_attribute("data-verdict", "not_relevant")
        confirmed = stored(grid, page)
        assert [confirmed.get(tokens[at]) for at in (0, 5, 9)] == ["relevant", "not_relevant", None]
        expect(tiles.nth(9).locator("img")).to_be_in_viewport(ratio=1)

        # Once a finger has scrolled past the others, one tap is enough.
        settle(page)
        # It is not let go, because a fling could leap over a row on a busy machine.
        scroll = partial(touch, page, (60, 300, 60, 240), ending="touchCancel")
        until(page, lambda: scroll() or "The rest are" in rest.inner_text())
        assert stored(grid, page) == confirmed
        rest.click()
        expect(page.locator("#finished")).to_be_visible()
        assert Counter(stored(grid, page).values()) == {"relevant": 1, "not_relevant": 23}


def test_a_swipe_marks_but_scrolling_zooming_and_tapping_the_picture_do_not(grid, live_server):
    with chromium() as browser, open_page(browser, live_server, grid.session, **PHONE) as page:
        page.clock.install()
        page.goto(grid.url)
        page.get_by_role("button", name="One at a time").tap()
        expect(page.locator("#view")).to_have_text("Grid")
        page.reload()
        settle(page)
        expect(page.locator("#grid .tile:visible")).to_have_count(1)
        first = shown(page)
        page.locator("#grid .current .picture").tap()
        for stroke in ((180, 350, 200, 150), (180, 250, 220, 250), (100, 350, 200, 200), (20, 250, 200, 250)):
            touch(page, stroke)
        assert (stored(grid, page), shown(page)) == ({}, first)

        touch(page, (100, 250, 260, 260))
        expect(page.locator("#last")).to_have_text("Last: ✓ Relevant")
        second = shown(page)
        touch(page, (260, 250, 100, 240))
        expect(page.locator("#last")).to_have_text("Last: ✕ Not relevant")
        third = shown(page)
        settle(page)
        page.locator("#grid .current .actions [value=relevant]").tap()
        expect(page.locator("#last")).to_have_text("Last: ✓ Relevant")
        expected = {first: "relevant", second: "not_relevant", third: "relevant"}
        assert stored(grid, page) == expected

        touch(page, (160, 250, 50, 250), (200, 250, 310, 250))
        until(page, lambda: page.evaluate("visualViewport.scale > 1.5"))
        touch(page, (280, 250, 60, 250))
        assert stored(grid, page) == expected


def test_keys_alone_lead_one_picture_at_a_time_into_the_next_topic(grid, live_server):
    with grid.turn:
        kept = grid.topic.items.filter(pooled=True).values_list("pk", flat=True)[:5]
        grid.topic.items.exclude(pk__in=list(kept)).update(pooled=False)
    with chromium() as browser, open_page(browser, live_server, grid.session) as page:
        large = set()
        page.on("request", lambda asked: asked.url.endswith("large.jpg") and large.add(asked.url))
        page.clock.install()
        page.goto(grid.url)
        settle(page)
        expect(page.locator("#grid .tile").first).to_have_css("outline-style", "solid")
        page.keyboard.press("v")
        until(page, lambda: len(large) == 4)

        # A key must not run over a picture that failed to load.
        picture = page.locator("#grid .current img")
        expect(picture).to_have_attribute("src", f"{live_server.url}/judge/tiles/{shown(page)}/large.jpg")
        source = picture.evaluate("one => { const source = one.src; one.src = 'data:,'; return source; }")
        until(page, lambda: picture.evaluate("one => !one.naturalWidth"))
        page.keyboard.press("n")
        assert stored(grid, page) == {}
        picture.evaluate("(one, source) => (one.src = source)", source)

        said = {}
        for key, verdict in [("r", "relevant"), ("Space", "relevant"), *[("n", "not_relevant")] * 3]:
            settle(page)
            said[last := shown(page)] = verdict
            page.keyboard.press(key)
        expect(page.locator("h1")).not_to_have_text("red")
        assert (len(said), stored(grid, page)) == (5, said)

        page.keyboard.press("u")
        expect(page.locator("h1")).to_have_text("red")
        assert shown(page) == last
        page.keyboard.press("ArrowLeft")
        settle(page)
        said[shown(page)] = "relevant"
        page.keyboard.press("r")
        del said[last]
        assert (shown(page), stored(grid, page)) == (last, said)
