"""The descriptor registry. Each module named here defines `DESCRIPTOR`, and is loaded when first used."""

from importlib import import_module

from retrieval.engine.descriptors.base import Descriptor
from retrieval.errors import InputError

MODULES: dict[str, str] = {
    "color": "color",
    "texture": "texture",
    "shape": "shape",
    "rgb": "rgb",
    "bow": "bow",
    "vlad": "vlad",
    "fisher": "fisher",
    "hash": "hash_codes",
}


def names() -> list[str]:
    return list(MODULES)


def get(name: str) -> Descriptor:
    if name not in MODULES:
        raise InputError(f"There is no descriptor “{name}”. Choose from: {', '.join(names())}.")
    return import_module(f"{__name__}.{MODULES[name]}").DESCRIPTOR
