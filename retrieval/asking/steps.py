"""The Search page's ways of asking beyond whole example pictures."""

from retrieval.asking import crops, filters, texts
from retrieval.asking.models import ImageHost
from retrieval.engine.descriptors.sift import SIFT
from retrieval.engine.descriptors.tone import Bounds
from retrieval.engine.methods import Method
from retrieval.indexes.opening import NotIndexed, extractors_of
from retrieval.search.state import State
from retrieval.web import Request


def read_query(request: Request, state: State) -> None:
    state.context["image_hosts"] = list(ImageHost.objects.values_list("address", flat=True)[:5])
    state.region = crops.region_of(state.params.get("region", "")) if state.examples else None
    if state.text and (method := texts.for_text(state.method)) != state.method:
        state.method, state.chosen, state.sliders = method, Method(method.parts), {}
    state.context["has_keypoints"] = bool(state.examples) and SIFT in extractors_of([state.method])


def read_filters(request: Request, state: State) -> None:
    ends = {
        name: [state.params.get(f"{name}_{end}", "") for end in ("from", "to")] for name in filters.HIGHEST
    }
    bounds = Bounds(**{name: filters.range_of(name, *typed) for name, typed in ends.items()})
    try:
        allowed = filters.allowed_ids(state.collection, state.params.get("keywords", ""), bounds)
    except NotIndexed as error:
        state.context["needed"] = filters.TONE
        raise NotIndexed(f"Bounds on hue, saturation and brightness read it. {error}") from error
    if allowed is not None:
        state.narrow(allowed)
