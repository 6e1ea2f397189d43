"""Which methods can answer a text."""

from collections.abc import Iterable

from retrieval.engine import descriptors, methods, rerankers
from retrieval.engine.methods import IMPORTED, Method

TEXT_METHOD = "siglip"


def answers_text(method: Method) -> bool:
    if method.rerank and rerankers.get(method.rerank).extractor:
        return False
    return all(
        not name.startswith(IMPORTED) and descriptors.get(name).encode_text for name in method.descriptors
    )


def for_text(method: Method) -> Method:
    """The method itself if its descriptors read text, or else one whose do."""
    return method if answers_text(Method(method.parts)) else methods.parse(TEXT_METHOD, method.rerank)


def unable(spellings: Iterable[str]) -> str:
    """Those of the methods that cannot, as a list for a message."""
    return ", ".join(spelling for spelling in spellings if not answers_text(methods.parse(spelling)))
