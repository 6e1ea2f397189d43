import re

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from cbir_common.errors import InputError
from cbir_site.accounts import invitations, people
from cbir_site.accounts.models import Invitation
from judging.judgments.models import Judgment
from judging.setup.members import set_role
from judging.setup.services import create_study
from tests.judging.judgments.assessors import Assessor

PASSWORD = "a long phrase 1"


def link_in(response):
    return re.search(r"/join/[\w-]+/", response.text)[0]


def join(link, name):
    client = Client()
    return client, client.post(link, {"username": name, "password1": PASSWORD, "password2": PASSWORD})


@pytest.fixture
def link(owner_client, study):
    return link_in(owner_client.post(f"/studies/{study.pk}/team/invite", {"role": "assessor", "count": 1}))


def test_the_first_link_makes_one_administrator_and_no_more(db):
    replaced, secret = invitations.invite_first_administrator(), invitations.invite_first_administrator()
    assert join(f"/join/{replaced}/", "early")[1].status_code == 400
    join(f"/join/{secret}/", "first")
    assert join(f"/join/{secret}/", "second")[1].status_code == 400
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]
    assert invitations.invite_first_administrator() is None


def test_an_invited_assessor_lands_on_their_queue_and_sees_nothing_else(link, study):
    client, _ = join(link, "assessor-1")
    page = client.get("/", follow=True)
    assert page.redirect_chain[-1][0] == "/judge/"
    assert "red" in page.text and "Collections" not in page.text
    assert link.split("/")[2] not in str(list(Invitation.objects.values()))


def test_a_link_expires(link):
    Invitation.objects.update(expires=timezone.now())
    assert "has expired" in Client().get(link).text


def test_a_link_dies_with_its_authors_role(link, study, owner):
    set_role(study, User.objects.create_user("successor"), "owner")
    set_role(study, owner, "researcher")
    assert join(link, "assessor-1")[1].status_code == 400


def test_accepting_never_lowers_a_role(link, study, owner_client):
    owner_client.post(link, {})
    assert study.memberships.get().role == "owner"


def test_a_reset_link_sets_a_password_and_ends_other_sessions(link, study, owner_client):
    old, _ = join(link, "assessor-1")
    user = User.objects.get(username="assessor-1")
    reset = link_in(owner_client.post(f"/studies/{study.pk}/team/{user.pk}/reset"))
    Client().post(reset, {"new_password1": "another phrase 2", "new_password2": "another phrase 2"})
    user.refresh_from_db()
    assert user.check_password("another phrase 2")
    assert old.get("/judge/").status_code == 302


def test_an_owner_cannot_reset_an_account_that_opens_more_than_their_own_studies(link, study, owner_client):
    join(link, "assessor-1")
    shared, stranger = User.objects.get(username="assessor-1"), User.objects.create_user("stranger")
    set_role(create_study("other", study.collection, User.objects.create_user("other")), shared, "assessor")
    set_role(study, stranger, "assessor")
    for user in (shared, stranger):
        assert owner_client.post(f"/studies/{study.pk}/team/{user.pk}/reset").status_code == 403
    assert "Reset password" not in owner_client.get(f"/studies/{study.pk}/team/").text


@pytest.mark.parametrize(
    "widen",
    [
        lambda study, user: set_role(study, user, "researcher"),
        lambda study, user: people.set_site_role(user, "researcher"),
        lambda study, user: people.set_site_role(user, "administrator"),
        lambda study, user: study.collection.readers.add(user),
        lambda study, user: study.collection.owners.add(user),
    ],
)
def test_a_reset_is_offered_only_while_it_is_allowed(link, study, owner_client, widen):
    join(link, "assessor-1")
    user, team = User.objects.get(username="assessor-1"), f"/studies/{study.pk}/team/"
    assert "Reset password" in owner_client.get(team).text
    widen(study, user)
    assert "Reset password" not in owner_client.get(team).text
    assert owner_client.post(f"{team}{user.pk}/reset").status_code == 403


def test_guessing_locks_out_one_name_and_not_the_whole_lab(db, client):
    for name in ("one", "two"):
        User.objects.create_user(name, password=PASSWORD)
    for _ in range(8):
        client.post("/sign-in/", {"username": "one", "password": "wrong"})
    assert client.post("/sign-in/", {"username": "one", "password": PASSWORD}).status_code == 429
    assert client.post("/sign-in/", {"username": "two", "password": PASSWORD}).status_code == 302


def test_removing_a_user_keeps_their_judgments_and_labels(study):
    assessor, topic = Assessor(study, "assessor-1"), study.topics.first()
    seen = assessor.judge_all(topic)
    people.remove(assessor.user)
    assert Judgment.objects.count() == topic.items.filter(label__isnull=False).count() == len(seen)
    assert not User.objects.filter(username="assessor-1").exists()
    assert assessor.client.get("/judge/").status_code == 302


def test_the_last_administrator_stays(db):
    with pytest.raises(InputError, match="needs an administrator"):
        people.remove(User.objects.create_superuser("only"))


def test_the_admin_panel_shows_history_and_cannot_change_it(study, admin_client):
    Assessor(study, "assessor-1").judge_all(study.topics.first())
    lists = re.findall(r'href="(/admin/\w+/\w+/)"', admin_client.get("/admin/").text)
    assert len(set(lists)) >= 10
    assert {admin_client.get(url).status_code for url in lists} == {200}
    judgment = f"/admin/judging/judgment/{Judgment.objects.first().pk}"
    assert admin_client.get(f"{judgment}/change/").status_code == 200
    assert admin_client.post(f"{judgment}/change/", {"verdict": "undone"}).status_code == 403
    assert admin_client.post(f"{judgment}/delete/", {"post": "yes"}).status_code == 403


def test_a_strangers_upload_is_refused_before_it_is_read(db, client):
    answer = client.post("/sign-in/", {"file": SimpleUploadedFile("large", bytes(2 << 20))})
    assert (answer.status_code, answer.wsgi_request._read_started) == (401, False)


def test_setting_a_password_by_link_spends_the_other_links_to_that_account(owner, admin_user, client):
    lost, used = (invitations.invite("reset", admin_user, user=owner) for _ in range(2))
    client.post(f"/join/{used}/", dict.fromkeys(("new_password1", "new_password2"), "another long phrase"))
    owner.refresh_from_db()
    assert owner.check_password("another long phrase")
    assert client.get(f"/join/{lost}/").status_code == 400
