"""Refining a search with rounds of marks, a topic's relevance model, or both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cbir_common.errors import InputError
from cbir_common.web import whole_numbers
from retrieval.collections.models import Collection
from retrieval.collections.services import images_named
from retrieval.engine.feedback import strategies
from retrieval.engine.feedback.marks import Marks
from retrieval.engine.feedback.relevance import Model
from retrieval.engine.search import Query, Ranking, Search
from retrieval.search.services import Opened

MAX_MARKS = 900
SHOWN_ROUNDS = 4

Verdicts = Mapping[int, bool]
"""Whether each image, by id, is relevant."""


@dataclass
class Feedback:
    """Give it to `search` as `refine`. Afterwards it tells what was learned."""

    rounds: Sequence[Verdicts] = ()
    strategy: str = strategies.DEFAULT
    model: Model | None = None
    relevant_first: bool = True
    """Otherwise the results hold no marked image at all."""

    used: strategies.Strategy | None = field(default=None, init=False)
    weights: dict[int, Mapping[str, float]] = field(default_factory=dict, init=False)
    """At the start, which is round 0, and after each of the latest rounds."""

    do_not_call_in_templates = True

    def __post_init__(self) -> None:
        strategies.get(self.strategy)
        if sum(map(len, self.rounds)) > MAX_MARKS:
            raise InputError(f"A search holds at most {MAX_MARKS} marks. Save them as judgments of a topic.")

    def verdicts(self, rounds: int | None = None) -> dict[int, bool]:
        return {image: verdict for marks in self.rounds[:rounds] for image, verdict in marks.items()}

    def __call__(self, opened: Opened, query: Query, top: int) -> tuple[Search, Query, Ranking]:
        search = opened.search
        if self.model:
            query = self.model.steer(query)
        if not self.rounds:
            return search, query, opened.rank([query], top)[0]
        marks = Marks.of(search.corpus, self.verdicts())
        refined = strategies.refine(search, query, marks, top, self.strategy)
        self.used = strategies.get(refined.strategy)
        self.weights = {0: search.weights}
        if self.used.reweights:
            for count in range(1, len(self.rounds))[1 - SHOWN_ROUNDS :]:
                earlier = Marks.of(search.corpus, self.verdicts(count))
                self.weights[count] = strategies.reweighted(search, query, earlier)
        self.weights[len(self.rounds)] = refined.weights
        search = replace(search, weights=refined.weights)
        ranking = (
            _led_by(marks, refined.ranking, search, query, top) if self.relevant_first else refined.ranking
        )
        return search, refined.query, ranking


def _led_by(marks: Marks, rest: Ranking, search: Search, query: Query, top: int) -> Ranking:
    """Scores fall with rank, since trec_eval orders a run by them."""
    rows = marks.rows[marks.relevant]
    rows = rows if search.allowed is None else rows[search.allowed[rows]]
    scores = search.scores(query, rows)
    order = np.argsort(-scores, kind="stable")
    lifted = scores[order] - scores.min(initial=0) + rest.scores.max(initial=0) + 1
    return Ranking(np.r_[rows[order], rest.rows][:top], np.r_[lifted, rest.scores][:top])


def read_rounds(texts: Sequence[str]) -> list[Verdicts]:
    """As the Search page writes them: `12,40,-13`, where a minus sign means not relevant."""
    rounds: list[Verdicts] = []
    for marks in (text.split(",") for text in texts if text):
        ids = whole_numbers(mark.removeprefix("-") for mark in marks)
        rounds.append({image: not mark.startswith("-") for image, mark in zip(ids, marks, strict=True)})
    return rounds


def named_marks(collection: Collection, relevant: Iterable[str], not_relevant: Iterable[str]) -> Verdicts:
    yes, no = (
        {image.pk: name for name, image in images_named(collection, names).items()}
        for names in (relevant, not_relevant)
    )
    if both := yes.keys() & no.keys():
        raise InputError(f"“{yes[min(both)]}” is marked both relevant and not relevant.")
    return dict.fromkeys(yes, True) | dict.fromkeys(no, False)
