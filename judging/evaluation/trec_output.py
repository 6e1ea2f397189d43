"""Scores of run files, in trec_eval's sets of measures, order and lines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judging.evaluation.measures import Measure, measures
from judging.evaluation.rankings import Rankings

OFFICIAL = "runid num_q num_ret num_rel num_rel_ret map gm_map Rprec bpref recip_rank iprec_at_recall P"
ALL_TREC = (
    f"{OFFICIAL} relstring recall infAP gm_bpref Rprec_mult utility 11pt_avg binG G ndcg ndcg_rel Rndcg "
    "ndcg_cut map_cut relative_P success set_P set_relative_P set_recall set_map set_F "
    "num_nonrel_judged_ret rbp rbp_resid unj"
)
UNRANKED = "runid num_q num_ret num_rel num_rel_ret utility set_P set_relative_P set_recall set_map set_F"
NICKNAMES = {"official": OFFICIAL, "all_trec": ALL_TREC, "set": UNRANKED}
_ORDER = {name: place for place, name in enumerate(ALL_TREC.split())}


@dataclass(frozen=True)
class Selection:
    """What `-m` asked for. `runid` and `relstring` are text, so they are not in the registry."""

    measures: list[Measure]
    runid: bool
    relstring: str

    @classmethod
    def of(cls, asked: Sequence[str]) -> "Selection":
        names = [name for word in asked or ["official"] for name in _expanded(word)]
        strings = [name for name in names if re.fullmatch(r"relstring([._]\d{1,4})?", name)]
        chosen = measures(name for name in names if name not in ("runid", *strings))
        chosen.sort(key=_place)
        return cls(chosen, "runid" in names, max(strings, key=len, default="").replace(".", "_"))


def _expanded(word: str) -> list[str]:
    return NICKNAMES[word].split() if word in NICKNAMES else [word]


def _place(measure: Measure) -> int:
    return _ORDER.get(measure.family.names[0], len(_ORDER))


@dataclass(frozen=True)
class Scored:
    selection: Selection
    queries: list[str]
    rankings: Rankings
    values: dict[Measure, np.ndarray]

    @classmethod
    def of(cls, selection: Selection, queries: list[str], rankings: Rankings) -> "Scored":
        return cls(selection, queries, rankings, {one: one.per_query(rankings) for one in selection.measures})

    def means(self) -> dict[str, float | None]:
        return means_of(self.values)

    def by_query(self) -> dict[str, dict[str, float | None]]:
        columns = {one.name: [_plain(one, x) for x in values.tolist()] for one, values in self.values.items()}
        return {
            query: {name: column[row] for name, column in columns.items()}
            for row, query in enumerate(self.queries)
        }

    def query_lines(self) -> Iterator[str]:
        columns = [
            (_place(one), one.printed, [_printed(one, value) for value in values.tolist()])
            for one, values in self.values.items()
            if one.family.summary != "geometric" and one.family.names[0] != "num_q"
        ]
        if name := self.selection.relstring:
            columns.append(
                (_ORDER["relstring"], name, self._label_strings(int(name.partition("_")[2] or 10)))
            )
        columns.sort(key=lambda column: column[0])
        for row, query in enumerate(self.queries):
            yield from (line(name, query, texts[row]) for _, name, texts in columns if texts[row])

    def summary_lines(self) -> Iterator[str]:
        for one, values in self.values.items():
            yield line(one.printed, "all", _printed(one, one.summarise(values)) or "nan")

    def _label_strings(self, length: int) -> list[str]:
        top = self.rankings.cut(length)
        marks = [["-"] * count for count in top.retrieved]
        for query, rank, label in zip(top.query, top.rank, top.label, strict=True):
            marks[query][rank - 1] = "." if label < 0 else ">" if label > 9 else str(label)
        return [f"'{''.join(row)}'" for row in marks]


def means_of(scores: dict[Measure, np.ndarray]) -> dict[str, float | None]:
    return {one.name: _plain(one, one.summarise(values)) for one, values in scores.items()}


def line(name: str, query: str, text: str) -> str:
    return f"{name:<22}\t{query}\t{text}\n"


def _plain(measure: Measure, value: float) -> float | None:
    return None if value != value else int(value) if measure.family.summary == "sum" else value


def _printed(measure: Measure, value: float) -> str:
    return "" if value != value else f"{value:.0f}" if measure.family.summary == "sum" else f"{value:.4f}"
