"""Judging many typed queries on a graded scale, over a catalogue."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from benchmarks.many_topics import make_study
from judging.judgments.models import Judgment, PoolItem
from judging.studies.models import Query
from retrieval.collections.models import Image
from tests.browser import chromium, open_page
from tests.judging.judgments.assessors import Assessor, always


def query_set(owner, collection, queries):
    """Each query pools four images."""
    return make_study(owner, queries, runs=1, depth=4, judged=0, graded=True, collection=collection)


def onward(assessor, topic, showing=()):
    body = {"showing": list(showing), "onward": True}
    return assessor.client.post(f"{topic.get_absolute_url()}judge/page", body, "application/json").json()


def test_the_next_query_is_one_that_no_colleague_holds_and_the_last_leads_to_the_first(owner, collection):
    study = query_set(owner, collection, 4)
    topics, me, colleague = list(study.topics.all()), Assessor(study, "me"), Assessor(study, "colleague")
    colleague.page(topics[2])
    showing, titles = [me.page(topics[1])["page"]], []
    for last in (topics[1], topics[3]):
        answer = onward(me, last, showing)
        showing.append(answer["page"])
        titles.append(answer["topic"]["title"])
    assert titles == ["query 3", "query 0"]
    assert onward(me, topics[0], showing)["tiles"] == []


def test_assessors_see_only_the_chosen_fields_and_never_why_a_picture_is_missing(owner, collection):
    study = query_set(owner, collection, 1)
    topic, me = study.topics.get(), Assessor(study, "me")
    collection.shown_fields = ["colour"]
    collection.save()
    fields = {"colour": "red", "margin": "secret"}
    Image.objects.update(title="secret", fields=fields, blob=None, address="secret.jpg", problem="secret")
    [tile, *_] = me.page(topic)["tiles"]
    assert tile == {"tile": tile["tile"], "verdict": "", "fields": [["colour", "red"]], "picture": "failed"}
    assert b"secret" not in me.client.get(f"/judge/tiles/{tile['tile']}/thumb.jpg").content
    me.judge_all(topic, always("grade_1"))
    history = me.client.get(f"{topic.get_absolute_url()}judge/history/?verdict=grade_1")
    assert len(history.context["tiles"]) == 4
    assert "secret" not in history.text


def test_the_assessors_pages_do_not_grow_with_the_queries(owner, collection):
    costs = []
    for count in (60, 600):
        study = query_set(owner, collection, count)
        me, topic = Assessor(study, f"judge of {count}"), study.topics.first()
        me.judge_all(topic, always("grade_0"))
        with CaptureQueriesContext(connection) as queries:
            urls = "/judge/", f"/judge/?study={study.pk}", f"/studies/{study.pk}/judge/"
            pages = [me.client.get(url, follow=True).text for url in urls]
            assert onward(me, topic)["topic"]["title"] == "query 1"
            costs.append((len(queries), sum(map(len, pages))))
        assert f"1 done, {count - 1} left" in pages[0]
        assert "<q>query 1</q>" in pages[2]
    assert costs[1] == (costs[0][0], pytest.approx(costs[0][1], rel=0.02))
    for choice, titles in (("show=done", ["query 0"]), ("q=Y+599", ["query 599"])):
        cards = me.client.get(f"/judge/?study={study.pk}&{choice}").context["section"].cards
        assert [topic.title for topic, _ in cards] == titles


def test_grading_flows_from_query_to_query(
    transactional_db, live_server, owner, owner_client, collection, monkeypatch
):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    study = query_set(owner, collection, 3)
    first, second, third = study.topics.all()
    Query.objects.filter(topic=second).update(text="<b>red</b> shoes")
    Image.objects.update(title="<i>A title</i>")
    late, lost = (
        Image.objects.create(collection=collection, name=name, address=name, problem=problem)
        for name, problem in (("late", ""), ("lost", "404"))
    )
    PoolItem.objects.bulk_create(PoolItem(topic=third, image=image, pooled=True) for image in (late, lost))
    session = Assessor(study, "me").client.cookies["sessionid"].value
    owners_session = owner_client.cookies["sessionid"].value

    def confirm():
        page.locator("#grid img").evaluate_all("all => Promise.all(all.map((one) => one.decode()))")
        page.clock.fast_forward(500)
        page.keyboard.press("Shift+Enter")

    with chromium() as browser, open_page(browser, live_server, session) as page:
        page.clock.install()
        page.goto(f"/studies/{study.pk}/judge/", wait_until="networkidle")
        headline, tiles = page.locator("h1"), page.locator("#grid .tile")
        expect(tiles.first).to_contain_text("<i>A title</i>")
        page.keyboard.type("3491")
        expect(tiles.first).to_have_attribute("data-badge", "3 Perfect")
        expect(page.locator("#rest")).to_have_text("The rest are “Irrelevant” (2)")
        confirm()
        # Without waiting: the next query was there already.
        assert headline.inner_text() == "<b>red</b> shoes"
        page.keyboard.press("u")
        expect(headline).to_have_text("query 0")
        page.keyboard.press("2")
        confirm()
        assert page.url.endswith(f"/topics/{second.pk}/judge/")
        tiles.last.get_by_role("button", name="Good").click()
        confirm()
        expect(headline).to_have_text("query 2")
        confirm()
        expect(page.locator("#notices")).to_contain_text("have not loaded yet")
        with live_server.turn:
            Image.objects.filter(pk=late.pk).update(blob=collection.images.exclude(blob=None)[0].blob)
        expect(page.locator("[data-picture=awaited]")).to_have_count(0)
        confirm()
        expect(page.locator("#finished")).to_contain_text("Nothing left for you in this study")
        expect(page.locator("[data-save-state]")).to_have_text("✓ All saved")

        page.context.add_cookies([{"name": "sessionid", "value": owners_session, "url": live_server.url}])
        page.goto(f"/studies/{study.pk}/team/gold/?topic={third.pk}", wait_until="networkidle")
        gold = page.locator(f".tile[data-image='{late.pk}']")
        expect(gold).to_have_attribute("data-badge", "0 Irrelevant")
        gold.locator("a").press("2")
        expect(gold).to_have_attribute("data-badge", "2 Good")

    assert sorted(first.items.values_list("grade", flat=True)) == [0, 1, 2, 3]
    assert sorted(second.items.values_list("grade", flat=True)) == [0, 0, 0, 2]
    assert third.items.filter(grade=0).count() == 4
    assert third.items.get(gold=True).grade == 2
    assert Judgment.objects.get(item__image=lost).verdict == "cannot_judge"
