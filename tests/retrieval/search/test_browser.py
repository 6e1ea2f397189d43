import re

from playwright.sync_api import expect

from tests import builders
from tests.browser import click_through, open_page, until

HAND_OVER = """([kind, bytes]) => {
  const files = new DataTransfer();
  files.items.add(new File([new Uint8Array(bytes)], "mine.jpg"));
  const options = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
  document.body.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, options));
}"""


def test_a_person_indexes_asks_in_each_way_and_moves_the_weights(site, browser, tmp_path):
    site.run("ingest", "hues", builders.picture_folder(tmp_path / "hues"))
    session = site.session()
    with site, open_page(browser, site, session) as page:
        results = page.locator("#results [data-image]")
        page.goto("/collections/1/search/")
        page.get_by_role("link", name="red/3.jpg").click()
        click_through(page.get_by_role("button", name="Build the index"))
        expect(results.first).to_contain_text("red/3.jpg")

        page.locator("[data-choose]").first.set_input_files(tmp_path / "hues/green/1.jpg")
        expect(results.first).to_contain_text("green/1.jpg")
        for kind, hue in (("paste", "blue"), ("drop", "red")):
            page.evaluate(HAND_OVER, [kind, list(builders.picture_bytes(hue, 77))])
            expect(results.first).to_contain_text(hue)

        page.get_by_role("spinbutton", name="Results").fill("5")
        page.keyboard.press("Enter")
        expect(results).to_have_count(5)
        page.get_by_label("Weight of shape").fill("0")
        expect(results.first.get_by_role("img", name="Share")).to_have_attribute(
            "title", re.compile(r"^color \d+%, texture \d+%$")
        )
        results.nth(1).get_by_role("button", name="to the query").click()
        expect(page.locator(".example")).to_have_count(2)

        shown = results.all_text_contents()
        page.reload()
        expect(results).to_have_text(shown)
        expect(page.get_by_label("Weight of shape")).to_have_value("0")
        page.go_back()
        expect(page.locator(".example")).to_have_count(1)

        # An upload that is answered late must not take the place of the query that came after it.
        page.wait_for_load_state()
        held = []
        page.route(f"**{page.locator('#search').get_attribute('data-upload')}", lambda one: held.append(one))
        for count, hue in enumerate(("blue", "green"), 1):
            page.evaluate(HAND_OVER, ["paste", list(builders.picture_bytes(hue, 78))])
            until(page, lambda count=count: len(held) == count)
        held[1].continue_()
        expect(results.first).to_contain_text("green/")
        by_green = page.url
        with page.expect_request_finished(lambda request: request == held[0].request):
            held[0].continue_()
        page.get_by_role("spinbutton", name="Results").fill("4")
        page.keyboard.press("Enter")
        expect(results).to_have_count(4)
        assert re.findall("picture=[^&]+", page.url) == re.findall("picture=[^&]+", by_green)
