"""Compare a candidate run with a baseline, query by query."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cbir_common.errors import InputError
from cbir_common.wording import some
from judging.commands.verdicts import parser_for, report
from judging.evaluation.conditions import Conditions
from judging.evaluation.measures import measure
from judging.evaluation.paired.files import pair_of
from judging.evaluation.paired.verdict import decide
from judging.evaluation.setups import SETUP_HELP, SETUPS
from judging.evaluation.trec import Qrels, Run, read_qrels, read_run

ADVICE = (
    "Add their labels to the qrels, or give --complete if all that the qrels do not list is not relevant."
)


def main(argv: list[str]) -> None:
    parser = parser_for("compare", __doc__)
    add = parser.add_argument
    add("qrels", type=Path, metavar="QRELS", help="labels, in any form that `relevue evaluate` reads")
    add("baseline", type=Path, metavar="BASELINE", help="the run to beat")
    add("candidate", type=Path, metavar="CANDIDATE", help="the new run")
    add("-l", dest="level", type=int, metavar="N", help="the lowest label that is relevant (1)")
    add("--setup", choices=SETUPS, help=f"{SETUP_HELP}; implies --complete")
    options = parser.parse_intermixed_args(argv)
    if options.level is not None and not 1 <= options.level <= 1000:
        raise InputError(f"-l must be from 1 to 1000, not {options.level}.")
    qrels = read_qrels(options.qrels, setup=options.setup).for_scoring()
    chosen = measure(options.measure or ("nDCG@10" if (qrels.labels["label"] > 1).any() else "map"))
    baseline, candidate = (
        read_run(path, order=options.order) for path in (options.baseline, options.candidate)
    )
    notices = [
        f"{run.lines.source}: {notice}"
        for run in (baseline, candidate)
        for notice in (*run.notices(options.order), *_notices(qrels, run))
    ]
    conditions = Conditions.of([qrels.lines.iterations.get(query, "") for query in qrels.queries])
    notices += conditions.notices if conditions else []
    level = options.level or (conditions.threshold if conditions else 1)
    pair = pair_of(
        qrels, (baseline, candidate), chosen, conditions, level, options.complete or bool(qrels.setup)
    )
    outcome = decide(pair, chosen, options.max_drop)
    report(replace(outcome, notices=notices + outcome.notices).plain(), options.json, ADVICE)


def _notices(qrels: Qrels, run: Run) -> Iterator[str]:
    if not len(qrels.rankings(run).rank):
        yield f"no result is in the qrels. Are ids such as “{run.lines.id[0]}” spelled alike in both?"
    if missing := [query for query in qrels.queries if query not in run.lengths]:
        yield f"judged topics missing from the run, scored as if nothing was retrieved: {some(missing)}"
    if absent := sorted(run.lengths.keys() - qrels.queries):
        lack = "without a positive in this set-up" if qrels.setup else "absent from the qrels"
        yield f"topics {lack}, left out: {some(absent)}"
