"""The pooling strategies. A new one is a module here and its name in `STRATEGIES`."""

from cbir_common.errors import InputError

from . import assisted, depth, full, maxmean, sampling
from .base import Strategy

STRATEGIES = {module.STRATEGY.name: module.STRATEGY for module in (full, depth, maxmean, sampling, assisted)}
BEST = "assisted"


def get(name: str) -> Strategy:
    if name.lower() not in STRATEGIES:
        raise InputError(f"There is no pooling strategy “{name}”. Choose from {', '.join(STRATEGIES)}.")
    return STRATEGIES[name.lower()]
