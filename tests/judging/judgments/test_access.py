from django.contrib.sessions.models import Session
from django.utils import timezone

from judging.judgments.models import Judgment
from judging.pages import deletion
from tests.judging.judgments.assessors import Assessor, mark


def test_an_id_too_large_for_any_column_is_not_found(study, owner_client):
    assert owner_client.get(f"/studies/{2**64}/revision").status_code == 404
    assert owner_client.get(f"/studies/{study.pk}/topics/{2**40}/judge/").status_code == 404


def test_an_expired_session_or_a_closed_account_is_signed_out(owner, owner_client):
    assert owner_client.get("/judge/").status_code == 200
    owner.is_active = False
    owner.save()
    assert owner_client.get("/judge/").status_code == 302
    owner.is_active = True
    owner.save()
    owner_client.force_login(owner)
    Session.objects.update(expire_date=timezone.now())
    assert owner_client.get("/judge/").status_code == 302


def test_marking_under_a_deleted_study_says_so_and_stores_nothing(study, owner_client, owner):
    topic, assessor = study.topics.first(), Assessor(study, "assessor")
    tile, image = assessor.page(topic)["tiles"][0], study.images.first().pk
    deletion.delete_study(study, study.name)
    assert "deleted" in str(assessor.send([mark(tile, "relevant")]).json()["refused"])
    body = {"user": owner.pk, "marks": [mark(tile, "relevant", image=image)]}
    for end in ("marks", "judge/page", "judge/renew"):
        url = f"{topic.get_absolute_url()}{end}"
        answer = owner_client.post(url, body, "application/json", headers={"Accept": "application/json"})
        assert (answer.status_code, "deleted" in answer.json()["error"]) == (404, True)
    assert not Judgment.objects.exists()
