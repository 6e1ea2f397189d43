"""Scores of runs and of vectors, with no site: docs/notebook.md is the guide."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cbir_common.errors import InputError
from judging.evaluation.measures import Measure
from judging.evaluation.measures import measures as measures_named
from judging.evaluation.paper import PaperTable, Style
from judging.evaluation.run_order import ORDERS, Order
from judging.evaluation.run_scores import ScoredRun, Terms, paper_table, score_run
from judging.evaluation.setups import Setup
from judging.evaluation.trec import read_qrels, read_run
from judging.evaluation.trec_lines import is_path
from judging.evaluation.trec_output import Selection, means_of
from judging.evaluation.vectors.evaluating import Vectors, VectorScores, score_vectors
from judging.evaluation.vectors.inputs import is_npy, source_of
from judging.evaluation.vectors.protocols import REVISITED_MEASURES, Rules

__all__ = ["InputError", "Notice", "compare", "evaluate", "evaluate_vectors"]

MEASURES = ("map", "P@10", "nDCG@10")

Measures = Sequence[str] | str | None


class Notice(UserWarning):
    """What the commands say on standard error, such as which queries were left out."""


class Means(dict[str, Any]):
    """{measure: mean}. `per_query` has an array for each measure, in the order of `queries`."""

    def __init__(self, queries: list[str], scores: dict[Measure, np.ndarray]) -> None:
        super().__init__(means_of(scores))
        self.queries = queries
        self.per_query = {measure.name: values for measure, values in scores.items()}


def evaluate(
    qrels: Any,
    run: Any,
    measures: Measures = None,
    *,
    setup: Setup | None = None,
    level: int | None = None,
    depth: int | None = None,
    order: Order | None = None,
) -> Means:
    """Score a run as trec_eval does, over all queries of the qrels.

    `qrels` and `run` are each a path, `{query: {image: label or score}}`, `{query: [images]}` or a data
    frame. `level` is the lowest relevant label, `depth` cuts the run, and `order` ("score" or "rank")
    decides where its ranks contradict its scores.
    """
    (one,) = _score_runs(qrels, {"the run": run}, measures, setup, level, depth, order).values()
    _say(one.notices)
    return Means(one.scored.queries, one.scored.values)


def evaluate_vectors(
    gallery: Any,
    labels: Any = None,
    measures: Measures = None,
    *,
    queries: Any = None,
    query_labels: Any = None,
    qrels: Any = None,
    setup: Setup | None = None,
    ids: Any = None,
    query_ids: Any = None,
    query_list: Any = None,
    gallery_list: Any = None,
    ignore: Any = None,
) -> Means:
    """Rank the (images, dimensions) `gallery` by cosine, and score it against classes or `qrels`.

    Without `queries`, each row asks and is left out of its own ranking. A query with no positive is left
    out of the means. `qrels` and the three lists name rows by `ids`, or else by their numbers from 0.
    """
    rules = Rules(qrels, setup, query_list, gallery_list, ignore)
    scores = score_vectors(
        Vectors(gallery, labels, ids), Vectors(queries, query_labels, query_ids), rules, _names(measures)
    )
    _say(scores.notices)
    return Means(scores.queries, scores.values)


def compare(
    qrels: Any,
    runs: Mapping[str, Any],
    measures: Measures = None,
    *,
    baseline: str | None = None,
    percent: bool = False,
    digits: int | None = None,
    **options: Any,
) -> PaperTable:
    """A table of methods by measures, which shows in a notebook and has `latex()`, `means` and `p`.

    `runs` has each method's run, and `options` are then those of `evaluate`. Or it has each method's
    vectors, alone or as `(gallery, queries)`: then `qrels` may be the gallery's classes, and `options` are
    those of `evaluate_vectors`. Each method is tested against `baseline`, or else against the best.
    """
    if not (isinstance(runs, Mapping) and runs):
        raise InputError('Give the methods by name, as in {"ours": run, "theirs": other_run}.')
    named = {str(name): run for name, run in runs.items()}
    style = Style(None if baseline is None else str(baseline), percent, digits)
    style.check(list(named))
    if len(kinds := {_is_classes(qrels) or _is_vectors(run) for run in named.values()}) > 1:
        raise InputError("Some methods are runs and some are vectors. Give them all in one form.")
    _check_options(options, evaluate if kinds == {False} else evaluate_vectors)
    if kinds == {False}:
        scored = _score_runs(qrels, named, measures, **options)
        _say(f"{name}: {notice}" for name, one in scored.items() for notice in one.notices)
        return paper_table(scored, style)
    scores = {name: _score_method(name, qrels, given, measures, **options) for name, given in named.items()}
    first = next(iter(scores.values()))
    if other := next((name for name, one in scores.items() if one.queries != first.queries), None):
        raise InputError(f"“{other}” has other queries than “{next(iter(scores))}”.")
    _say(first.notices)
    return PaperTable.of_scores({name: one.values for name, one in scores.items()}, style, first.classes)


def _check_options(options: Mapping[str, Any], like: Callable[..., Means]) -> None:
    if "queries" in options:
        raise InputError(
            "Each method has its own vectors of the queries. Give it as a pair (gallery, queries)."
        )
    parameters = inspect.signature(like).parameters.values()
    known = [
        one.name
        for one in parameters
        if one.kind is one.KEYWORD_ONLY and one.name not in ("qrels", "queries")
    ]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"For these methods there is no option “{unknown[0]}”. There are {', '.join(known)}."
        )


def _score_runs(
    qrels: Any,
    runs: Mapping[str, Any],
    measures: Measures,
    setup: Setup | None = None,
    level: int | None = None,
    depth: int | None = None,
    order: Order | None = None,
) -> dict[str, ScoredRun]:
    if order not in (None, *ORDERS):
        raise InputError(f"The order must be “score” or “rank”, not “{order}”.")
    chosen = measures_named(_names(measures) or (REVISITED_MEASURES if setup else MEASURES))
    terms = Terms(Selection(chosen, False, ""), level, depth, order=order)
    labels = read_qrels(qrels, source_of(qrels, "the qrels"), setup=setup).for_scoring()
    scored = {}
    for name, run in runs.items():
        # The order of a dictionary's keys says nothing, so rising scores are not taken for distances.
        decides = order or ("score" if isinstance(run, Mapping) else None)
        scored[name] = score_run(labels, read_run(run, source_of(run, name), order=decides), terms)
    return scored


def _score_method(
    name: str,
    truth: Any,
    given: Any,
    measures: Measures,
    query_labels: Any = None,
    ids: Any = None,
    query_ids: Any = None,
    **rules: Any,
) -> VectorScores:
    gallery, queries = given if isinstance(given, tuple) else (given, None)
    labels, qrels = (truth, None) if _is_classes(truth) else (None, truth)
    sides = Vectors(gallery, labels, ids), Vectors(queries, query_labels, query_ids)
    try:
        return score_vectors(*sides, Rules(qrels, **rules), _names(measures))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _is_vectors(given: Any) -> bool:
    is_pair = isinstance(given, tuple) and len(given) == 2
    return is_pair or is_npy(given) or (hasattr(given, "shape") and not hasattr(given, "columns"))


def _is_classes(truth: Any) -> bool:
    if is_path(truth):
        return is_npy(truth)
    if isinstance(truth, Sequence):
        return bool(truth) and not isinstance(truth[0], Mapping | tuple)
    return hasattr(truth, "shape") and not hasattr(truth, "columns")


def _names(measures: Measures) -> Sequence[str] | None:
    if measures is None:
        return None
    return [measures] if isinstance(measures, str) else [str(one) for one in measures]


def _say(notices: Iterable[str]) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)
