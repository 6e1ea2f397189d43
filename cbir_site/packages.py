from importlib.util import find_spec
from pathlib import Path


def package_folder(name: str) -> Path:
    """Where an installed package keeps its files, found without the cost of importing it."""
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin).parent
