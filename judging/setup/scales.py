"""What a study's scale may be."""

from collections.abc import Sequence
from typing import Any

from cbir_common.errors import InputError
from judging.judgments.models import Judgment
from judging.studies.models import Study, yes_or_no

MOST_GRADES = 5
NAME_LENGTH = 30
USUAL_SCALES = {
    2: yes_or_no(),
    3: ["Not relevant", "Partly relevant", "Relevant"],
    4: ["Irrelevant", "Related", "Relevant", "Perfect"],
    5: ["Bad", "Fair", "Good", "Excellent", "Perfect"],
}


def usual_scale(count: int) -> dict[str, Any]:
    return {"scale": USUAL_SCALES[count], "threshold": count // 2}


def check_scale(scale: Sequence[str], threshold: int) -> None:
    if not 2 <= len(scale) <= MOST_GRADES:
        raise InputError(f"A scale has 2 to {MOST_GRADES} grades.")
    if not all(name.strip() and name.isprintable() and len(name) <= NAME_LENGTH for name in scale):
        raise InputError(f"Each grade needs a name of 1 to {NAME_LENGTH} characters.")
    if len({name.strip().casefold() for name in scale}) < len(scale):
        raise InputError("Two grades have the same name.")
    if not 0 < threshold < len(scale):
        raise InputError(f"On this scale, relevance must start at a grade from 1 to {len(scale) - 1}.")


def has_judgments(study: Study) -> bool:
    return Judgment.objects.filter(item__topic__study=study).exists()
