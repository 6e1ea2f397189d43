"""How well each model agrees with people, and the pictures on which they differ most."""

from typing import Any

from cbir_common.template_tags import percent
from cbir_common.wording import counted
from judging.results.listings import Listing, Shown
from judging.results.scope import Scope
from judging.results.summaries import Row, share_cell
from judging.scoring.model_verdicts import Check
from retrieval.collections.models import Image


def _shares(check: Check) -> list[float]:
    return [count / check["compared"] for count in (check["same"], check["higher"], check["lower"])]


def sentence(check: Check) -> str:
    same, higher, lower = map(percent, _shares(check))
    return (
        f"{check['model']} agrees with people on {same} of {counted(check['compared'], 'picture')}. "
        f"It is more generous than they are on {higher}, and stricter on {lower}."
    )


def listing(scope: Scope) -> Listing:
    rows: list[Row] = [
        [
            Shown(check["model"]),
            check["compared"],
            *map(share_cell, _shares(check)),
            check["kappa"],
        ]
        for check in scope.study_state.checks
    ]
    note = (
        "Kappa is 1 for full agreement and 0 for chance. Assisted judging picks doubtful pictures, "
        "so a model agrees more often on the others."
    )
    header = ["Model", "Compared", "Same", "Model higher", "Model lower", "Kappa"]
    return Listing("agreement", "Agreement with people", header, rows, note)


def differences(scope: Scope) -> list[tuple[str, list[dict[str, Any]]]]:
    """For each model, what results/model_checks.html shows of each picture."""
    study_state, run_set = scope.study_state, scope.study_state.run_set
    images = Image.objects.in_bulk({row[1] for check in study_state.checks for row in check["differences"]})

    def tile(topic_id: int, image_id: int, label: int, guess: int) -> dict[str, Any]:
        return {
            "image": images[image_id],
            "topic": run_set.tables[run_set.topic_ids.searchsorted(topic_id)].title,
            "url": scope.url("results-topic", topic_id),
            "label": study_state.scale[label],
            "guess": study_state.scale[guess],
        }

    return [
        (check["model"], [tile(*row) for row in check["differences"] if row[1] in images])
        for check in study_state.checks
        if check["differences"]
    ]


def context(scope: Scope) -> dict[str, Any]:
    if scope.topic or not (checks := scope.study_state.checks):
        return {}
    return {
        "agreement_sentences": list(map(sentence, checks)),
        "disagreements": differences(scope),
    }
