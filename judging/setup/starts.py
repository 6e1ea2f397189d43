"""Starting a study from the question that it is to answer."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from judging.setup.scales import usual_scale
from judging.setup.services import create_study
from judging.studies.models import MAX_DEPTH, USUAL_DEPTH, Kind, Question, Study
from retrieval.collections.models import Collection
from retrieval.collections.services import NAME_LENGTH, create_collection


@dataclass(frozen=True)
class Start:
    needs: str
    depth: int = USUAL_DEPTH
    grades: int = 2
    kind: Kind = Kind.RELEVANCE


STARTS = {
    Question.METHODS: Start("Bring your pictures, and a few of each thing to look for."),
    Question.ENGINE: Start("Bring what people search for, and your engine's address or its results.", 10, 4),
    # Papers score whole rankings, and nobody has to judge these.
    Question.VECTORS: Start("Bring the pictures, their classes, and a vector for each.", MAX_DEPTH),
    Question.REGIONS: Start("Outline things in your pictures, and score a detector.", kind=Kind.REGIONS),
}


@transaction.atomic
def start_study(
    owner: User,
    question: str,
    name: str,
    collection: Collection | None = None,
    depth: int | None = None,
    grades: int | None = None,
) -> Study:
    """Without a collection it gets an empty one, named like itself."""
    start = STARTS[Question(question)]
    settings: dict[str, Any] = {"question": question, "kind": start.kind}
    if start.kind == Kind.RELEVANCE:
        settings |= {"depth": depth or start.depth, **usual_scale(grades or start.grades)}
    return create_study(name, collection or create_collection(_free(name), owner), owner, **settings)


def _free(name: str) -> str:
    """Collections' names are unique on the site and printable, and studies' need be neither."""
    name = "".join(filter(str.isprintable, " ".join(name.split()))).strip()
    names = (name if n == 1 else f"{name[: NAME_LENGTH - 8]} ({n})" for n in count(1))
    return next(one for one in names if not Collection.objects.filter(name=one).exists())
