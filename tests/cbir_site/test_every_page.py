"""Every page in a real browser: no console error, no other host, no markup let loose, and accessible."""

import json

from axe_playwright_python.sync_playwright import Axe

from benchmarks.site import Site
from tests.browser import open_page
from tests.cbir_site.backup.record_release import BUILD

PAGES = """
import json
from django.test import Client
from django.urls import reverse
from tests.cbir_site.rules import HOLDER
from tests.cbir_site.rules import RULES
from tests.cbir_site.rules import routes
clients = {name: Client() for name in ("administrator", "assessor")}
for name, client in clients.items():
    client.force_login(world.people[name])
pages = {name: {} for name in clients}
for name, parameters in routes():
    person = "assessor" if RULES[name] == HOLDER or name.startswith("judge") else "administrator"
    arguments = world.arguments_for(name)
    url = reverse(name, kwargs={key: arguments[key] for key in parameters})
    url += f"?image={arguments['image_id']}" if name.startswith("search") else ""
    answer = clients[person].get(url)
    if answer.status_code == 200 and "html" in answer["Content-Type"] and "Content-Disposition" not in answer:
        pages[person][name] = url
print(json.dumps([[client.cookies["sessionid"].value, pages[name]] for name, client in clients.items()]))
"""
LOOKS = [
    {"color_scheme": "light", "viewport": {"width": 1366, "height": 850}},
    {"color_scheme": "dark", "viewport": {"width": 360, "height": 740}},
]
TABLET = {"width": 768, "height": 1024}
SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"
TAB_LINES = "new Set([...document.querySelectorAll('.tabs a')].map((tab) => tab.offsetTop)).size"
# A hidden page is not kept live, so nothing is replaced while it is being examined.
STILL = "Object.defineProperty(document, 'hidden', { value: true })"
DRAWN = "() => [...document.querySelectorAll('.chart')].every((chart) => chart.querySelector('svg'))"


def flaws(page, name):
    page.wait_for_function(DRAWN)
    if page.locator("#hostile").count():
        yield "markup is not escaped"
    if page.evaluate(SIDEWAYS):
        yield "scrolls sideways"
    if page.evaluate(TAB_LINES) > 1:
        yield "the tabs wrap"
    if name != "api:openapi-view":  # Swagger's own page
        for violation in Axe().run(page).response["violations"]:
            yield f"{violation['id']}: {violation['nodes'][0]['html'][:150]}"


def test_every_page_is_sound_in_light_on_a_laptop_and_in_dark_on_a_phone(browser, tmp_path):
    site = Site(tmp_path / "site")
    visits = json.loads(site.python(BUILD.format(folder=str(tmp_path)) + PAGES))
    assert sum(len(pages) for _, pages in visits) > 50
    found = []
    with site:
        for session, pages in visits:
            with open_page(browser, site, session) as page:
                page.add_init_script(STILL)
                for name, url in pages.items():
                    for look in LOOKS:
                        page.set_viewport_size(look["viewport"])
                        page.emulate_media(color_scheme=look["color_scheme"])
                        page.goto(url)
                        found += [f"{name} ({look['color_scheme']}): {flaw}" for flaw in flaws(page, name)]
                    # No new load is needed: a chart that has yet to follow is too narrow, never too wide.
                    page.set_viewport_size(TABLET)
                    if page.evaluate(SIDEWAYS):
                        found.append(f"{name} (tablet): scrolls sideways")
    assert not found, "\n".join(found)
