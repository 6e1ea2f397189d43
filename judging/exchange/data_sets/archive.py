"""Reading a data set's archive, within limits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TypeVar

from django.template.defaultfilters import filesizeformat
from pydantic import ValidationError

from cbir_common.errors import InputError
from cbir_common.spreadsheets import line_error
from judging.evaluation.measures import measure
from judging.evaluation.pooling import strategies
from judging.exchange.data_sets.entries import MANIFEST, TOPICS, Entry, Manifest, TopicEntry, cause_of
from judging.setup import queries, topics
from judging.setup.scales import check_scale
from retrieval.collections import sources

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 64 << 20
MAX_MANIFEST_BYTES = 1 << 20

AnEntry = TypeVar("AnEntry", bound=Entry)


class Archive:
    def __init__(self, path: Path) -> None:
        found = sources.entries(path, "data set.zip")
        if problem := next((entry.problem for entry in found if entry.problem), ""):
            raise InputError(f"The file is no data set: {problem}.")
        # One that was unpacked and zipped again lies in a folder.
        tops = [entry.name[: -len(MANIFEST)] for entry in found if entry.name.split("/")[-1] == MANIFEST]
        if not tops:
            raise InputError(f"The archive is no data set: it has no {MANIFEST}.")
        top = min(tops, key=len)
        self.files = {entry.name[len(top) :]: entry for entry in found if entry.name.startswith(top)}

    def member(self, name: str) -> sources.Entry:
        if name not in self.files:
            raise InputError(f"The data set lacks its file {name[:200]}.")
        return self.files[name]

    def opened(self, name: str) -> AbstractContextManager[tuple[IO[bytes], int]]:
        return sources.opened(self.member(name))

    def lines(self, name: str, kind: type[AnEntry]) -> Iterator[AnEntry]:
        with self.opened(name) as (file, size):
            _check_size(name, size, MAX_FILE_BYTES)
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
                try:
                    _check_size("it", len(line), MAX_LINE_BYTES)
                    entry = _parsed(line, kind) if line.strip() else None
                except InputError as error:
                    raise line_error(name, number, str(error)) from None
                if entry:
                    yield entry

    @cached_property
    def manifest(self) -> Manifest:
        try:
            with self.opened(MANIFEST) as (file, size):
                _check_size("it", size, MAX_MANIFEST_BYTES)
                manifest = _parsed(file.read(), Manifest)
            check_scale(manifest.scale, manifest.threshold)
            strategies.get(manifest.strategy)
            if manifest.measure:
                measure(manifest.measure)
        except InputError as error:
            raise InputError(f"{MANIFEST}: {error}") from None
        for run in manifest.runs:
            self.member(run.file)
        return manifest

    @cached_property
    def topics(self) -> list[TopicEntry]:
        found, titles, ids = list[TopicEntry](), set[str](), set[str]()
        for topic in self.lines(TOPICS, TopicEntry):
            topic.title = topics.tidy_title(topic.title)
            _note(titles, topic.title.casefold(), f"the topic “{topic.title}”")
            for query in topic.queries:
                _note(ids, query.id, f"the query id {query.id}")
                if not (query.text or query.picture):
                    raise InputError(f"{TOPICS}: the query {query.id} has neither a text nor a picture.")
            queries.check_count(len(ids))
            if len(titles) > topics.MAX_TOPICS:
                raise InputError(f"{TOPICS}: a study holds at most {topics.MAX_TOPICS:,} topics.")
            found.append(topic)
        if not found:
            raise InputError(f"{TOPICS} is empty.")
        return found


def _parsed(text: bytes, kind: type[AnEntry]) -> AnEntry:
    try:
        return kind.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise InputError(cause_of(error)) from None


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{what} is larger than the limit of {filesizeformat(limit)}.")


def _note(seen: set[str], key: str, what: str) -> None:
    if key in seen:
        raise InputError(f"{TOPICS} has {what} twice.")
    seen.add(key)
