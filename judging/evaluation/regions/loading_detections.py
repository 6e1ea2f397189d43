"""Detections from files. Where they can be read in more than one way, the truth shows which is meant."""

from collections import abc
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cbir_common.errors import InputError
from cbir_common.wording import some
from judging.evaluation.regions import fit, formats
from judging.evaluation.regions.data import Catalogue, Dataset, Ints, Picture, Regions
from judging.evaluation.regions.formats import names
from judging.evaluation.regions.formats.files import Files
from judging.evaluation.regions.formats.reading import CLASSES, Guess, Reading
from judging.evaluation.regions.mapping import Mapping, class_rows

# One reading beats another if it puts so many times more detections on objects.
CLEARLY = 1.5


class Ids(NamedTuple):
    """The truth's images and classes as one file numbered them. Detections on the `absent` are left out."""

    catalogue: Catalogue
    absent: Sequence[Picture] = ()


class Found(NamedTuple):
    regions: Regions
    mapping: Mapping
    # Detections on absent images.
    dropped: int
    overlaps: Ints

    @property
    def fit(self) -> int:
        return len(self.overlaps) + fit.agreeing(self.overlaps)

    def same(self, other: "Found") -> bool:
        fields = ("image", "category", "box")
        return all(np.array_equal(getattr(self.regions, f), getattr(other.regions, f)) for f in fields)


@dataclass(frozen=True)
class Loader:
    """`ids` are by the answer that chooses them, with those of `truth` under "truth".

    `ordered` says that a class list gave the truth its order, which a model trained on it shares.
    """

    files: Files
    truth: Dataset
    ids: abc.Mapping[str, Ids]
    ordered: bool

    def load(self, reading: Reading) -> Found:
        """If the files are refused, `reading` is left with the guesses made up to then."""
        found = self._best(reading)
        if moves := fit.strays(found.overlaps):
            found = self._with_classes_moved(found, moves)
        if warning := self._nothing_matches(found):
            found.mapping.warnings.append(warning)
        return found

    def _read(self, reading: Reading) -> Found:
        chosen = reading.stated.get("ids") or reading.guesses.get("ids", Guess("", "")).answer
        catalogue, absent = self.ids.get(chosen, self.ids["truth"])
        known = replace(catalogue, images=[*catalogue.images, *absent]) if absent else catalogue
        source = formats.read(self.files, known, True, reading)
        every = formats.align(source, known, reading=reading).regions
        present = every.image < len(catalogue.images)
        if not present.all():
            source = source._replace(regions=source.regions[present])
        placed = Dataset(catalogue, every if present.all() else every[present])
        regions = formats.align(placed, self.truth.catalogue).regions
        kind = formats.format_of(self.files, True)
        classes = class_rows(source, placed, kind, reading)
        left_out = [known.images[at].name for at in np.unique(every.image[~present])]
        mapping = Mapping(
            kind, len(regions), int(np.count_nonzero(np.bincount(regions.image))), reading, classes, left_out
        )
        return Found(regions, mapping, len(every) - len(regions), fit.overlaps(self.truth.regions, regions))

    def _best(self, reading: Reading) -> Found:
        try:
            first = self._read(reading)
        except InputError:
            rivals = [each for each in self._rivals(reading) if each[0] == "ids" or each[1].fit]
            if not rivals:
                raise
            return self._winner(rivals, None)
        # Reading every line again is worth it only where most detections lie on nothing.
        sound = len(first.overlaps) >= min(len(first.regions), len(self.truth.regions), fit.SAMPLE) / 2
        if sound and "ids" not in reading.guesses:
            if len(first.overlaps) and "rows" in reading.guesses:
                reading.guesses["rows"] = reading.guesses["rows"]._replace(doubtful=False)
            return first
        rivals = [each for each in self._rivals(reading) if not each[1].same(first)]
        if not rivals and not reading.stated.get("ids"):
            reading.guesses.pop("ids", None)
        return self._winner(rivals, first) if rivals else first

    def _rivals(self, reading: Reading) -> list[tuple[str, Found]]:
        """The other readings that the files allow, each after the question that it answers differently."""
        answers, rivals = list(reading.rivals), list[tuple[str, Found]]()
        if "ids" in reading.guesses and not reading.stated.get("ids"):
            answers[:0] = [("ids", key) for key in self.ids if key != "truth"]
        for question, answer in answers:
            guess = Guess(answer, "Read so, the detections fit the truth best.")
            try:
                found = self._read(Reading(reading.stated, {question: guess}))
            except InputError:
                continue
            if not any(found.same(other) for _, other in rivals):
                rivals.append((question, found))
        return rivals

    def _winner(self, rivals: list[tuple[str, Found]], first: Found | None) -> Found:
        (question, best), *others = sorted(rivals, key=lambda each: -each[1].fit)
        guesses = best.mapping.reading.guesses
        fits = [found.fit for _, found in others] + ([first.fit] if first else [])
        if all(best.fit > CLEARLY * each for each in fits):
            # Ids that the truth knows are a statement, which a guess overrules only when it has been seen.
            guesses[question] = guesses[question]._replace(doubtful=question == "ids" and bool(first))
            return best
        reused = question == "ids" and guesses[question].answer != "names"
        if first and (not reused or first.fit > CLEARLY * best.fit):
            return first
        chosen = first or best
        reason = "The same ids stand for other pictures or classes in another truth, and both fit."
        chosen.mapping.reading.guesses[question] = Guess("", reason, doubtful=True)
        return chosen

    def _with_classes_moved(self, found: Found, moves: dict[int, int]) -> Found:
        classes, reading = self.truth.catalogue.classes, found.mapping.reading
        seen = some([f"{classes[said].name} on {classes[real].name}" for said, real in moves.items()])
        if self.ordered or CLASSES not in reading.guesses or reading.stated.get(CLASSES):
            found.mapping.warnings.append(f"Detections mostly lie on objects of another class: {seen}.")
            return found
        order = fit.reordered(moves, found.overlaps, len(classes))
        renamed = {
            names.class_key(each.name): classes[at].name for each, at in zip(classes, order, strict=True)
        }
        listed = [renamed.get(names.class_key(n), n) for n in reading.guesses[CLASSES].answer.split("\n")]
        reason = (
            f"The files do not name their classes. In the truth's order they would lie on others: {seen}. "
            f"The order {some(listed, 8)} fits."
        )
        guess = Guess("\n".join(listed), reason, doubtful=True)
        return self._read(Reading(reading.stated, reading.guesses | {CLASSES: guess}))

    def _nothing_matches(self, found: Found) -> str:
        if not (len(found.regions) and len(self.truth.regions)) or fit.agreeing(found.overlaps):
            return ""
        if fit.agreeing(fit.overlaps(self.truth.regions, found.regions, sample=None)):
            return ""
        return (
            f"Nothing matches: no detection overlaps an object of its class by IoU {fit.OVERLAP} or more. "
            "Check the images, the classes and the order of the columns."
        )
