"""What scores depend on besides labels and runs. Exported qrels say it in the field trec_eval ignores."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FIELD = re.compile(r"top([1-9]\d{0,3})(\+own)?(?:\+rel([1-9]))?(?:\+unfound([1-9]\d{0,8}))?")


def field(depth: int, own_left_out: bool, threshold: int = 1, unfound: int = 0) -> str:
    parts = {f"top{depth}": True, "own": own_left_out, f"rel{threshold}": threshold > 1}
    return "+".join(part for part, said in (parts | {f"unfound{unfound}": unfound > 0}).items() if said)


@dataclass(frozen=True)
class Conditions:
    depth: int
    own_left_out: np.ndarray  # (queries,)
    threshold: int = 1  # the lowest grade that is relevant
    unfound: int = 0  # the study's queries that the qrels lack because no run found anything for them

    @classmethod
    def of(cls, fields: Sequence[str]) -> "Conditions | None":
        """From each query's field. None unless all state the same depth and threshold, as one study's do."""
        stated = [match for text in fields if (match := FIELD.fullmatch(text))]
        if len(stated) < len(fields) or len({(match[1], match[3]) for match in stated}) != 1:
            return None
        first, own_left_out = stated[0], np.array([bool(match[2]) for match in stated])
        return cls(int(first[1]), own_left_out, int(first[3] or 1), int(first[4] or 0))

    @property
    def notices(self) -> list[str]:
        said = "queries left out because none of the study's runs found anything for them, which flatters all"
        return [f"{said}: {self.unfound:,}"] if self.unfound else []
