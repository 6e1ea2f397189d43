from pathlib import Path

from playwright.sync_api import expect

from judging.scoring.snapshots import freeze
from tests.browser import chromium, open_page
from tests.judging.results.made_up import judged_study


def test_charts_lead_to_rankings_and_download_and_the_report_draws_offline(
    transactional_db, live_server, collection, owner, owner_client, tmp_path
):
    study = judged_study(collection, owner, [("good", 0), ("<i>poor</i>", 2)])
    session = owner_client.cookies["sessionid"].value

    def downloaded(control):
        with page.expect_download() as download:
            control.click()
        return Path(download.value.path()).read_bytes()

    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/results/compare/")
        with page.expect_event("load"):
            page.get_by_label("Measure", exact=True).select_option("P@10")
        expect(page.locator(".lead")).to_contain_text("good ties with <i>poor</i>, with P@10 0.700")
        page.get_by_label("All measures").click()
        with page.expect_event("load"):
            page.get_by_role("button", name="(bpref)").click()
        expect(page.locator("#measure")).to_have_value("bpref")
        page.get_by_label("All measures").click()
        page.get_by_label("Type one").fill("P@2")
        with page.expect_event("load"):
            page.keyboard.press("Enter")
        expect(page.locator(".lead")).to_contain_text("with P@2 1.000 against 0.000")
        bars = page.locator("#differences .point")
        expect(bars).to_have_count(6)
        page.emulate_media(color_scheme="dark")
        expect(page.locator("#differences .main-svg").first).to_have_css(
            "background-color", "rgb(30, 33, 37)"
        )
        for_paper = downloaded(page.get_by_role("button", name="as SVG"))
        assert b"Gain in P@2" in for_paper
        assert (b"fill: rgb(28, 30, 33)" in for_paper, b"rgb(30, 33, 37)" in for_paper) == (True, False)
        assert downloaded(page.get_by_role("button", name="as PNG")).startswith(b"\x89PNG")
        page.get_by_label("Other views").click()
        (report := tmp_path / "report.html").write_bytes(downloaded(page.get_by_text("Download the report")))
        page.locator(".lead").click()
        bars.first.hover(force=True)
        expect(page.locator(".hovertext")).to_be_visible()
        bars.first.click(force=True)
        expect(page.locator(".sides .tile")).to_have_count(20)

        offline = browser.new_page(offline=True)
        offline.goto(report.as_uri())
        expect(offline.locator("#leaderboard .ytick")).to_have_text(["good", "<i>poor</i>"])
        expect(offline.locator("a[href]")).to_have_count(0)
        assert offline.locator("img").first.evaluate("picture => picture.naturalWidth") > 0


def test_after_back_the_choosers_name_what_the_figures_show(
    transactional_db, live_server, collection, owner, owner_client
):
    study = judged_study(collection, owner)
    freeze(study, "frozen", owner)
    session = owner_client.cookies["sessionid"].value
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/results/significance/")
        for chooser, choice, before in [("measure", 2, "MAP"), ("topic", 1, ""), ("snapshot", 1, "")]:
            with page.expect_event("load"):
                page.locator(f"#{chooser}").select_option(index=choice)
            page.go_back()
            expect(page.locator(".lead")).to_contain_text("good is best, with MAP 1.000")
            expect(page.locator(f"#{chooser}")).to_have_value(before)
