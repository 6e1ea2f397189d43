from itertools import combinations

import krippendorff
import numpy as np
import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score, f1_score

from judging.judgments.recording import Mark, import_labels, record
from judging.setup.services import change_settings
from judging.studies.models import Query
from judging.team import agreement, quality
from judging.team.votes import votes_of
from tests.judging.judgments.assessors import Assessor, always
from tests.judging.scoring import trec_dl
from tests.requirements import real_data


@pytest.fixture
def topic(study):
    change_settings(study, scale=["No", "Near", "Good", "Best"], threshold=2)
    return study.topics.get(title="red")


def test_gold_and_audits_ask_for_the_very_grade(study, topic, owner):
    first, second = topic.items.values_list("image", flat=True)[:2]
    quality.set_gold(topic, [(first, Mark("grade_3")), (second, Mark("grade_2"))], owner)
    assessor, auditor = Assessor(study, "assessor"), Assessor(study, "auditor", "researcher")
    assessor.judge_all(topic, always("grade_2"))
    assert quality.records(study, votes_of(study))[assessor.user.pk].gold == quality.Accuracy(1, 2)
    quality.draw_audit(study, auditor.user, 4)
    auditor.judge_all(topic, always("grade_3"))
    assert quality.audit_result(votes_of(study), study.label_rule) == quality.Accuracy(0, 4)


def test_the_adjudicator_sees_each_judges_grade(study, topic, owner, owner_client):
    image = topic.items.first().image_id
    record(topic, [(image, Mark("grade_3"))], owner)
    import_labels(topic, {image: 1}, "file")
    [tile] = owner_client.get(reverse("team-adjudication", args=[study.pk])).context["tiles"]
    assert tile["remarks"] == [f"3 Best · {owner}", "1 Near · import: file"]


def test_the_eight_further_judges_of_trec_dl_agree_as_the_oracles_say(owner):
    files = sorted((real_data("trec-dl") / "dl19/second-human-labels/agreement-round").iterdir())
    study = trec_dl.make_study(owner, runs=False)
    study.judges.update(counts=False)
    topics = {query.outside_id: query.topic for query in Query.objects.select_related("topic")}
    images, said = dict(study.images.values_list("name", "pk")), {}
    for file in files:
        lines = [line.split() for line in file.read_text().splitlines()]
        said[f"import: {file.stem}"] = grades = {(topic, doc): int(grade) for topic, _, doc, grade in lines}
        for number in {topic for topic, _ in grades}:
            own = {images[doc]: grade for (topic, doc), grade in grades.items() if topic == number}
            import_labels(topics[number], own, file.stem)
    said = {name: np.array([grades[case] for case in sorted(grades)]) for name, grades in said.items()}
    votes = votes_of(study)
    expected = krippendorff.alpha(list(said.values()), level_of_measurement="ordinal")
    assert (agreement.overall(votes).images, agreement.overall(votes).alpha) == (188, pytest.approx(expected))
    pairs = {pair.name: (pair.kappa, pair.alpha, pair.positive) for pair in agreement.by_pair(votes)}
    assert len(pairs) == 28
    for names in combinations(said, 2):
        both = np.array([said[name] for name in names])
        kappa = cohen_kappa_score(*both, weights="quadratic", labels=range(4))
        alpha = krippendorff.alpha(both, level_of_measurement="ordinal")
        assert pairs[" and ".join(names)] == pytest.approx((kappa, alpha, f1_score(*both >= study.threshold)))
