"""The `search` command's ways of asking beyond image files."""

from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from retrieval.collections import hosts
from retrieval.search.inputs import crops, filters
from retrieval.search.inputs.query_inputs import QueryInput


def add_ways_of_asking(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("ways of asking")
    group.add_argument("--text", action="append", default=[], help="a query in words, which siglip answers")
    group.add_argument("--url", action="append", default=[], help="a query image on a listed host")
    group.add_argument("--region", default="", metavar="L,T,R,B", help="a part of each picture, from 0 to 1")
    group.add_argument(
        "--keywords", default="", metavar="EXPRESSION", help="such as 'rose NOT (red OR pink)'"
    )
    group.add_argument(
        "--radius", type=float, metavar="R", help="keep images this near, under a method such as rgb@jeffrey"
    )
    for name, highest in filters.HIGHEST.items():
        group.add_argument(
            f"--{name}", metavar="FROM:TO", help=f"keep images within these, of 0 to {highest}"
        )


def all_asks(
    from_files: Iterable[dict[str, QueryInput]], options: Mapping[str, Any]
) -> Iterator[dict[str, QueryInput]]:
    """Batches of queries by id. An address or a text is its own id."""
    region = crops.region_of(options["region"])
    typed = {url: QueryInput([hosts.fetch_picture(url)]) for url in options["url"]}
    typed |= {text: QueryInput(text=text) for text in options["text"]}
    batches: Iterable[dict[str, QueryInput]] = chain(from_files, [typed] if typed else [])
    if options["together"] and typed:
        parts = {name: ask for batch in batches for name, ask in batch.items()}
        examples = [blob for ask in parts.values() for blob in ask.blobs]
        batches = [{"+".join(parts): QueryInput(examples, " ".join(options["text"]))}]
    for batch in batches:
        yield {name: replace(ask, region=region) for name, ask in batch.items()}
