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


class Reader:
    """Making one checks the engine's paths."""

    def __init__(self, engine: Engine) -> None:
        self.results, self.id = (
            _compiled(engine.results_path, "the results"),
            _compiled(engine.id_path, "the id"),
        )
        self.picture = _compiled(engine.picture_path, "the picture") if engine.picture_path else None
        self.title = _compiled(engine.title_path, "the title") if engine.title_path else None

    def read(self, body: bytes, count: int) -> tuple[list[Record], int]:
        """The first `count` results, each id in its first place only, and how many repeats were dropped."""
        try:
            answer = msgspec.json.decode(body)
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise InputError("The engine's answer is not valid JSON.") from None
        try:
            results = self.results.search(answer)
            if not isinstance(results, list):
                raise InputError(f"The answer has no list at “{self.results.expression}”.{_contents(answer)}")
            records = [self._record(rank, result) for rank, result in enumerate(results[:count], 1)]
        except (JMESPathError, TypeError):
            raise InputError(
                "A function in one of the paths does not fit the values in the answer."
            ) from None
        first: dict[str, Record] = {}
        for record in records:
            first.setdefault(record.name, record)
        return list(first.values()), len(records) - len(first)

    def _record(self, rank: int, result: Any) -> Record:
        name = _text(self.id.search(result))
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InputError(f"Result {rank} has no usable id at “{self.id.expression}”.{_contents(result)}")
        if not (self.picture or self.title):
            return Record(name)
        address, title = (
            _text(path and path.search(result)).replace("\0", "")[:MAX_TEXT_LENGTH]
            for path in (self.picture, self.title)
        )
        return Record(name, address, title)
