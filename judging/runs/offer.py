"""What the Runs page offers: which source of runs comes first, and which methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Count, Q

from judging.runs import query_vectors, services
from judging.runs.models import Engine
from judging.studies.models import Question, Study
from retrieval.engine import descriptors
from retrieval.engine.descriptors import added
from retrieval.engine.presets import PRESETS

FIRST_METHODS = ("color", "texture", "classic")
TEXT_METHOD = "siglip"
NEXT_METHODS = ("dinov2", TEXT_METHOD, "shape", "vlad")


@dataclass(frozen=True)
class Choice:
    name: str
    summary: str
    missing: str | None = None
    ticked: bool = False


@dataclass(frozen=True)
class Offer:
    sources: list[str]
    """The one that the study needs comes first."""
    usual: list[Choice]
    others: list[Choice]
    imported: dict[str, query_vectors.Imported]
    engines: Sequence[Engine]
    query_count: int


def offer_for(study: Study) -> Offer:
    queries = services.active_queries(study).aggregate(all=Count("pk"), pictures=Count("blob"))
    typed = queries["all"] > queries["pictures"]
    imported = query_vectors.imported_for(study)
    engines = list(study.engines.annotate(run_count=Count("runs", filter=Q(runs__withdrawn=False))))
    has_methods = study.runs.exclude(method="").exists()
    engine_leads = (
        study.question == Question.ENGINE
        if study.question
        else not has_methods and (engines or typed or not study.last_image_id)
    )
    built_in = [TEXT_METHOD] if typed else list(FIRST_METHODS)
    first = list(imported) if study.question == Question.VECTORS else built_in
    ticked = [] if has_methods or engine_leads else first
    known = [
        *(Choice(name, one.summary) for name, one in (PRESETS | imported).items()),
        *(Choice(one.name, one.summary, one.missing()) for one in map(descriptors.get, descriptors.names())),
    ]
    choices = {one.name: replace(one, ticked=one.name in ticked and not one.missing) for one in known}
    usual = dict.fromkeys([*first, *built_in, *added.names(), *imported])
    others = dict.fromkeys(name for name in (*NEXT_METHODS, *choices) if name not in usual)
    return Offer(
        sources=["engine", "methods", "file"] if engine_leads else ["methods", "file", "engine"],
        usual=[choices[name] for name in usual if name in choices],
        others=[choices[name] for name in others],
        imported=imported,
        engines=engines,
        query_count=queries["all"],
    )
