"""From a catalogue and a spreadsheet to the verdict on two versions of a real Meilisearch."""

import csv
import io
import shutil

import pytest
import pytrec_eval
from playwright.sync_api import expect

from benchmarks.meilisearch import HOW_TO_INSTALL, Meilisearch, meilisearch_program
from tests.browser import click_through, open_page
from tests.requirements import missing, real_data

VERSIONS = {"titles": ["title"], "attributes": ["title", "type", "colour", "gender"]}
SHOWN = VERSIONS["attributes"]
NEW_TOKEN = """
from django.contrib.auth.models import User
from cbir_site.accounts.people import create_token
print(create_token(User.objects.get(), "test"))
"""


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def press(page, name):
    click_through(page.get_by_role("button", name=name, exact=True))


def import_catalogue(page, archive):
    page.goto("/collections/")
    page.get_by_label("Name of a new collection").fill("Shop")
    press(page, "Create collection")
    click_through(page.get_by_role("link", name="Catalogue", exact=True))
    with page.expect_event("load"):
        page.get_by_label("Choose files").set_input_files(archive)
    for field in SHOWN:
        page.get_by_role("checkbox", name=field).check()
    press(page, "Import")
    expect(page.locator("#jobs .badge.done").first).to_be_visible()


def create_study(page, queries):
    page.goto("/studies/new/")
    page.get_by_label("Did my own search engine get better?").check()
    page.get_by_label("Name of the study").fill("Shop search")
    page.get_by_label("Pictures", exact=True).select_option(label="Shop")
    press(page, "Create study")
    with page.expect_event("load"):
        page.get_by_label("Choose files").set_input_files(queries)
    press(page, "Add 200 queries")


def connect_and_run(page, engine, version):
    page.goto("/studies/1/runs/")
    if page.get_by_text("Connect another engine").count():
        page.get_by_text("Connect another engine").click()
    click_through(page.get_by_role("link", name="Meilisearch"))
    page.get_by_label("Name", exact=True).fill(version)
    page.get_by_label("Address").fill(f"{engine.url}/indexes/{version}/search")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#tried")).to_contain_text("status 401")
    page.get_by_label("Secret headers").fill(f"Authorization: Bearer {engine.key}")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#tried img")).to_have_count(12)
    expect(page.locator("#tried img").first).to_have_js_property("naturalWidth", 60)
    press(page, "Save and run")
    expect(page.get_by_role("row", name=version)).to_contain_text("finished")


def grade_by_keyboard(page, grade_of):
    """One query's page. The grid is blind, so each product is known only by the fields that it shows."""
    click_through(page.get_by_role("link", name="Next: judging"))
    press(page, "Start judging")
    tiles = page.locator("#grid .tile")
    expect(tiles.first).to_be_visible()
    text = page.locator(".headline").inner_text()
    for tile in tiles.all():
        tile.locator(".picture").focus()
        page.keyboard.press(str(grade_of(text, tuple(tile.locator("dd").all_text_contents()))))
    expect(page.locator("#grid .tile:not([data-verdict]), #grid [data-unsaved]")).to_have_count(0)
    return tiles.count()


def import_labels(page, path):
    page.goto("/studies/1/runs/")
    click_through(page.get_by_role("link", name="More", exact=True))
    click_through(page.get_by_role("link", name="Import and export"))
    page.get_by_label("Label file").set_input_files(path)
    press(page, "Preview the labels")
    click_through(page.get_by_label("They are not relevant"))
    press(page, "Import the labels")
    expect(page.locator("#jobs .badge.done").first).to_be_visible()


def oracle(engine, version, queries, lines):
    run = {}
    for query in queries:
        hits = engine.call("POST", f"/indexes/{version}/search", {"q": query["text"], "limit": 100})["hits"]
        run[query["id"]] = {hit["id"]: float(-rank) for rank, hit in enumerate(hits)}
    scores = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(lines), {"ndcg_cut.10"}).evaluate(run)
    return sum(score["ndcg_cut_10"] for score in scores.values()) / len(queries)


@pytest.fixture
def engine(tmp_path):
    if not meilisearch_program():
        missing("Meilisearch", f"install it, for example with `{HOW_TO_INSTALL}`")
    with Meilisearch(tmp_path / "meilisearch") as started:
        yield started


def test_two_versions_of_a_shops_search_score_as_in_pytrec_eval(engine, site, browser, tmp_path):
    shop = real_data("shop")
    products, queries = (rows_of((shop / name).read_text()) for name in ("catalogue.csv", "queries.csv"))
    lines = (shop / "qrels.txt").read_text().splitlines()
    for version, fields in VERSIONS.items():
        engine.index(version, products, searchableAttributes=fields, stopWords=["for"])
    qrels, query_ids = pytrec_eval.parse_qrel(lines), {query["text"]: query["id"] for query in queries}
    product_ids = {tuple(product[field].strip() for field in SHOWN): product["id"] for product in products}
    shutil.copytree(shop, tmp_path / "catalogue", ignore=shutil.ignore_patterns("q*"))
    archive = shutil.make_archive(tmp_path / "shop", "zip", tmp_path / "catalogue")

    session, token = site.session(), site.python(NEW_TOKEN).strip()
    with site, open_page(browser, site, session) as page:
        import_catalogue(page, archive)
        create_study(page, shop / "queries.csv")
        page.goto("/image-hosts/")
        page.get_by_role("textbox").fill(engine.url)
        click_through(page.locator("main button.primary"))
        for version in VERSIONS:
            connect_and_run(page, engine, version)

        graded = grade_by_keyboard(
            page, lambda text, shown: qrels[query_ids[text]].get(product_ids[shown], 0)
        )
        labelled = page.request.get("/studies/1/exchange/export/qrels.txt").text().splitlines()
        assert len(labelled) == graded >= 10
        by_hand = [line.split()[::2] for line in labelled]
        others = [line for line in lines if line.split()[::2] not in by_hand]
        assert len(others) < len(lines)
        (rest := tmp_path / "qrels.txt").write_text("\n".join(others))
        import_labels(page, rest)

        page.goto("/studies/1/results/")
        expected = {version: oracle(engine, version, queries, lines) for version in VERSIONS}
        assert expected == pytest.approx({"titles": 0.696, "attributes": 0.847}, abs=0.02)
        for version, score in expected.items():
            expect(page.get_by_role("row", name=version).first).to_contain_text(f"{score:.3f}")
        scores = page.request.get(
            "/api/studies/1/scores?measure=nDCG@10", headers={"Authorization": f"Bearer {token}"}
        )
        assert [run["score"] for run in scores.json()["runs"]] == pytest.approx(
            list(expected.values()), abs=1e-9
        )
