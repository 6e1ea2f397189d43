"""A checked catalogue on its way in: its rows in parts that are quick to load, and a plan.

The rows are sorted by id. In any other order, each would rewrite a page of its own in the database's index.
"""

import heapq
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice
from typing import IO, Any

from cbir_common.errors import InputError
from cbir_common.files import replacing
from retrieval.collections import uploads
from retrieval.collections.catalogue import Record

PART_ROWS = 10_000
SORTED_AT_ONCE = 50_000


class Staging:
    def __init__(self, upload: str) -> None:
        self.folder = uploads.folder_of(upload) / "checked"

    def keep_rows(self, records: Iterator[Record]) -> int:
        """Returns how many there are. A row's JSON starts with its id, so the lines can be sorted as text."""
        self.folder.mkdir(parents=True, exist_ok=True)
        total = 0
        with ExitStack() as stack:
            runs: list[IO[str]] = []
            while lines := sorted(f"{json.dumps(row)}\n" for row in islice(records, SORTED_AT_ONCE)):
                runs.append(stack.enter_context(tempfile.TemporaryFile("w+", dir=self.folder)))
                runs[-1].writelines(lines)
                runs[-1].seek(0)
            merged = heapq.merge(*runs)
            while lines := list(islice(merged, PART_ROWS)):
                self._save(total // PART_ROWS, f"[{','.join(lines)}]")
                total += len(lines)
        return total

    def parts(self, start: int, stop: int) -> Iterator[list[Record]]:
        """The rows from `start` on, of `stop` in all."""
        for number in count(start // PART_ROWS):
            if number * PART_ROWS >= stop:
                return
            yield [Record(*row) for row in self._load(number)[max(start - number * PART_ROWS, 0) :]]

    def keep_plan(self, plan: dict[str, Any]) -> None:
        self._save("plan", json.dumps(plan))

    def plan(self) -> dict[str, Any]:
        return self._load("plan")

    def _save(self, name: int | str, text: str) -> None:
        with replacing(self.folder / f"{name}.json") as file:
            file.write(text.encode())

    def _load(self, name: int | str) -> Any:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            raise InputError("The catalogue's files are no longer on the server. Import it again.") from None
