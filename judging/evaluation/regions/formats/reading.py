"""What a set of files leaves unsaid: the guesses made while reading it, and what its sender has stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Question(NamedTuple):
    title: str
    answers: dict[str, str]


QUESTIONS = {
    "corners": Question(
        "VOC corners",
        {
            "1": "the first pixel is 1, as in PASCAL VOC",
            "0": "the picture starts at 0, as in LabelImg, CVAT and Label Studio",
            "shifted": "the picture starts at 1, as in Roboflow",
        },
    ),
    "crowds": Question(
        "Masks marked as crowds",
        {"crowds": "are crowds, which scores ignore", "objects": "are single objects"},
    ),
    "rows": Question(
        "YOLO lines",
        {
            "plain": "a box or an outline, and a detection's confidence after it",
            "keypoints": "a box, then keypoints, which are left out",
            "confidence-second": "the confidence, then a box",
        },
    ),
    "backgrounds": Question(
        "Pictures with no label file", {"empty": "have no objects", "undrawn": "are left out"}
    ),
    "folders": Question("Folders in the names", {"keep": "must agree", "ignore": "are ignored"}),
    "ids": Question("Ids", {"truth": "are those of the truth", "names": "are the pictures' file names"}),
}
CLASSES = "classes"


class Guess(NamedTuple):
    """A `doubtful` one counts only once somebody has seen it. With no `answer`, somebody has to give one."""

    answer: str
    reason: str
    doubtful: bool = False


@dataclass
class Reading:
    """One pass over a set of files. Questions are those of QUESTIONS, and CLASSES: a name on each line."""

    stated: Mapping[str, str] = field(default_factory=dict)
    guesses: dict[str, Guess] = field(default_factory=dict)
    # Other answers that the files would allow, for the truth to decide between.
    rivals: list[tuple[str, str]] = field(default_factory=list)
    # The names of the images that the files call something else.
    spellings: dict[str, str] = field(default_factory=dict)
    # Where the files number their classes: the number of the first.
    first_class: int | None = None

    def decide(self, question: str, answer: str, reason: str, doubtful: bool = False) -> str:
        """What was stated, else the first guess."""
        stated = self.stated.get(question)
        guess = Guess(stated, "As you stated.") if stated else Guess(answer, reason, doubtful)
        return self.guesses.setdefault(question, guess).answer

    def allow(self, question: str, answer: str) -> None:
        if not self.stated.get(question):
            self.rivals.append((question, answer))

    def class_names(self, listed: Sequence[str] | None, known: Sequence[str], first: int) -> list[str]:
        """The names of numbered classes: from the files' own list, else as stated, else those `known`."""
        self.first_class = first
        if listed:
            return list(listed)
        if not (known or self.stated.get(CLASSES)):
            return []
        reason = "The files do not name their classes, so they are taken in the truth's order."
        return self.decide(CLASSES, "\n".join(known), reason).split("\n")
