"""What is typed is kept, and a role changes only on purpose."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from judging.setup.members import set_role
from judging.setup.services import create_study
from tests import builders
from tests.browser import chromium, click_through, open_page


@pytest.fixture
def session(transactional_db, admin_client, data_folder):
    return admin_client.cookies["sessionid"].value


def press(page, name):
    click_through(page.get_by_role("button", name=name, exact=True))


def test_typing_outlives_a_refusal_an_upload_and_a_link(live_server, session, study, owner, tmp_path):
    topic = study.topics.get(title="red")
    regions = create_study("shapes", study.collection, owner, kind="regions")
    (query := tmp_path / "query.jpg").write_bytes(builders.picture_bytes(seed=99))
    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.goto(f"/studies/{study.pk}/topics/")
        page.get_by_text("Write a new topic").click()
        page.get_by_label("Title").fill("red")
        page.get_by_label("Criteria").fill("Ripe.\nNot pink.")
        press(page, "Add topic")
        expect(page.locator("#notices")).to_contain_text("already has a topic")
        expect(page.get_by_label("Criteria")).to_have_value("Ripe.\nNot pink.")
        page.get_by_label("Title").fill("ripe")
        press(page, "Add topic")
        page.goto(f"/studies/{study.pk}/topics/")
        expect(page.get_by_label("Criteria")).to_have_value("")

        page.goto(topic.get_absolute_url())
        page.get_by_label("Criteria").fill("Crimson too.")
        with page.expect_event("load"):
            page.get_by_label("Choose files").set_input_files(query)
        expect(page.get_by_label("Criteria")).to_have_value("Crimson too.")
        page.goto("/studies/")
        page.goto(topic.get_absolute_url())
        expect(page.get_by_label("Criteria")).to_have_value("Crimson too.")
        page.get_by_role("button", name="Discard it").click()
        page.reload()
        expect(page.get_by_label("Criteria")).to_have_value(topic.criteria)

        page.goto(f"/studies/{regions.pk}/regions/classes/")
        page.locator("textarea").fill(classes := "cat\n" + "x" * 101)
        press(page, "Add classes")
        expect(page.locator("#notices .error")).to_be_visible()
        expect(page.locator("textarea")).to_have_value(classes)


def test_an_old_tab_saves_only_the_settings_that_were_changed_in_it(live_server, session, study):
    with (
        chromium() as browser,
        open_page(browser, live_server, session) as old,
        open_page(browser, live_server, session) as new,
    ):
        for page in (old, new):
            page.goto(f"/studies/{study.pk}/settings/")
        new.get_by_label("Depth").fill("4")
        press(new, "Save settings")
        old.get_by_label("Name", exact=True).fill("Renamed")
        press(old, "Save settings")
    study.refresh_from_db()
    assert (study.name, study.depth) == ("Renamed", 4)


def test_a_role_changes_only_when_that_is_confirmed(live_server, session, study):
    set_role(study, assessor := User.objects.create_user("assessor"), "assessor")
    with chromium() as browser, open_page(browser, live_server, session) as page:
        for address, key in (("/people/", "ArrowDown"), (f"/studies/{study.pk}/team/", "ArrowUp")):
            page.goto(address)
            row = page.get_by_role("row").filter(has=page.locator("th", has_text="assessor")).first
            row.get_by_role("combobox").press(key)
            row.get_by_role("button", name="Change the role").click()  # and the question is dismissed
            page.reload()
            expect(row.get_by_role("combobox")).not_to_have_value("researcher")
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
        row.get_by_role("combobox").select_option("researcher")
        click_through(row.get_by_role("button", name="Change the role"))
    assert asked == ["Change the role of assessor in this study to researcher?"]
    assert assessor.memberships.get().role == "researcher" and not assessor.user_permissions.exists()
