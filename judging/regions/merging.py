"""Joining two drawings that grew from the same one, as in two tabs."""

from collections.abc import Hashable

from judging.evaluation.regions import library
from judging.regions import shapes
from judging.regions.models import Drawing


def _identity(shape: shapes.Shape) -> Hashable:
    """The same for an imported shape before and after it has been through the editor."""
    mask = library.union([shape.mask]) if isinstance(shape.mask, dict) else shape.mask
    return shape.topic, shape.box, repr(mask), shape.crowd, shape.difficult


def _by_identity(drawing: Drawing | None) -> dict[Hashable, shapes.Shape]:
    return {_identity(shape): shape for shape in shapes.unpack(drawing.shapes)} if drawing else {}


def merged(base: Drawing | None, stored: Drawing, sent: Drawing) -> Drawing:
    """Whatever either side added is in it, and whatever either side deleted is not."""
    old, theirs, ours = map(_by_identity, (base, stored, sent))
    kept = {
        key: shape
        for key, shape in (ours | theirs).items()
        if key not in old or (key in ours and key in theirs)
    }
    if kept.keys() == ours.keys():
        return sent
    # Nobody has seen this result, so "Done" cannot finish it. A region that both changed is in it twice.
    both_changed = old.keys() - ours.keys() - theirs.keys()
    done = stored.done and bool(kept) and not both_changed
    return Drawing(sheet=sent.sheet, shapes=shapes.pack(kept.values()), done=done)
