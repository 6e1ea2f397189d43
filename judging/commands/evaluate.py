"""Score TREC runs against qrels, with trec_eval's flags, measures and output lines."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from cbir_common.tables import FORMATS, Table
from judging.evaluation.measures import FAMILIES
from judging.evaluation.paper import Style
from judging.evaluation.run_order import ORDERS
from judging.evaluation.run_scores import ScoredRun, Terms, paper_table, score_run
from judging.evaluation.setups import SETUP_HELP, SETUPS
from judging.evaluation.trec import Qrels, read_qrels, read_run
from judging.evaluation.trec_output import NICKNAMES, Selection, line

RUNS_AT_ONCE = 4


def main(argv: list[str]) -> None:
    options = _parser().parse_intermixed_args(argv)
    selection, style = Selection.of(options.measures), Style.of(vars(options))
    terms = Terms(selection, options.level, options.depth, options.judged_only, options.order)
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. That halves the page faults.
    np.empty(30 << 20, dtype=np.uint8)
    qrels = read_qrels(options.qrels, setup=options.setup).for_scoring()
    paths = list(dict.fromkeys(options.runs))
    with ThreadPoolExecutor(min(RUNS_AT_ONCE, os.cpu_count() or 1)) as threads:
        scored = threads.map(lambda path: _score(qrels, path, terms), paths)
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
    elif options.per_query:
        sys.stdout.write(FORMATS[options.format].write(_by_query(outcomes, selection)))
    else:
        sys.stdout.write(paper_table(outcomes, style).written(options.format))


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
    add("--setup", choices=SETUPS, help=SETUP_HELP)
    add("--format", choices=["trec", "json", *FORMATS], default="trec", help="trec_eval's lines, or a table")
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    Style.add_arguments(parser)
    return parser


def file_names(paths: list[Path]) -> list[str]:
    names = [path.name for path in paths]
    return [path.name if names.count(path.name) == 1 else str(path) for path in paths]


def _score(qrels: Qrels, path: Path, terms: Terms) -> ScoredRun:
    file, source = (sys.stdin.buffer, "standard input") if str(path) == "-" else (path, "")
    return score_run(qrels, read_run(file, source, order=terms.order), terms)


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


def _by_query(outcomes: dict[str, ScoredRun], selection: Selection) -> Table:
    names = [one.name for one in selection.measures]
    rows = [
        [name, query, *values.values()]
        for name, one in outcomes.items()
        for query, values in [*one.scored.by_query().items(), ("all", one.scored.means())]
    ]
    return Table(["Run", "Query", *names], rows)
