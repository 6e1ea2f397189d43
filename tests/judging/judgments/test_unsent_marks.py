"""Marks that wait in a browser, in Chromium and in Firefox."""

import json
import time
from datetime import UTC

import pytest

from benchmarks.site import eventually
from judging.judgments import conflicts
from judging.judgments.models import Assignment, Judgment
from judging.setup.members import set_role
from tests.browser import chromium
from tests.firefox import firefox
from tests.judging.judgments.assessors import mark

NOT_FOUND = "404 Not Found", "text/html", "<h1>404 Not Found</h1>"
OTHER_PROXIES = [
    ("404 Not Found", "application/json", '{"error": "No such route"}'),
    ("200 OK", "application/json", '{"status": "maintenance"}'),
]
TILES = "[...document.querySelectorAll('#grid .tile')]"


@pytest.fixture(params=["chromium", "firefox"])
def new_tab(request, grid, live_server, tmp_path):
    if request.param == "firefox":
        with firefox(tmp_path / "firefox") as browser:
            browser.set_cookie("sessionid", grid.session, live_server.thread.host)
            yield browser.new_page
        return
    with chromium() as browser:
        context = browser.new_context(viewport={"width": 1366, "height": 850})
        context.add_cookies([{"name": "sessionid", "value": grid.session, "url": live_server.url}])
        yield context.new_page


def show(tab, url):
    """Returns the tokens of the tiles, once their pictures are there."""
    tab.goto(url)
    eventually(
        lambda: tab.evaluate(f"{TILES}.filter((tile) => tile.querySelector('img').naturalWidth).length")
    )
    eventually(lambda: tab.evaluate(f"{TILES}.every((tile) => tile.querySelector('img').naturalWidth)"))
    return tab.evaluate(f"{TILES}.map((tile) => tile.dataset.tile)")


def choose(tab, place, verdict):
    tab.click(f"#grid .tile:nth-child({place + 1}) .actions [value={verdict}]")


def status(tab):
    return tab.evaluate("document.querySelector('[data-save-state]').textContent")


def wait_for_status(tab, text):
    eventually(lambda: text in status(tab), seconds=60)


def on_screen(tab):
    return tab.evaluate(f"{TILES}.map((tile) => tile.dataset.verdict ?? '')")


def stored(grid, tokens):
    with grid.turn:
        return [Assignment.objects.get(token=token).verdict for token in tokens]


def come_online(tab):
    """Saves waiting for the next try."""
    tab.evaluate("dispatchEvent(new Event('online'))")


def test_marks_outlast_a_proxy_and_a_refusal(grid, new_tab, proxy, study):
    tab = new_tab()
    tokens = show(tab, grid.url)
    proxy.answer = NOT_FOUND
    choose(tab, 0, "relevant")
    wait_for_status(tab, "1 mark not saved yet")
    for proxy.answer in OTHER_PROXIES:
        proxy.answered = 0
        eventually(lambda: come_online(tab) or proxy.answered > 1)
        assert "1 mark not saved yet" in status(tab)
    show(tab, grid.url)
    assert on_screen(tab) == ["relevant", "", "", ""]
    proxy.answer = None
    come_online(tab)
    wait_for_status(tab, "All saved")
    assert stored(grid, tokens) == ["relevant", "", "", ""]

    with grid.turn:
        set_role(study, grid.assessor.user, None)
    choose(tab, 1, "not_relevant")
    wait_for_status(tab, "1 mark could not be saved. This image is not in your queue.")
    eventually(lambda: tab.evaluate("!document.querySelector('#closed').hidden"))
    with grid.turn:
        set_role(study, grid.assessor.user, "assessor")
    tab.click("[data-save-state] button")
    wait_for_status(tab, "All saved")
    assert stored(grid, tokens) == ["relevant", "not_relevant", "", ""]
    assert tab.evaluate("localStorage.length") == 0


def test_what_a_tab_has_not_seen_is_not_overwritten(grid, new_tab, proxy, monkeypatch):
    stale = new_tab()
    tokens = show(stale, grid.url)
    tab = new_tab()
    assert show(tab, grid.url) == tokens
    choose(tab, 0, "relevant")
    choose(tab, 1, "relevant")
    wait_for_status(tab, "All saved")
    stale.bring_to_front()
    stale.click("#rest")
    wait_for_status(stale, "2 marks not used")
    assert stored(grid, tokens) == ["relevant", "relevant", "not_relevant", "not_relevant"]
    stale.click("#undo")
    eventually(lambda: on_screen(stale) == ["relevant", "relevant", "", ""])
    eventually(lambda: stored(grid, tokens) == ["relevant", "relevant", "", ""])

    # Offline, with a clock that is a day fast, and then corrected on another device.
    proxy.answer = NOT_FOUND
    stale.evaluate("void (Date.now = ((now) => () => now() + 86_400_000)(Date.now))")
    choose(stale, 2, "relevant")
    choose(stale, 3, "relevant")
    wait_for_status(stale, "2 marks not saved yet")
    with grid.turn:
        grid.assessor.send([mark({"tile": tokens[2]}, "not_relevant", waited=0)])
        # The server cannot know how long a request took. If the correction never ages, that does not matter.
        corrected, since = Judgment.objects.latest("pk").created, conflicts._since
        monkeypatch.setattr(
            conflicts, "_since", lambda made, now: since(made, now) * (made.replace(tzinfo=UTC) < corrected)
        )
    proxy.answer = None
    eventually(lambda: come_online(stale) or stale.evaluate("localStorage.length") == 0)
    assert stored(grid, tokens) == ["relevant", "relevant", "not_relevant", "relevant"]


def test_marks_that_the_first_release_left_behind_are_delivered(grid, new_tab):
    tab = new_tab()
    tokens = show(tab, grid.url)
    with grid.turn:
        grid.assessor.send([mark({"tile": tokens[1]}, "not_relevant")])
    yesterday = int(time.time() - 86_400) * 10**6
    # More than one request holds, with a change of mind on either side of the cut.
    marks = [(1, "relevant")] + [(0, "not_relevant")] * 199 + [(0, "relevant")]
    left = {}
    for serial, (place, verdict) in enumerate(marks, yesterday):
        one = mark({"tile": tokens[place]}, verdict, version=1, seconds=1.5)
        name = f"relevue:outbox:{grid.assessor.user.pk}:{serial}:{one['key']}"
        left[name] = json.dumps({"url": "/judge/marks", "mark": one})
    tab.evaluate(f"void Object.assign(localStorage, {json.dumps(left)})")
    show(tab, grid.url)
    eventually(lambda: tab.evaluate("localStorage.length") == 0)
    assert stored(grid, tokens) == ["relevant", "not_relevant", "", ""]
    eventually(lambda: on_screen(tab) == ["relevant", "not_relevant", "", ""])
    with grid.turn:
        assert Judgment.objects.count() == 201
