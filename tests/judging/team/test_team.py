import random

import pytest
from django.contrib.auth.models import User

from cbir_common.errors import InputError
from judging.evaluation.measures import measure
from judging.judgments import recording
from judging.judgments.labels import Rules, grade_by_rule, tallies
from judging.judgments.models import GRADES, Judgment, verdict_names
from judging.scoring.run_sets import run_set_of
from judging.setup import judges
from judging.setup.services import change_settings, withdraw_image
from judging.setup.topics import revise
from judging.team import agreement, quality, workload
from judging.team.votes import votes_of
from tests.judging.judgments.assessors import Assessor, always, by_folder, image_of


def contrary(topic, image):
    return "not_relevant" if by_folder(topic, image) == "relevant" else "relevant"


@pytest.fixture
def topic(study):
    return study.topics.get(title="red")


def labels(topic):
    return dict(topic.items.values_list("image", "label"))


def test_gold_is_mixed_in_for_everyone_and_measures_them(study, topic, owner):
    images = [item.image for item in topic.items.all()[:2]]
    quality.set_gold(topic, [(image.pk, recording.Mark(by_folder(topic, image))) for image in images], owner)
    careful, careless = Assessor(study, "assessor-1"), Assessor(study, "assessor-2")
    change_settings(study, assessors_per_image=2)
    assert set(images) < set(careful.judge_all(topic)) & set(careless.judge_all(topic, contrary))
    records = quality.records(study, votes_of(study))
    assert records[careful.user.pk].gold == quality.Accuracy(2, 2)
    assert records[careless.user.pk].gold == quality.Accuracy(0, 2)
    assert all(labels(topic)[image.pk] == (image.folder == "red") for image in images)


def test_setting_work_aside_is_reversible(study, topic):
    careless = Assessor(study, "assessor-1")
    seen = careless.judge_all(topic, contrary)
    before = labels(topic)
    judges.switch(judges.person(study, careless.user), counts=False)
    assert set(labels(topic).values()) == {None}
    assert len(Assessor(study, "assessor-2").page(topic)["tiles"]) == len(seen)
    assert careless.page(study.topics.get(title="blue"))["tiles"] == []
    judges.switch(judges.person(study, careless.user), counts=True)
    assert (labels(topic), Judgment.objects.count()) == (before, len(seen))


def test_an_audit_measures_labels_without_changing_them(study, topic):
    Assessor(study, "assessor-1").judge_all(topic, always("relevant"))
    auditor = Assessor(study, "researcher", "researcher")
    assert quality.draw_audit(study, auditor.user, 12) == 12
    audited = auditor.judge_all(topic)
    right = sum(image.folder == "red" for image in audited)
    assert quality.audit_result(votes_of(study), study.label_rule) == quality.Accuracy(right, 12)
    assert set(labels(topic).values()) == {True}
    assert topic.items.filter(disputed=True).count() == 12 - right
    judges.switch(judges.person(study, auditor.user), counts=False)
    assert quality.audit_result(votes_of(study), study.label_rule) == quality.Accuracy(0, 0)


def test_the_page_shows_agreement_and_whose_labels_change_the_leader(study, owner_client):
    change_settings(study, assessors_per_image=3)
    for name, decide in {"assessor-1": by_folder, "assessor-2": by_folder, "assessor-3": contrary}.items():
        assessor = Assessor(study, name)
        for topic in study.topics.all():
            assessor.judge_all(topic, decide)
    votes = votes_of(study)
    pairs = {pair.name: pair for pair in agreement.by_pair(votes)}
    assert pairs["assessor-1 and assessor-2"].kappa == 1
    assert pairs["assessor-1 and assessor-3"].positive == 0
    leaders = {row.name: row.leader for row in agreement.viewpoints(run_set_of(study), votes, measure("map"))}
    assert (leaders["assessor-1"], leaders["assessor-3"]) == ("color", "texture")
    assert "depends on whose labels" in owner_client.get(f"/studies/{study.pk}/team/agreement/").text


def test_the_forecast_for_a_depth_is_what_that_depth_then_pools(study):
    change_settings(study, assessors_per_image=2)
    for cost in workload.costs(study, [3, 15], pace=3):
        change_settings(study, depth=cost.depth)
        assert cost.pool == run_set_of(study).pool_size
        assert cost.time.total_seconds() == cost.pool * 2 * 3


def test_gold_images_do_not_count_as_agreement(study, topic, owner):
    image = topic.items.first().image
    quality.set_gold(topic, [(image.pk, recording.Mark("relevant"))], owner)
    first, second = Assessor(study, "assessor-1"), Assessor(study, "assessor-2")
    change_settings(study, assessors_per_image=2)
    count = len(first.judge_all(topic))
    assert image in second.judge_all(topic)
    votes = votes_of(study)
    assert agreement.overall(votes).images == agreement.by_pair(votes)[0].images == count - 1


def test_a_withdrawn_image_leaves_open_pages_gold_audits_and_adjudication(study, topic, owner, owner_client):
    gold, disputed, labelled, leased = (item.image for item in topic.items.all()[:4])
    quality.set_gold(topic, [(gold.pk, recording.Mark("relevant"))], owner)
    marks = [(disputed.pk, recording.Mark("cannot_judge")), (labelled.pk, recording.Mark("relevant"))]
    recording.record(topic, marks, owner)
    assessor = Assessor(study, "assessor-1", "researcher")
    assert {gold, leased} < set(map(image_of, assessor.page(topic)["tiles"]))
    for image in (gold, disputed, labelled, leased):
        withdraw_image(study, image)
    with pytest.raises(InputError, match="nothing for you to audit"):
        quality.draw_audit(study, assessor.user, 5)
    assert not {gold, leased} & set(assessor.judge_all(topic))
    page = owner_client.get(f"/studies/{study.pk}/team/adjudication/", {"topic": topic.pk}).context
    assert (page["tiles"], page["topic"].count) == ([], 0)


def test_a_topic_that_was_sent_back_can_be_audited_afresh(study, topic, owner):
    assessor, auditor = Assessor(study, "assessor-1"), Assessor(study, "researcher", "researcher")
    for _ in range(2):
        count = len(assessor.judge_all(topic))
        assert quality.draw_audit(study, auditor.user, 100) == count == len(auditor.judge_all(topic))
        assert quality.audit_result(votes_of(study), study.label_rule) == quality.Accuracy(count, count)
        revise(topic, owner, title="red", criteria="Stricter.", send_back=True)


@pytest.mark.parametrize("scale", [["No", "Yes"], ["No", "Near", "Good", "Best"]])
def test_votes_hold_the_last_words_that_labels_are_derived_from(study, topic, scale):
    change_settings(study, scale=scale)
    people = [User.objects.create_user(f"assessor-{number}") for number in range(3)]
    images, choose = list(topic.items.values_list("image", flat=True)), random.Random(0).choice
    for turn in range(120):
        if turn == 60:
            votes_of(study)  # so that the rest is read as a change
        marks = [(choose(images), recording.Mark(choose([*verdict_names(study), "undone"])))]
        recording.record(
            topic, marks, choose(people), choose(["open", "open", "open", "audit", "adjudication", "gold"])
        )
    recording.import_labels(topic, dict.fromkeys(images[:5], True), "audit")
    topic.items.filter(image__in=images[::2]).update(gold=True)
    judges.switch(judges.person(study, people[0]), counts=False)
    judges.switch(judges.person(study, people[1]), rulings_count=False)
    votes, rules = votes_of(study), Rules.of(topic.pk)
    tally, unruled = tallies(Judgment.objects.all(), rules), votes.by_rule(study.label_rule)
    for at, image in enumerate(votes.images):
        one, own = tally[(item := topic.items.get(image=image)).pk], votes.only(votes.case == at)
        said = {votes.judges[judge]: grade for judge, grade in zip(own.judge, own.said, strict=True)}
        said.pop(people[0].pk, None)
        assert said == {judge: GRADES.get(verdict, -1) for judge, verdict in one.verdicts.items()}
        assert votes.gold[at] == (GRADES.get(one.gold or one.ruling, -1) if item.gold else -1)
        assert votes.audit[at] == GRADES.get(one.audit, -1)
        assert unruled[at] == (
            -1 if (grade := grade_by_rule(study.label_rule, one.grades)) is None else grade
        )
    assert len(votes.images) >= len(tally) > 10
