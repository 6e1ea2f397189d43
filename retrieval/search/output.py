"""Search results as text, a query at a time, since a folder of queries can yield millions of lines."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from cbir_common.trec_ids import encode_id
from retrieval.search.services import Results

Answers = Iterable[tuple[str, Results]]
"""With the id of each query."""


def as_table(answers: Answers) -> Iterator[str]:
    for number, (query_id, results) in enumerate(answers):
        width = max((len(hit.image.name) for hit in results.hits), default=0)
        lines = [f"{query_id} by {results.provenance['method']}"]
        for rank, (image, score, shares, distance) in enumerate(results.hits, 1):
            parts = [f"{key} {share:4.0%}" for key, share in shares.items() if len(shares) > 1]
            parts += [] if distance is None else [f"distance {distance:.4g}"]
            lines.append("  ".join([f"{rank:5}  {score:7.4f}  {image.name:{width}}", *parts]).rstrip())
        yield "\n" * bool(number) + "\n".join(lines) + "\n"


def as_trec(answers: Answers) -> Iterator[str]:
    for query_id, results in answers:
        query, tag = encode_id(query_id), results.provenance["method"]
        yield "".join(
            f"{query} Q0 {encode_id(image.name)} {rank} {score:.9f} {tag}\n"
            for rank, (image, score, *_) in enumerate(results.hits, 1)
        )


def plain(results: Results) -> list[dict[str, Any]]:
    return [
        {
            "rank": rank,
            "name": image.name,
            "score": score,
            "shares": {key: round(share, 4) for key, share in shares.items()},
        }
        | ({"distance": distance} if distance is not None and math.isfinite(distance) else {})
        for rank, (image, score, shares, distance) in enumerate(results.hits, 1)
    ]


def as_json(answers: Answers) -> Iterator[str]:
    queries = {}
    for query_id, results in answers:
        queries[query_id] = plain(results)
    yield json.dumps(results.provenance | {"queries": queries}) + "\n"


FORMATS: dict[str, Callable[[Answers], Iterator[str]]] = {"table": as_table, "trec": as_trec, "json": as_json}
