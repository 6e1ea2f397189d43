"""Options that the commands which search have in common."""

from argparse import ArgumentParser, ArgumentTypeError

from retrieval.engine import descriptors, rerankers
from retrieval.engine.presets import PRESETS

METHOD_HELP = (
    f"a preset ({', '.join(PRESETS)}), a descriptor ({', '.join(descriptors.names())}), "
    "a blend such as color:0.6+texture:0.4, or a distance and tolerance such as rgb@jeffrey~0.01 "
    "(default: classic)"
)


def add_rerank(parser: ArgumentParser) -> None:
    parser.add_argument("--rerank", metavar="R", help=f"one of {', '.join(rerankers.names())}")


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) <= 10**9):
        raise ArgumentTypeError(f"“{text}” is not a whole number from 1 upwards")
    return int(text)
