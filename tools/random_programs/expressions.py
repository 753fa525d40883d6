"""Draws scalar expressions. Each is finite, and exact unless its kind is REAL."""

from collections.abc import Callable
from dataclasses import replace

from . import (
    blocks,
    calls,
    facts,
    headers,
    library,
    operations,
    reads,
    reductions,
    smooth,
    spellings,
)
from .draft import MOST_WORK, Kind, Scope
from .dtypes import BOOL, I16, I32, I64
from .facts import Facts
from .source import Expr, declaration, expr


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
    return expr(facts.blurred(result, smooth.library_error(scope, result)), "($ / $)", above, below)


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


def _negated_extremes(scope: Scope, kind: Kind) -> Expr:
    """A chain of extrema with negated operands, which a GPU's assembler is apt to get wrong."""
    draft = scope.draft
    draft.note("operator: extrema of negations")
    name, order = draft.pick([("min", "<"), ("max", ">")])
    dtype = draft.pick([I32, I32, I16, draft.dtype(kind)])
    terms = [operations.cast(_leaf(scope, kind), dtype) for _ in range(3)]
    best, *others = (
        operations.cast(operations.negated(term), dtype) if draft.chance(0.6) else term
        for term in terms
    )
    for other in others:
        called = operations.extreme(name, best, other)
        a, b = draft.numbered("v"), draft.numbered("v")
        choice = f"{{ let {a} = $; let {b} = $; {a} {order} {b} ? {a} : {b} }}"
        best = called if draft.chance(0.6) else expr(called.facts, choice, best, other)
    return best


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


def _compared_clamp(scope: Scope, _: Kind) -> Expr:
    """Whether a clamp gave one of its operands, which a GPU's assembler is apt to get wrong."""
    draft = scope.draft
    draft.note("operator: comparison of a clamp")
    values = (operations.cast(_leaf(scope, Kind.INTEGER), I32) for _ in range(2))
    a, b = draft.numbered("v"), draft.numbered("v")
    clamp = f"max({draft.pick(['min', 'max'])}({a}, {b}), 0)"
    other = draft.pick([a, b])
    compared = f"{clamp} {draft.pick(['==', '!=', '>=', '<'])} {other}"
    test = draft.pick(
        [compared, compared, f"f32({clamp} ^ {other}) == 0", f"bool(clz({clamp} ^ {other}) >> 5)"]
    )
    return expr(facts.TRUTH, f"{{ let {a} = $; let {b} = $; {test} }}", *values)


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
    calls.defaulted_parameter: 0.25,
    spellings.asserted: 0.1,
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
    calls.defaulted_call: 0.35,
    calls.named_results: 0.2,
    calls.named_tuple: 0.15,
    library.library_call: 0.5,
    headers.header_call: 0.04,
    spellings.literal: 0.6,
    spellings.many_operands: 0.15,
    spellings.nested_literal: 0.1,
}
_FLOATS: dict[Production, float] = {
    **_NUMBERS,
    _rounded: 0.7,
    _fused: 0.4,
    reads.sample: 1.2,
    spellings.scaled_index: 0.3,
}
PRODUCTIONS: dict[Kind, dict[Production, float]] = {
    Kind.BOOL: {**_SHARED, _comparison: 14, _compared_clamp: 1.5, _logic: 3},
    Kind.INTEGER: {
        **_NUMBERS,
        _integer_operator: 3,
        _bits: 1.5,
        _negated_extremes: 1,
        spellings.unbracketed: 0.3,
    },
    Kind.EXACT: _FLOATS,
    Kind.REAL: {
        **_FLOATS,
        smooth.built_in: 8,
        _quotient: 3,
        library.library_call: 3,
        spellings.literal: 1.5,
    },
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
