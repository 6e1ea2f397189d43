import uuid
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from judging.judgments import queue
from judging.judgments.compiled import compiled
from judging.judgments.models import Assignment
from judging.studies.models import Study


def study_named(name):
    return Study.objects.filter(name=name)


def leased(page, before):
    tiles = Assignment.objects.filter(page=page, lease_ends__lt=before).order_by("token")
    return tiles.values_list("token", "lease_ends", "audit", "item__priority")


def test_a_compiled_query_gives_what_the_queryset_gives(study, owner):
    [found] = compiled(study_named)(study.name)
    study.refresh_from_db()
    assert [getattr(found, f.attname) for f in Study._meta.concrete_fields] == [
        getattr(study, f.attname) for f in Study._meta.concrete_fields
    ]
    assert compiled(study_named)("' OR 1 = 1 -- %s") == []

    page, rows = queue.next_page(owner, study.topics.first())[0].page, compiled(leased)
    now, tomorrow = timezone.now(), timezone.now() + timedelta(days=1)
    assert rows(page, tomorrow) == list(leased(page, tomorrow)) != []
    assert rows(page, now) == rows(uuid.uuid4(), tomorrow) == []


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
