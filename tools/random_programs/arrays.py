"""Makes inputs that agree with their facts, and judges results by theirs."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .facts import Facts
from .program import Program, Variable

Array = NDArray[Any]


def _floats(random: np.random.Generator, known: Facts, count: int) -> Array:
    scale = 1 << known.fraction
    most = 1 << known.dtype.precision
    low, high = max(math.ceil(known.low * scale), -most), min(math.floor(known.high * scale), most)
    values: Array = random.integers(low, high, count, endpoint=True) / scale
    if not known.finite and count:
        places = random.integers(count, size=random.integers(1, 4))
        values[places] = random.choice([np.nan, np.inf, -np.inf], len(places))
    return values


def _integers(random: np.random.Generator, known: Facts, count: int) -> Array:
    ends = np.array([known.low, known.high], np.int64 if known.dtype.is_signed else np.uint64)
    values: Array = random.integers(ends[0], ends[1], count, dtype=ends.dtype, endpoint=True)
    if count >= 8:
        values[random.integers(count, size=2)] = ends
    return values


def make_input(program: Program, parameter: Variable) -> Array:
    random = np.random.default_rng([program.seed, zlib.crc32(parameter.name.encode())])
    shape = [axis.value(program.sizes) for axis in parameter.shape]
    count = math.prod(shape)
    is_sorted = random.random() < 0.1  # Long runs of one key, and extremes at the very ends.
    if parameter.is_one_hot:
        values = np.arange(count) == random.choice([0, count - 1, int(random.integers(count))])
    else:
        values = (_floats if parameter.dtype.is_float else _integers)(
            random, parameter.facts, count
        )
    return (np.sort(values) if is_sorted else values).astype(parameter.dtype.numpy).reshape(shape)


def _first(wrong: Array) -> tuple[int, ...]:
    return tuple(int(at) for at in np.unravel_index(int(np.argmax(wrong)), wrong.shape))


def difference(known: Facts, expected: Array, actual: Array) -> str | None:
    """Says how two devices' results differ by more than the facts allow."""
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    agree = expected == actual
    if known.dtype.is_float:
        agree |= np.isnan(expected) & np.isnan(actual)
        with np.errstate(invalid="ignore"):
            agree |= np.abs(expected.astype(np.float64) - actual) <= 2 * known.error
    if np.all(agree):
        return None
    at = _first(~agree)
    return (
        f"differs in {np.count_nonzero(~agree)} of {expected.size} elements; at {list(at)} it is "
        f"{actual[at]}, not {expected[at]} (tolerance {2 * known.error:.3g})"
    )


def contradiction(known: Facts, values: Array) -> str | None:
    """Says how the interpreter's result breaks its facts. Then it or the generator is wrong."""
    if known.dtype.is_float:
        values = values.astype(np.float64)
        finite = np.isfinite(values)
        if known.finite and not np.all(finite):
            return "is not finite"
        values = values[finite]
        if known.exact and np.any(np.ldexp(values, known.fraction) % 1):
            return f"has more than {known.fraction} fractional bits"
    if values.size and not known.low <= values.min().item() <= values.max().item() <= known.high:
        return f"spans {values.min()} to {values.max()}, not {known.low} to {known.high}"
    return None
