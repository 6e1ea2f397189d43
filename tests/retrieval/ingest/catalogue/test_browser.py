from playwright.sync_api import expect

from retrieval.collections import services
from tests.browser import click_through, open_page
from tests.builders import picture_bytes, run_jobs

TABLE = """number;Image;Name;colour
1;photos/a.jpg;<b>Cap</b>;Red
2;https://unlisted.invalid/b.jpg;Jacket;Blue
3;photos/gone.jpg;Scarf;Green
"""


def test_from_a_drop_through_the_preview_to_the_images(
    transactional_db, live_server, owner_client, owner, request, tmp_path, monkeypatch
):
    shop = services.create_collection("shop", owner)
    (tmp_path / "shop.csv").write_text(TABLE)
    (tmp_path / "a.jpg").write_bytes(picture_bytes())
    session = owner_client.cookies["sessionid"].value
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with open_page(request.getfixturevalue("browser"), live_server, session) as page:
        page.goto(shop.get_absolute_url())
        click_through(page.get_by_role("link", name="import it as a catalogue"))
        with page.expect_event("load"):
            page.get_by_label("Choose files").set_input_files([tmp_path / "shop.csv", tmp_path / "a.jpg"])
        expect(page.get_by_role("alert")).to_contain_text("no column called id")
        with page.expect_event("load"):
            page.get_by_label("Column of the id").select_option("number")
        expect(page.get_by_text("Some pictures are on unlisted.invalid")).to_be_visible()
        page.get_by_label("colour", exact=True).check()
        click_through(page.get_by_role("button", name="Import"))
        with live_server.turn:
            run_jobs()
        expect(page.get_by_text("3 added.")).to_be_visible()
        expect(page.get_by_text("The file photos/gone.jpg neither came")).to_be_visible()
        expect(page.get_by_label("colour", exact=True)).to_be_checked()
        click_through(page.get_by_role("link", name="Pictures", exact=True))
        expect(page.locator(".tile")).to_have_text(["<b>Cap</b>", "Jacket", "Scarf"])
        page.wait_for_function(
            "() => [...document.querySelectorAll('.tile img')].every((img) => img.naturalWidth)"
        )
        click_through(page.locator(".tile").last)
        expect(page.get_by_role("row", name="colour")).to_contain_text("Green")

        # A picture that the server has no room to make yet is asked for again.
        page.route("**/large.jpg", lambda route: route.fulfill(status=503), times=1)
        page.reload()
        page.wait_for_function("() => document.querySelector('img.large').naturalWidth")
        assert ["503" in problem for problem in page.problems] == [True]
        page.problems.clear()
