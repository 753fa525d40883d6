"""Builds well-typed operations from their operands, and works out their facts."""

import math
from dataclasses import replace

from . import facts
from .draft import Draft
from .dtypes import BOOL, F16, I32, I64, DType, common_type
from .facts import Facts
from .source import Code, Expr, expr

LARGEST_F16 = 30_000  # With room for rounding.
LARGEST_OPERAND = 1 << 24  # Keeps products and their sums far from overflow.


def literal(dtype: DType, value: float) -> Expr:
    """A number whose type does not depend on where it stands."""
    if dtype == BOOL:
        return expr(Facts(BOOL, value, value), "true" if value else "false")
    return expr(facts.constant(dtype, value), f"{dtype}({value})")


def cast(value: Expr, dtype: DType) -> Expr:
    if value.dtype == dtype:
        return value
    if dtype == F16 and value.facts.magnitude > LARGEST_F16:
        value = tamed(value, 2000) if value.facts.exact else clamped(value, -2000, 2000)
    return expr(facts.converted(value.facts, dtype), f"{dtype}($)", value)


def promoted(value: Expr) -> Expr:
    return cast(value, value.dtype.computed)


def _unified(a: Expr, b: Expr) -> tuple[Expr, Facts, Facts]:
    """The right operand, cast only if it must be, and both operands' facts in their common type."""
    dtype = common_type(a.dtype, b.dtype)
    if dtype is None:
        return _unified(a, cast(b, a.dtype))
    return b, facts.converted(a.facts, dtype), facts.converted(b.facts, dtype)


def _binary_facts(operator: str, a: Facts, b: Facts) -> Facts:
    dtype = a.dtype
    if operator == "+":
        return facts.added(a, b)
    if operator == "-":
        return facts.subtracted(a, b)
    if operator == "*":
        return facts.multiplied(a, b)
    assert not dtype.is_float
    natural = a.low >= 0 and b.low >= 0
    if operator == "/":
        return facts.computed(dtype, 0 if natural else -a.magnitude, a.magnitude)
    if operator == "%":
        return facts.computed(dtype, min(b.low + 1, 0), max(b.high - 1, 0))
    limit = 1 << int(max(a.magnitude, b.magnitude)).bit_length()  # & | ^
    return facts.computed(dtype, 0 if natural else -limit, limit - 1)


def binary(operator: str, a: Expr, b: Expr) -> Expr:
    b, left, right = _unified(a, b)
    return expr(_binary_facts(operator, left, right), f"($ {operator} $)", a, b)


def with_number(operator: str, a: Expr, number: float) -> Expr:
    """`a + 3`, where the literal takes its type from `a`."""
    dtype = a.dtype.computed
    left, right = facts.converted(a.facts, dtype), facts.constant(dtype, number)
    return expr(_binary_facts(operator, left, right), f"($ {operator} {number})", a)


def compared(operator: str, a: Expr, b: Expr) -> Expr:
    assert a.facts.exact and b.facts.exact
    return expr(facts.TRUTH, f"($ {operator} $)", a, _unified(a, b)[0])


def _alike(a: Expr, b: Expr) -> tuple[Expr, Expr, Facts]:
    """For operations that keep a storage type, and give one of their operands."""
    if a.dtype == b.dtype:
        return a, b, facts.either(a.facts, b.facts)
    a = promoted(a)
    b, left, right = _unified(a, b)
    return a, b, facts.either(left, right)


def extreme(name: str, a: Expr, b: Expr) -> Expr:
    a, b, result = _alike(a, b)
    return expr(result, f"{name}($, $)", a, b)


def selected(condition: Expr, a: Expr, b: Expr) -> Expr:
    a, b, result = _alike(a, b)
    return expr(result, "($ ? $ : $)", condition, a, b)


def negated(value: Expr) -> Expr:
    known = facts.converted(value.facts, value.dtype.computed)
    return expr(facts.subtracted(Facts(known.dtype, 0, 0), known), "(-$)", value)


def absolute(value: Expr) -> Expr:
    value = promoted(value)
    known = value.facts
    result = facts.computed(known.dtype, 0, known.magnitude, known.fraction, known.error)
    return expr(result, "abs($)", value)


def whole(name: str, value: Expr) -> Expr:
    """floor, ceil, round or trunc."""
    value = promoted(value)
    assert value.facts.exact
    result = Facts(value.dtype, math.floor(value.facts.low), math.ceil(value.facts.high))
    return expr(result, f"{name}($)", value)


def clamped(value: Expr, low: float, high: float) -> Expr:
    known = value.facts
    if low <= known.low and known.high <= high:
        return value
    value = promoted(value)
    fraction = max(known.fraction, *(facts.constant(value.dtype, x).fraction for x in (low, high)))
    result = replace(value.facts, low=low, high=high, fraction=fraction)
    return expr(result, f"clamp($, {low}, {high})", value)


def finite(value: Expr, name: str) -> Expr:
    """Zero in place of infinities and NaN. `name` is free for a local."""
    result = replace(facts.or_zero(value.facts), finite=True)
    choice = f"isnan({name}) || isinf({name}) ? {value.dtype}(0) : {name}"
    return expr(result, f"{{ let {name} = $; {choice} }}", value)


def fitted(value: Expr, room: Facts) -> Expr:
    """Folds an exact value into `room`. Unlike clamping, this keeps large values apart."""
    assert value.facts.exact and value.facts.finite
    if value.facts.magnitude <= LARGEST_F16 or room.dtype != F16:
        direct = cast(value, room.dtype)
        if room.covers(direct.facts):
            return direct
    scale = 1 << room.fraction
    if value.dtype.is_float:
        scaled = value
        if scale > 1:  # A power of two never rounds.
            known = facts.converted(value.facts, value.dtype.computed)
            product = replace(known, low=known.low * scale, high=known.high * scale)
            scaled = expr(product, f"($ * {scale})", value)
        value = cast(scaled, I32 if scaled.facts.magnitude <= I32.most else I64)
    low, high = int(room.low * scale), int(room.high * scale)
    if value.facts.low < low or value.facts.high > high:
        value = with_number("%", value, high - low + 1)
        if low != 0:
            value = with_number("+", cast(value, I32), low)
    if scale > 1:
        value = with_number("*", cast(value, room.dtype.computed), 1 / scale)
    return cast(value, room.dtype)


def small_room(dtype: DType, limit: int) -> Facts:
    if dtype == BOOL:
        return facts.TRUTH
    return Facts(dtype, -limit if dtype.is_signed else 0, limit, 2 if dtype.is_float else 0)


def tamed(value: Expr, limit: int = 8) -> Expr:
    """An exact value so small that sums of its products stay exact."""
    room = small_room(value.dtype.computed, limit)
    return value if room.covers(replace(value.facts, dtype=room.dtype)) else fitted(value, room)


def bounded(value: Expr) -> Expr:
    """A float that cannot overflow in the next operation."""
    if not value.dtype.is_float or value.facts.magnitude <= LARGEST_OPERAND:
        return value
    return tamed(value, 1000) if value.facts.exact else clamped(value, -1000, 1000)


def arithmetic(operator: str, a: Expr, b: Expr, exact: bool) -> Expr:
    result = binary(operator, bounded(a), bounded(b))
    return binary(operator, tamed(a), tamed(b)) if exact and not result.facts.exact else result


def taken_apart(draft: Draft, whole: Code, members: list[Facts]) -> Expr:
    """Joins the members of a tuple into one number, which is exact if they all are."""
    local_names = [draft.numbered("v") for _ in members]
    value, *others = (expr(known, name) for known, name in zip(members, local_names, strict=True))
    for other in others:
        value = arithmetic("-", value, other, value.facts.exact and other.facts.exact)
    template = f"{{ let ({', '.join(local_names)}) = $; $ }}"
    return expr(value.facts, template, Code(whole.parts, whole.binds), value, binds=local_names)
