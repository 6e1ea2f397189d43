"""What was made of a set of files, for somebody to check: a study's preview and the command both show it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cbir_common.wording import counted, some
from judging.evaluation.regions.data import Dataset
from judging.evaluation.regions.formats.reading import CLASSES, QUESTIONS, Guess, Reading


class ClassRow(NamedTuple):
    given: str
    name: str
    regions: int


@dataclass
class Mapping:
    format: str
    regions: int
    images: int
    reading: Reading
    classes: list[ClassRow]
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def spellings(self) -> list[str]:
        """Those that differ by more than the picture's extension."""
        found = self.reading.spellings.items()
        return [f"{given} → {name}" for given, name in found if given not in (name, name.rpartition(".")[0])]

    def lines(self) -> list[str]:
        lines = [f"{self.format}, {counted(self.regions, 'region')} on {counted(self.images, 'image')}"]
        if spellings := self.spellings:
            lines.append(f"images: {some(spellings)}")
        if self.left_out:
            lines.append(f"left out: {some(self.left_out)}")
        if self.classes:
            rows = (
                f"{row.name} ({row.regions:,})"
                if row.given == row.name
                else f"{row.given} → {row.name} ({row.regions:,})"
                for row in self.classes
            )
            lines.append(f"classes: {', '.join(rows)}")
        lines += [told(*each) for each in self.reading.guesses.items()]
        return lines + [f"warning: {warning}" for warning in self.warnings]


def told(question: str, guess: Guess) -> str:
    """A guess, with the command's option that states it."""
    if question == CLASSES:
        return f"{guess.reason} (--classes FILE)"
    title, answers = QUESTIONS[question]
    return f"{title}: {answers[guess.answer]}. {guess.reason} (--{question} {'|'.join(answers)})"


def class_rows(source: Dataset, placed: Dataset, kind: str, reading: Reading) -> list[ClassRow]:
    """`placed` holds the same regions, in the catalogue that they were matched to."""
    target, regions = placed
    rows = []
    found = np.unique(source.regions.category, return_index=True, return_counts=True)
    for position, first, count in zip(*(column.tolist() for column in found), strict=True):
        category = source.catalogue.classes[position]
        key = category.id if kind == "COCO JSON" else category.name
        if reading.first_class is not None:
            key = position + reading.first_class
        rows.append(ClassRow(str(key), target.classes[regions.category[first]].name, count))
    return rows
