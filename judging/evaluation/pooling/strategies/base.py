"""What a pooling strategy is: a weight for every image of a topic's pool."""

from collections.abc import Callable
from dataclasses import dataclass

from ..classifier import Guesses
from ..pool import Floats
from ..sample import Progress


@dataclass(frozen=True)
class Strategy:
    name: str
    title: str
    summary: str
    weigh: Callable[[Progress, Guesses | None], Floats]
    """The heavier an image, the sooner it is judged."""
    random: bool = False
    """Images are drawn at random in proportion to their weights, which must all be positive. This gives
    intervals in place of bounds. A judged image's weight must not depend on its own label."""
    adaptive: bool = False
    """The weights change with the labels, so the order is planned again as judging goes on."""
    guided: bool = False
    """`weigh` is handed the classifier's guesses, and topics are judged in step with their needs."""
