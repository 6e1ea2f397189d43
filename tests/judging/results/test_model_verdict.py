"""A model's guesses on Results: unchecked at first, and then corrected by people."""

import numpy as np
import pytest
from django.urls import reverse

from judging.evaluation.measures import measure
from judging.evaluation.pooling.stopping import Lead
from judging.guesses.services import switch
from judging.judgments.models import Judgment
from judging.judgments.recording import import_labels
from judging.pooling.rounds import next_budget
from judging.scoring import estimation
from judging.scoring.run_sets import run_set_of
from judging.scoring.scorecards import Scorecard
from judging.scoring.snapshots import freeze, study_state_of
from judging.scoring.stopping_advice import advice_of
from tests.builders import run_jobs
from tests.cbir_site.api.conftest import client_for
from tests.judging.pooling.sampled import add_guesses, judge_in_turn, unjudged_study
from tests.judging.results.made_up import fetch, page, rows

NDCG = measure("nDCG@10")


def scores_of(owner, study, **asked):
    return client_for(owner).get(f"/api/studies/{study.pk}/scores", asked).json()


@pytest.mark.parametrize("topics", [8, 70])
def test_before_anyone_has_judged_the_models_verdict_is_marked_everywhere(owner, owner_client, topics):
    study, full = unjudged_study(owner, topics)
    guessed = add_guesses(study, full)
    run_jobs()
    scores = scores_of(owner, study)
    assert [run["score"] for run in scores["runs"]] == pytest.approx(guessed.overall(NDCG))
    assert (scores["unchecked"], scores["judged"], scores["limits"], scores["stopping"]) == (
        True,
        0,
        None,
        None,
    )
    assert scores["caveats"][0].startswith("Unchecked.") and scores["runs"][0]["on_labels"] is None
    for name in ("results", "results-compare", "results-tags", "results-significance", "results-report"):
        text = page(owner_client, name, study)
        assert "model-labelled, by Generous" in text and "is clear" not in text.partition("<script>")[0], name
    for name in ("results-curves", "results-paper", "results-across", "pooling", "pooling-reusability"):
        page(owner_client, name, study)
    assert "Unchecked nDCG@10" in page(owner_client, "results-topic", study, study.topics.first().pk)
    for key in ("leaderboard", "topics", "queries"):
        assert all(
            "model-labelled" in row["Caveats"]
            for row in rows(fetch(owner_client, "results", study, download=f"{key}.csv"))
        )
    assert not Judgment.objects.exists() and not run_set_of(study).counts.labels.any()

    switch(study.guessers.get(), counts=False)
    assert scores_of(owner, study)["runs"][0]["score"] is None


def test_imported_labels_do_not_check_a_model(owner):
    study, full = unjudged_study(owner, 12)
    add_guesses(study, full)
    for topic, table in zip(full.topics, full.tables, strict=True):
        best = np.argsort(-table.grades)[:6]
        import_labels(
            topic,
            dict(zip(table.labelled[best].tolist(), table.grades[best].tolist(), strict=True)),
            "a file",
        )
    run_jobs()
    scores = scores_of(owner, study)
    assert (scores["unchecked"], scores["limits"], scores["agreement"][0]["compared"]) == (True, None, 72)


def test_the_owner_is_led_to_a_sample_that_corrects_the_model(owner, owner_client, monkeypatch):
    study, full = unjudged_study(owner, 8)
    guessed = add_guesses(study, full)
    assert "Set up a sample that checks the model" in page(owner_client, "results", study)
    assert "Switch to Assisted" in page(owner_client, "pooling", study)
    owner_client.post(reverse("pooling", args=[study.pk]), {"strategy": "assisted", "budget_percent": 100})
    run_jobs()
    judge_in_turn(owner, study, full, pages=8)

    scores, text, run_set = scores_of(owner, study), page(owner_client, "results", study), run_set_of(study)
    assert (scores["unchecked"], scores["limits"], scores["models"]) == (False, "interval", ["Generous"])
    assert "corrected by people" in text and "Switch to Assisted" not in page(owner_client, "pooling", study)
    higher = sum(
        int((model.grades_of(table.labelled) > table.grades).sum())
        for table, model in zip(run_set.tables, guessed.tables, strict=True)
    )
    (agreement,) = scores["agreement"]
    assert [agreement[part] for part in ("compared", "same", "higher", "lower")] == [
        48,
        48 - higher,
        higher,
        0,
    ]
    assert text.count("Model: ") == min(higher, 12)

    snapshot = freeze(study, "early", owner).pk
    judge_in_turn(owner, study, full, pages=2)
    study.guessers.all().delete()
    assert scores_of(owner, study, snapshot=snapshot) == scores


@pytest.mark.parametrize(
    ("ends", "verdict", "minutes", "words"),
    [
        ((0.02, 0.05), "settled", 0, "lead every other run by at least 0.020"),
        ((-0.004, 0.008), "level", 0, "differ by less than 0.01 in nDCG@10"),
        (
            (-0.02, 0.05),
            "open",
            1,
            "0.020 behind to 0.050 ahead. A verdict needs about 40 more judgments, or 1 minute",
        ),
    ],
)
def test_results_say_when_to_stop(owner, owner_client, monkeypatch, ends, verdict, minutes, words):
    study, full = unjudged_study(owner, 4)
    planned = {"strategy": "assisted", "budget_percent": 100}
    owner_client.post(reverse("pooling", args=[study.pk]), planned)
    run_jobs()
    judge_in_turn(owner, study, full, pages=4)
    of, lead = estimation.StudyEstimates.of, Lead(2, 1, *ends, more=40)
    monkeypatch.setattr(
        estimation.StudyEstimates, "of", lambda found: estimation.replace(of(found), lead=lead)
    )
    stopping = scores_of(owner, study)["stopping"]
    assert (stopping["verdict"], stopping["minutes"]) == (verdict, minutes)
    assert all(words in page(owner_client, name, study) for name in ("results", "pooling"))
    if verdict == "open":
        study.assessors_per_image, study.overlap_percent = 3, 100
        state = study_state_of(study)
        advice, run_set = advice_of(Scorecard.of(state), "nDCG@10"), state.run_set
        assert (advice.judgments, advice.labels) == (120, 40)
        released = next_budget(run_set, advice) / 100 * run_set.pool_size - run_set.pool_judged
        assert 40 <= released < 60
