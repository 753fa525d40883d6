"""Draws reductions, scans and contractions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from . import facts, operations, reads
from .draft import Index, Kind, Scope, names, ranges
from .dtypes import BOOL, I32, I64, U32, U64, DType
from .facts import Facts
from .program import Extent, Shape, Variable, fixed
from .source import Code, Expr, code, declaration, expr, joined, removable


@dataclass(frozen=True)
class Domain:
    """What a reduction runs over."""

    scope: Scope  # Of its terms.
    indices: list[Index]
    clauses: Code
    count: int  # The most terms that it can have.
    may_be_empty: bool = True

    def call(self, result: Facts, template: str, *holes: str | Code) -> Expr:
        """The template ends where the clauses start."""
        text = f"{template} for $)"
        return expr(result, text, *holes, self.clauses, binds=names(self.indices))


def _axis(scope: Scope) -> Extent:
    """Mostly an axis of an array that exists, so that terms have something to read."""
    draft = scope.draft
    axes = [axis for variable in scope.variables() for axis in variable.shape]
    axes = [axis for axis in axes if draft.length(axis) <= scope.room]
    fresh = [axis for axis in axes if not scope.indices_over(axis)]
    if axes and draft.chance(0.8):
        return draft.pick(fresh if fresh and draft.chance(0.85) else axes)
    return draft.extent(scope.room)


def _box(scope: Scope, rank: int) -> Domain:
    inner, indices, axes = scope, [], []
    for _ in range(rank):
        axes.append(_axis(inner))
        inner, added = inner.over(axes[-1:])
        indices += added
    scope.draft.note(f"reduce over: {rank} axes" if rank > 1 else "reduce over: one axis")
    filled = all(scope.draft.require(axis) for axis in axes)
    return Domain(inner, indices, code(ranges(indices)), scope.draft.volume(axes), not filled)


def all_along(scope: Scope, axis: Extent) -> Domain:
    inner, indices = scope.over([axis])
    is_filled = scope.draft.require(axis)
    return Domain(inner, indices, code(ranges(indices)), indices[0].count, not is_filled)


def ragged_range(scope: Scope, index: Index) -> Code:
    """A part of the index's axis that depends on data; it may end before it starts."""
    start, end = reads.position(scope), reads.position(scope)
    axis = index.extent
    if scope.draft.chance(0.5):
        return code(f"{index.name} in $ % ({axis} + 1)..$ % ({axis} + 1)", start, end)
    return code(f"{index.name} in max(i64($) % 9 - 2, 0)..{axis} - i64($ % 3)", start, end)


def ragged_along(scope: Scope, axis: Extent) -> Domain:
    scope.draft.note("reduce over: ragged range")
    inner, (index,) = scope.over([axis])
    return Domain(inner, [index], ragged_range(scope, index), index.count)


def _ragged(scope: Scope) -> Domain:
    return ragged_along(scope, _axis(scope))


def _triangle(scope: Scope) -> Domain:
    """Bounded by an earlier index, whether or not that makes it a scan."""
    outer = [index for index in scope.indices if index.extent and index.count <= scope.room]
    if not outer:
        return _box(scope, 1)
    scope.draft.note("reduce over: triangle")
    bound = scope.draft.pick(outer)
    inner, index = scope.with_index(0, bound.high, bound.extent)
    return Domain(inner, [index], _up_to(scope, index, bound), index.count)


def _up_to(scope: Scope, index: Index, bound: Index) -> Code:
    forms = [f"<= {bound.name}", f"< {bound.name}", f"in {bound.name}..{bound.extent}"]
    return code(f"{index.name} {scope.draft.pick(forms)}")


def _filtered(domain: Domain) -> Domain:
    if not domain.scope.draft.chance(0.2):
        return domain
    domain.scope.draft.note("reduce over: filtered range")
    condition = removable(" if $", domain.scope.shallow().draw(Kind.BOOL))
    return replace(domain, clauses=code("$$", domain.clauses, condition), may_be_empty=True)


def any_domain(scope: Scope) -> Domain:
    if scope.draft.chance(0.25):
        return _filtered(scope.draft.pick([_ragged, _ragged, _triangle])(scope))
    return _filtered(_box(scope, scope.draft.pick([1, 1, 1, 1, 2, 2, 3])))


def scan_domain(scope: Scope, along: Index) -> Domain:
    """`scope` is that of an array's definition, and `along` one of its indices."""
    others = tuple(index for index in scope.indices if index != along)
    outside = replace(scope, indices=others, hidden=(along.name,))
    inner, index = outside.with_index(0, along.high, along.extent)
    inner = replace(inner, repeats=scope.repeats)
    return _filtered(Domain(inner, [index], _up_to(scope, index, along), index.count))


def _sum_type(dtype: DType) -> DType:
    if dtype.is_float:
        return dtype.computed
    return U64 if dtype == U64 else I64


def _total(term: Facts, count: int) -> Facts:
    return facts.summed(facts.converted(term, _sum_type(term.dtype)), count)


def summable(term: Expr, count: int, kind: Kind) -> Expr:
    """Stays exact if it must, and also where the error bound of a long sum would say little."""
    wants_exact = kind is not Kind.REAL or (count > 1000 and term.facts.exact)
    if wants_exact and not _total(term.facts, count).exact:
        return operations.tamed(term)
    return operations.bounded(term)


def sum_of(domain: Domain, term: Expr, kind: Kind) -> Expr:
    term = summable(term, domain.count, kind)
    return domain.call(_total(term.facts, domain.count), "sum($", term)


def _sum(domain: Domain, kind: Kind) -> Expr:
    counts = kind is Kind.INTEGER and domain.scope.draft.chance(0.15)
    return sum_of(domain, domain.scope.draw(Kind.BOOL if counts else kind), kind)


def _product(domain: Domain, kind: Kind) -> Expr:
    scope = domain.scope
    if kind is Kind.INTEGER:  # Odd factors never wrap to zero.
        factor = operations.with_number("|", scope.draw(kind), 1)
        return domain.call(facts.any_integer(_sum_type(factor.dtype)), "prod($", factor)
    dtype = scope.draft.dtype(kind).computed
    base = 2 if domain.count <= 16 else 1
    factor = operations.selected(
        scope.draw(Kind.BOOL), operations.literal(dtype, base), operations.literal(dtype, -1)
    )
    most = base**domain.count
    return domain.call(Facts(dtype, -most, most), "prod($", factor)


def _ordered_term(scope: Scope, kind: Kind) -> Expr:
    """Unlike other expressions, this may be infinite or NaN."""
    if kind.is_float and scope.draft.chance(0.25):
        variable = reads.choose_variable(scope, kind)
        if scope.draft.chance(0.3) and scope.indices[-1].extent:
            known = replace(scope.draft.input_facts(kind), finite=False)
            variable = scope.draft.parameter((scope.indices[-1].extent,), known)
        if variable.dtype.is_float:
            if not variable.facts.finite:
                scope.draft.note("reduce over: infinities and NaN")
            return reads.element(scope, variable)
    return scope.draw(kind)


def _extreme_facts(term: Facts, may_be_empty: bool) -> Facts:
    if not may_be_empty:
        return term
    return replace(term, finite=False) if term.dtype.is_float else facts.any_integer(term.dtype)


def _extreme(domain: Domain, kind: Kind) -> Expr:
    term = _ordered_term(domain.scope, kind)
    name = domain.scope.draft.pick(["min", "max"])
    return domain.call(_extreme_facts(term.facts, domain.may_be_empty), f"{name}($", term)


def _place_of_extreme(domain: Domain, _: Kind) -> Expr:
    draft = domain.scope.draft
    term = _ordered_term(domain.scope, draft.number_kind())
    result = Facts(I64, -1, domain.indices[0].high)
    return domain.call(result, f"{draft.pick(['argmin', 'argmax'])}($", term)


def _any_or_all(domain: Domain, _: Kind) -> Expr:
    name = domain.scope.draft.pick(["any", "all"])
    return domain.call(facts.TRUTH, f"{name}($", domain.scope.draw(Kind.BOOL))


def _first_or_last(domain: Domain, kind: Kind) -> Expr:
    """Of the terms that are not zero."""
    term = operations.promoted(domain.scope.draw(Kind.EXACT if kind.is_float else kind))
    which, body = domain.scope.draft.pick([("first", "a != 0 ? a : b"), ("last", "b != 0 ? b : a")])
    name = f"{which}_{term.dtype}"
    combiner = declaration(f"fn {name}(a: {term.dtype}, b: {term.dtype}) = {body};")
    return domain.call(facts.or_zero(term.facts), f"$reduce({name}, 0, $", combiner, term)


def _tuple_sum(domain: Domain, kind: Kind) -> Expr:
    terms = [summable(domain.scope.draw(kind), domain.count, kind) for _ in range(2)]
    totals = [_total(term.facts, domain.count) for term in terms]
    return operations.taken_apart(
        domain.scope.draft, domain.call(totals[0], "sum(($)", joined(terms)), totals
    )


def _recurrence(domain: Domain, kind: Kind) -> Expr:
    """Composes maps x -> gain * x + step."""
    scope = domain.scope
    if kind.is_float:
        dtype = scope.draft.dtype(kind).computed
        one, other = operations.literal(dtype, 1), operations.literal(dtype, -1)
        gain = operations.selected(scope.draw(Kind.BOOL), one, other)
        step = operations.cast(operations.tamed(scope.draw(Kind.EXACT)), dtype)
        members = [Facts(dtype, -1, 1), facts.summed(operations.small_room(dtype, 8), domain.count)]
    else:
        dtype = scope.draft.pick([I32, U32, I64, U64])
        gain = operations.with_number("|", operations.cast(scope.draw(kind), dtype), 1)
        step = operations.cast(scope.draw(kind), dtype)
        members = [facts.any_integer(dtype)] * 2
    pair = f"({dtype}, {dtype})"
    combiner = declaration(
        f"fn compose_{dtype}(f: {pair}, g: {pair}) = "
        "{ let (a, b) = f; let (c, d) = g; (a * c, b * c + d) };"
    )
    template = f"$reduce(compose_{dtype}, (1, 0), ($, $)"
    return operations.taken_apart(
        domain.scope.draft, domain.call(members[0], template, combiner, gain, step), members
    )


def _longest_run(domain: Domain, _: Kind) -> Expr:
    """Of true terms. The members differ in type: all true, leading, trailing and longest run."""
    runs = "(bool, i32, i32, i64)"
    combiner = declaration(
        f"fn join_runs(f: {runs}, g: {runs}) = {{\n"
        "let (full, lead, trail, best) = f;\nlet (full2, lead2, trail2, best2) = g;\n"
        "(full && full2, full ? lead + lead2 : lead, full2 ? trail + trail2 : trail2,\n"
        "max(max(best, best2), trail + lead2))\n};"
    )
    truth = domain.scope.draft.numbered("v")
    term = code(
        f"{{ let {truth} = $; ({truth}, i32({truth}), i32({truth}), i64({truth})) }}",
        domain.scope.draw(Kind.BOOL),
    )
    members = [facts.TRUTH, *(Facts(dtype, 0, domain.count) for dtype in (I32, I32, I64))]
    whole = domain.call(members[0], "$reduce(join_runs, (true, 0, 0, 0), $", combiner, term)
    return operations.taken_apart(domain.scope.draft, whole, members)


Reducer = Callable[[Domain, Kind], Expr]

_FOR_BOOLS: dict[tuple[str, Reducer], float] = {("any, all", _any_or_all): 1}
_FOR_NUMBERS: dict[tuple[str, Reducer], float] = {
    ("sum", _sum): 8,
    ("min, max", _extreme): 5,
    ("prod", _product): 1,
    ("sum of tuples", _tuple_sum): 1,
    ("ordered combiner", _first_or_last): 1,
    ("ordered combiner on pairs", _recurrence): 1.5,
}
_FOR_INTEGERS: dict[tuple[str, Reducer], float] = {
    ("ordered combiner on mixed tuples", _longest_run): 1
}
_FOR_ONE_INDEX: dict[tuple[str, Reducer], float] = {("argmin, argmax", _place_of_extreme): 5}
REDUCER_NAMES = [name for name, _ in _FOR_BOOLS | _FOR_NUMBERS | _FOR_INTEGERS | _FOR_ONE_INDEX]


def reduce_over(domain: Domain, kind: Kind, label: str = "reduce") -> Expr:
    """The result may be infinite or NaN."""
    reducers = dict(_FOR_BOOLS if kind is Kind.BOOL else _FOR_NUMBERS)
    if kind is Kind.INTEGER:
        reducers |= _FOR_INTEGERS
        if len(domain.indices) == 1:
            reducers |= _FOR_ONE_INDEX
    name, reducer = domain.scope.draft.weighted(reducers)
    domain.scope.draft.note(f"{label}: {name}")
    return reducer(domain, kind)


def reduce_pairs(domain: Domain, left: Expr, right: Expr, kind: Kind, label: str) -> Expr:
    """Any reduction, over terms that are made of two exact operands."""

    def term(scope: Scope, wanted: Kind) -> Expr:
        value = operations.arithmetic(scope.draft.pick("+-*"), left, right, exact=True)
        return reads.adapted(scope, value, wanted)

    return reduce_over(replace(domain, scope=replace(domain.scope, draw_instead=term)), kind, label)


def reduction(scope: Scope, kind: Kind) -> Expr:
    return reads.adapted(scope, reduce_over(any_domain(scope), kind), kind)


def whole_array(scope: Scope, kind: Kind) -> Expr:
    """`sum(x)`, `max(x[i])` and the like."""
    draft = scope.draft
    variable = reads.choose_variable(scope, kind, range(1, 5))
    axes = draft.random.randrange(len(variable.shape)) if scope.indices else 0
    count = draft.volume(variable.shape[axes:])
    if count > scope.room or not all(draft.require(axis) for axis in variable.shape[:axes]):
        return reduction(scope, kind)
    draft.work += scope.repeats * count
    part = Code(reads.element(scope, variable, axes).parts)  # No scalar can stand in for it.
    known = variable.facts
    options = {"sum": _total(known, count)}
    if variable.dtype == BOOL:
        options |= {"any": facts.TRUTH, "all": facts.TRUTH}
    else:
        filled = all(draft.require(axis) for axis in variable.shape)
        options |= dict.fromkeys(["min", "max"], _extreme_facts(known, not filled))
        if known.exact:
            options |= dict.fromkeys(["argmin", "argmax"], Facts(I64, -1, count))
    name = draft.pick([name for name in options if options[name].exact or kind is Kind.REAL])
    draft.note("reduce over: sub-array" if axes else "reduce over: whole array")
    return reads.adapted(scope, expr(options[name], f"{name}($)", part), kind)


def window(scope: Scope, kind: Kind) -> Expr:
    return window_of(scope, reads.choose_variable(scope, kind, range(1, 5)), kind)


def window_of(scope: Scope, variable: Variable, kind: Kind) -> Expr:
    """A stencil as a reduction over offsets, often against an array of weights."""
    draft = scope.draft
    border, at = reads.choose_border(scope, variable), reads.centre(scope, variable)
    has_weights = draft.chance(0.6)
    inner, indices, clauses, shape = scope, [], [], []
    for axis in sorted(draft.shuffled(range(len(at)))[: draft.pick([1, 2, 2, 3])]):
        if has_weights:
            most = min(inner.room, 9)
            shape.append(draft.extent(most) if draft.chance(0.3) else fixed(min(most, 3)))
            inner, (index,) = inner.over(shape[-1:])
            clauses.append(ranges([index]))
            at[axis] += f" + {index.name} - {shape[-1]} / 2"
        else:
            radius = min(draft.pick([1, 1, 2, 4]), inner.room // 2)
            inner, index = inner.with_index(-radius, radius)
            clauses.append(f"{index.name} in {-radius}..={radius}")
            at[axis] += f" + {index.name}"
        indices.append(index)
    domain = Domain(inner, indices, joined(clauses), math.prod(i.count for i in indices))
    draft.work += 4 * inner.repeats
    term = reads.adapted(inner, reads.bordered(variable, border, joined(at)), kind)
    if has_weights:
        draft.note("stencil: array of weights")
        weights = draft.parameter(tuple(shape), draft.input_facts(kind))
        draft.uses[weights.name].add("table")
        weight = operand(inner, weights, indices, kind)
        return sum_of(domain, operations.arithmetic("*", term, weight, kind is Kind.EXACT), kind)
    draft.note("stencil: window")
    if draft.chance(0.5):
        return sum_of(domain, term, kind)
    return domain.call(term.facts, f"{draft.pick(['min', 'max'])}($", term)


def shape_of(indices: list[Index]) -> Shape:
    return tuple(index.extent for index in indices if index.extent)


def operand(scope: Scope, variable: Variable, indices: list[Index], kind: Kind) -> Expr:
    scope.draft.uses[variable.name].add("read")
    value = expr(variable.facts, f"{variable.name}[{', '.join(names(indices))}]")
    return reads.adapted(scope, value, kind)


def _factor(scope: Scope, indices: list[Index], kind: Kind) -> Expr:
    """An array over just these indices: one that exists, or else a new parameter."""
    draft = scope.draft
    if draft.chance(0.3):
        indices = draft.shuffled(indices)
    shape = shape_of(indices)
    usable = [v for v in scope.variables() if v.shape == shape and v.facts.exact]
    usable = [variable for variable in usable if not variable.is_one_hot]
    if usable and draft.chance(0.7):
        variable = draft.pick(usable)
    else:
        variable = draft.parameter(shape, draft.input_facts(kind))
    draft.uses[variable.name].add("contracted")
    return operand(scope, variable, indices, kind)


def contraction(scope: Scope, kind: Kind) -> Expr:
    rank = 2 if len(scope.indices) < 3 and scope.draft.chance(0.15) else 1
    return contraction_over(scope, _box(scope, rank), kind)


def contraction_over(scope: Scope, domain: Domain, kind: Kind) -> Expr:
    """A matrix product or one of its relatives, over the scope's last indices."""
    draft = scope.draft
    outer = [index for index in scope.indices if index.extent][-3:]
    batch = [index for index in outer[:-2] if draft.chance(0.6)]
    left = _factor(domain.scope, outer[:-1] + domain.indices, kind)
    right = _factor(domain.scope, batch + domain.indices + outer[-1:], kind)
    draft.work += 4 * domain.scope.repeats
    if draft.chance(0.85) or domain.may_be_empty:
        draft.note("contraction: sum of products")
        return sum_of(domain, operations.arithmetic("*", left, right, kind is Kind.EXACT), kind)
    draft.note("contraction: min of sums")
    term = operations.arithmetic("+", left, right, kind is Kind.EXACT)
    return domain.call(term.facts, "min($", term)
