"""Pooling: the same verdict from fewer judgments.

Each strategy judges a share of the depth-34 pool, with complete labels answering, and its MAP is compared
with MAP on the whole pool. Tau is Kendall's, between the two orders of the runs. Bias is the mean of shown
minus full MAP. Coverage is the share of (replay, run) pairs whose limits hold the full value.

`robust03` has 50 topics and 17 runs. On Corel-1k and `flowers`, each folder is a topic with 12 of its images
as queries, drawn anew for each replay, and the 14 runs are the equal mixtures of one, two or three of
`color`, `texture`, `shape` and `rgb`. No neural model is used. The defaults were chosen on seeds below 120 of
these three sets, so the seeds here start at 200: the queries are fresh, but the data sets are not.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from benchmarks import labelled_sets
from benchmarks.harness import DATA, publish, table
from judging.evaluation.pooling import looks
from judging.evaluation.pooling.curves import Curves, share_needed, trace
from judging.evaluation.pooling.files import topics_of
from judging.evaluation.pooling.pool import Integers, Pool
from judging.evaluation.pooling.replay import Truth, full_scores
from judging.evaluation.pooling.strategies import STRATEGIES
from judging.evaluation.trec import read_qrels, read_run

DEPTH, QUERIES, FIRST_SEED = 34, 12, 200
DESCRIPTORS = ("color", "texture", "shape", "rgb")
METHODS = [mixture for size in (1, 2, 3) for mixture in itertools.combinations(DESCRIPTORS, size)]
SHARES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.8)
FEW_SHARES = (0.05, 0.15, 0.3)
MANY_LOOKS = [step / 16 for step in range(1, 16)]

Study = tuple[Sequence[Pool], Truth]


@cache
def _robust03() -> Study:
    runs = [read_run(path) for path in sorted((DATA / "robust03" / "runs").iterdir())]
    topics = topics_of(read_qrels(DATA / "robust03" / "qrels.gz"), runs, DEPTH)
    return [topic.pool for topic in topics], [topic.truth for topic in topics]


def robust03(_seed: int) -> Study:
    return _robust03()


def searches(data_set: str, rng: np.random.Generator) -> Iterator[tuple[int, Integers, Pool, Integers]]:
    """Each folder's number, its queries, their pool and the pool's images."""
    folders = labelled_sets.labels(data_set)
    vectors = {name: labelled_sets.vectors(data_set, name) for name in DESCRIPTORS}
    for folder in np.unique(folders).tolist():
        queries = rng.choice(np.flatnonzero(folders == folder), QUERIES, replace=False)
        similarity = {name: vectors[name][queries] @ vectors[name].T for name in DESCRIPTORS}
        scores = np.array([sum(similarity[name] for name in method) for method in METHODS])
        scores[:, np.arange(QUERIES), queries] = -np.inf
        pool, ids = Pool.of(np.argsort(-scores)[..., :DEPTH])
        yield folder, queries, replace(pool, own=queries[:, None] == ids), ids


@lru_cache(maxsize=64)
def images(data_set: str, seed: int, sight: Sequence[str] = DESCRIPTORS) -> Study:
    """`sight` is what the classifier sees: descriptors, or "noise"."""
    rng, folders = np.random.default_rng(seed), labelled_sets.labels(data_set)
    vectors = {name: labelled_sets.vectors(data_set, name) for name in DESCRIPTORS}
    noise = rng.normal(size=(len(folders), 32))
    vectors["noise"] = noise / np.linalg.norm(noise, axis=1, keepdims=True)
    pools, truth = [], []
    for folder, _, pool, ids in searches(data_set, rng):
        pools.append(replace(pool, looks=looks.describe((vectors[name][ids] for name in sight), len(ids))))
        truth.append(folders[ids] == folder)
    return pools, truth


def replays(
    study: Callable[[int], Study], name: str, shares: Sequence[float], seeds: int, page: int = 1
) -> Curves:
    def one(seed: int) -> Curves:
        pools, truth = study(seed)
        if not STRATEGIES[name].guided:
            pools = [replace(pool, looks=None) for pool in pools]
        return trace(STRATEGIES[name], pools, truth, shares, seed, page)

    return Curves.mean([one(FIRST_SEED + seed) for seed in range(seeds)])


def closest(study: Callable[[int], Study], seed: int) -> Study:
    """Only the two best runs: the case in which a wrong stop is likeliest."""
    pools, truth = study(seed)
    best = np.argsort(-full_scores(pools, truth)[1])[:2]
    return [replace(pool, rankings=pool.rankings[best]) for pool in pools], truth


def _share(share: float | None) -> str:
    return f"over {SHARES[-1]:.0%}" if share is None else f"{share:.1%}"


def targets(found: dict[tuple[str, str], Curves], stops: dict[str, Curves]) -> Iterator[list[str]]:
    assisted, depth = (
        share_needed(SHARES, found["Corel-1k", name].topic_tau) for name in ("assisted", "depth")
    )
    ratio = f"{assisted / depth:.2f}" if assisted and depth else "undefined"
    measured = f"{ratio} ({_share(assisted)} against {_share(depth)})"
    yield ["Corel-1k: judgments for a mean per-topic tau of 0.9, `assisted` over `depth`", "≤ 0.33", measured]
    robust, at = found["robust03", "assisted"], SHARES.index(0.15)
    yield ["robust03 at 15%, `assisted`: tau", "≥ 0.9", f"{robust.tau[at]:.3f}"]
    yield ["robust03 at 15%, `assisted`: bias", "within ±0.02", f"{robust.bias[at]:+.3f}"]
    for (data_set, name), curves in found.items():
        if name == "assisted":
            yield [
                f"{data_set}, `assisted`: lowest coverage at any share",
                "≥ 90%",
                f"{curves.coverage.min():.1%} (at {SHARES[curves.coverage.argmin()]:.0%})",
            ]
    worst = max(curves.stopped_wrongly[-1] for curves in stops.values())
    yield ["Wrong stops, in the worst of the cases below", "≤ 5%", f"{worst:.1%}"]


def details(label: Sequence[str], curves: Curves, shares: Sequence[float]) -> Iterator[list[str]]:
    for at, share in enumerate(shares):
        if share in FEW_SHARES:
            taus = f"{curves.tau[at]:.3f}", f"{curves.topic_tau[at]:.3f}"
            errors = f"{curves.bias[at]:+.3f}", f"{curves.error[at]:.3f}"
            overall = f"{curves.width[at]:.3f}", f"{curves.coverage[at]:.0%}"
            topics = f"{curves.topic_width[at]:.3f}", f"{curves.topic_coverage[at]:.0%}"
            yield [*label, f"{share:.0%}", *taus, *errors, *overall, *topics]


def main() -> None:
    seeds, fewer = 24, 12
    studies = {
        "robust03": robust03,
        "Corel-1k": partial(images, "corel1k"),
        "flowers": partial(images, "flowers"),
    }
    # Five small topics make coverage noisy, and are cheap to replay.
    counts = {("flowers", "assisted"): 4 * seeds}
    found = {
        (title, name): replays(
            study, name, SHARES, counts.get((title, name), seeds if name in ("assisted", "depth") else fewer)
        )
        for title, study in studies.items()
        for name in STRATEGIES
    }
    hard = {
        (title, case): replays(partial(images, data_set, sight=sight), "assisted", FEW_SHARES, fewer)
        for title, data_set in (("Corel-1k", "corel1k"), ("flowers", "flowers"))
        for case, sight in (("sees noise", ("noise",)), ("sees only `color`, which is a run", ("color",)))
    }
    hard |= {
        (title, "48 at a time"): replays(study, "assisted", FEW_SHARES, fewer, 48)
        for title, study in studies.items()
    }
    stops = {"flowers, all runs": replays(studies["flowers"], "assisted", MANY_LOOKS, seeds)}
    stops |= {
        f"{title}, the two best runs": replays(partial(closest, study), "assisted", MANY_LOOKS, seeds)
        for title, study in studies.items()
    }

    columns = ["Judged", "Tau", "Per-topic tau", "Bias", "Mean error", "Width", "Coverage"]
    columns += ["Per-topic width", "Per-topic coverage"]
    needed = [
        [*key, *(_share(share_needed(SHARES, taus)) for taus in (one.tau, one.topic_tau))]
        for key, one in found.items()
    ]
    stopped = [
        [
            case,
            *(f"{one.stopped[MANY_LOOKS.index(share)]:.0%}" for share in (0.25, 0.5, 0.75)),
            f"{one.stopped_wrongly[-1]:.0%}",
        ]
        for case, one in stops.items()
    ]
    publish(
        __file__,
        __doc__,
        table(["Measure", "Target", "Measured"], targets(found, stops)),
        f"## Share of the pool needed for a tau of 0.9\n\nMeans of {seeds} replays of `assisted` "
        f"and `depth` and {fewer} of the others, "
        f"but {4 * seeds} of `assisted` on flowers. Shares are "
        "interpolated between looks. The first look is at 5%.",
        table(["Data", "Strategy", "Over all topics", "Per topic"], needed),
        "## Accuracy and width\n\n`depth` and `maxmean` show plain MAP and bounds, "
        "the others an estimate and a 95% interval.",
        table(
            ["Data", "Strategy", *columns],
            (row for key, one in found.items() for row in details(key, one, SHARES)),
        ),
        f"## `assisted` under worse conditions\n\n{fewer} replays each. "
        "“48 at a time” shows what is lost if a topic’s images are handed out in large pages.",
        table(
            ["Data", "Condition", *columns],
            (row for key, one in hard.items() for row in details(key, one, FEW_SHARES)),
        ),
        f"## Stopping\n\n{seeds} replays each of `assisted`, with a look after every sixteenth of the pool.",
        table(["Case", "A verdict by 25%", "By 50%", "By 75%", "Ever a wrong one"], stopped),
    )


if __name__ == "__main__":
    main()
