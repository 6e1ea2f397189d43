"""Asking an engine for the results of queries."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from judging.runs.engines.calling import Caller
from judging.runs.engines.reading import Reader
from judging.runs.engines.request import Request, Template
from judging.runs.models import Engine
from judging.studies.models import Query
from judging.studies.truths import truths_of
from retrieval.collections.catalogue import Record

USUAL_COUNT = 100
MOST_FOR_IGNORED = 500


@dataclass
class Reply:
    query: Query
    results: list[Record] = field(default_factory=list)
    repeats: int = 0
    milliseconds: float = 0
    failure: str = ""
    """Why there is no answer. `results` then says nothing."""


def count_for(engine: Engine) -> int:
    """More than the depth, so that results can move up and the depth can be raised."""
    truths = truths_of(engine.study.topics.all()).values()
    ignored = max((len(truth.ignored) for truth in truths), default=0)
    return max(USUAL_COUNT, engine.study.depth + 20) + min(ignored, MOST_FOR_IGNORED)


class Asker(Caller[Query, Reply]):
    """Making one checks the engine. Queries come with their blobs."""

    subject = "The engine"

    def __init__(self, engine: Engine, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(engine, headers)
        self.engine, self.count = engine, count_for(engine)
        self.template, self.reader = Template(engine), Reader(engine)

    def request(self, question: Query) -> Request:
        return self.template.filled(question, self.count)

    def read(self, question: Query, body: bytes, milliseconds: float) -> Reply:
        return Reply(question, *self.reader.read(body, self.count), milliseconds)

    def failed(self, question: Query, failure: str) -> Reply:
        return Reply(question, failure=failure)
