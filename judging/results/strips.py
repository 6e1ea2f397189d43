"""The first results of rankings, as small marked pictures: what results/strip.html shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.results import sentences
from judging.results.listings import number
from judging.results.scope import Scope
from judging.runs.models import Run
from retrieval.collections.models import Image


@dataclass(frozen=True)
class Shot:
    image: Image | None
    """None for a result that is not an image of the study."""
    verdict: str
    relevant: bool | None


@dataclass(frozen=True)
class Strip:
    run: Run
    url: str
    shots: list[Shot]
    tally: str
    value: str


def strips(scope: Scope, rankings: Sequence[tuple[int, int]], length: int) -> list[Strip]:
    """`rankings` are the places of a run and of a query. All their images are read at once."""
    run_set, scorecard, study_state = scope.run_set, scope.scorecard, scope.study_state
    tops = []
    for run, column in rankings:
        table = run_set.tables[topic := run_set.topic_of_query[column]]
        ranked = table.images[run_set.rows(table)[run], column - run_set.counts.edges[topic]]
        first = np.trim_zeros(ranked, "b")[:length]
        tops.append(list(zip(first.tolist(), table.grades_of(first).tolist(), strict=True)))
    images = Image.objects.only("name", "title").in_bulk({pk for top in tops for pk, _ in top})

    def shot(pk: int, grade: int) -> Shot:
        if grade < 0:
            return Shot(images.get(pk), "Unjudged" if pk else "Not relevant", None if pk else False)
        return Shot(images.get(pk), study_state.scale[grade], grade >= study_state.threshold)

    return [
        Strip(
            run_set.runs[run],
            scope.url("results-ranking", int(run_set.query_ids[column]), run_set.runs[run].pk),
            [shot(*one) for one in top],
            sentences.tallied(scorecard.tally(run, np.array([column]))),
            number(scope.shown(scorecard.scores[run, column])),
        )
        for (run, column), top in zip(rankings, tops, strict=True)
    ]
