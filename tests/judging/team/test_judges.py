"""Setting work aside, rulings and gold, and the figures on the team's pages."""

import re
from html import unescape

import pytest
from django.urls import reverse

from judging.judgments import recording
from judging.judgments.marks import Mark
from judging.judgments.models import Judgment, PoolItem
from judging.judgments.recording import import_labels
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import study_state_of
from judging.setup import judges
from judging.setup.services import change_settings, withdraw_image
from judging.team import quality, ruling_views
from tests.builders import run_jobs
from tests.judging.judgments.assessors import Assessor, always, by_folder, image_of, mark


@pytest.fixture
def topic(study):
    return study.topics.get(title="red")


@pytest.fixture
def see(owner_client, study):
    return lambda name, **query: owner_client.get(reverse(name, args=[study.pk]), query).context


@pytest.fixture
def switch(owner_client, study):
    return lambda person, **form: owner_client.post(
        reverse("team-set-aside", args=[study.pk, person.user.pk]), form
    )


def rule(person, topic, image, verdict, page="topic-rulings"):
    marks = [mark({"tile": None}, verdict, image=image.pk)]
    url = reverse(page, args=[topic.study_id, topic.pk])
    return person.client.post(url, {"user": person.user.pk, "marks": marks}, "application/json")


def state(topic, image):
    return topic.items.values_list("label", "gold").get(image=image)


def test_undoing_gold_brings_back_the_earlier_ruling(study, topic):
    first, second = Assessor(study, "first", "researcher"), Assessor(study, "second", "researcher")
    image = topic.items.first().image
    rule(first, topic, image, "relevant")
    for verdict in ("relevant", "not_relevant"):
        rule(second, topic, image, verdict, "team-gold-marks")
    assert state(topic, image) == (False, True)
    rule(second, topic, image, "undone", "team-gold-marks")
    assert state(topic, image) == (True, False)


def test_gold_of_the_first_release_can_be_undone_and_stays_a_ruling(study, topic):
    person, image = Assessor(study, "first", "researcher"), topic.items.first().image
    rule(person, topic, image, "relevant")
    topic.items.filter(image=image).update(gold=True)
    rule(person, topic, image, "undone", "team-gold-marks")
    assert state(topic, image) == (True, False)


def test_rulings_have_a_switch_of_their_own(study, topic, switch, see):
    person = Assessor(study, "adjudicator", "researcher")
    judged, ruled, later = person.judge_all(topic, always("relevant"))[:3]
    rule(person, topic, ruled, "not_relevant")

    def labels():
        return [state(topic, image)[0] for image in (judged, ruled, later)]

    switch(person)
    rule(person, topic, later, "not_relevant")
    assert labels() == [None, False, False]
    switch(person, rulings="")
    assert labels() == [None, None, None]
    judge, record = see("team-judges")["people"][0]
    assert (judge.user, judge.rulings_count, record.rulings) == (person.user, False, 2)
    assert "Your rulings are set aside" in rule(person, topic, judged, "relevant").text
    switch(person, rulings="", restore="")
    switch(person, restore="")
    assert labels() == [True, False, False]


@pytest.mark.parametrize("name", ["team-adjudication", "team-gold"])
def test_paging_shows_every_image_while_the_list_changes(study, owner, owner_client, monkeypatch, name):
    monkeypatch.setattr(ruling_views, "TILES_SHOWN", 4)
    for one in study.topics.all():
        images = list(one.items.values_list("image", flat=True))
        if name == "team-gold":
            quality.set_gold(one, [(image, Mark("relevant")) for image in images], owner)
        else:
            recording.record(one, [(image, Mark("cannot_judge")) for image in images], owner)
    person, topic = Assessor(study, "adjudicator", "researcher"), study.topics.first()
    unseen, query = {item.image for item in topic.items.all()}, ""
    assert len(unseen) > 8
    while unseen:
        page = owner_client.get(reverse(name, args=[study.pk]) + query)
        for tile in page.context["tiles"]:
            unseen.discard(tile["image"])
            undo = ("undone", "team-gold-marks") if name == "team-gold" else ("relevant",)
            rule(person, topic, tile["image"], *undo)
        if not (onward := re.search('rel="next" href="(.*?)"', page.text)):
            break
        query = unescape(onward[1])
        assert f"topic={topic.pk}" in query
    assert unseen == set()


def test_withdrawn_images_count_in_no_figure_of_the_team(study, topic, owner, see):
    gold, other_gold, contested = (item.image for item in topic.items.all()[:3])
    quality.set_gold(topic, [(one.pk, Mark(by_folder(topic, one))) for one in (gold, other_gold)], owner)
    change_settings(study, assessors_per_image=2)
    careful, slipping = Assessor(study, "careful"), Assessor(study, "slipping")
    count = len(careful.judge_all(topic))

    def slip(topic, image):
        is_relevant = (image.folder == "red") != (image in (gold, contested))
        return "relevant" if is_relevant else "not_relevant"

    slipping.judge_all(topic, slip)
    recording.record(topic, [(contested.pk, Mark(slip(topic, contested), note="Odd."))], slipping.user)
    auditor = Assessor(study, "auditor", "researcher")
    quality.draw_audit(study, auditor.user, 100)
    auditor.judge_all(topic)
    audited = topic.items.filter(assignments__audit=True).first().image
    assert see("team-agreement")["overall"].kappa < 1
    for image in (gold, contested, audited):
        withdraw_image(study, image)
    page = see("team-agreement")
    assert [(row.images, row.kappa) for row in (page["overall"], *page["pairs"])] == [(count - 4, 1)] * 2
    [record] = [record for user, _, record in see("team")["people"] if user == slipping.user]
    assert (record.judged, record.gold) == (count - 3, quality.Accuracy(1, 1))
    assert see("team-audit")["result"] == quality.Accuracy(count - 4, count - 4)
    assert list(see("team-adjudication")["notes"]) == []


def test_an_import_that_is_set_aside_leaves_the_agreement_page(study, topic, owner_client, see):
    truth = {item.image_id: item.image.folder == "red" for item in PoolItem.objects.filter(topic=topic)}
    for origin in ("one", "two"):
        import_labels(topic, truth, origin)
    import_labels(topic, {image: not yes for image, yes in truth.items()}, "wrong")
    assert len(see("team-agreement")["pairs"]) == 3
    owner_client.post(reverse("team-judges", args=[study.pk]), {"judge": study.judges.get(origin="wrong").pk})
    page = see("team-agreement")
    assert [(pair.name, pair.kappa) for pair in page["pairs"]] == [("import: one and import: two", 1)]
    assert (page["overall"].kappa, page["dissent"]) == (1, [])


def test_agreement_names_no_leader_while_results_names_none(study, topic, owner_client):
    for origin in ("one", "two"):
        import_labels(
            topic, {topic.items.filter(image__name__startswith="red").first().image_id: True}, origin
        )
    page = owner_client.get(reverse("team-agreement", args=[study.pk]))
    assert Scorecard.of(study_state_of(study)).comparison.winner is None
    assert page.context["viewpoints"] and not re.search(r" leads\.|leading run|Leader", page.text)


@pytest.mark.parametrize("strategy", ["sampling", "assisted"])
def test_a_budgets_queue_returns_when_an_import_is_set_aside(study, topic, strategy):
    change_settings(study, strategy=strategy, budget_percent=60)
    import_labels(topic, dict.fromkeys(study.images.values_list("pk", flat=True), False), "wrong")
    run_jobs()
    assessor = Assessor(study, "assessor")
    assert assessor.page(topic)["tiles"] == []
    judges.switch(study.judges.get(), counts=False)
    run_jobs()
    assert assessor.page(topic)["tiles"]


def test_starting_an_audit_twice_draws_one_sample(study, topic, owner_client, see):
    Assessor(study, "assessor").judge_all(topic)
    for _ in range(2):
        owner_client.post(reverse("team-audit", args=[study.pk]), {"count": 5})
    assert see("team-audit")["waiting"] == 5


@pytest.mark.parametrize(("pause", "counted"), [(720, False), (70, True)])
def test_a_break_before_confirming_a_page_is_not_judging_time(study, see, switch, pause, counted):
    person, (*others, last) = Assessor(study, "assessor"), study.topics.all()
    for topic in others:
        tiles = person.page(topic)["tiles"]
        for verdict in ("relevant", "not_relevant", "relevant"):
            person.send([mark(tile, verdict, seconds=0.8) for tile in tiles])
    quick, tiles = Judgment.objects.count(), person.page(last)["tiles"]
    person.send([mark(tile, by_folder(last, image_of(tile)), seconds=pause / len(tiles)) for tile in tiles])
    assert not Judgment.objects.filter(seconds=None).exists()
    pace = pytest.approx((0.8 * quick + pause) / (quick + len(tiles)) if counted else 0.8)
    assert see("team")["people"][0][2].seconds == see("team-workload")["measured"] == pace
    assert study_state_of(study).effort[1] == pace
    switch(person)
    assert see("team-workload")["measured"] is None
