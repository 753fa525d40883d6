"""What is known of a value on every correct device, however it fuses and regroups floats."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from .dtypes import BOOL, F16, DType


@dataclass(frozen=True)
class Facts:
    """A value is *exact* when `error` is zero: all devices then give the same multiple of
    2 ** -fraction. Otherwise each device is within `error` of one ideal value."""

    dtype: DType
    low: float
    high: float
    fraction: int = 0
    error: float = 0.0
    finite: bool = True  # If not, it may also be infinite or NaN.

    @property
    def magnitude(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def exact(self) -> bool:
        return self.error == 0

    def covers(self, other: Facts) -> bool:
        """Whether whatever was concluded from these facts also holds for `other`."""
        return (
            self.dtype == other.dtype
            and self.low <= other.low
            and other.high <= self.high
            and other.error <= self.error
            and (other.fraction <= self.fraction or not self.exact)
            and (other.finite or not self.finite)
        )


TRUTH = Facts(BOOL, 0, 1)


def any_integer(dtype: DType) -> Facts:
    return Facts(dtype, dtype.least, dtype.most)


def constant(dtype: DType, value: float) -> Facts:
    fraction = float(value).as_integer_ratio()[1].bit_length() - 1
    return computed(dtype, value, value, fraction)


def is_representable(dtype: DType, magnitude: float, fraction: int) -> bool:
    return max(magnitude, 1) * (1 << fraction) < 1 << dtype.precision


def rounding_error(dtype: DType, magnitude: float) -> float:
    """Twice the error of rounding to nearest, and room for subnormals that are flushed."""
    return magnitude * 2.0 ** (1 - dtype.precision) + (2.0**-24 if dtype == F16 else 1e-30)


def blurred(facts: Facts, error: float) -> Facts:
    """After a step that may be off by `error`."""
    low, high = facts.low - 2 * error, facts.high + 2 * error
    return replace(facts, low=low, high=high, fraction=0, error=facts.error + error)


def computed(dtype: DType, low: float, high: float, fraction: int = 0, error: float = 0) -> Facts:
    """The result of one operation, which wraps or rounds a number from `low` to `high`."""
    if not dtype.is_float:
        fits = dtype.least <= low and high <= dtype.most
        return Facts(dtype, int(low), int(high)) if fits else any_integer(dtype)
    facts = Facts(dtype, low, high, fraction, error)
    if facts.exact and is_representable(dtype, facts.magnitude, fraction):
        return facts
    return blurred(facts, rounding_error(dtype, facts.magnitude))


def either(a: Facts, b: Facts) -> Facts:
    return Facts(
        a.dtype,
        min(a.low, b.low),
        max(a.high, b.high),
        max(a.fraction, b.fraction),
        max(a.error, b.error),
        a.finite and b.finite,
    )


def or_zero(facts: Facts) -> Facts:
    return either(facts, Facts(facts.dtype, 0, 0))


def converted(facts: Facts, dtype: DType) -> Facts:
    if dtype == facts.dtype:
        return facts
    if dtype.is_float:
        return _to_float(facts, dtype)
    assert facts.exact, "only an exact value gives the same integer everywhere"
    if not facts.dtype.is_float and dtype != BOOL:
        return computed(dtype, facts.low, facts.high)
    if dtype == BOOL or not facts.finite:
        return any_integer(dtype)
    low, high = (min(max(int(end), dtype.least), dtype.most) for end in (facts.low, facts.high))
    return Facts(dtype, low, high)


def _to_float(facts: Facts, dtype: DType) -> Facts:
    same = replace(facts, dtype=dtype)
    widens = facts.dtype.is_float and dtype.bits > facts.dtype.bits
    if widens or (facts.exact and is_representable(dtype, facts.magnitude, facts.fraction)):
        return same
    error = rounding_error(dtype, facts.magnitude)
    if not facts.exact:
        return blurred(same, error)
    # Every device rounds one number alike, and to a coarser grid.
    return replace(same, low=math.floor(facts.low - error), high=math.ceil(facts.high + error))


def added(a: Facts, b: Facts) -> Facts:
    fraction = max(a.fraction, b.fraction)
    return computed(a.dtype, a.low + b.low, a.high + b.high, fraction, a.error + b.error)


def subtracted(a: Facts, b: Facts) -> Facts:
    return added(a, replace(b, low=-b.high, high=-b.low))


def multiplied(a: Facts, b: Facts) -> Facts:
    corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
    error = a.error * (b.magnitude + b.error) + b.error * a.magnitude
    return computed(a.dtype, min(corners), max(corners), a.fraction + b.fraction, error)


def summed(term: Facts, count: int) -> Facts:
    """Up to `count` terms, added in any order."""
    term = or_zero(term)
    low, high = term.low * count, term.high * count
    total = computed(term.dtype, low, high, term.fraction, term.error * count)
    if not total.exact:
        total = blurred(total, count * rounding_error(term.dtype, total.magnitude))
    return replace(total, finite=term.finite)
