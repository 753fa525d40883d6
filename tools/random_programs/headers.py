"""Draws uses of include/drawn.cuh. Where headers cannot be imported, each use gets a twin that is
written in Heddle, from the same random numbers, so the rest of the program stays as it is.

Clang runs once for each function and list of argument types, so those are few.
"""

from collections.abc import Callable

from . import facts, operations, reads, reductions
from .definitions import define, draw_shape, top_scope
from .draft import Draft, Kind, Scope
from .dtypes import F16, F32, F64, I32, U32, DType
from .facts import Facts
from .files import HEADER
from .program import Step, Variable
from .source import Code, Expr, code, declaration, expr, importing


def _name(draft: Draft, name: str, twin: Code) -> Code:
    return code(f"$drawn::{name}", importing(HEADER)) if draft.allows_headers else twin


def _function(draft: Draft, name: str, twin: str, suffix: str = "") -> Code:
    """`twin` is what follows the name in a declaration."""
    own = f"drawn_{name}{suffix}"
    return _name(draft, name, code(f"${own}", declaration(f"fn {own}{twin};")))


def _note(draft: Draft, construct: str) -> None:
    if draft.allows_headers:
        draft.note(f"header: {construct}")


def _small(scope: Scope, dtype: DType) -> Expr:
    """Within `small_room(dtype, 8)`."""
    return operations.fitted(scope.draw(Kind.exactly(dtype)), operations.small_room(dtype, 8))


def _word(scope: Scope) -> Expr:
    return operations.cast(scope.draw(Kind.INTEGER), U32)


def _scramble(scope: Scope) -> Expr:
    _note(scope.draft, "function")
    function = _function(scope.draft, "scramble", "(x: u32) = (x ^ (x >> 15)) * 0x2c1b3c6d")
    return expr(facts.any_integer(U32), "$($)", function, _word(scope))


def _prime(scope: Scope) -> Expr:
    _note(scope.draft, "table in constant memory")
    function = _function(scope.draft, "prime", "(at: u32) = [2, 3, 5, 7, 11, 13, 17, 19][at % 8]")
    return expr(Facts(I32, 2, 19), "$($)", function, _word(scope))


def _scaled(scope: Scope) -> Expr:
    _note(scope.draft, "default argument")
    function = _function(scope.draft, "scaled", "(x: f32, factor: f32 = 0.5) = x * factor")
    value = _small(scope, F32)
    factor, given = scope.draft.pick([(0.5, ""), (3, ", f32(3)")])
    return expr(operations.with_number("*", value, factor).facts, f"$(${given})", function, value)


def _half_sum(scope: Scope) -> Expr:
    _note(scope.draft, "half precision")
    function = _function(scope.draft, "half_sum", "(a: f16, b: f16) = f16(a + b)")
    room = operations.small_room(F16, 16)
    return expr(room, "$($, $)", function, _small(scope, F16), _small(scope, F16))


def _twice_less(scope: Scope) -> Expr:
    _note(scope.draft, "template")
    dtype = scope.draft.pick([I32, F64])
    twin = f"(a: {dtype}, b: {dtype}) = a + a - b"
    function = _function(scope.draft, "twice_less", twin, f"_{dtype}")
    room = operations.small_room(dtype, 24)
    return expr(room, "$($, $)", function, _small(scope, dtype), _small(scope, dtype))


def _ordered(scope: Scope) -> Expr:
    _note(scope.draft, "tuple result")
    function = _function(scope.draft, "ordered", "(a: i32, b: i32) = (min(a, b), max(a, b))")
    pair = code("$($, $)", function, _small(scope, I32), _small(scope, I32))
    return operations.taken_apart(scope.draft, pair, [Facts(I32, -8, 8)] * 2)


def _cross(scope: Scope) -> Expr:
    _note(scope.draft, "tuple argument")
    twin = "(a: (f32, f32), b: (f32, f32)) = { let (x, y) = a; let (u, v) = b; x * v - y * u }"
    function = _function(scope.draft, "cross", twin)
    parts = [_small(scope, F32) for _ in range(4)]
    return expr(Facts(F32, -128, 128, 4), "$(($, $), ($, $))", function, *parts)


def _constant(scope: Scope) -> Expr:
    _note(scope.draft, "constant")
    name, number, dtype = scope.draft.pick(
        [
            ("kStride", 7, I32),
            ("kStride", 7, F32),
            ("kQuarter", 0.25, F64),
            ("Level::kHigh", 5, I32),
        ]
    )
    value, constant = _small(scope, dtype), _name(scope.draft, name, code(str(number)))
    return expr(operations.with_number("*", value, number).facts, "($ * $)", value, constant)


def _constant_tuple(scope: Scope) -> Expr:
    _note(scope.draft, "constant tuple")
    window = _name(scope.draft, "kWindow", code("(i32(-2), i32(9))"))
    return operations.taken_apart(scope.draft, window, [Facts(I32, -2, -2), Facts(I32, 9, 9)])


def _last_nonzero(domain: reductions.Domain) -> Expr:
    draft = domain.scope.draft
    _note(draft, "combiner")
    dtype = draft.pick([I32, F32])
    twin = f"(a: {dtype}, b: {dtype}) = b != 0 ? b : a"
    combiner = _function(draft, "last_nonzero", twin, f"_{dtype}")
    term = _small(domain.scope, dtype)
    return domain.call(facts.or_zero(term.facts), "reduce($, 0, $", combiner, term)


def _compose(domain: reductions.Domain) -> Expr:
    draft = domain.scope.draft
    _note(draft, "combiner of tuples")
    twin = "(f: (u32, u32), g: (u32, u32)) = { let (a, b) = f; let (c, d) = g; (a * c, b * c + d) }"
    gain, step = operations.with_number("|", _word(domain.scope), 1), _word(domain.scope)
    known = facts.any_integer(U32)
    whole = domain.call(
        known, "reduce($, (1, 0), ($, $)", _function(draft, "compose", twin), gain, step
    )
    return operations.taken_apart(draft, whole, [known, known])


CALLS: tuple[Callable[[Scope], Expr], ...] = (
    *(_scramble, _prime, _scaled, _half_sum, _twice_less),
    *(_ordered, _cross, _constant, _constant_tuple),
)


def header_call(scope: Scope, kind: Kind) -> Expr:
    return reads.adapted(scope, scope.draft.pick(CALLS)(scope), kind)


def _map(draft: Draft) -> Step:
    shape, kind = draw_shape(draft), draft.number_kind()
    scope, indices = top_scope(draft).shallow().over(shape)
    value = header_call(scope, kind)
    for _ in range(3):
        value = operations.arithmetic("+", value, header_call(scope, kind), exact=True)
    return define(draft, shape, indices, value, "map")


def _combination(draft: Draft) -> Step:
    is_scan = draft.chance(0.4)
    shape = draw_shape(draft, range(1, 4)) if is_scan else draw_shape(draft, range(3), 2000)
    scope, indices = top_scope(draft).at_depth(2).over(shape)
    if is_scan:
        _note(draft, "combiner of a scan")
        domain = reductions.scan_domain(scope, draft.pick(indices))
    else:
        domain = reductions.any_domain(scope)
    value = draft.pick([_last_nonzero, _compose])(domain)
    return define(draft, shape, indices, value, "scan" if is_scan else "reduction")


def _on_arrays(draft: Draft) -> Step:
    _note(draft, "call on arrays")
    array = draft.parameter(draw_shape(draft, range(1, 4)), operations.small_room(F32, 8))
    call = code(f"$({array.name})", _name(draft, "scaled", code("0.5 * ")))
    name = draft.declare(Variable(draft.new_name("t"), array.shape, Facts(F32, -4, 4, 3))).name
    draft.uses[name].add("map")
    return Step(code(f"let {name} = $;\n", call), (name,))


def header_steps(draft: Draft) -> list[Step]:
    """Several at once, since each program that imports the header costs a run of a C++ compiler."""
    return [draw(draft) for draw in draft.shuffled([_map, _combination, _on_arrays])[:2]]
