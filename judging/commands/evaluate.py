"""Score TREC runs against qrels, with trec_eval's flags, measures and output lines."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cbir_common.errors import InputError
from cbir_common.tables import FORMATS, Table
from judging.evaluation.conditions import Conditions
from judging.evaluation.measures import FAMILIES
from judging.evaluation.measures.mpeg7 import cut_short
from judging.evaluation.rankings import UNJUDGED, Rankings
from judging.evaluation.run_order import ORDERS
from judging.evaluation.trec import Qrels, Run, read_qrels, read_run
from judging.evaluation.trec_output import NICKNAMES, Scored, Selection, line

RUNS_AT_ONCE = 4


@dataclass(frozen=True)
class ScoredRun:
    tag: str
    scored: Scored
    notices: list[str]


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    if options.depth is not None and options.depth < 1:
        raise InputError(f"-M must be 1 or more, not {options.depth}.")
    if options.level is not None and options.level < 0:
        raise InputError(f"-l must be 0 or more, not {options.level}.")
    selection = Selection.of(options.measures)
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. That halves the page faults.
    np.empty(30 << 20, dtype=np.uint8)
    qrels = read_qrels(options.qrels)
    paths = list(dict.fromkeys(options.runs))
    with ThreadPoolExecutor(min(RUNS_AT_ONCE, os.cpu_count() or 1)) as threads:
        scored = threads.map(lambda path: _score(qrels, path, selection, options), paths)
        outcomes = dict(zip(file_names(paths), scored, strict=True))
    for name, outcome in outcomes.items():
        sys.stderr.writelines(f"{name}: {notice}\n" for notice in outcome.notices)
    if options.format == "trec":
        sys.stdout.write("".join(_trec_lines(outcomes, selection, options)))
    elif options.format == "json":
        runs = {
            name: {"mean": one.scored.means(), "topics": one.scored.by_query()}
            for name, one in outcomes.items()
        }
        print(json.dumps({"runs": runs}))
    else:
        sys.stdout.write(FORMATS[options.format].write(_table(outcomes, selection, options.per_query)))


def _parser() -> argparse.ArgumentParser:
    known = ", ".join(family.names[0] for family in FAMILIES)
    parser = argparse.ArgumentParser(
        "relevue evaluate", description=__doc__, epilog=f"Measures: {known}. Sets: {', '.join(NICKNAMES)}."
    )
    add = parser.add_argument
    add("qrels", type=Path, metavar="QRELS", help="lines of “query 0 id label”, a table or JSON")
    add(
        "runs",
        type=Path,
        metavar="RUN",
        nargs="+",
        help="lines of “query Q0 id rank score tag”, a table or JSON; - is stdin",
    )
    add("-m", "--measure", dest="measures", action="append", metavar="MEASURE", help="map, P.10, AP@34 ...")
    add("-q", dest="per_query", action="store_true", help="print each query's values too")
    add("-c", action="store_true", help="average over all judged topics, which is always done")
    add("-l", dest="level", type=int, metavar="N", help="the lowest relevant label (1, or a study's own)")
    add("-M", dest="depth", type=int, metavar="N", help="use only the first N results of each query")
    add("-J", dest="judged_only", action="store_true", help="remove unjudged results before scoring")
    add("-n", dest="summary", action="store_false", help="leave out the means")
    add("--order", choices=ORDERS, help="which decides where a run's ranks contradict its scores")
    add("--format", choices=["trec", "json", *FORMATS], default="trec", help="trec_eval's lines, or a table")
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    return parser


def file_names(paths: list[Path]) -> list[str]:
    names = [path.name for path in paths]
    return [path.name if names.count(path.name) == 1 else str(path) for path in paths]


def _score(qrels: Qrels, path: Path, selection: Selection, options: argparse.Namespace) -> ScoredRun:
    file, source = (sys.stdin.buffer, "standard input") if str(path) == "-" else (path, "")
    run = read_run(file, source, order=options.order)
    conditions = Conditions.of([qrels.lines.iterations.get(query, "") for query in qrels.queries])
    stated_level = conditions.threshold if conditions else 1
    rankings = qrels.rankings(run, stated_level if options.level is None else options.level)
    notices = list(run.notices(options.order))
    if conditions:
        notices += _study_notices(rankings, None if options.depth else conditions.depth)
        rankings = replace(
            rankings.cut(options.depth or conditions.depth), own_left_out=conditions.own_left_out
        )
    elif options.depth:
        rankings = rankings.cut(options.depth)
    if options.judged_only:
        rankings = rankings.condensed()
    scored = Scored.of(selection, qrels.queries, rankings)
    return ScoredRun(run.tag, scored, [*notices, *_notices(qrels, run, scored)])


def _study_notices(rankings: Rankings, depth: int | None) -> Iterator[str]:
    if depth and rankings.retrieved.max() > depth:
        yield f"cut at {depth} results, as in the study of these qrels. -M sets another depth."
    if unjudged := np.count_nonzero(rankings.label == UNJUDGED):
        yield (
            f"provisional: {unjudged:,} results are not judged yet, and count as not relevant. "
            "The Results page's MAP is in the export's estimates.csv."
        )


def _notices(qrels: Qrels, run: Run, scored: Scored) -> Iterator[str]:
    def some(queries: list[str]) -> str:
        return f"{len(queries)} ({', '.join(queries[:5])}{', ...' if len(queries) > 5 else ''})"

    def where(mask: np.ndarray) -> list[str]:
        return [qrels.queries[row] for row in np.flatnonzero(mask)]

    if missing := [query for query in qrels.queries if query not in run.lengths]:
        yield f"judged topics missing from the run, scored as if nothing was retrieved: {some(missing)}"
    if unjudged := sorted(run.lengths.keys() - qrels.queries):
        yield f"topics absent from the qrels, left out: {some(unjudged)}"
    if not len(scored.rankings.rank):
        yield f"no result is in the qrels. Are ids such as “{run.lines.id[0]}” spelled alike in both?"
    for one, values in scored.values.items():
        if undefined := where(np.isnan(values)):
            yield f"topics with no relevant item, left out of {one.name}: {some(undefined)}"
        if short := where(cut_short(one, scored.rankings)):
            yield f"topics whose results stop before rank K, so {one.name} may look worse: {some(short)}"


def _trec_lines(
    outcomes: dict[str, ScoredRun], selection: Selection, options: argparse.Namespace
) -> Iterator[str]:
    several = len(outcomes) > 1
    tags_differ = len({outcome.tag for outcome in outcomes.values()}) == len(outcomes)
    for name, outcome in outcomes.items():
        runid = line("runid", "all", (outcome.tag if tags_differ else "") or name)
        if several:
            yield runid
        if options.per_query:
            yield from outcome.scored.query_lines()
        if options.summary:
            if selection.runid and not several:
                yield runid
            yield from outcome.scored.summary_lines()


def _table(outcomes: dict[str, ScoredRun], selection: Selection, per_query: bool) -> Table:
    names = [one.name for one in selection.measures]
    if not per_query:
        return Table(
            ["Run", *names], [[name, *one.scored.means().values()] for name, one in outcomes.items()]
        )
    rows = [
        [name, query, *values.values()]
        for name, one in outcomes.items()
        for query, values in [*one.scored.by_query().items(), ("all", one.scored.means())]
    ]
    return Table(["Run", "Query", *names], rows)
