"""What feedback and learned weights gain.

All searches use `classic`, and an image's folder is the truth.

**Rounds.** Each round marks the first 20 results. Residual MAP is over all the images that are not marked
yet, and so is the figure without feedback beside it. Queries are every tenth image of Corel-1k and every
third of `flowers`; the settings were chosen with other queries of the same two sets. The p-value is from a
paired randomisation test over queries, and the last column counts the categories that gained.

**Weights.** The images are split in half, 10 times. Weights are learned on one half from 12 queries a
category, and scored on the other with each of its images as a query. The ceiling is each category's best
mix picked on the scored half itself, which no learning of weights can be expected to reach. The whole
profile adds the relevance model, learned from the same half, to the weights.

**Folds.** The protocol of the “What matters” page, on the true labels and on 40 shuffles of them.

**Categories.** Six of Corel's folders are topics. In one half of the images, each has 12 queries and the pool
of `color`, `texture` and `shape` at depth 34 labelled. The models then sort the other half, where the images
of the remaining four folders should come out unsure.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import publish, table
from benchmarks.labelled_sets import labels, vectors
from judging.evaluation.significance import ALPHA, randomisation
from judging.learning.rounds import mean_of, score_rounds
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
SPLITS, SHUFFLES, TOPICS, QUERIES, DEPTH = 10, 40, 6, 12, 34
CONTENDERS = ("Equal weights", "Best single set", "Weights per category", "Ceiling", "Whole profile")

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


def halves(count: int, seed: int) -> list[NDArray]:
    return np.split(np.random.default_rng(100 + seed).permutation(count), 2)


def model_of(search: Search, learned: NDArray, train: NDArray, marks: Marks) -> relevance.Model:
    allowed = np.isin(np.arange(len(search.corpus)), train)
    model = relevance.fit(Search(search.corpus, dict(zip(CLASSIC, learned, strict=True)), allowed), [], marks)
    assert model
    return model


def profile_precision(search: Search, model: relevance.Model, test: NDArray, relevant: NDArray) -> float:
    steered = [model.steer(search.corpus.query([row])) for row in test[relevant]]
    scores = [replace(search, weights=model.weights).scores(query, test) for query in steered]
    found = Evidence(np.array([scores], np.float32), relevant, np.flatnonzero(relevant))
    return float(found.precision(np.ones((1, 1)), np.ones((1, len(test))))[0, 0])


def weight_rows(data_set: str) -> Iterator[Row]:
    search, truth, scores = search_of(data_set), labels(data_set), []
    for train, test in (halves(len(truth), seed) for seed in range(SPLITS)):
        topics = topics_of(search, truth, train, QUERIES)
        learned = holdout.learn_all(topics, [np.ones((1, len(train)))] * len(topics), DEFAULT)
        for category, topic in enumerate(topics_of(search, truth, test, len(test))):
            own = learned.own[category, 0]
            contenders = np.vstack([np.full(3, 1 / 3), learned.single[0], own, weights.mixes(3)])
            precision = topic.precision(contenders, np.ones((1, len(test))))[0]
            model = model_of(search, own, train, Marks(train, truth[train] == category))
            whole = profile_precision(search, model, test, topic.relevant)
            scores.append([*precision[:3], precision.max(), whole])
    means = np.mean(scores, axis=0)
    for name, mean in zip(CONTENDERS, means, strict=True):
        target = "≥ +0.04 and ≥ 0" if (data_set, name) == ("corel1k", "Weights per category") else ""
        yield [data_set, name, f"{mean:.3f}", f"{mean - means[0]:+.3f}", f"{mean - means[1]:+.3f}", target]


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
    train, test = halves(len(truth), 0)
    training, models = replace(search, allowed=search.corpus.mask(search.corpus.ids[train])), []
    for topic in range(TOPICS):
        queries = [search.corpus.query([row]) for row in train[truth[train] == topic][:QUERIES]]
        runs = (replace(training, weights={name: 1}).rank(queries, DEPTH) for name in CLASSIC)
        pool = np.unique([ranking.rows for run in runs for ranking in run])
        marks = Marks(pool, truth[pool] == topic)
        models.append(model_of(search, weights.learn(evidence(search, [], marks, 48), DEFAULT), train, marks))
    recognised = relevance.recognise(relevance.probabilities(models, search.corpus.query(test).vectors))
    for name, which in (("Of a topic", truth[test] < TOPICS), ("Of no topic", truth[test] >= TOPICS)):
        right, unsure = recognised[which] == truth[test][which], recognised[which] == relevance.UNSURE
        yield [name, which.sum(), *(f"{share.mean():.0%}" for share in (right, unsure, ~right & ~unsure))]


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
        table(
            ["Set", "Search", "MAP", *gains, "Target"], [row for name in sets for row in weight_rows(name)]
        ),
        "## Folds",
        table(["Set", "Labels", *gains, "Target"], [row for name in sets for row in fold_rows(name)]),
        "## Categories",
        table(["Images", "Count", "Right", "Unsure", "Wrong"], category_rows()),
    )


if __name__ == "__main__":
    main()
