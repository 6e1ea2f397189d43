"""Reading the results out of an engine's JSON. What is no list of results is never an empty one."""

from typing import Any

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from cbir_common.errors import InputError
from cbir_common.wording import some
from judging.runs.models import Engine
from retrieval.collections.catalogue import MAX_TEXT_LENGTH, Record
from retrieval.collections.models import MAX_NAME_LENGTH


def _compiled(path: str, what: str) -> ParsedResult:
    try:
        return jmespath.compile(path)
    except (JMESPathError, RecursionError):
        raise InputError(f"The path to {what}, “{path}”, is not a JMESPath such as hits.hits.") from None


def _text(value: Any) -> str:
    # Solr gives a list for every field that could hold several values.
    if isinstance(value, list) and value:
        value = value[0]
    return str(value) if type(value) in (str, int) else ""


def _contents(value: Any) -> str:
    return f" It has {some([key[:40] for key in value], 12)}." if value and isinstance(value, dict) else ""


def _found(path: ParsedResult, value: Any) -> Any:
    try:
        return path.search(value)
    except (ValueError, TypeError, OverflowError):
        raise InputError("A function in one of the paths does not fit the values in the answer.") from None


def _of_each(path: str, what: str) -> ParsedResult:
    """One search for all results is quicker than one for each."""
    return _compiled(f"map(&({_compiled(path, what).expression}), @)", what)


class Reader:
    """Making one checks the engine's paths."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.results = _compiled(engine.results_path, "the results")
        self.ids = _of_each(engine.id_path, "the id")
        self.pictures = _of_each(engine.picture_path, "the picture") if engine.picture_path else None
        self.titles = _of_each(engine.title_path, "the title") if engine.title_path else None

    def read(self, body: bytes, count: int) -> tuple[list[Record], int]:
        """The first `count` results, each id in its first place only, and how many repeats were dropped."""
        try:
            answer = msgspec.json.decode(body)
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise InputError("The engine's answer is not valid JSON.") from None
        if not isinstance(results := _found(self.results, answer), list):
            raise InputError(f"The answer has no list at “{self.engine.results_path}”.{_contents(answer)}")
        results = results[:count]
        addresses, titles = (_texts(path, results) for path in (self.pictures, self.titles))
        first: dict[str, Record] = {}
        for at, name in enumerate(map(_text, _found(self.ids, results))):
            if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
                raise InputError(
                    f"Result {at + 1} has no usable id at “{self.engine.id_path}”.{_contents(results[at])}"
                )
            first.setdefault(name, Record(name, addresses[at], titles[at]))
        return list(first.values()), len(results) - len(first)


def _texts(path: ParsedResult | None, results: list[Any]) -> list[str]:
    if not path:
        return [""] * len(results)
    return [_text(value).replace("\0", "")[:MAX_TEXT_LENGTH] for value in _found(path, results)]
