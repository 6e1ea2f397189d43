"""Models that an administrator has added: a record and a copy of the files, which every process reads."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from cbir_common.files import replacing
from retrieval.engine.descriptors.base import Descriptor
from retrieval.engine.descriptors.plugins import NAME

home: Callable[[], Path] | None = None
"""Gives the folder that holds them. A site sets it, and without one there are none."""


@dataclass(frozen=True)
class Model:
    name: str
    source: str
    """Its name on the hub, or the folder that it was copied from."""
    revision: str
    """The hub's commit. Empty for a folder."""
    fingerprint: str
    """Of its files' contents."""
    pooling: str
    """Which of its outputs is the vector: a key of `pretrained.POOLINGS`."""
    reads_text: bool
    side: int
    dimensions: int

    @property
    def stored_name(self) -> str:
        return f"{self.name}-{self.fingerprint}"

    @property
    def folder(self) -> Path:
        return folder() / self.stored_name


def folder() -> Path:
    assert home
    return home()


def names() -> list[str]:
    return sorted(path.stem for path in folder().glob("*.json")) if home else []


def find(name: str) -> Model | None:
    if home and NAME.fullmatch(name):
        with suppress(FileNotFoundError):
            return Model(**json.loads(_record(name).read_bytes()))
    return None


def save(model: Model) -> None:
    with replacing(_record(model.name)) as file:
        file.write(json.dumps(asdict(model), indent=1).encode())


def forget(name: str) -> None:
    _record(name).unlink(missing_ok=True)


def _record(name: str) -> Path:
    return folder() / f"{name}.json"


_made: dict[str, tuple[Path, Descriptor]] = {}


def descriptor(model: Model) -> Descriptor:
    """Kept, since it holds the loaded network, until other files take the name."""
    from retrieval.engine.descriptors import pretrained

    if model.name not in _made or _made[model.name][0] != model.folder:
        _made[model.name] = model.folder, pretrained.descriptor(model)
    return _made[model.name][1]
