"""What feedback and learned weights gain.

All searches use `classic`, and an image's folder is the truth.

**Rounds.** Each round marks the first 20 results. Residual MAP is over all the images that are not marked
yet, and so is the figure without feedback beside it. Queries are every tenth image of Corel-1k and every
third of `flowers`; the settings were chosen with other queries of the same two sets. The p-value is from a
paired randomisation test over queries, and the last column counts the categories that gained.

**Weights.** The images are split in half, 10 times. Weights are learned on one half from 12 queries a
category, and scored on the other with each of its images as a query.

**Folds.** The protocol of the “What matters” page, on the true labels and on 40 shuffles of them.

**Categories.** Six of Corel's folders are topics, with 12 queries each and the pool of `color`, `texture`
and `shape` at depth 34 labelled. The models then sort all the images. Those that a pool missed are the
hardest of their kind, and those of the other four folders should come out unsure.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import publish, table
from benchmarks.labelled_sets import labels, vectors
from judging.evaluation.significance import ALPHA, randomisation
from judging.feedback.rounds import mean_of, score_rounds
from retrieval.engine import methods
from retrieval.engine.feedback import holdout, relevance, strategies, weights
from retrieval.engine.feedback.evidence import Evidence
from retrieval.engine.feedback.marks import Marks, evidence
from retrieval.engine.search import Corpus, Search
from retrieval.engine.spaces import space_of

CLASSIC = methods.parse("classic").weights
DEFAULT = np.array(list(CLASSIC.values()))
QUERY_STEP = {"corel1k": 10, "flowers": 3}
ROUND_TARGETS = {("corel1k", 1): "≥ 0.75", ("corel1k", 3): "≥ 0.78", ("flowers", 1): "significant"}
SPLITS, SHUFFLES, QUERIES, DEPTH = 10, 40, 12, 34

Row = list[object]


def search_of(data_set: str) -> Search:
    spaces = {name: space_of(vectors(data_set, name)) for name in CLASSIC}
    return Search(Corpus(np.arange(1, len(labels(data_set)) + 1), spaces), CLASSIC)


def topics_of(search: Search, truth: NDArray, rows: NDArray, examples: int) -> list[Evidence]:
    return [evidence(search, [], Marks(rows, truth[rows] == one), examples) for one in np.unique(truth)]


def round_rows(data_set: str, strategy: str) -> Iterator[Row]:
    search, truth = search_of(data_set), labels(data_set)
    queries, scored = np.arange(1, len(truth), QUERY_STEP[data_set]), []
    for row in queries:
        others = np.arange(len(truth)) != row
        asked = replace(search, allowed=others), search.corpus.query([row])
        scored.append(score_rounds(*asked, others & (truth == truth[row]), strategy, 3, 20))
    scores = np.array(scored)
    for number in (1, 3):
        gains = np.nan_to_num(scores[:, number, 0] - scores[:, number, 1])
        better = np.bincount(truth[queries], gains) > 0
        refined, unrefined, _ = mean_of(scores)[number]
        target = ROUND_TARGETS.get((data_set, number), "") if strategy == strategies.DEFAULT else ""
        figures = f"{unrefined:.3f}", f"{refined:.3f}", target, f"{randomisation(gains)[0]:.4f}"
        yield [data_set, strategy, number, *figures, f"{better.sum()} of {len(better)}"]


def weight_row(data_set: str) -> Row:
    search, truth, scores = search_of(data_set), labels(data_set), []
    for seed in range(SPLITS):
        train, test = np.split(np.random.default_rng(100 + seed).permutation(len(truth)), 2)
        topics = topics_of(search, truth, train, QUERIES)
        learned = holdout.learn_all(topics, [np.ones((1, len(train)))] * len(topics), DEFAULT)
        for topic, own in zip(topics_of(search, truth, test, len(test)), learned.own, strict=True):
            contenders = np.array([np.full(3, 1 / 3), learned.single[0], own[0]])
            scores.append(topic.precision(contenders, np.ones((1, len(test))))[0])
    equal, single, mine = np.mean(scores, axis=0)
    targets = (" (target ≥ +0.04)", " (target ≥ 0)") if data_set == "corel1k" else ("", "")
    gains = (f"{mine - rival:+.3f}{target}" for rival, target in zip((equal, single), targets, strict=True))
    return [data_set, f"{equal:.3f}", f"{single:.3f}", f"{mine:.3f}", *gains]


def fold_rows(data_set: str) -> Iterator[Row]:
    search, truth = search_of(data_set), labels(data_set)

    def gains(categories: NDArray, seed: int, examples: int) -> tuple[holdout.Gain, holdout.Gain]:
        folds = np.random.default_rng(seed).integers(holdout.FOLDS, size=len(truth))
        topics = topics_of(search, categories, np.arange(len(truth)), examples)
        outcomes = holdout.compare(topics, [folds] * len(topics), DEFAULT)
        outcome = holdout.overall([one for one in outcomes if one])
        return outcome.over_equal, outcome.over_single

    true = (f"{gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})" for gain in gains(truth, 0, 48))
    yield [data_set, "true", *true, ""]
    shuffles = (np.random.default_rng(1000 + seed).permutation(truth) for seed in range(SHUFFLES))
    by_rival = zip(*(gains(shuffled, seed, QUERIES) for seed, shuffled in enumerate(shuffles)), strict=True)
    cells = (
        f"{np.mean([gain.mean for gain in some]):+.4f}, significant in "
        f"{sum(gain.p_value < ALPHA for gain in some)} of {SHUFFLES}"
        for some in by_rival
    )
    yield [data_set, "shuffled", *cells, "not significant"]


def category_rows() -> Iterator[Row]:
    search, truth = search_of("corel1k"), labels("corel1k")
    models, searched = [], []
    for topic in range(6):
        own = np.flatnonzero(truth == topic)[:QUERIES]
        queries = [search.corpus.query([row]) for row in own]
        runs = (replace(search, weights={name: 1}).rank(queries, DEPTH + 1) for name in CLASSIC)
        pool = np.union1d(own, [ranking.rows for run in runs for ranking in run])
        rows = np.setdiff1d(pool, own)
        marks = Marks(rows, truth[rows] == topic)
        learned = weights.learn(evidence(search, queries, marks, 48), DEFAULT)
        model = relevance.fit(
            replace(search, weights=dict(zip(CLASSIC, learned, strict=True))), queries, marks
        )
        assert model
        models.append(model)
        searched.append(pool)
    chances = relevance.probabilities(models, search.corpus.query(np.arange(len(truth))).vectors)
    recognised = relevance.recognise(chances)
    unlabelled = np.array([truth[row] >= 6 or row not in searched[truth[row]] for row in range(len(truth))])
    for name, which in (
        ("Of a topic, and labelled for it", (truth < 6) & ~unlabelled),
        ("Of a topic, but missed by its pool", (truth < 6) & unlabelled),
        ("Of no topic", truth >= 6),
    ):
        right, unsure = np.mean(recognised[which] == truth[which]), np.mean(recognised[which] < 0)
        yield [name, which.sum(), f"{right:.0%}", f"{unsure:.0%}", f"{1 - right - unsure:.0%}"]


def main() -> None:
    sets = list(QUERY_STEP)
    rounds = [row for name in sets for way in strategies.STRATEGIES for row in round_rows(name, way)]
    gains = ["Over equal weights", "Over the single set"]
    publish(
        __file__,
        __doc__,
        "## Rounds",
        table(["Set", "Strategy", "Round", "Without", "Residual MAP", "Target", "p", "Gained"], rounds),
        "## Weights",
        table(["Set", "Equal", "Best single set", "Per category", *gains], map(weight_row, sets)),
        "## Folds",
        table(["Set", "Labels", *gains, "Target"], [row for name in sets for row in fold_rows(name)]),
        "## Categories",
        table(["Images", "Count", "Right", "Unsure", "Wrong"], category_rows()),
    )


if __name__ == "__main__":
    main()
