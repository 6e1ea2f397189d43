import re
from urllib.parse import urldefrag, urljoin

import pytest
from bs4 import BeautifulSoup

from benchmarks.harness import ROOT
from cbir_site.manual import pages


def soup_of(client, address, **params):
    response = client.get(address, params)
    assert response.status_code == 200, address
    return BeautifulSoup(response.content, "html.parser")


def test_the_contents_lead_to_every_page_and_no_link_is_broken(owner_client):
    anchors, links, waiting = {}, set(), {"/manual/"}
    while waiting:
        address = waiting.pop()
        main = soup_of(owner_client, address).main
        anchors[address] = {"", *(one["id"] for one in main.select("[id]"))}
        links |= {
            urldefrag(urljoin(address, one["href"])) for one in main.select("a[href]:not([href^=http])")
        }
        waiting = {link.url for link in links} - anchors.keys()
        for picture in main.select("img"):
            assert owner_client.get(picture["src"])["Content-Type"].startswith("image/")
    assert len(anchors) == len(list(ROOT.glob("docs/**/*.md")))
    assert [link for link in links if link.fragment not in anchors[link.url]] == []


def test_templates_point_at_pages_and_headings_that_exist():
    templates = "".join(path.read_text() for path in ROOT.glob("templates/**/*.html"))
    places = set(re.findall(r"""{% manual ["']([^"'#]+)#?([^"']*)""", templates))
    assert ("glossary", "") in places
    for name, anchor in places:
        assert anchor in ["", *(section.anchor for section in pages.page(name).sections)], name


def test_a_picture_is_served_as_it_is(owner_client):
    response = owner_client.get("/manual/results.png")
    assert response["Content-Type"] == "image/png"
    assert b"".join(response.streaming_content) == (ROOT / "docs/results.png").read_bytes()


@pytest.mark.parametrize("name", ["nothing", "methods", "../README", "%2e%2e/pyproject.toml", "a%00b"])
def test_nothing_but_the_manual_is_served(owner_client, name):
    assert owner_client.get(f"/manual/{name}").status_code == 404


def test_search_puts_a_words_explanation_first_and_needs_every_word(owner_client):
    def found(words):
        return [one["href"] for one in soup_of(owner_client, "/manual/", find=words).select(".found a")]

    assert found("POOL")[0] == "/manual/glossary#pool"
    assert found("unannounc gold")[0] == "/manual/glossary#gold"
    assert found("gold xylophone") == []
    assert soup_of(owner_client, "/manual/", find="<i>([*").h1.text == "0 places with “<i>([*”"
