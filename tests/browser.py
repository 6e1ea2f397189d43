"""A real Chromium against a real `relevue serve`."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.requirements import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_MS = 60_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    path = program("chromium", "install it, for example with `apt-get install chromium`")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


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
