"""The whole job in a real browser, against `relevue serve`."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

from benchmarks.site import eventually
from tests.browser import click_through, open_page
from tests.builders import picture_bytes, picture_folder

PASSWORD = "a long phrase 1"
DOUBLE_CLICK_MS = 450
"""The Judge page takes a second click that comes sooner for a slip."""
VERDICTS = """
from judging.judgments.models import Judgment
print(*Judgment.objects.order_by("pk").values_list("verdict", flat=True))
"""


def make_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    press(page, "Create account")


def press(page, name):
    click_through(page.get_by_role("button", name=name).first)


def follow(page, name):
    click_through(page.get_by_role("link", name=name, exact=True).first)


def add_images(page, folder):
    follow(page, "Collections")
    page.get_by_label("Name of a new collection").fill("hues")
    press(page, "Create collection")
    picture_folder(folder / "hues", 12)
    (folder / "hues/broken.jpg").write_bytes(picture_bytes()[:300])
    page.set_input_files("input[webkitdirectory]", folder / "hues")
    expect(page.locator("#jobs")).to_contain_text("36 added")
    with zipfile.ZipFile(folder / "more.zip", "w") as archive:
        archive.writestr("red/zipped.png", picture_bytes("red", 99, format="PNG"))
        archive.write(folder / "hues/red/0.jpg", "red/0.jpg")
    page.set_input_files("[data-drop] input[multiple]", folder / "more.zip")
    expect(page.locator("#jobs")).to_contain_text("1 added, 1 unchanged")
    expect(page.locator("#images .tile")).to_have_count(37)
    follow(page, "1 skipped")
    expect(page.get_by_role("row", name="broken.jpg")).to_be_visible()


def index_and_search(page, folder):
    follow(page, "Pictures")
    press(page, "Index by colour, texture and shape")
    expect(page.locator(".job.done", has_text="Index hues")).to_be_visible()
    follow(page, "Search")
    (folder / "query.jpg").write_bytes(picture_bytes("blue", 500))
    page.set_input_files("input[data-choose]", folder / "query.jpg")
    expect(page.locator("#results .tile[data-image]").first).to_contain_text("blue/")
    return page.url


def make_study(page, folder):
    follow(page, "Studies")
    follow(page, "New study")
    page.get_by_label("Name of the study").fill("Hues")
    page.get_by_label("Pictures", exact=True).select_option(label="hues")
    press(page, "Create study")
    for hue, seeds in {"red": (0, 600), "blue": (601, 602)}.items():
        (folder / "queries" / hue).mkdir(parents=True)
        for seed in seeds:
            (folder / "queries" / hue / f"{seed}.jpg").write_bytes(picture_bytes(hue, seed))
    with page.expect_event("load"):
        page.set_input_files("input[webkitdirectory]", folder / "queries")
    expect(page.locator("#topics")).to_contain_text("1 query is in the collection")
    click_through(page.locator("#topics .card", has_text="blue"))
    page.get_by_label("Criteria").fill("It is <b>mostly</b> blue.")
    press(page, "Save topic")
    follow(page, "Runs")
    for method in ("color", "texture", "classic"):
        page.set_checked(f"[name=methods][value={method}]", method != "classic")
    press(page, "Queue runs")
    expect(page.locator("#runs .badge", has_text="finished")).to_have_count(2)
    follow(page, "More")
    follow(page, "Team")
    press(page, "Make links")
    return page.locator("#secret-1").input_value()


STRONGEST_CHANNEL = """tiles => Promise.all(tiles.map(async (tile) => {
  const picture = tile.querySelector("img");
  await picture.decode();
  const canvas = new OffscreenCanvas(8, 8).getContext("2d");
  canvas.drawImage(picture, 0, 0, 8, 8);
  const sums = [0, 0, 0, 0];
  canvas.getImageData(0, 0, 8, 8).data.forEach((value, at) => (sums[at % 4] += value));
  return ["red", "green", "blue"][sums.indexOf(Math.max(...sums.slice(0, 3)))];
}))"""


def judge_by_eye(page, hue):
    """The page is blind, so the test can only do as an assessor does, and look at the pictures."""
    while not page.locator("#finished").is_visible():
        tiles = page.locator("#grid .tile")
        first = tiles.first.get_attribute("data-tile")
        for at, seen in enumerate(tiles.evaluate_all(STRONGEST_CHANNEL)):
            if seen == hue:
                tiles.nth(at).locator(".picture").click()
        page.wait_for_timeout(DOUBLE_CLICK_MS)
        page.evaluate("scrollTo(0, 0)")
        if page.locator("#rest", has_text="↓").count():
            page.click("#rest")
            expect(page.locator("#rest")).to_contain_text("The rest are not relevant")
            assert tiles.first.get_attribute("data-tile") == first
            page.wait_for_timeout(DOUBLE_CLICK_MS)
        page.click("#rest")
        expect(
            page.locator(f"#grid .tile:not([data-tile='{first}']):first-child, #finished:visible")
        ).to_have_count(1)
    expect(page.locator("[data-save-state]")).to_contain_text("All saved")


def try_keys_and_outages(page):
    tiles, state = page.locator("#grid .tile"), page.locator("[data-save-state]")
    tiles.first.locator(".picture").focus()
    page.keyboard.press("r")
    page.keyboard.press("n")
    page.keyboard.press("z")
    expect(page.locator("#zoom img")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    page.keyboard.type("Too blurred")
    page.keyboard.press("Enter")
    verdicts = "tiles => tiles.slice(0, 4).map((tile) => tile.dataset.verdict ?? '')"
    assert tiles.evaluate_all(verdicts) == ["relevant", "not_relevant", "cannot_judge", ""]
    expect(state).to_contain_text("All saved")
    assert page.problems == []

    page.context.set_offline(True)
    for _ in range(3):
        page.keyboard.press("u")
    expect(state).to_contain_text("3 marks not saved yet")
    expect(tiles.first.locator(".unsaved")).to_be_visible()
    page.context.clear_cookies(name="sessionid")
    page.context.set_offline(False)
    expect(state).to_contain_text("Sign in again")
    page.reload()
    assert all("ERR_INTERNET_DISCONNECTED" in problem for problem in page.problems)
    page.problems.clear()
    page.get_by_label("Username").fill("assessor-1")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(state).to_contain_text("All saved")
    expect(tiles.first).to_be_visible()
    assert tiles.evaluate_all(verdicts) == [""] * 4


@pytest.mark.unmigrated
def test_from_an_empty_site_to_a_better_search(site, browser, tmp_path):
    with site, open_page(browser, site) as owner, open_page(browser, site) as assessor:
        make_account(owner, re.search(r"http\S+/join/\S+", site.log.read_text())[0], "owner")
        add_images(owner, tmp_path)
        search = index_and_search(owner, tmp_path)
        make_account(assessor, make_study(owner, tmp_path), "assessor-1")
        owner.goto("/studies/1/results/")
        expect(owner.locator("main")).to_contain_text("There are no scores yet.")

        follow(assessor, "Judge blue")
        expect(assessor.get_by_label("Criteria")).to_contain_text("It is <b>mostly</b> blue.")
        try_keys_and_outages(assessor)
        judge_by_eye(assessor, "blue")
        follow(assessor, "Next topic")
        judge_by_eye(assessor, "red")
        follow(assessor, "Your judgments")
        follow(assessor, "Relevant")
        expect(assessor.locator("#grid .tile[data-verdict=relevant]")).to_have_count(13)

        expect(owner.locator("main")).not_to_contain_text(
            re.compile("provisional|not judged yet", re.IGNORECASE)
        )
        expect(owner.locator("#ranking")).to_contain_text("1.000")
        expect(owner.locator(".shot[data-relevant=yes] img").first).to_be_visible()
        follow(owner, "blue")
        click_through(owner.locator(".found .strip").first)
        expect(owner.locator(".tile[data-verdict=relevant]")).to_have_count(12)
        owner.locator(".tile[data-verdict=relevant]").first.get_by_label("Not relevant").click()
        expect(owner.locator(".tile .flag")).to_have_text("Undecided")

        owner.goto(search)
        results = owner.locator("#results .tile[data-image]")
        for at in range(3):
            results.filter(has_text="green/").nth(at).locator("[data-mark=relevant]").click()
            results.filter(has_text="blue/").nth(at).locator("[data-mark=not_relevant]").click()
        owner.get_by_role("button", name="Refine").click()
        expect(results.first).to_contain_text("green/")
        eventually(
            lambda: owner.goto(search) and owner.locator("#topic option", has_text="red").count(), pause=1
        )
        owner.select_option("#topic", label="red")
        expect(owner.locator("#category")).to_contain_text("Learned from")

    verdicts = site.python(VERDICTS).split()
    assert verdicts[:6] == ["relevant", "not_relevant", "cannot_judge", "undone", "undone", "undone"]
    assert verdicts.count("undone") == 3
    assert "Traceback" not in site.log.read_text()
