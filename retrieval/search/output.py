"""Search results by query id, as text."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from retrieval.search.services import Results
from retrieval.trec_ids import encode_id

Answers = Mapping[str, Results]


def as_table(answers: Answers) -> str:
    blocks = []
    for query_id, results in answers.items():
        width = max((len(hit.image.name) for hit in results.hits), default=0)
        lines = [f"{query_id} by {results.provenance['method']}"]
        for rank, (image, score, shares) in enumerate(results.hits, 1):
            parts = (
                "  ".join(f"{key} {share:4.0%}" for key, share in shares.items()) if len(shares) > 1 else ""
            )
            lines.append(f"{rank:5}  {score:7.4f}  {image.name:{width}}  {parts}".rstrip())
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def as_trec(answers: Answers) -> str:
    return "\n".join(
        f"{encode_id(query_id)} Q0 {encode_id(image.name)} {rank} {score:.9f} {results.provenance['method']}"
        for query_id, results in answers.items()
        for rank, (image, score, _) in enumerate(results.hits, 1)
    )


def plain(results: Results) -> list[dict[str, Any]]:
    return [
        {
            "rank": rank,
            "name": image.name,
            "score": score,
            "shares": {k: round(v, 4) for k, v in shares.items()},
        }
        for rank, (image, score, shares) in enumerate(results.hits, 1)
    ]


def as_json(answers: Answers) -> str:
    provenance = next(iter(answers.values())).provenance
    return json.dumps(
        provenance | {"queries": {query_id: plain(found) for query_id, found in answers.items()}}
    )


FORMATS: dict[str, Callable[[Answers], str]] = {"table": as_table, "trec": as_trec, "json": as_json}
