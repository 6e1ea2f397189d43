"""The descriptor registry. Each module named here defines `DESCRIPTOR`, and is loaded when first used."""

from importlib import import_module

from cbir_common.errors import InputError
from retrieval.engine.descriptors import added, plugins
from retrieval.engine.descriptors.base import Descriptor

MODULES: dict[str, str] = {
    "color": "color",
    "texture": "texture",
    "shape": "shape",
    "rgb": "rgb",
    "color-weighted": "color_weighted",
    "color-layout": "color_layout",
    "color-sets": "color_sets",
    "group-texture": "group_texture",
    "shape-index": "shape_index",
    "gabor": "gabor",
    "tamura": "tamura",
    "quadtree": "quadtree",
    "tone": "tone",
    "bow": "bow",
    "vlad": "vlad",
    "fisher": "fisher",
    "hash": "hash_codes",
    "dinov2": "dinov2",
    "siglip": "siglip",
}


def names() -> list[str]:
    return list(dict.fromkeys([*MODULES, *plugins.installed(), *added.names()]))


def exists(name: str) -> bool:
    return name in MODULES or name in plugins.installed() or added.find(name) is not None


def get(name: str) -> Descriptor:
    if name in MODULES:
        return import_module(f"{__name__}.{MODULES[name]}").DESCRIPTOR
    if name in plugins.installed():
        return plugins.installed()[name]
    if model := added.find(name):
        return added.descriptor(model)
    raise InputError(f"There is no descriptor “{name}”. Choose from: {', '.join(names())}.")
