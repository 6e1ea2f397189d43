"""The answer, the ranking and the pictures, on rankings whose scores can be worked out by hand."""

import re

import pytest

from judging.judgments.recording import import_labels
from judging.results import sentences
from judging.results.scope import Scope
from judging.scoring.scorecards import MAP
from judging.scoring.snapshots import freeze, study_state_of
from judging.scoring.stopping_advice import Advice
from judging.scoring.tallies import Tally
from tests import builders
from tests.judging.results.made_up import add_run, answer, judged_study, page, words


def part(text, start, end="</section>"):
    return text.partition(start)[2].partition(end)[0]


def marks(text):
    return [
        "".join(re.findall('data-relevant="(.)', strip))
        for strip in re.findall('class="strip".*?</a>', text, re.S)
    ]


@pytest.fixture
def study(collection, owner):
    """A query has 7 relevant pictures, and the depth has room for 5."""
    study = judged_study(collection, owner, depth=5)
    for topic in study.topics.all():
        import_labels(topic, {one.pk: one.folder == topic.title for one in study.images}, "all")
    return study


def test_the_ranking_counts_relevant_results_and_shows_the_best_possible(study, owner, owner_client):
    poor, snapshot = (1 / 3 + 2 / 4 + 3 / 5) / 7, freeze(study, "frozen", owner).pk
    for name, asked in [("results", {}), ("results", {"snapshot": snapshot}), ("results-report", {})]:
        ranking = words(part(page(owner_client, name, study, **asked), "<tbody>", "</table>"))
        assert ranking == f"good 30 of 30 0.714 poor 18 of 30 {poor:.3f} Best possible 30 0.714"
    assert "est possible" not in page(owner_client, "results", study, measure="P@5")


def test_each_topic_shows_its_query_and_the_marked_results_of_the_best_run_or_another(study, owner_client):
    best = part(page(owner_client, "results", study), 'id="pictures"')
    assert marks(best) == ["yyyyy"] * 3 and best.count('alt="The query"') == 3
    assert words(best).count("10 of 10 results were relevant MAP 0.714, best possible 0.714") == 3
    other = part(page(owner_client, "results", study, first=study.runs.last().pk), 'id="pictures"')
    assert marks(other) == ["nnyyy"] * 3 and other.count("good scores best here") == 3
    topic = part(page(owner_client, "results-topic", study, study.topics.first().pk), 'id="pictures"')
    assert words(topic).count("5 of 5 results were relevant AP 0.714") == 2


def test_the_leaders_stand_side_by_side_where_they_differ_most(collection, owner, owner_client):
    misses = {"red/1.jpg": 4, "green/0.jpg": 3, "green/1.jpg": 1}
    runs = [
        ("a", lambda query: int(query.name == "blue/0.jpg")),
        ("b", lambda query: misses.get(query.name, 0)),
    ]
    text = part(
        page(owner_client, "results", judged_study(collection, owner, runs)), "Where a and b differ most"
    )
    assert re.findall(r">(\w+)</a></h4>", text) == ["red", "green", "blue"]
    assert marks(text) == ["yyyyy", "nnnny", "yyyyy", "nnnyy", "nyyyy", "yyyyy"]


def test_unjudged_results_are_counted_apart_and_nothing_is_ranked_on_them(collection, owner, owner_client):
    study = builders.bare_study(collection, owner, queries=1, folders=["red"], depth=5)
    add_run(study, "poor", 2), add_run(study, "good")
    text = page(owner_client, "results", study)
    assert marks(text) == ["mmmmm"] and "5 results, not judged yet" in text and 'id="ranking"' not in text
    known = {study.images.get(name="blue/0.jpg").pk: False, study.images.get(name="red/1.jpg").pk: True}
    import_labels(study.topics.get(), known, "a file")
    text = page(owner_client, "results", study)
    assert marks(text) == ["nmymm"] and "1 of 2 judged results was relevant; 3 more are unjudged" in text
    assert "No run can be named best yet" in text and not re.search("est possible|differ most", text)


def test_a_single_run_is_described_and_not_called_best(collection, owner, owner_client):
    assert answer(owner_client, "results", judged_study(collection, owner, [("only", 2)])).startswith(
        "only: 42 of 60 results were relevant. There is no other run to compare it with."
    )


@pytest.mark.parametrize(
    ("tally", "said"),
    [
        (Tally(25, 34, 0), "25 of 34 results were relevant"),
        (Tally(0, 2, 1), "0 of 1 judged result was relevant; 1 more is unjudged"),
        (Tally(0, 0, 0), "No results"),
    ],
)
def test_a_tally_in_words(tally, said):
    assert sentences.tallied(tally) == said


def test_a_lead_is_not_called_clear_beside_an_interval_that_reaches_0(study):
    scope = Scope(study_state_of(study), MAP)
    assert "Its lead is clear" in sentences.answer(scope)["sureness"]
    scope.advice = Advice("open", "It could end anywhere from -0.1 to +0.4.")
    assert "Its lead looks clear, but more judging" in sentences.answer(scope)["sureness"]


def test_the_answer_does_not_waver_once_judging_can_stop(study):
    scope = Scope(study_state_of(study), MAP)
    scope.advice = Advice("settled", "You can stop judging.")
    assert sentences.answer(scope)["sentence"] == "good scores best on these topics, ahead of poor."


def test_the_first_judged_topic_does_not_ask_for_more_queries(collection, owner, owner_client):
    study = builders.bare_study(collection, owner, depth=5)
    add_run(study, "good")
    add_run(study, "poor", 2)
    topic = study.topics.first()
    import_labels(topic, {one.pk: one.folder == topic.title for one in study.images}, "one")
    assert "Too few topics are judged so far" in answer(owner_client, "results", study)


def test_snapshots_has_the_links_of_the_other_pages(study, owner_client):
    first, second = (
        re.findall(
            'href="(.*?)"',
            part(page(owner_client, name, study), 'class="pills" aria-label="Results"', "</nav>"),
        )
        for name in ("results", "results-snapshots")
    )
    assert first == second and len(first) == 9


@pytest.mark.parametrize(
    ("view", "shown"), [("", "table-topics"), ("bars", "map-by-topic"), ("heat", "heat-map")]
)
def test_statistics_has_the_figures_of_the_topics_once(study, owner_client, view, shown):
    text = page(owner_client, "results-statistics", study, view=view)
    assert re.findall('id="(table-topics|map-by-topic|heat-map)"', text) == [shown]
