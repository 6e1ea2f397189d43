import html
import re

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from judging.evaluation.measures import FAMILIES, measures
from judging.judgments.recording import import_labels
from judging.results.navigation import PAGES
from judging.runs.services import active_queries
from judging.setup.queries import add_queries
from judging.setup.services import change_settings
from judging.setup.topics import create_topic
from judging.studies.models import Query
from tests import builders
from tests.judging.results.made_up import add_run, answer, fetch, judged_study, page, rows

# Seven relevant images, found after two misses.
POOR = sum(found / (found + 2) for found in range(1, 8)) / 7


@pytest.fixture
def judged(collection, owner):
    return judged_study(collection, owner, queries=6)


def test_the_overview_leads_with_the_winner_and_says_that_three_topics_are_too_few(owner_client, judged):
    assert answer(owner_client, "results", judged) == (
        "good is best, ahead of poor. Its lead is clear, and should hold for other queries on these topics. "
        "The 3 topics are too few to tell whether its lead holds on other topics like these: it takes 6. "
        "See the statistics"
    )
    assert answer(owner_client, "results-statistics", judged).startswith(
        f"good is best, with MAP 1.000, ahead of poor at {POOR:.3f}. "
        "Its lead is clear, and should hold for other queries on these topics (p < 0.001, 18 queries)."
    )
    assert "Too few topics to tell" in page(owner_client, "results-significance", judged)


def test_within_a_topic_the_query_is_the_unit(owner_client, judged):
    topic = judged.topics.get(title="red")
    assert "For red, good is best" in page(owner_client, "results-topic", judged, topic.pk)
    text = answer(owner_client, "results-statistics", judged, topic=topic.pk)
    assert text.endswith("should hold for other queries on this topic (p = 0.031, 6 queries).")
    table = rows(fetch(owner_client, "results-significance", judged, topic=topic.pk, download="baseline.csv"))
    assert [table[1][column] for column in ("Verdict", "Worse on", "Randomisation", "Tukey HSD")] == [
        "clearly worse",
        "6",
        "0.03125",
        "0.03125",
    ]


def test_the_lead_is_corrected_for_the_number_of_runs(owner_client, judged):
    add_run(judged, "worst", 3)
    topic = judged.topics.first()
    assert "6 queries are too few" in page(owner_client, "results-topic", judged, topic.pk)
    table = rows(fetch(owner_client, "results-topic", judged, topic.pk, download="leaderboard.csv"))
    assert [row["p against the best"] for row in table] == ["", "0.0625", "0.0625"]


def test_a_lead_that_could_be_chance_and_a_tie_are_called_so(owner_client, collection, owner):
    study = judged_study(collection, owner, [("even", lambda query: query.pk % 2), ("one", 1)], queries=6)
    text = answer(owner_client, "results-statistics", study, topic=study.topics.first().pk)
    assert "even scored best" in text and "Its lead over one could be chance" in text and "p = 0.250" in text
    add_run(study, "twin", lambda query: query.pk % 2)
    assert "even and twin tie for first" in page(owner_client, "results", study)


def test_the_lowest_anmrr_is_best_and_a_short_depth_is_shown(owner_client, judged):
    change_settings(judged, depth=8)
    text = page(owner_client, "results-statistics", judged, typed="ANMRR")
    assert "good is best, with ANMRR 0.000 (lower is better)" in text
    assert "past the end of 18 rankings" in text
    assert "cuts every run at 8" in page(owner_client, "results", judged, measure="P@20")


def test_every_measure_can_be_shown(owner_client, judged):
    for family in FAMILIES:
        name = measures([family.names[0]])[0].name
        for view in ("results", "results-statistics"):
            assert not re.search(r"\b(nan|inf)\b", page(owner_client, view, judged, measure=name)), name


def test_an_unknown_measure_is_explained(owner_client, judged):
    response = owner_client.get(reverse("results", args=[judged.pk]), {"typed": "mep"})
    assert (response.status_code, "no measure “mep”" in response.text) == (400, True)


@pytest.mark.parametrize("stage", ["no topics", "no runs", "no labels", "one label", "one run", "judged"])
def test_every_link_and_download_works_at_every_stage_of_a_study(owner_client, collection, owner, stage):
    study = builders.bare_study(collection, owner, queries=int(stage != "no topics"), folders=["red", "blue"])
    if stage not in ("no topics", "no runs"):
        for misses in range(1 if stage == "one run" else 2):
            add_run(study, f"run {misses}", misses)
    if stage == "one label":
        import_labels(study.topics.first(), {study.images.last().pk: False}, "a file")
    if stage in ("one run", "judged"):
        builders.label_by_folder(study)
    root = reverse("study", args=[study.pk])
    waiting = [reverse(name, args=[study.pk]) + asked for name in PAGES for asked in ("", "?measure=ANMRR")]
    waiting.append(reverse("exchange", args=[study.pk]))
    kinds = set()
    while waiting:
        url = waiting.pop()
        if (kind := re.sub(r"\d+|\.(csv|tex|md)$", "", url)) in kinds:
            continue
        kinds.add(kind)
        response = owner_client.get(url)
        assert response.status_code == 200, url
        if not response.get("Content-Disposition"):
            links = map(html.unescape, re.findall(r'<a [^>]*href="([^"]+)"', response.text))
            links = [url.partition("?")[0] + link if link[0] == "?" else link for link in links]
            waiting += [link for link in links if link.startswith((f"{root}results", f"{root}exchange"))]


def test_two_runs_are_compared_by_query_down_to_their_images(owner_client, judged):
    good, poor = judged.runs.all()
    asked = {"first": poor.pk, "second": good.pk}
    assert "It is better on 18 of 18 queries and worse on 0." in page(
        owner_client, "results-compare", judged, **asked
    )
    table = rows(fetch(owner_client, "results-compare", judged, download="differences.csv", **asked))
    assert [float(row["Gain"]) for row in table] == pytest.approx([POOR - 1] * 18)
    text = page(owner_client, "results-side-by-side", judged, active_queries(judged).first().pk, **asked)
    assert text.count('data-verdict="relevant"') == 14
    assert "Rank 3 in the other" in text


def test_the_curves_hold_interpolated_precision(owner_client, judged):
    good, poor = rows(fetch(owner_client, "results-curves", judged, download="interpolated.csv"))
    assert (float(good["1"]), float(poor["0"])) == pytest.approx((1, 7 / 9))


def test_a_run_that_lacks_a_query_is_left_out_and_named(owner_client, judged, owner):
    add_queries(judged, [Query(topic=judged.topics.first(), name="late", text="late")], owner)
    add_run(judged, "complete")
    text = page(owner_client, "results", judged)
    assert "Not comparable, so left out: good (does not answer every query) and poor" in text
    assert [
        row["Run"] for row in rows(fetch(owner_client, "results", judged, download="leaderboard.csv"))
    ] == ["complete"]


def test_methods_are_compared_across_the_studies_that_the_user_may_see(
    owner_client, judged, collection, owner
):
    assert "No other study to compare with" in page(owner_client, "results-across", judged)
    other = judged_study(collection, owner, [("good", 3), ("poor", 1), ("extra", 0)])
    change_settings(other, name="second")
    change_settings(hidden := judged_study(collection, None), name="hidden")
    text = page(owner_client, "results-across", judged, chosen=1, **{"with": [other.pk, hidden.pk]})
    assert "share, none has the best MAP everywhere. The best is good in hues; poor in second." in text
    assert "left out: extra" in text
    assert "hidden</" not in text


def test_the_number_of_database_queries_does_not_grow_with_the_study(owner_client, collection, owner):
    def counts(study):
        found = []
        study.topics.update(revision=F("revision") + 1)
        for name in [*list(PAGES)[:3], "results-curves", "results-significance"]:
            with CaptureQueriesContext(connection) as queries:
                page(owner_client, name, study)
            found.append(len(queries))
        return found

    small = counts(judged_study(collection, owner, folders=["red"], queries=1))
    large = judged_study(collection, owner, [(f"run {n}", n) for n in range(5)], queries=4)
    assert small == counts(large)


def test_names_stay_text_in_pages_charts_and_the_report(owner_client, collection, owner):
    study = judged_study(collection, owner, [("<b>x</b></script>", 0), ("%{y}", 1)])
    topic = create_topic(study, "<i>topic", "<u>criteria")
    study.topics.filter(title="red").update(title="<s>red", criteria=topic.criteria)
    for name in [*PAGES, "exchange", "results-report"]:
        text = page(owner_client, name, study).partition("<script>")[0]
        assert not re.search("<b>x|<s>red|<u>criteria|<i>topic", text), name
        for figure in re.findall('data-figure="([^"]*)"', text):
            assert not re.search(r'<b>x|<s>red|"%\{y\}"', html.unescape(figure)), name
