from playwright.sync_api import expect

from judging.studies.models import Study
from tests.browser import chromium, open_page
from tests.builders import HUES, picture_bytes, picture_folder, run_jobs

COUNT_CLICKS = """addEventListener("pointerdown", () => {
  sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1;
}, true)"""


def go(page, role, name):
    with page.expect_event("load"):
        page.get_by_role(role, name=name).click()


def choose_folder(page, folder):
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose a folder").click()
    chooser.value.set_files(folder)


def test_six_topics_and_three_methods_are_ready_to_judge_in_at_most_15_clicks(
    transactional_db, live_server, owner_client, tmp_path, monkeypatch
):
    """The page counts every press of the mouse. Those in the system's own file dialog are beyond it."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    pictures, queries = picture_folder(tmp_path / "pictures"), tmp_path / "queries"
    for number, hue in enumerate([*HUES] * 2):
        (folder := queries / f"{hue} {number}").mkdir(parents=True)
        (folder / "query.jpg").write_bytes(picture_bytes(hue, 100 + number))

    def work():
        with live_server.turn:
            run_jobs()

    session = owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.add_init_script(COUNT_CLICKS)
        page.goto("/")
        go(page, "link", "New study")
        page.get_by_label("Which built-in search method is best").click()
        page.get_by_label("Name of the study").click()
        page.keyboard.type("Hues")
        go(page, "button", "Create study")

        choose_folder(page, pictures)
        expect(page.get_by_text("Sent 24 files.")).to_be_visible()
        work()
        go(page, "button", "Use these 24 pictures")

        with page.expect_event("load"):
            choose_folder(page, queries)
        expect(page.locator("#next-step")).to_contain_text("6 topics are too few")
        go(page, "link", "Next: choose the methods")
        go(page, "button", "Queue runs")
        work()
        expect(page.locator("#next-step")).to_contain_text("There are pictures to judge.")
        go(page, "link", "Next: judging")
        expect(page.locator("main")).to_contain_text("The runs found 144 pictures to judge.")
        expect(page.locator("main")).to_contain_text("About 5 min.")
        go(page, "button", "Start judging")
        expect(page.locator("#grid .tile img").first).to_have_js_property("naturalWidth", 96)
        assert 11 <= int(page.evaluate("sessionStorage.clicks")) <= 15
    study = Study.objects.get()
    assert (study.topics.count(), study.runs.exclude(finished=None).count()) == (6, 3)
