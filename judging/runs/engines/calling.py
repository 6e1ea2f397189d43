"""Many requests to a listed host: a few at a time, again after a failure, and more slowly when it says so."""

import math
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Generic, Protocol, TypeVar

from cbir_common.errors import InputError
from judging.runs.engines import secrets
from judging.runs.engines.request import Request
from retrieval.collections import hosts, http

PAUSES = (0.5, 2.0)
"""Seconds before the second and the third try."""
MOST_REFUSALS = 8
"""How often one question waits because the host is busy. That uses up none of its tries."""
LONGEST_WAIT = 300
MOST_FAILURES_IN_A_ROW = 10
BATCH_SECONDS = 1.0
BATCH_SIZE = 200
NOT_ASKED = "It was not asked."


class Service(secrets.Holder, Protocol):
    @property
    def url(self) -> str: ...

    @property
    def concurrency(self) -> int: ...

    @property
    def timeout(self) -> float: ...


class Outcome(Protocol):
    failure: str


Question = TypeVar("Question")
Reply = TypeVar("Reply", bound=Outcome)


def _retry_after(answer: http.Answer) -> float | None:
    text = answer.headers.get("Retry-After", "").strip()
    with suppress(ValueError):
        return float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    return None


class Caller(ABC, Generic[Question, Reply]):
    """Making one checks the host. Its threads never use the database, so a question holds all it needs."""

    subject: str
    """How a sentence about the service starts."""

    def __init__(self, service: Service, headers: Mapping[str, str] | None = None) -> None:
        self._service, self._listed = service, hosts.listed()
        self.target = http.listed_target(service.url, self._listed, f"{self.subject} is on")
        self._headers = secrets.read(service) if headers is None else headers
        self.requests_left = math.inf
        """Every try counts."""
        self._counting = threading.Lock()
        self._not_before = 0.0

    @abstractmethod
    def request(self, question: Question) -> Request: ...

    @abstractmethod
    def read(self, question: Question, body: bytes, milliseconds: float) -> Reply: ...

    @abstractmethod
    def failed(self, question: Question, failure: str) -> Reply: ...

    @property
    def paused(self) -> bool:
        return time.monotonic() < self._not_before

    def hidden(self, text: str) -> str:
        return secrets.hidden(text, self._headers)

    def quoted(self, text: str) -> str:
        """The start of an answer, fit for a message."""
        return " ".join(self.hidden(text)[:300].replace("\0", "").encode(errors="replace").decode().split())

    def once(self, question: Question) -> tuple[Reply, str]:
        """One try, for somebody who is waiting. Also gives the answer as it came."""
        with http.Client(self._listed, self._service.timeout) as client:
            answer, milliseconds = self._send(client, question)
        return self._reply(question, answer, milliseconds), self.hidden(answer.body.decode(errors="replace"))

    def batches(self, questions: Sequence[Question]) -> Generator[list[Reply], None, None]:
        """Replies as they come, and an empty batch while none does. Ends early if the host seems down."""
        waiting: queue.SimpleQueue[Question] = queue.SimpleQueue()
        for question in questions:
            waiting.put(question)
        replies: queue.Queue[Reply | Exception] = queue.Queue(BATCH_SIZE * 10)
        stopped = threading.Event()
        for _ in range(self._service.concurrency):
            threading.Thread(target=self._work, args=(waiting, replies, stopped), daemon=True).start()
        left, in_a_row = len(questions), 0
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
                        if reply.failure != NOT_ASKED:
                            in_a_row = in_a_row + 1 if reply.failure else 0
                left -= len(batch)
                yield batch
        finally:
            stopped.set()
            with suppress(queue.Empty):
                while True:  # frees the threads that wait for room
                    replies.get_nowait()

    def _work(
        self,
        waiting: queue.SimpleQueue[Question],
        replies: queue.Queue[Reply | Exception],
        stopped: threading.Event,
    ) -> None:
        with http.Client(self._listed, self._service.timeout) as client, suppress(queue.Empty):
            while not stopped.is_set():
                question = waiting.get_nowait()
                try:
                    replies.put(self._ask(client, question, stopped))
                except Exception as error:
                    replies.put(error)

    def _ask(self, client: http.Client, question: Question, stopped: threading.Event) -> Reply:
        pauses, refusals, reply = list(PAUSES), 0, self.failed(question, NOT_ASKED)
        while self._has_turn(stopped):
            try:
                answer, milliseconds = self._send(client, question)
            except http.NoAnswerError as error:
                reply = self.failed(question, self.hidden(str(error)))
            except InputError as error:
                return self.failed(question, self.hidden(str(error)))
            else:
                reply, busy = self._reply(question, answer, milliseconds), answer.status == 429
                if not busy and answer.status < 500 and answer.status != HTTPStatus.REQUEST_TIMEOUT:
                    break
                if (asked := _retry_after(answer)) is not None or busy:
                    seconds = PAUSES[0] * 2**refusals if asked is None else asked
                    if seconds > LONGEST_WAIT:
                        raise InputError(f"{self.subject} asks to be left alone for {seconds:,.0f} seconds.")
                    # Every thread waits: the host means all of them.
                    self._not_before = max(self._not_before, time.monotonic() + seconds)
                    if (refusals := refusals + 1) > MOST_REFUSALS:
                        break
                    continue
            if not pauses:
                break
            stopped.wait(pauses.pop(0))
        return reply

    def _has_turn(self, stopped: threading.Event) -> bool:
        while (wait := self._not_before - time.monotonic()) > 0 and not stopped.wait(wait):
            pass
        with self._counting:
            allowed = self.requests_left > 0 and not stopped.is_set()
            self.requests_left -= allowed
        return allowed

    def _send(self, client: http.Client, question: Question) -> tuple[http.Answer, float]:
        request = self.request(question)
        start = time.perf_counter()
        answer = client.request(*request, secret_headers=self._headers)
        return answer, (time.perf_counter() - start) * 1000

    def _reply(self, question: Question, answer: http.Answer, milliseconds: float) -> Reply:
        if answer.status != HTTPStatus.OK:
            said = f": {said}" if (said := self.quoted(answer.body.decode(errors="replace"))) else "."
            return self.failed(question, f"{self.subject} answered with the status {answer.status}{said}")
        try:
            return self.read(question, answer.body, milliseconds)
        except InputError as error:
            return self.failed(question, self.hidden(str(error)).replace("\0", ""))
