"""Modifiers: increasing functions on [0, 1], concave for a positive weight, convex for a negative."""

from dataclasses import dataclass

import numpy as np

from retrieval.engine.metric.formulas import Floats


@dataclass(frozen=True)
class FractionalPower:
    def __call__(self, x: Floats, weight: float) -> Floats:
        return x ** (1 / (1 + weight) if weight >= 0 else 1 - weight)

    def __str__(self) -> str:
        return "FP"


@dataclass(frozen=True)
class RationalBezier:
    """The quadratic curve from (0, 0) to (1, 1) that the weight draws towards (a, b), 0 ≤ a < b ≤ 1."""

    a: float
    b: float

    def __call__(self, x: Floats, weight: float) -> Floats:
        a, b = (self.a, self.b) if weight >= 0 else (self.b, self.a)
        w = abs(weight)
        # The curve's parameter is p / (p + q). Either branch avoids the cancellation that the other suffers.
        h = w * (a - x)
        root = np.sqrt(h * h + x * (1 - x)) + np.abs(h)
        p, q = np.where(h >= 0, x, root), np.where(h >= 0, root, 1 - x)
        pull, square = 2 * w * p * q, p * p
        whole = q * q + pull + square
        # Only at x = 0 or 1 can the whole be zero, and there f(x) = x.
        return np.divide(b * pull + square, whole, out=np.array(x, dtype=np.float64), where=whole > 0)

    def __str__(self) -> str:
        return f"RBQ({self.a:g}, {self.b:g})"


Base = FractionalPower | RationalBezier

FP = FractionalPower()
BASES: tuple[Base, ...] = (
    FP,
    *(
        RationalBezier(a, step / 20)
        for a in (0, 0.005, 0.015, 0.035, 0.075, 0.155)
        for step in range(1, 21)
        if a < step / 20
    ),
)
BASE_BY_NAME = {str(base): base for base in BASES}


@dataclass(frozen=True)
class Modifier:
    base: Base
    weight: float

    def __call__(self, x: Floats | float) -> Floats:
        return self.base(np.asarray(x, dtype=np.float64), self.weight)


IDENTITY = Modifier(FP, 0)
