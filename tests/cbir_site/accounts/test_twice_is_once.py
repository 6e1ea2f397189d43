import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from cbir_common.errors import InputError
from cbir_common.jobs import services as jobs
from cbir_site.accounts import invitations, people
from cbir_site.accounts.models import Invitation
from judging.runs.services import queue_runs, withdraw_run
from judging.setup.members import set_role
from judging.studies.models import Study
from retrieval.collections.services import share
from tests import builders
from tests.browser import open_page

PASSWORD = "a long phrase 1"


def form_on(client, page, **fields):
    """Sends the form of one rendering of the page, each time that it is called."""
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(page).text)[1]
    sent = fields | {"csrfmiddlewaretoken": token}
    return lambda action=page: client.post(action, sent, headers={"Referer": f"http://testserver{page}"})


def test_a_form_sent_twice_makes_one_study_and_leads_to_it(owner_client, collection):
    fields = {"name": "Hues", "collection": collection.pk, "question": "methods", "depth": 5}
    send = form_on(owner_client, "/studies/new/", **fields)
    assert send().url == send().url == f"/studies/{Study.objects.get().pk}/"
    form_on(owner_client, "/studies/new/", **fields)()
    assert Study.objects.count() == 2


def test_reloading_makes_no_second_token_or_link(owner_client, owner, study):
    token = form_on(owner_client, "/account/", name="nightly")
    links = form_on(owner_client, f"/studies/{study.pk}/team/", role="assessor", count=3)
    for _ in range(2):
        token("/account/tokens")
        links(f"/studies/{study.pk}/team/invite")
    assert (owner.tokens.count(), Invitation.objects.count()) == (1, 3)
    assert "carried out only once" in owner_client.get("/account/").text


def test_a_refused_form_can_be_sent_again(owner_client, study):
    add = form_on(owner_client, f"/studies/{study.pk}/team/", username="late", role="assessor")
    add(f"/studies/{study.pk}/team/role")
    late = User.objects.create_user("late")
    add(f"/studies/{study.pk}/team/role")
    assert late.memberships.get().role == "assessor"


def test_requests_side_by_side_make_one_study_and_one_account(site, browser, tmp_path):
    site.run("ingest", "hues", builders.picture_folder(tmp_path / "hues", each=1))
    twice = """async (form) => {
      const send = () => fetch(form.action, { method: "POST", body: new FormData(form) });
      return (await Promise.all([send(), send()])).map((answer) => new URL(answer.url).pathname);
    }"""
    with site, open_page(browser, site, site.session()) as page, open_page(browser, site) as guest:
        page.goto("/studies/new/")
        page.get_by_label("Name of the study").fill("Hues")
        page.get_by_label("Pictures", exact=True).select_option("1")
        assert page.locator("#new-study").evaluate(twice) == ["/studies/1/topics/"] * 2
        page.goto("/studies/1/team/")
        page.get_by_role("button", name="Make links").click()
        guest.goto(page.get_by_label("Secret 1").input_value())
        guest.get_by_label("Username").fill("Carla")
        for field in guest.locator("[type=password]").all():
            field.fill(PASSWORD)
        assert guest.locator("main form").evaluate(twice) == ["/judge/"] * 2


def test_a_spent_link_lets_in_only_the_person_who_used_it(admin_user):
    link = f"/join/{invitations.invite('researcher', admin_user)}/"

    def join(password):
        return Client().post(link, {"username": "Carla", "password1": password, "password2": password})

    join(PASSWORD)
    assert join(PASSWORD).wsgi_request.user.username == "Carla"
    assert join("another phrase 2").status_code == 400


def test_a_name_signs_in_and_is_locked_out_in_any_letter_case(db, client):
    User.objects.create_user("Carla", password=PASSWORD)
    assert Client().post("/sign-in/", {"username": "carla", "password": PASSWORD}).status_code == 302
    for name in ("carla", "CARLA", "cArla", "carlA") * 2:
        client.post("/sign-in/", {"username": name, "password": "wrong"})
    assert client.post("/sign-in/", {"username": "Carla", "password": PASSWORD}).status_code == 429


def test_a_method_is_run_once_until_its_index_changes(owner_client, study, owner):
    texture = study.runs.get(name="texture")
    answer = owner_client.post(f"/studies/{study.pk}/runs/", {"methods": ["texture", "shape"]}, follow=True)
    assert "1 run queued" in answer.text and "already has the results of texture" in answer.text
    jobs.cancel(study.runs.get(name="shape").job)
    withdraw_run(texture, owner)
    queue_runs(study, ["texture", "shape"], owner)
    builders.run_jobs()
    runs = study.runs.filter(withdrawn=False, finished__isnull=False)
    assert (
        [run.name for run in runs] == [run.name for run in study.runs.all()] == ["color", "texture", "shape"]
    )
    study.collection.indexes.filter(descriptor="texture").update(version=2)
    assert queue_runs(study, ["texture"], owner)[0].name == "texture (2)"


def test_the_only_owner_of_a_study_or_collection_cannot_be_removed(study, owner, admin_user):
    with pytest.raises(InputError, match="The study “hues” needs an owner"):
        people.remove(owner)
    set_role(study, admin_user, "owner")
    with pytest.raises(InputError, match="The collection “hues” needs an owner"):
        people.remove(owner)
    assert study.memberships.filter(user=owner).exists()
    share(study.collection, admin_user, "owner")
    people.remove(owner)
    assert study.memberships.get().user == study.collection.owners.get() == admin_user


def test_adding_a_member_again_changes_no_role(owner_client, study):
    set_role(study, colleague := User.objects.create_user("colleague"), "owner")
    fields = {"username": "colleague", "role": "assessor", "joins": "yes"}
    assert "in the team already" in owner_client.post(f"/studies/{study.pk}/team/role", fields).text
    assert colleague.memberships.get().role == "owner"
