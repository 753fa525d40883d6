"""Inputs for the execution tests, and the ways to compare a result with its expected value."""

import zlib
from dataclasses import dataclass

import numpy as np

i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
f16, f32, f64 = np.float16, np.float32, np.float64


def type_name(dtype):
    """Heddle's name for a NumPy type."""
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def _generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def integers(*shape, low=-9, high=10, dtype=i32, seed=0):
    """Random integers in [low, high). The same arguments give the same values."""
    return _generator(shape, low, high, seed).integers(low, high, shape).astype(dtype)


def whole(*shape, low=-9, high=10, seed=0):
    """Small whole numbers as f32. Their sums are exact however they are fused or regrouped."""
    return integers(*shape, low=low, high=high, dtype=f32, seed=seed)


def reals(*shape, low=-1.0, high=1.0, seed=0):
    """Random f32 values in [low, high)."""
    return f32(_generator(shape, low, high, seed).uniform(low, high, shape))


def bf16(values):
    """Finite values rounded to the nearest bf16, ties to even, and held as f32."""
    bits = np.asarray(values, f32).view(u32)
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) & u32(0xFFFF0000)).view(f32)


def shifted(array, *offsets, mode="edge"):
    """`array[i + offsets[0], j + offsets[1], ...]`, with one of np.pad's modes at the border."""
    reach = max(map(abs, offsets))
    starts = [reach + offset for offset in offsets]
    window = [slice(start, start + n) for start, n in zip(starts, array.shape, strict=True)]
    return np.pad(array, reach, mode)[tuple(window)]


def box3(image):
    """The sum of each pixel's 3 x 3 neighbourhood, clamped at the border."""
    return sum(shifted(image, di, dj) for di in (-1, 0, 1) for dj in (-1, 0, 1))


def bilinear(image, y, x, mode="edge"):
    """`image` at fractional positions, with one of np.pad's modes at the border."""
    reach = int(max(np.abs(y).max(), np.abs(x).max())) + 2
    padded = np.pad(f64(image), reach, mode)
    i, j = i64(np.floor(y)) + reach, i64(np.floor(x)) + reach
    down, right = y % 1, x % 1
    upper = (1 - right) * padded[i, j] + right * padded[i, j + 1]
    lower = (1 - right) * padded[i + 1, j] + right * padded[i + 1, j + 1]
    return (1 - down) * upper + down * lower


@dataclass(frozen=True)
class Close:
    """Expects each element within `tolerance * (|value| + floor)`."""

    value: object
    tolerance: float = 1e-5
    floor: float = 1.0
    declared: str = "f32"  # The result's type in a table of expressions.


@dataclass(frozen=True)
class Bits:
    """Expects the same type and the same bits, so that -0.0 differs from 0.0."""

    value: object


@dataclass(frozen=True)
class Between:
    """Expects each element from `value` to `high`, where several outcomes are right."""

    value: object
    high: object


def mismatch(actual, expected):
    """Says how a result differs from what was expected, or gives None."""
    wanted = np.asarray(getattr(expected, "value", expected))
    if actual.shape != wanted.shape:
        return f"the shape is {actual.shape}, not {wanted.shape}"
    if isinstance(expected, Bits) and actual.dtype != wanted.dtype:
        return f"the type is {actual.dtype}, not {wanted.dtype}"
    wrong = np.argwhere(~_agrees(actual, wanted, expected))
    if len(wrong) == 0:
        return None
    samples = [f"{at.tolist()} is {actual[tuple(at)]}, not {wanted[tuple(at)]}" for at in wrong[:4]]
    return f"{len(wrong)} of {actual.size} are wrong: {'; '.join(samples)}"


def _agrees(actual, wanted, expected):
    if isinstance(expected, Bits):
        return actual.view(f"u{actual.itemsize}") == wanted.view(f"u{wanted.itemsize}")
    if isinstance(expected, Between):
        return (wanted <= actual) & (actual <= expected.high)
    if isinstance(expected, Close):
        absolute = expected.tolerance * expected.floor
        return np.isclose(f64(actual), f64(wanted), expected.tolerance, absolute, equal_nan=True)
    return (actual == wanted) | (np.isnan(actual) & np.isnan(wanted))
