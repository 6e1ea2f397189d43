from django.contrib.sessions.models import Session
from django.utils import timezone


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
