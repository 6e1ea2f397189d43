"""What `compare` and `gate` share: their flags, their report and their exit status."""

import argparse
import json
import sys
from typing import Any, NoReturn

from cbir_common.wording import counted

STATUS = {"better": 0, "level": 0, "worse": 1, "unjudged": 3}


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"relevue {name}",
        description=description,
        epilog="Exit status: 0 for better or level, 1 for worse, 2 for an error, and 3 where labels for the "
        "unjudged results could change the verdict.",
    )
    add = parser.add_argument
    add("-m", "--measure", default="", help="by default nDCG@10 where labels have grades, and otherwise map")
    add("--max-drop", type=float, default=0.0, metavar="X", help="a drop of up to X is not worse (0)")
    add("--complete", action="store_true", help="results without a label are not relevant")
    add("--order", choices=["score", "rank"], help="which decides where a run's ranks contradict its scores")
    add("--json", action="store_true", help="print the figures as JSON")
    return parser


def report(outcome: dict[str, Any], as_json: bool, advice: str) -> NoReturn:
    """`advice` says how to get the missing labels."""
    sys.stderr.writelines(f"{notice}\n" for notice in outcome["notices"])
    print(json.dumps(outcome) if as_json else _text(outcome), flush=True)
    if outcome["verdict"] == "unjudged":
        print(
            f"Labels for {counted(outcome['unjudged'], 'unjudged result')} could make the verdict "
            f"{', '.join(outcome['could_be'][:-1])} or {outcome['could_be'][-1]}. {advice}",
            file=sys.stderr,
        )
    sys.exit(STATUS[outcome["verdict"]])


def _text(outcome: dict[str, Any]) -> str:
    def figure(name: str, spelling: str) -> str:
        return "undefined" if outcome[name] is None else format(outcome[name], spelling)

    doubt = f"95% interval {figure('low', '+.4f')} to {figure('high', '+.4f')}, p = {figure('p', '.4f')}"
    lines = {
        "measure": outcome["measure"],
        "baseline": figure("baseline", ".4f"),
        "candidate": figure("candidate", ".4f"),
        "difference": figure("difference", "+.4f") + ("" if outcome["low"] is None else f" ({doubt})"),
        "queries": "{wins:,} won, {losses:,} lost, {ties:,} tied".format_map(outcome),
        "unjudged": outcome["unjudged"] and f"{outcome['unjudged']:,}, not relevant in the figures above",
        "verdict": outcome["verdict"],
    }
    return "\n".join(f"{name:<12}{text}" for name, text in lines.items() if text)
