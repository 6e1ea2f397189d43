import re

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import reverse

from cbir_site.api.root import api
from judging.setup.services import create_study
from judging.studies.models import Kind
from retrieval.collections.services import create_collection
from tests.cbir_site.api.conftest import client_for
from tests.cbir_site.rules import ANYONE, RULES, routes
from tests.cbir_site.world import build_world

UPLOADS = """add_images add_queries submit_runs search import_query_set import_labels gate regions_import
import_catalogue preview_catalogue import_guesses import_vectors import_query_vectors import_data_set"""


def api_methods():
    paths = api.get_openapi_schema()["paths"].values()
    return {
        re.sub(r"^cbir_site_api_(data_sets|[a-z]+)_", "api:", one["operationId"]): method
        for path in paths
        for method, one in path.items()
    }


def request(world, client, person, name, method, url):
    """Well-formed enough to get past validation and reach the access check."""
    if method == "get":
        return client.get(url, {"image": world.arguments["image_id"]} if name.startswith("search") else {})
    if name in [f"api:{upload}" for upload in UPLOADS.split()]:
        files = {
            field: SimpleUploadedFile("a.jpg", b"x") for field in ("file", "files", "vectors", "names", "ids")
        }
        return client.post(url, files | {"baseline": "color", "holds": "truth", "name": "new"})
    user = world.people.get(person)
    body = {"user": user and user.pk, "name": "new", "title": "new", "methods": ["color"], "licence": "CC0"}
    body |= {"marks": [], "queries": [], "names": [], "shown_fields": [], "withdrawn": False, "counts": True}
    if name.startswith("api:") or "marks" in name or name in ("topic-rulings", "regions-drawings"):
        body["collection_id"] = world.arguments["collection_id"]
        return getattr(client, method)(url, body, "application/json")
    return client.post(url, {})


def is_refusal(response):
    to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in/?next=")
    return to_sign_in or response.status_code in (401, 403, 404)


def test_every_url_has_a_rule_and_every_rule_a_url():
    assert {name for name, _ in routes()} == {name.removesuffix(":post") for name in RULES}


def test_every_url_lets_in_exactly_those_whom_its_rule_names(db, data_folder, tmp_path):
    world, methods, wrong = build_world(tmp_path), api_methods(), []
    for person in sorted(ANYONE):
        user, pages = world.people.get(person), Client(raise_request_exception=False)
        scripts = client_for(user) if user else pages
        if user:
            pages.force_login(user)
        for name, parameters in routes():
            arguments = world.arguments_for(name)
            url = reverse(name, kwargs={key: arguments[key] for key in parameters})
            for method in [methods[name]] if name in methods else ["get", "post"]:
                with transaction.atomic():
                    cookie = pages.cookies.get("sessionid")
                    session = cookie and cookie.value
                    response = request(
                        world, scripts if name in methods else pages, person, name, method, url
                    )
                    transaction.set_rollback(True)
                if session:
                    pages.cookies["sessionid"] = session
                allowed = person in RULES.get(f"{name}:{method}", RULES[name])
                broken = response.status_code >= 500 and name != "healthz"
                if broken or (response.status_code != 405 and is_refusal(response) == allowed):
                    wrong.append(f"{person} {method} {name}: {response.status_code}")
                if "html" in response.get("Content-Type", "") and b"<i id=hostile" in response.getvalue():
                    wrong.append(f"{person} {method} {name}: markup is not escaped")
                assert response["Content-Security-Policy"].startswith("default-src 'self'")
    assert not wrong, "\n".join(wrong)


def test_only_administrators_reach_the_admin_panel(owner_client, admin_client):
    assert admin_client.get("/admin/judging/judgment/").status_code == 200
    assert owner_client.get("/admin/judging/judgment/", follow=True).redirect_chain[-1][0] == "/studies/"


def test_no_page_breaks_on_an_empty_study_or_one_of_the_other_kind(owner_client, owner, collection):
    empty = create_collection("empty", owner)
    for kind in Kind.values:
        known = {"study_id": create_study(kind, collection, owner, kind=kind).pk, "collection_id": empty.pk}
        for name, parameters in routes():
            if parameters and set(parameters) <= set(known) and not name.startswith("api:"):
                url = reverse(name, kwargs={key: known[key] for key in parameters})
                assert owner_client.get(url).status_code < 500, name


def test_a_region_study_has_none_of_a_relevance_studys_pages(owner_client, owner, collection):
    study = create_study("spots", collection, owner, kind=Kind.REGIONS)
    found = {
        name
        for name, parameters in routes()
        if parameters == ("study_id",) and not name.startswith(("api:", "regions", "study"))
        if owner_client.post(reverse(name, args=[study.pk])).status_code != 404
    }
    assert found == {"team", "team-judges", "team-role", "team-invite", "team-revoke"}
    queued = client_for(owner).post(
        f"/api/studies/{study.pk}/runs", {"methods": ["color"]}, "application/json"
    )
    assert queued.status_code == 404
