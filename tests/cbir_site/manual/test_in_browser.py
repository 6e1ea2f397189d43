from playwright.sync_api import expect

from tests.browser import chromium, click_through, open_page


def test_a_term_explains_itself_on_a_phone_and_leads_to_the_glossary(live_server, owner_client, study):
    session, phone = owner_client.cookies["sessionid"].value, {"width": 360, "height": 640}
    with chromium() as browser, open_page(browser, live_server, session, viewport=phone) as page:
        page.goto(f"/studies/{study.pk}/pooling/reusability/")
        assert page.locator("header.site").bounding_box()["height"] < 60
        first, second = page.locator("main .term").nth(0), page.locator("main .term").nth(1)
        explanation = page.locator("#explanation")

        first.press("Enter")
        expect(explanation).to_be_focused()
        expect(explanation).to_contain_text(first.get_attribute("data-explanation"))
        page.keyboard.press("Escape")
        expect(explanation).to_be_hidden()
        expect(first).to_be_focused()

        second.click()
        expect(explanation).to_be_in_viewport(ratio=1)
        second.click()
        expect(explanation).to_be_hidden()

        second.click()
        name = second.get_attribute("data-name")
        page.evaluate("import('/static/js/live.js').then((live) => live.refresh())")
        expect(explanation).to_contain_text(second.get_attribute("data-explanation"))
        click_through(explanation.get_by_role("link", name="Glossary"))
        expect(page.locator(":target")).to_have_text(name)
        expect(page.locator(":target")).to_be_in_viewport()
