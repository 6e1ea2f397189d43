"""Marks on the Search page. Each round is a parameter of its address: `round=12,40,-13`."""

from collections.abc import Sequence

from retrieval.engine.feedback.strategies import DEFAULT, STRATEGIES
from retrieval.errors import InputError
from retrieval.feedback.services import Feedback, Verdicts
from retrieval.search.state import State
from retrieval.web import Request, whole_numbers


def read_rounds(texts: Sequence[str]) -> list[Verdicts]:
    """A minus sign means not relevant."""
    rounds: list[Verdicts] = []
    for marks in (text.split(",") for text in texts if text):
        ids = whole_numbers(mark.removeprefix("-") for mark in marks)
        rounds.append({image: not mark.startswith("-") for image, mark in zip(ids, marks, strict=True)})
    return rounds


def apply_marks(request: Request, state: State) -> None:
    written = state.params.getlist("round")
    if not (state.ask and (rounds := read_rounds(written))):
        return
    model = state.refine.model if isinstance(state.refine, Feedback) else None
    feedback = Feedback(rounds, state.params.get("strategy") or DEFAULT, model, relevant_first=False)
    verdicts = feedback.verdicts()
    images = state.collection.images.in_bulk(verdicts)
    if len(images) < len(verdicts):
        raise InputError("The link marks an image that is not in this collection.")
    undone = state.params.copy()
    undone.setlist("round", written[:-1])
    state.refine = feedback
    state.context |= {
        "feedback": feedback,
        "written_rounds": written,
        "strategies": STRATEGIES,
        "marked_relevant": [images[image] for image, verdict in verdicts.items() if verdict],
        "marked_not_relevant": [images[image] for image, verdict in verdicts.items() if not verdict],
        "undo_link": f"?{undone.urlencode()}",
        "unmarked_link": state.link("round"),
    }
