"""The site as its links lead through it."""

from collections import deque
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import is_valid_path, resolve, reverse

from judging.setup.members import set_role
from judging.studies.models import Query
from retrieval.collections.models import SkippedFile
from retrieval.engine.descriptors import neural
from tests.cbir_site.rules import RULES, routes
from tests.cbir_site.world import build_world

TABS = {
    "Study": [
        ["Topics", "Runs", "Judging", "Results", "More"],
        ["Queries", "Runs", "Judging", "Results", "More"],
        ["Classes", "Draw", "Runs", "Results", "More"],
    ],
    "Collection": [["Pictures", "Search", "Catalogue", "More"]],
}
WITHOUT_A_LINK = {"sign-in", "invitation", "study-pictures", "exchange-preview", "guesses-preview"}
"""A form or a letter leads to these."""
PLACES = {
    "topic": ("Topics", "Topics"),
    "engine": ("Runs", "Runs"),
    "study-judging": ("Judging", "Judging"),
    "results-side-by-side": ("Results", "Results"),
    "run-distances": ("More", "Distances"),
    "team-gold": ("More", "Gold pictures"),
    "guesser-ask": ("More", "← Guesses"),
    "regions-look-image": ("Results", "Results"),
    "regions-score-suppress": ("More", "Duplicates"),
    "image": ("Pictures", "Pictures"),
    "collection-delete": ("More", "← Settings"),
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.tabs, self.marked, self.headings, self.kind = [], [], [], [], None
        self._in_tabs, self._into = False, []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "nav" and attributes.get("class") == "tabs":
            self._in_tabs, self.kind = True, attributes["aria-label"]
        elif tag == "h2":
            self._into = [self.headings]
        elif tag == "a" and "href" in attributes:
            self.links.append(attributes["href"])
            if self._in_tabs:
                self._into = [self.tabs, *[self.marked] * (attributes["aria-current"] == "page")]

    def handle_endtag(self, tag):
        self._in_tabs &= tag != "nav"
        self._into = []

    def handle_data(self, text):
        for texts in self._into:
            texts.append(text)


def html_of(response):
    is_page = "html" in response.get("Content-Type", "") and "Content-Disposition" not in response
    return response.text if response.status_code == 200 and is_page else None


def is_own(link):
    return not urlsplit(link).scheme and not link.startswith("/static/")


def crawl(client):
    """One page of each kind that links lead to from the front page, in each study."""
    waiting, tried, pages = deque(["/"]), set(), {}
    while waiting:
        url = waiting.popleft()
        match = is_valid_path(urlsplit(url).path)
        assert match, f"A link leads to {url}"
        key = match.view_name, match.kwargs.get("study_id"), match.kwargs.get("collection_id")
        if key in tried or match.namespace or match.url_name in ("image-file", "exchange-export"):
            continue
        tried.add(key)
        response = client.get(url)
        assert response.status_code in (200, 302), f"A link leads to {url}"
        if response.status_code == 302:
            waiting.append(response.url)
        elif html := html_of(response):
            pages[match.view_name] = html
            waiting += [urljoin(url, link) for link in Page(html).links if is_own(link)]
    return pages


def test_links_lead_to_every_page_and_each_says_where_it_is(db, data_folder, tmp_path, client, monkeypatch):
    world, pages = build_world(tmp_path), {}
    Query.objects.update(tags=["bright"])
    SkippedFile.objects.create(collection_id=world.arguments["collection_id"], name="a.txt", reason="text")
    monkeypatch.setattr(neural, "find_spec", lambda name: None)
    for person in ("assessor", "owner"):
        client.force_login(world.people[person])
        pages |= crawl(client)
    for name, parameters in routes():
        if name not in {*pages, *WITHOUT_A_LINK} and ":" not in name and "owner" in RULES[name]:
            arguments = world.arguments_for(name)
            url = reverse(name, kwargs={key: arguments[key] for key in parameters})
            assert not html_of(client.get(url)), f"No link leads to {name}"

    places = {}
    for name, html in pages.items():
        assert "pip install" not in html or name.startswith("manual"), name
        if (page := Page(html)).kind:
            assert page.tabs in TABS[page.kind], name
            (tab,) = page.marked
            places[name] = tab, page.headings[0]
            if tab == page.tabs[0]:
                assert name.startswith(("topic", "study-pictures", "regions-classes", "collection", "image"))
    assert {name: places[name] for name in PLACES} == PLACES


def test_more_lists_only_what_this_person_and_study_can_use(study, owner_client, django_user_model):
    def listed(name, pk):
        return {
            resolve(link).url_name for link in Page(owner_client.get(reverse(name, args=[pk])).text).links[1:]
        }

    alone = listed("study-more", study.pk)
    assert {"study-settings", "feedback"} <= alone and "team-agreement" not in alone
    assert {"collection-sharing", "collection-catalogue"} <= listed("collection-more", study.collection_id)

    colleague = django_user_model.objects.create_user("colleague")
    set_role(study, colleague, "researcher")
    owner_client.force_login(colleague)
    assert listed("study-more", study.pk) == alone - {"study-settings"} | {"team-agreement", "team-gold"}
    assert not {"collection-sharing", "collection-catalogue"} & listed("collection-more", study.collection_id)
