"""Judge a share of the runs' pool by a pooling strategy, with the qrels answering as the assessor."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cbir_common.errors import InputError
from cbir_common.tables import Table
from judging.commands.evaluate import file_names
from judging.evaluation.measures import measure
from judging.evaluation.measures.recall_names import recall_notice
from judging.evaluation.pooling import strategies
from judging.evaluation.pooling.files import topics_of
from judging.evaluation.pooling.pool import Floats, Pool
from judging.evaluation.pooling.replay import full_scores, kendall_tau, replay
from judging.evaluation.pooling.stopping import CLOSE, Lead
from judging.evaluation.pooling.targets import ESTIMATED, target_of
from judging.evaluation.run_order import ORDERS
from judging.evaluation.trec import read_qrels, read_run

LIMITS = {"exact": "the pool is fully judged", "interval": "a 95% interval", "bounds": "bounds"}


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    strategy, budget = strategies.get(options.strategy), _share(options.budget)
    if options.depth < 1:
        raise InputError(f"--depth must be 1 or more, not {options.depth}.")
    if options.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {options.seed}.")
    asked = measure(options.measure)
    describe = _describer(options.collection) if options.collection else None
    paths = list(dict.fromkeys(options.runs))
    qrels, runs = read_qrels(options.qrels), [read_run(path, order=options.order) for path in paths]
    for name, run in zip(file_names(paths), runs, strict=True):
        sys.stderr.writelines(f"{name}: {notice}\n" for notice in run.notices(options.order))
    if not (target := target_of(asked, int(qrels.labels["label"].to_numpy().max(initial=1)))):
        raise InputError(f"“{asked.name}” has no estimate to replay. These have: {ESTIMATED}.")
    if notice := recall_notice(asked):
        print(notice, file=sys.stderr)
    guesses = read_qrels(options.guesses) if options.guesses else None
    topics = topics_of(qrels, runs, options.depth, options.by_folder, guesses)
    pools, truth = [topic.pool for topic in topics], [topic.truth for topic in topics]
    if describe and strategy.guided:
        pools = [replace(topic.pool, looks=describe(topic.names)) for topic in topics]
    guessed = _guessed(pools, options.guesses) if guesses else 0
    if not any(relevant.any() for relevant in truth):
        print(
            "No pooled result is relevant. Are the ids spelled alike in the runs and the qrels?",
            file=sys.stderr,
        )

    (look,) = replay(strategy, pools, truth, [budget], options.seed, target=target)
    mean, lead, (_, full) = look.estimates.mean, look.estimates.lead, full_scores(pools, truth, target)
    names, size, tau = file_names(paths), sum(pool.size for pool in pools), kendall_tau(mean.estimate, full)
    columns = {"estimate": mean.estimate, "low": mean.low, "high": mean.high, "full": full}
    rows = {
        name: {key: float(values[at]) for key, values in columns.items()} for at, name in enumerate(names)
    }
    settled = names[lead.leader] if lead and lead.settled else None
    if options.json:
        facts = {"strategy": strategy.name, "limits": mean.kind, "tau": tau, "settled_leader": settled}
        level = [names[lead.leader], names[lead.rival]] if lead and lead.level else None
        stop = {"level_leaders": level, "more_judgments": lead.more if lead else None}
        counts = {"pool": size, "judged": look.judged, "guessed": guessed}
        print(json.dumps({"measure": asked.name, **counts, "runs": rows, **facts, **stop}))
        return
    best_first = sorted(rows, key=lambda name: -rows[name]["estimate"])
    print(Table(["run", *columns], [[name, *rows[name].values()] for name in best_first]).markdown())
    judged = f"{look.judged:,} of {size:,} judged"
    print(f"{strategy.name}: {judged}. Low and high of {asked.name}: {LIMITS[mean.kind]}.")
    if lead:
        print(f"Kendall's tau {tau:.3f}. {_verdict(lead, names)}")


def _guessed(pools: Sequence[Pool], path: Path) -> int:
    count = sum(int(np.isfinite(pool.guesses).sum()) for pool in pools if pool.guesses is not None)
    if not count:
        raise InputError(f"{path} grades no pooled result. Are its topics and ids spelled as in the runs?")
    print(f"{path}: guesses for {count:,} of {sum(pool.size for pool in pools):,} pooled.", file=sys.stderr)
    return count


def _verdict(lead: Lead, names: Sequence[str]) -> str:
    if lead.settled:
        return f"The leader is settled: {names[lead.leader]}."
    if lead.level:
        return f"{names[lead.leader]} and {names[lead.rival]} lead, and differ by less than {CLOSE}."
    more = f" A verdict needs about {lead.more:,} more judgments." if lead.more else ""
    return f"The leader is not settled.{more}"


def _parser() -> argparse.ArgumentParser:
    known = "\n".join(f"  {name:9} {strategy.summary}" for name, strategy in strategies.STRATEGIES.items())
    parser = argparse.ArgumentParser(
        "relevue replay",
        description=__doc__,
        epilog=f"strategies:\n{known}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("qrels", type=Path, metavar="QRELS", help="complete labels: an id that is absent is not relevant")
    add("runs", type=Path, metavar="RUN", nargs="+", help="TREC runs")
    add("--budget", required=True, metavar="SHARE", help="how much of the pool to judge: 0.15 or 15%%")
    add("-m", "--measure", default="map", metavar="MEASURE", help=f"one of {ESTIMATED} (map)")
    add("--guesses", type=Path, metavar="FILE", help="a model's labels, in the form of qrels")
    add("--depth", type=int, default=34, metavar="K", help="runs are cut here (34)")
    add("--strategy", default=strategies.BEST, metavar="S", help=f"see below ({strategies.BEST})")
    add("--collection", metavar="C", help="holds the images that the ids name, for `assisted` to look at")
    add(
        "--by-folder",
        action="store_true",
        help="queries such as cats/1.jpg and cats/2.jpg share their labels",
    )
    add("--order", choices=ORDERS, help="which decides where a run's ranks contradict its scores")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same replay (0)")
    add("--json", action="store_true", help="print JSON in place of a table")
    return parser


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise InputError(f"--budget must be a share above 0 and up to 1, such as 0.15 or 15%, not “{text}”.")
    return share


def _describer(collection: str) -> Callable[[Sequence[str]], Floats | None]:
    """The one option that needs the database."""
    import django

    django.setup()
    from judging.pooling.descriptors import describer

    return describer(collection)
