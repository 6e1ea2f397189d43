"""Asking an engine many queries: a few at a time, again after a failure, and more slowly when it says so."""

import queue
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from cbir_common.errors import InputError
from judging.runs.engines import secrets
from judging.runs.engines.reading import Reader
from judging.runs.engines.request import Template
from judging.runs.models import Engine
from judging.studies.models import Query
from retrieval.collections import hosts, http
from retrieval.collections.catalogue import Record

USUAL_COUNT = 100
PAUSES = (0.5, 2.0)
"""Seconds before the second and the third try."""
MOST_REFUSALS = 8
"""How often one query waits because the engine is busy. That uses up none of its tries."""
LONGEST_WAIT = 300
MOST_FAILURES_IN_A_ROW = 10
BATCH_SECONDS = 1.0
BATCH_SIZE = 200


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
    return max(USUAL_COUNT, engine.study.depth + 20)


def _retry_after(answer: http.Answer) -> float | None:
    text = answer.headers.get("Retry-After", "").strip()
    with suppress(ValueError):
        return float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    return None


class Asker:
    """Making one checks the engine. Its threads never use the database, so queries come with their blobs."""

    def __init__(self, engine: Engine, headers: Mapping[str, str] | None = None) -> None:
        self.engine, self.count = engine, count_for(engine)
        self._listed = hosts.listed()
        self.target = http.listed_target(engine.url, self._listed, "The engine is on")
        self.template, self.reader = Template(engine), Reader(engine)
        self._headers = secrets.read(engine) if headers is None else headers
        self._stopped = threading.Event()
        self._not_before = 0.0

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._not_before

    def hidden(self, text: str) -> str:
        return secrets.hidden(text, self._headers)

    def once(self, query: Query) -> tuple[Reply, str]:
        """One try, for somebody who is waiting. Also gives the answer as it came."""
        with http.Client(self._listed, self.engine.timeout) as client:
            answer, milliseconds = self._send(client, query)
        return self._reply(query, answer, milliseconds), self.hidden(answer.body.decode(errors="replace"))

    def batches(self, queries: Sequence[Query]) -> Generator[list[Reply], None, None]:
        """Replies as they come, and an empty batch while none does. Ends early if the engine seems down."""
        waiting: queue.SimpleQueue[Query] = queue.SimpleQueue()
        for query in queries:
            waiting.put(query)
        replies: queue.Queue[Reply | Exception] = queue.Queue(BATCH_SIZE * 10)
        for _ in range(self.engine.concurrency):
            threading.Thread(target=self._work, args=(waiting, replies), daemon=True).start()
        left, in_a_row = len(queries), 0
        try:
            while left and in_a_row < MOST_FAILURES_IN_A_ROW:
                batch: list[Reply] = []
                end = time.monotonic() + BATCH_SECONDS
                with suppress(queue.Empty):
                    while len(batch) < min(left, BATCH_SIZE) and in_a_row < MOST_FAILURES_IN_A_ROW:
                        reply = replies.get(timeout=max(end - time.monotonic(), 0))
                        if isinstance(reply, Exception):
                            raise reply
                        batch.append(reply)
                        in_a_row = in_a_row + 1 if reply.failure else 0
                left -= len(batch)
                yield batch
        finally:
            self._stopped.set()
            with suppress(queue.Empty):
                while True:  # frees the threads that wait for room
                    replies.get_nowait()

    def _work(self, waiting: queue.SimpleQueue[Query], replies: queue.Queue[Reply | Exception]) -> None:
        with http.Client(self._listed, self.engine.timeout) as client, suppress(queue.Empty):
            while not self._stopped.is_set():
                query = waiting.get_nowait()
                try:
                    replies.put(self._ask(client, query))
                except Exception as error:
                    replies.put(error)

    def _ask(self, client: http.Client, query: Query) -> Reply:
        pauses, refusals, reply = list(PAUSES), 0, Reply(query, failure="It was not asked.")
        while self._has_turn():
            try:
                answer, milliseconds = self._send(client, query)
            except http.NoAnswerError as error:
                reply = Reply(query, failure=self.hidden(str(error)))
            except InputError as error:
                return Reply(query, failure=self.hidden(str(error)))
            else:
                reply, busy = self._reply(query, answer, milliseconds), answer.status == 429
                if not busy and answer.status < 500 and answer.status != HTTPStatus.REQUEST_TIMEOUT:
                    break
                if (asked := _retry_after(answer)) is not None or busy:
                    seconds = PAUSES[0] * 2**refusals if asked is None else asked
                    if seconds > LONGEST_WAIT:
                        raise InputError(f"The engine asks to be left alone for {seconds:,.0f} seconds.")
                    # Every thread waits: the engine means all of them.
                    self._not_before = max(self._not_before, time.monotonic() + seconds)
                    if (refusals := refusals + 1) > MOST_REFUSALS:
                        break
                    continue
            if not pauses:
                break
            self._stopped.wait(pauses.pop(0))
        return reply

    def _has_turn(self) -> bool:
        while (wait := self._not_before - time.monotonic()) > 0 and not self._stopped.wait(wait):
            pass
        return not self._stopped.is_set()

    def _send(self, client: http.Client, query: Query) -> tuple[http.Answer, float]:
        request = self.template.filled(query, self.count)
        start = time.perf_counter()
        answer = client.request(*request, secret_headers=self._headers)
        return answer, (time.perf_counter() - start) * 1000

    def _reply(self, query: Query, answer: http.Answer, milliseconds: float) -> Reply:
        if answer.status != HTTPStatus.OK:
            said = " ".join(self.hidden(answer.body.decode(errors="replace"))[:300].replace("\0", "").split())
            said = f": {said}" if said else "."
            return Reply(query, failure=f"The engine answered with the status {answer.status}{said}")
        try:
            return Reply(query, *self.reader.read(answer.body, self.count), milliseconds)
        except InputError as error:
            return Reply(query, failure=self.hidden(str(error)).replace("\0", ""))
