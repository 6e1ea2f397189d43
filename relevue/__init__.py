"""Relevue from Python. Importing it loads no Django, and each name loads its libraries when first used."""

from importlib import import_module

TYPE_CHECKING = False  # `typing` would take longer to load than all the rest
if TYPE_CHECKING:
    from relevue.client import Client
    from relevue.connection import SiteError
    from relevue.scoring import InputError, Notice, compare, evaluate, evaluate_vectors

__all__ = ["Client", "InputError", "Notice", "SiteError", "compare", "evaluate", "evaluate_vectors"]
_MODULES = dict.fromkeys(__all__, "scoring") | {"Client": "client", "SiteError": "connection"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'relevue' has no attribute {name!r}")
    return getattr(import_module(f"relevue.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
