"""A real Chromium against a real `relevue serve`."""

import threading
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from benchmarks.site import eventually
from tests.requirements import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def requests_ended():
    """A live server must end the requests that it still has before the database is emptied."""
    earlier = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - earlier:
        if "process_request_thread" in thread.name:
            thread.join()


@contextmanager
def chromium():
    path = program("chromium", "install it, for example with `apt-get install chromium`")
    with requests_ended(), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


def until(page, check):
    """For what a handler of the page's events gathers. Handlers run only while Playwright is being called."""
    eventually(lambda: page.evaluate("0") or check())


def click_through(control):
    """Clicks what leads to another page, and waits for that page's scripts, which its HTML arrives before."""
    with control.page.expect_event("load"):
        control.click()


@contextmanager
def open_page(browser, site, session=None, **options):
    """A page that fails the test on a console error or a request to another host. See `page.problems`."""
    context = browser.new_context(
        **{"base_url": site.url, "viewport": {"width": 1366, "height": 850}} | options
    )
    if session:
        context.add_cookies([{"name": "sessionid", "value": session, "url": site.url}])
    page = context.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.problems = problems = []
    own = (site.url, "blob:", "data:")
    page.on(
        "console", lambda entry: entry.type == "error" and problems.append(f"{entry.text} {entry.location}")
    )
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    try:
        yield page
        assert problems == []
    finally:
        context.close()
