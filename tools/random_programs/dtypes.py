"""Heddle's element types and its rules for mixing them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class DType:
    name: str
    bits: int
    numpy: str  # How it is stored in a .npy file.
    precision: int = 0  # Bits in a float's significand.

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return self.precision > 0

    @property
    def is_signed(self) -> bool:
        return self.is_float or self.name.startswith("i")

    @property
    def least(self) -> int:
        return -(1 << (self.bits - 1)) if self.is_signed else 0

    @property
    def most(self) -> int:
        return self.least + (1 << self.bits) - 1

    @property
    def computed(self) -> DType:
        """The type in which arithmetic on this one is done."""
        if self.bits >= 32:
            return self
        return F32 if self.is_float else I32


BOOL = DType("bool", 1, "bool")
I8, I16, I32, I64 = (DType(f"i{bits}", bits, f"int{bits}") for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (DType(f"u{bits}", bits, f"uint{bits}") for bits in (8, 16, 32, 64))
F16 = DType("f16", 16, "float16", precision=11)
BF16 = DType("bf16", 16, "float32", precision=8)
F32 = DType("f32", 32, "float32", precision=24)
F64 = DType("f64", 64, "float64", precision=53)

# The common types are repeated, so that they are drawn more often.
INTEGERS = (I32, I32, I32, I32, I64, I64, U32, U32, U8, U8, U64, I8, I16, U16)
FLOATS = (F32, F32, F32, F32, F32, F32, F64, F64, F16, BF16)


def common_type(a: DType, b: DType) -> DType | None:
    """The type of `a + b`, or None if that needs a cast."""
    if a.is_float or b.is_float:
        return F64 if F64 in (a, b) else F32
    for wide in (I32, U32, I64, U64):
        if wide.least <= min(a.least, b.least) and max(a.most, b.most) <= wide.most:
            return wide
    return None
