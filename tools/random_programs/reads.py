"""Draws reads of variables. None of them can fault."""

from dataclasses import replace

from . import facts, operations
from .draft import MOST_ELEMENTS, MOST_PARAMETERS, Index, Kind, Scope
from .dtypes import BOOL, F32, F64, I64, U64
from .program import Extent, Variable, fixed
from .source import Code, Expr, code, expr, joined

BORDERS = ("clamp", "wrap", "mirror", "reflect", "zero")


def choose_variable(scope: Scope, kind: Kind, ranks: range = range(5)) -> Variable:
    """Prefers what follows the innermost indices, and what nothing has read yet."""
    draft = scope.draft
    weights = {
        variable: _appeal(scope, variable, kind)
        for variable in scope.variables()
        if len(variable.shape) in ranks and (variable.facts.exact or kind is Kind.REAL)
    }
    weights = {variable: weight for variable, weight in weights.items() if weight > 0}
    wants_more = len(draft.parameter_names) < MOST_PARAMETERS
    if not weights or (wants_more and draft.chance(1 / (1 + sum(weights.values())))):
        return _new_parameter(scope, kind, ranks)
    return draft.weighted(weights)


def _appeal(scope: Scope, variable: Variable, kind: Kind) -> float:
    if variable.is_one_hot:
        return 0
    weight = 1.0 if kind.matches(variable.dtype) else 0.3
    for axis in variable.shape:
        weight *= 1.5 if any(_affine_subscripts(i, axis) for i in scope.indices) else 0.1
    if variable in scope.locals:
        return weight * 8
    if scope.indices and scope.indices[-1].extent not in variable.shape:
        weight *= 0.3
    if variable.name not in scope.draft.parameter_names:
        weight *= 3 if "read" in scope.draft.uses[variable.name] else 12
    return weight


def _new_parameter(scope: Scope, kind: Kind, ranks: range) -> Variable:
    draft = scope.draft
    shape = [index.extent for index in scope.indices if index.extent and draft.chance(0.85)]
    if draft.chance(0.2):
        shape = draft.shuffled(shape)
    while len(shape) > ranks[-1] or draft.volume(shape) > MOST_ELEMENTS:
        del shape[draft.random.randrange(len(shape))]
    while len(shape) < ranks[0]:
        shape.append(draft.extent(MOST_ELEMENTS // draft.volume(shape)))
    return draft.parameter(tuple(shape), draft.input_facts(kind))


def _affine_subscripts(index: Index, axis: Extent) -> list[tuple[str, str]]:
    """Ways to subscript the axis by the index, each with its name in the report."""
    name, own = index.name, index.extent
    if own is None:
        return []
    if own == axis:
        return [("plain", name)] * 7 + [("reversed", f"{axis} - 1 - {name}")]
    if own == replace(axis, offset=own.offset) and own.divisor == 1 and own.offset < axis.offset:
        slack = min(axis.offset - own.offset, 4)
        return [("shifted", f"{name} + {shift}") for shift in range(slack + 1)]
    if not axis.is_bare:
        return []
    if own == replace(axis, divisor=own.divisor):
        return [("strided", f"{own.divisor} * {name} + {at}") for at in range(own.divisor)]
    if own == replace(axis, scale=own.scale):
        return [("repeated", f"{name} / {own.scale}"), ("repeated", f"{name} % {axis}")]
    if len(own.sizes) == 2 and axis.sizes[0] in own.sizes:
        is_last = axis.sizes[0] == own.sizes[1]
        return [("flattened", f"{name} {'%' if is_last else '/'} {own.sizes[1]}")]
    return []


def position(scope: Scope) -> Expr:
    """Any integer that may serve as a subscript."""
    value = scope.shallow().draw(Kind.INTEGER)
    return operations.cast(value, I64) if value.dtype == U64 else value


def computed_subscript(scope: Scope, axis: Extent) -> Code:
    """Depends on data, and lies within an axis that is not empty."""
    value = position(scope)
    if value.facts.low >= 0 and scope.draft.require(axis, int(value.facts.high) + 1):
        return value
    if scope.draft.chance(0.75):
        return code(f"$ % {axis}", value)
    return code(f"clamp(i64($), 0, {axis} - 1)", value)


def _subscript(scope: Scope, variable: Variable, axis: Extent, used: list[Index]) -> Code | None:
    draft = scope.draft
    usable = [index for index in scope.indices if _affine_subscripts(index, axis)]
    unused = [index for index in usable if index not in used]
    if usable and draft.chance(0.94 if unused else 0.5):
        index = (unused or usable)[0] if draft.chance(0.6) else draft.pick(unused or usable)
        used.append(index)
        construct, text = draft.pick(_affine_subscripts(index, axis))
        draft.note(f"read: {construct}")
        return code(text)
    if not draft.require(axis):
        return None
    if scope.depth >= 0 and scope.indices and draft.chance(0.6):
        draft.note("read: gather")
        draft.uses[variable.name].add("table")
        return computed_subscript(scope, axis)
    if scope.indices and draft.chance(0.6):
        draft.note("read: modular")
        scale, shift = draft.pick([1, 1, 2, 7, -3]), draft.pick([0, 1, 5])
        return code(f"({scale} * {draft.pick(scope.indices).name} + {shift}) % {axis}")
    draft.note("read: one position")
    return code(draft.pick(["0", f"{axis} - 1", f"{axis} / 2"]))


def element(scope: Scope, variable: Variable, axes: int | None = None) -> Expr:
    """One element, which may not be finite; or a sub-array, if only `axes` are subscripted."""
    draft = scope.draft
    draft.uses[variable.name].add("read")
    shape = variable.shape[:axes]
    if not shape:
        return expr(variable.facts, variable.name)
    used: list[Index] = []
    subscripts = [_subscript(scope, variable, axis, used) for axis in shape]
    if None in subscripts:
        draft.note("read: empty array")
        texts = joined(subscript or "0" for subscript in subscripts)
        return expr(facts.or_zero(variable.facts), f"{variable.name}.zero[$]", texts)
    if used != sorted(used, key=scope.indices.index):
        draft.note("read: transposed")
        draft.uses[variable.name].add("transposed")
    if len(used) < len(scope.indices):
        draft.note("read: broadcast")
    return expr(variable.facts, f"{variable.name}[$]", joined(filter(None, subscripts)))


def adapted(scope: Scope, value: Expr, kind: Kind) -> Expr:
    """As a finite value of that kind. Only a REAL can be made from an inexact one."""
    draft = scope.draft
    if not value.facts.finite and kind.is_float:
        return operations.finite(value, draft.numbered("v"))
    if kind.matches(value.dtype):
        return value
    if kind is Kind.BOOL and draft.chance(0.85):
        middle = int(value.facts.low + value.facts.high) // 2
        pivot = operations.literal(value.dtype.computed, middle if abs(middle) < 1 << 20 else 1)
        return operations.compared(draft.pick(["<", ">", "<=", ">=", "!="]), value, pivot)
    draft.note("cast: to " + ("float" if kind.is_float else kind.name.lower()))
    if kind.is_float and value.facts.magnitude > 1 << 16 and draft.chance(0.8):
        value = operations.tamed(value, 100)
    return operations.cast(value, draft.dtype(kind))


def read(scope: Scope, kind: Kind) -> Expr:
    return adapted(scope, element(scope, choose_variable(scope, kind)), kind)


def lookup(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    draft.note("read: lookup table")
    axis = fixed(draft.pick([4, 16, 101, 256]))
    table = draft.parameter((axis,), draft.input_facts(kind))
    draft.uses[table.name].update(["read", "table"])
    entry = expr(table.facts, f"{table.name}[$]", computed_subscript(scope, axis))
    return adapted(scope, entry, kind)


def choose_border(scope: Scope, variable: Variable) -> str:
    draft = scope.draft
    border = draft.pick(BORDERS)
    if border != "zero" and not all(draft.require(axis) for axis in variable.shape):
        border = "zero"
    draft.note(f"border: {border}")
    draft.uses[variable.name].update(["read", "stencil"])
    return border


def centre(scope: Scope, variable: Variable) -> list[str]:
    """An index for each axis, for reads that need not stay inside."""
    chosen: list[str] = []
    for axis in variable.shape:
        related = [i for i in scope.indices if i.extent and i.extent.sizes == axis.sizes]
        options = [i.name for i in (*related, *scope.indices) if i.name not in chosen]
        chosen.append(options[0] if options else "0")
    return chosen


def bordered(variable: Variable, border: str, subscripts: Code) -> Expr:
    return expr(facts.or_zero(variable.facts), f"{variable.name}.{border}[$]", subscripts)


def shifted(index: str, offset: int) -> str:
    return f"{index} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else index


def stencil(scope: Scope, kind: Kind) -> Expr:
    return stencil_of(scope, choose_variable(scope, kind, range(1, 5)), kind)


def stencil_of(scope: Scope, variable: Variable, kind: Kind) -> Expr:
    """A weighted sum of neighbours, written out."""
    draft = scope.draft
    draft.note("stencil: written out")
    border, middle = choose_border(scope, variable), centre(scope, variable)
    radius = draft.pick([1, 1, 1, 2, 3, 40])
    mixes_borders = draft.chance(0.4)
    if mixes_borders:
        draft.note("stencil: a border mode for each read")

    def tap() -> Expr:
        at = joined(shifted(index, draft.random.randint(-radius, radius)) for index in middle)
        mode = choose_border(scope, variable) if mixes_borders else border
        return adapted(scope, bordered(variable, mode, at), kind)

    total = tap()
    for _ in range(draft.random.randint(0, 4)):
        draft.work += 3 * scope.repeats
        weight = operations.literal(total.dtype.computed, draft.pick([2, 3, 4]))
        term = tap()
        if draft.chance(0.5):
            term = operations.arithmetic("*", weight, term, kind is Kind.EXACT)
        total = operations.arithmetic(draft.pick("++-"), total, term, kind is Kind.EXACT)
    return total


def far_read(scope: Scope, kind: Kind) -> Expr:
    """A border mode at positions that come from data, however far out."""
    scope.draft.note("read: border at any position")
    variable = choose_variable(scope, kind, range(1, 4))
    border = choose_border(scope, variable)
    at = [position(scope) if scope.draft.chance(0.7) else i for i in centre(scope, variable)]
    return adapted(scope, bordered(variable, border, joined(at)), kind)


def guarded_read(scope: Scope, kind: Kind) -> Expr:
    """A plain read that only its condition keeps inside the array."""
    draft = scope.draft
    draft.note("read: guarded")
    variable = choose_variable(scope, kind, range(1, 4))
    draft.uses[variable.name].update(["read", "stencil"])
    at = [shifted(index, draft.random.randint(-2, 2)) for index in centre(scope, variable)]
    tests = [f"{i} >= 0 && {i} < {axis}" for i, axis in zip(at, variable.shape, strict=True)]
    text = f"({' && '.join(tests)} ? {variable.name}[{', '.join(at)}] : $)"
    zero = operations.literal(variable.dtype, 0)
    return adapted(scope, expr(facts.or_zero(variable.facts), text, zero), kind)


def sample(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    variable = choose_variable(scope, kind, range(1, 4))
    rank = len(variable.shape)
    known = facts.or_zero(facts.converted(variable.facts, F64 if variable.dtype == F64 else F32))
    fraction = known.fraction + 2 * rank
    exact = known.exact and facts.is_representable(known.dtype, 2 * known.magnitude, fraction)
    if variable.dtype == BOOL or not known.finite or (kind is Kind.EXACT and not exact):
        return stencil(scope, kind)
    draft.note(f"sample: {rank}-D")
    border = choose_border(scope, variable)
    offsets = [operations.tamed(scope.shallow().draw(Kind.EXACT)) for _ in range(rank)]
    at = [
        code(f"f32({index}) * {draft.pick([1, 0.5, 0.75])} + f32($)", offset)
        for index, offset in zip(centre(scope, variable), offsets, strict=True)
    ]
    error = 8 * rank * facts.rounding_error(known.dtype, known.magnitude)
    result = replace(known, fraction=fraction) if exact else facts.blurred(known, error)
    draft.work += scope.repeats * 4 << rank
    return expr(result, f"sample({variable.name}.{border}, $)", joined(at))
