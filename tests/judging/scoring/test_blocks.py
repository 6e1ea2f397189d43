import threading
from io import BytesIO

import numpy as np
import pytest

from benchmarks import many_topics
from cbir_common.memory import Cache
from judging.evaluation.measures import measure
from judging.evaluation.pooling.replay import full_scores
from judging.judgments.recording import Mark, record
from judging.pooling.reuse import reuse_of
from judging.scoring import blocks, tables
from judging.scoring.pool_state import pool_of
from judging.scoring.run_sets import run_set_of
from judging.scoring.scorecards import MAP, Scorecard
from judging.scoring.snapshots import freeze, study_state_of
from judging.scoring.topic_tables import look_up
from tests import builders
from tests.judging.results.made_up import add_run


@pytest.fixture
def study(owner, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_RESULTS", 300)
    return many_topics.make_study(owner, 40, runs=3, judged=0.9, collection=many_topics.make_collection(200))


def test_a_mark_has_only_its_own_block_scored_again(study, owner):
    before, topic = run_set_of(study), study.topics.all()[15]
    before.scores(MAP)
    record(topic, [(topic.items.filter(label=None).first().image_id, Mark("relevant"))], owner)
    after = run_set_of(study)
    assert [old is new for old, new in zip(before.blocks, after.blocks, strict=True)] == [
        True,
        False,
        True,
        True,
    ]
    pools, labels = zip(
        *((pool_of(after, one), one.codes(one.pool) == 1) for one in after.tables), strict=True
    )
    assert after.per_topic(MAP) == pytest.approx(full_scores(pools, labels)[0].T)
    assert np.flatnonzero((after.scores(MAP) != before.scores(MAP)).any(axis=0)).tolist() == [15]


@pytest.mark.parametrize("last", [9, 10**12])
def test_keys_are_found_whether_they_lie_close_or_far_apart(last):
    found = look_up(
        np.array([3, 5, last]), np.array([1, 0, 2], np.int8), np.array([0, 3, 4, 5, last, last + 1])
    )
    assert found.tolist() == [-1, 1, -1, 0, 2, -1]


def test_a_run_left_out_loses_the_labels_that_only_it_brought_in(collection, owner):
    study = builders.bare_study(collection, owner, depth=5)
    for misses in (0, 3):
        add_run(study, f"{misses} misses", misses)
    builders.label_by_folder(study)
    run_set = run_set_of(study)
    for row in reuse_of(run_set):
        at, scores, count = run_set.runs.index(row.run), [], 0
        for table in run_set.tables:
            relevant = table.codes(table.pool) == 1
            lost = relevant & ~np.isin(table.pool, table.images[1 - at])
            scores.append(full_scores([pool_of(run_set, table)], [relevant & ~lost])[1][at])
            count += lost.sum()
        assert (row.left_out, row.unique_relevant) == (pytest.approx(np.mean(scores)), count)
        assert bool(count) == (at == 0)


def test_the_cache_drops_the_study_that_was_used_longest_ago(study, owner, monkeypatch):
    monkeypatch.setattr(tables, "KEPT", cache := Cache(most_bytes=10**9))
    first = run_set_of(study).tables[0]
    assert run_set_of(study).tables[0] is first
    cache.most_bytes = cache.nbytes + 1000
    run_set_of(many_topics.make_study(owner, 20, runs=3, collection=study.collection))
    assert 0 < cache.nbytes <= cache.most_bytes and run_set_of(study).tables[0] is not first


def test_the_cache_answers_while_it_is_loading_something_else():
    cache, answers = Cache(100), []

    def load():
        (other := threading.Thread(target=lambda: answers.append(cache.get("other", lambda: 1)))).start()
        other.join(5)
        return list(answers)

    assert cache.get("slow", load) == [1]


def test_a_snapshot_from_before_grades_keeps_its_scores_and_its_sampled_p(owner):
    study = many_topics.make_study(
        owner, 210, runs=2, judgments=False, collection=many_topics.make_collection(200)
    )
    old, run_set = freeze(study, "old", owner), run_set_of(study)
    kinds = ("images", "labelled", "relevant")
    arrays = {f"{kind}{table.topic_id}": getattr(table, kind) for table in run_set.tables for kind in kinds}
    np.savez(archive := BytesIO(), **arrays)
    old.arrays = archive.getvalue()
    for name in ("scale", "threshold", "topic_word"):
        del old.contents["said"][name]
    old.save()
    frozen = Scorecard.of(study_state_of(study, old), measure("P@5"))
    assert (
        frozen.values.tolist() == run_set.overall(measure("P@5")).tolist() and frozen.comparison.all_sampled
    )
