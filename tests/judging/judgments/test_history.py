import html
import re

import pytest

from judging.judgments import views
from tests.judging.judgments.assessors import Assessor, always, mark


@pytest.fixture
def history(study, monkeypatch):
    """An assessor who called everything relevant, and the address of those judgments, three a page."""
    monkeypatch.setattr(views, "HISTORY_PAGE", 3)
    topic, assessor = study.topics.first(), Assessor(study, "assessor")
    count = len(assessor.judge_all(topic, always("relevant")))
    assert count > 9
    return assessor, f"{topic.get_absolute_url()}judge/history/", count


def read(assessor, url, query):
    page = assessor.client.get(url + query).text
    links = {rel: html.unescape(href) for rel, href in re.findall(r'rel="(prev|next)" href="([^"]+)"', page)}
    return re.findall(r'"tile": "([^"]+)"', page), links


def test_correcting_a_filtered_list_page_by_page_skips_nothing(history):
    assessor, url, count = history
    seen, query = [], "?verdict=relevant"
    while query:
        tiles, links = read(assessor, url, query)
        assessor.send([mark({"tile": tile}, "not_relevant") for tile in tiles[:2]])
        seen, query = seen + tiles, links.get("next")
    assert len(seen) == len(set(seen)) == count


def test_previous_leads_back_through_the_same_pages(history):
    assessor, url, count = history
    first = read(assessor, url, "")
    second = read(assessor, url, first[1]["next"])
    third = read(assessor, url, second[1]["next"])
    assert f"7–9 of {count}" in assessor.client.get(url + second[1]["next"]).text
    assert read(assessor, url, third[1]["prev"]) == second
    assert read(assessor, url, second[1]["prev"]) == first
    assert "prev" not in first[1]


@pytest.mark.parametrize("query", ["after=1", "after=x&after=y", "before=2020-01-01T00:00Z&before=%00"])
def test_a_place_that_is_none_is_refused(history, query):
    assessor, url, _ = history
    assert assessor.client.get(f"{url}?{query}").status_code == 400
