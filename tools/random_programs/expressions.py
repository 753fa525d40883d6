"""Draws scalar expressions. Each is finite, and exact unless its kind is REAL."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from . import blocks, facts, operations, reads, reductions
from .draft import MOST_WORK, Kind, Scope
from .dtypes import BOOL, I32, I64
from .facts import Facts
from .source import Expr, declaration, expr


@dataclass(frozen=True)
class Smooth:
    """A built-in, with a domain on which its values and its slope are bounded."""

    domain: tuple[float, float]
    values: tuple[float, float]
    slope: float


SMOOTH = {
    "sqrt($)": Smooth((0.25, 64), (0.5, 8), 1),
    "rsqrt($)": Smooth((0.25, 64), (0.125, 2), 4),
    "cbrt($)": Smooth((0.25, 64), (0.6, 4), 1),
    "exp($)": Smooth((-8, 3), (0, 21), 21),
    "exp2($)": Smooth((-8, 4), (0, 16), 12),
    "expm1($)": Smooth((-8, 3), (-1, 20), 21),
    "log($)": Smooth((0.25, 64), (-2, 5), 4),
    "log2($)": Smooth((0.25, 64), (-2, 6), 6),
    "log10($)": Smooth((0.25, 64), (-1, 2), 2),
    "log1p($)": Smooth((-0.5, 64), (-1, 5), 2),
    "pow($, 1.5)": Smooth((0.25, 9), (0, 27), 5),
    "pow($, 2)": Smooth((-4, 4), (0, 16), 8),
    "sin($)": Smooth((-32, 32), (-1, 1), 1),
    "cos($)": Smooth((-32, 32), (-1, 1), 1),
    "tan($)": Smooth((-1, 1), (-2, 2), 4),
    "asin($)": Smooth((-0.75, 0.75), (-1, 1), 2),
    "acos($)": Smooth((-0.75, 0.75), (0, 3), 2),
    "atan($)": Smooth((-1000, 1000), (-2, 2), 1),
    "atan2($, 2)": Smooth((-1000, 1000), (-2, 2), 1),
    "sinh($)": Smooth((-3, 3), (-11, 11), 11),
    "cosh($)": Smooth((-3, 3), (1, 11), 11),
    "tanh($)": Smooth((-1000, 1000), (-1, 1), 1),
    "erf($)": Smooth((-1000, 1000), (-1, 1), 2),
    "erfc($)": Smooth((-1000, 1000), (0, 2), 2),
    "hypot($, 3)": Smooth((-16, 16), (3, 17), 1),
}
LIBRARY_ULPS = 16
FAST_MATH_ERROR = 2.0**-10


def _library_error(scope: Scope, result: Facts) -> float:
    if scope.draft.fast_math:
        return FAST_MATH_ERROR * result.magnitude + 1e-30
    return LIBRARY_ULPS * facts.rounding_error(result.dtype, result.magnitude)


def _smooth(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: transcendental")
    template = scope.draft.pick(list(SMOOTH))
    function = SMOOTH[template]
    value = operations.clamped(scope.draw(kind), *function.domain)
    result = Facts(value.dtype.computed, *function.values, error=function.slope * value.facts.error)
    return expr(facts.blurred(result, _library_error(scope, result)), template, value)


def _quotient(scope: Scope, kind: Kind) -> Expr:
    """Of floats, by a divisor of at least one."""
    scope.draft.note("operator: float division")
    above = operations.bounded(scope.draw(kind))
    below = operations.with_number(
        "+", operations.absolute(operations.bounded(scope.draw(kind))), 1
    )
    known = above.facts
    error = known.error + (known.magnitude + known.error) * below.facts.error
    dtype = operations.binary("*", above, below).dtype
    result = Facts(dtype, min(known.low, 0), max(known.high, 0), error=error)
    return expr(facts.blurred(result, _library_error(scope, result)), "($ / $)", above, below)


def _leaf(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    if draft.chance(0.85) or kind is Kind.BOOL:
        return reads.read(scope, kind)
    if scope.indices and draft.chance(0.6):
        draft.note("operand: index")
        return reads.adapted(scope, draft.pick(scope.indices).value(), kind)
    if draft.chance(0.4):
        draft.note("operand: size")
        name = draft.pick(list(draft.sizes))
        return reads.adapted(scope, expr(Facts(I64, 0, draft.sizes[name]), name), kind)
    number = draft.pick([0, 1, 2, 0.5, -1.25] if kind.is_float else [0, 1, 2, 7, 100])
    return operations.literal(draft.dtype(kind), number)


def _arithmetic(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    draft.note("operator: + - *")
    left = scope.draw(kind)
    if kind.is_float and scope.indices and draft.chance(0.05):
        draft.note("cast: implicit integer to float")
        return operations.arithmetic(
            "+", left, draft.pick(scope.indices).value(), kind is Kind.EXACT
        )
    return operations.arithmetic(draft.pick("++-**"), left, scope.draw(kind), kind is Kind.EXACT)


def _with_number(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    value = operations.bounded(scope.draw(kind))
    if kind.is_float:
        operator = draft.pick("+-**")
        number = draft.pick([0, 1, 2, -3, 0.5, 0.25, 1.5] + [0.1, 1e-3] * (kind is Kind.REAL))
        if kind is Kind.EXACT and not operations.with_number(operator, value, number).facts.exact:
            value = operations.tamed(value)
    else:
        operator = draft.pick("+-*/%&^")
        numbers = [0, 1, 2, 3, 4, 7, 16, 100] + [-1, -4] * value.dtype.is_signed
        number = draft.pick(numbers + [1664525] * (value.dtype.bits >= 32))
    result = operations.with_number(operator, value, number)
    if draft.chance(0.85):
        return result
    draft.note("operand: const")
    name = draft.numbered("K")
    constant = declaration(f"const {name} = {number};")
    return expr(result.facts, f"$($ {operator} {name})", constant, value)


def _fused(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: fma, copysign")
    a, b, c = (operations.tamed(operations.promoted(scope.draw(Kind.EXACT))) for _ in range(3))
    b, c = operations.cast(b, a.dtype), operations.cast(c, a.dtype)
    if scope.draft.chance(0.6):
        result = facts.added(facts.multiplied(a.facts, b.facts), c.facts)
        return expr(result, "fma($, $, $)", a, b, c)
    # The sign of a zero may differ between devices; b + 0.125 is never zero.
    return expr(operations.small_room(a.dtype, 8), "copysign($, $ + 0.125)", a, b)


def _integer_operator(scope: Scope, kind: Kind) -> Expr:
    operator = scope.draft.pick("/%&|^")
    scope.draft.note("operator: / %" if operator in "/%" else "operator: & | ^")
    return operations.binary(operator, scope.draw(kind), scope.draw(kind))


def _bits(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    draft.note("operator: shifts and bit counts")
    value = scope.draw(kind)
    anything = facts.any_integer(value.dtype.computed)
    if draft.chance(0.25):
        return expr(Facts(I32, 0, 64), f"i32({draft.pick(['popcount', 'clz'])}($))", value)
    if draft.chance(0.2):
        return expr(anything, "(~$)", value)
    count = scope.draw(kind) if draft.chance(0.4) else str(draft.pick([1, 3, 8, 31]))
    return expr(anything, f"($ {draft.pick(['<<', '>>'])} $)", value, count)


def _unary(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: negation, abs")
    value = scope.draw(kind)
    result = scope.draft.pick([operations.negated, operations.absolute])(value)
    return value if kind is Kind.EXACT and not result.facts.exact else result


def _rounded(scope: Scope, _: Kind) -> Expr:
    scope.draft.note("operator: rounding")
    name = scope.draft.pick(["floor", "ceil", "round", "trunc"])
    return operations.whole(name, scope.draw(Kind.EXACT))


def _extreme(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: min, max, clamp")
    if scope.draft.chance(0.25):
        return operations.clamped(scope.draw(kind), 0, scope.draft.pick([1, 6, 100]))
    return operations.extreme(scope.draft.pick(["min", "max"]), scope.draw(kind), scope.draw(kind))


def _selection(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: ?:")
    return operations.selected(scope.draw(Kind.BOOL), scope.draw(kind), scope.draw(kind))


def _cast(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    draft.note("cast: explicit")
    source = draft.pick([kind, Kind.INTEGER, Kind.EXACT, Kind.BOOL])
    return operations.cast(scope.draw(source), draft.dtype(kind))


def _comparison(scope: Scope, _: Kind) -> Expr:
    scope.draft.note("operator: comparison")
    kind = scope.draft.number_kind()
    operator = scope.draft.pick(["<", "<=", ">", ">=", "==", "!="])
    return operations.compared(operator, scope.draw(kind), scope.draw(kind))


def _logic(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: && || !")
    template = scope.draft.pick(["($ && $)", "($ || $)", "(!$ && $)", "($ != $)"])
    return expr(facts.any_integer(BOOL), template, scope.draw(kind), scope.draw(kind))


Production = Callable[[Scope, Kind], Expr]

_SHARED: dict[Production, float] = {
    _leaf: 5,
    _selection: 2,
    _cast: 1,
    reductions.reduction: 1.5,
    reductions.whole_array: 0.6,
    blocks.local_names: 0.5,
    blocks.helper_call: 0.7,
}
_NUMBERS: dict[Production, float] = {
    **_SHARED,
    _arithmetic: 10,
    _with_number: 4,
    _extreme: 2,
    _unary: 1,
    reads.stencil: 1.2,
    reads.guarded_read: 0.5,
    reads.far_read: 0.4,
    reads.lookup: 0.4,
    reductions.window: 0.4,
    blocks.loop: 0.6,
    blocks.small_array: 0.4,
    blocks.copied_array: 0.3,
    blocks.guarded_literal: 0.3,
}
_FLOATS: dict[Production, float] = {**_NUMBERS, _rounded: 0.7, _fused: 0.4, reads.sample: 1.2}
PRODUCTIONS: dict[Kind, dict[Production, float]] = {
    Kind.BOOL: {**_SHARED, _comparison: 14, _logic: 3},
    Kind.INTEGER: {**_NUMBERS, _integer_operator: 3, _bits: 1.5},
    Kind.EXACT: _FLOATS,
    Kind.REAL: {**_FLOATS, _smooth: 8, _quotient: 3},
}


def draw_expression(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    if scope.depth > 0 and draft.work + 20 * scope.repeats > MOST_WORK:
        scope = replace(scope, depth=0)
    value = (
        _leaf(scope, kind) if scope.depth <= 0 else draft.weighted(PRODUCTIONS[kind])(scope, kind)
    )
    assert kind.matches(value.dtype) and value.facts.finite, value
    assert value.facts.exact or kind is Kind.REAL, value
    return value
