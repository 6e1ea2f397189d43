from django.urls import reverse

from cbir_site.accounts import people
from tests.judging.judgments.assessors import Assessor, always


def test_a_removed_users_name_leaves_the_agreement_page_at_once(study, owner_client):
    study.assessors_per_image = 2
    study.save()
    leaving, staying = Assessor(study, "carla"), Assessor(study, "dora")
    for assessor in (leaving, staying):
        assessor.judge_all(study.topics.first(), always("relevant"))
    page = reverse("team-agreement", args=[study.pk])
    assert "carla and dora" in owner_client.get(page).text
    people.remove(leaving.user)
    after = owner_client.get(page).text
    assert "carla" not in after and f"dora and removed user {leaving.user.pk}" in after
