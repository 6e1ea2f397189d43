import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BytesIO

import pytest
from PIL import Image

from benchmarks.site import eventually
from retrieval.collections import blobs
from retrieval.engine import budget, picture
from retrieval.search.inputs import crops
from tests.builders import picture_bytes

LEFT = (0.0, 0.0, 0.5, 1.0)


@pytest.fixture
def blob(db, data_folder, settings, monkeypatch):
    """A picture that counts as large, and a budget that holds one."""
    stored = blobs.keep(picture_bytes(format="PNG"))
    monkeypatch.setattr(budget, "FREE_PIXELS", 100)
    settings.DECODING_MEGABYTES = budget.SLOT_MEGABYTES
    return stored


@pytest.fixture
def decodings(monkeypatch):
    calls, decode = [], picture.decode
    monkeypatch.setattr(picture, "decode", lambda *given: calls.append(given) or decode(*given))
    return calls


@contextmanager
def spent_elsewhere(data_folder):
    (data_folder / "decoding").mkdir(exist_ok=True)
    with open(data_folder / "decoding/0", "ab") as slot:
        fcntl.flock(slot, fcntl.LOCK_EX)
        yield


def test_requests_wait_for_the_budget_decode_once_and_leave_threads_free(blob, data_folder, decodings):
    def ask():
        budget.hurry(True)
        return crops.respond(blob, LEFT)

    with ThreadPoolExecutor(4) as threads, spent_elsewhere(data_folder):
        asked = [threads.submit(ask) for _ in range(4)]
        eventually(lambda: sum(one.done() for one in asked) == 2, 10, 0.01)
        assert not decodings
    answers = sorted((one.result() for one in asked), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [200, 200, 503, 503]
    assert Image.open(BytesIO(answers[0].content)).size == (48, 72)
    assert answers[-1]["Retry-After"]
    with spent_elsewhere(data_folder):
        assert crops.respond(blob, LEFT).content == answers[0].content
    assert len(decodings) == 1


def test_jobs_are_never_refused_and_decode_one_at_a_time(blob):
    inside = threading.Lock()

    def work(_):
        with budget.scope():
            decoded = picture.decode(blob.path)
            assert inside.acquire(blocking=False)
            picture.decode(blob.path)
            inside.release()
        return decoded.size

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(work, range(8))) == {(96, 72)}


def test_few_crops_of_a_picture_are_kept_and_they_go_with_it(blob, monkeypatch):
    monkeypatch.setattr(crops, "KEPT_PER_PICTURE", 3)
    for tenth in range(1, 7):
        crops.respond(blob, (0.0, 0.0, tenth / 10, 1.0))
    assert len(list(blobs.crops_folder(blob.digest).iterdir())) == 3
    blobs.remove_files([blob.digest], float("inf"))
    assert not blobs.crops_folder(blob.digest).exists()
