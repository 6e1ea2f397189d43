"""Which methods can answer a text."""

from collections.abc import Iterable

from retrieval.engine import descriptors, methods, rerankers
from retrieval.engine.methods import IMPORTED, Method

TEXT_METHOD = "siglip"


def answers_text(method: Method, imported: bool = False) -> bool:
    """`imported` is the answer for imported vectors, which only a study can give vectors for its texts."""
    if method.rerank and rerankers.get(method.rerank).extractor:
        return False
    return all(
        imported if name.startswith(IMPORTED) else descriptors.get(name).encode_text
        for name in method.descriptors
    )


def for_text(method: Method) -> Method:
    """The method itself if its descriptors read text, or else one whose do."""
    return method if answers_text(Method(method.parts)) else methods.parse(TEXT_METHOD, method.rerank)


def unable(spellings: Iterable[str]) -> str:
    """Those of a study's methods that cannot, as a list for a message."""
    return ", ".join(one for one in spellings if not answers_text(methods.parse(one), imported=True))
