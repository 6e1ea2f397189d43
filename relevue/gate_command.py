"""Compare a candidate with a run of a study, on the study's labels. The token is read from RELEVUE_TOKEN."""

import os
from pathlib import Path

from cbir_common.errors import InputError
from judging.commands.verdicts import parser_for, report
from relevue.client import Client


def main(argv: list[str]) -> None:
    parser = parser_for("gate", __doc__)
    add = parser.add_argument
    add("site", metavar="SITE", help="such as https://relevue.example.org")
    add("study", metavar="STUDY", help="its name, or the number in its address")
    add("run", type=Path, nargs="?", metavar="RUN", help="the candidate, as a run file")
    add("--engine", metavar="NAME", help="the candidate, as the answers of one of the study's engines")
    add("--baseline", required=True, metavar="NAME", help="a run of the study, or an engine's newest run")
    add("--keep", action="store_true", help="add the candidate as a run, so that its results can be judged")
    add("--name", help="the name of the run that is kept")
    add("--timeout", type=float, default=3600, metavar="SECONDS", help="how long to wait for it (3600)")
    options = parser.parse_intermixed_args(argv)
    if bool(options.run) == bool(options.engine):
        raise InputError("Give the candidate either as a run file or with --engine.")
    if not (token := os.environ.get("RELEVUE_TOKEN")):
        raise InputError("Set RELEVUE_TOKEN to a token. You can make one on the site, under Your account.")
    if not 0 < options.timeout < 1e9:
        raise InputError(f"--timeout must be a number of seconds, not {options.timeout:g}.")
    study = Client(options.site, token, min(options.timeout, 600)).study(options.study)
    terms = ("engine", "measure", "max_drop", "complete", "order", "keep", "name", "timeout")
    outcome = study.gate(options.baseline, options.run, **{name: getattr(options, name) for name in terms})
    judge = f"choose “Judge everything” on the Judging tab of {study.url}, and run the gate again."
    advice = f"They are in the pool: {judge}" if options.keep else f"Give --keep to pool them, {judge}"
    report(outcome, options.json, advice)
