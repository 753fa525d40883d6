"""Draws statements that change arrays: scatters, partial updates, and loops and branches."""

import math
from collections.abc import Sequence
from dataclasses import replace

from . import blocks, facts, operations, reads, reductions
from .definitions import draw_shape, subscripted, top_scope
from .draft import MOST_ELEMENTS, Draft, Index, Kind, Scope, names, ranges
from .dtypes import F32, F64
from .facts import Facts
from .program import Extent, Shape, Step, Variable, fixed
from .source import Code, Expr, code, joined, removable

COMBINING = ("+=", "+=", "+=", "+=", "-=", "min=", "max=")


def start_array(
    draft: Draft, shape: Shape, room: Facts, constant_chance: float = 0.3
) -> tuple[Variable, Code]:
    """A new `var` or result, and the statement that gives it its first value."""
    scope, indices = top_scope(draft).shallow().over(shape)
    is_constant = draft.chance(constant_chance)
    value = operations.literal(room.dtype, 0) if is_constant else blocks.draw_into(scope, room)
    is_result = draft.chance(0.35)
    name = draft.new_name("out" if is_result else "a")
    if is_result:
        draft.result_names.add(name)
        target = name if is_constant else subscripted(name, ranges(indices))
    else:
        target = f"var {subscripted(name, ranges(indices))}: {room.dtype}"
    draft.index_names[name] = names(indices)
    draft.uses[name].add("written")
    return draft.declare(Variable(name, shape, room)), code(f"{target} = $;\n", value)


def _start_numbers(draft: Draft, shape: Shape) -> tuple[Variable, Code]:
    return start_array(draft, shape, blocks.variable_room(Scope(draft), draft.number_kind()))


def finish(draft: Draft, variables: list[Variable], statements: list[Code]) -> Step:
    for variable in variables:
        draft.uses[variable.name].discard("read")  # Its last value has yet to be used.
    return Step(joined(statements, ""), tuple(variable.name for variable in variables))


def scatter_condition(scope: Scope) -> Code:
    return removable(" if $", scope.draw(Kind.BOOL)) if scope.draft.chance(0.35) else code("")


def _permuting_scatter(scope: Scope, target: Variable) -> Code:
    """No two updates hit one element."""
    draft = scope.draft
    draft.note("scatter: =")
    inner, indices = scope.over(target.shape)
    forms = ["{0}", "{1} - 1 - {0}", "({0} + 5) % {1}"]
    at = ", ".join(draft.pick(forms).format(index.name, index.extent) for index in indices)
    template = f"{target.name}[{at}] = $ for {ranges(draft.shuffled(indices))}$;\n"
    return removable(template, blocks.draw_into(inner, target.facts), scatter_condition(inner))


def combined(
    scope: Scope, target: Variable, value: Expr, operators: Sequence[str] = COMBINING
) -> tuple[str, Expr, Facts]:
    """The operator and value of a scatter over the scope's indices, and the target's facts after
    it. The value lies within the target's facts. A total that would be rounded becomes `max=`."""
    draft = scope.draft
    operator, known = draft.pick(operators), target.facts
    if operator in ("+=", "-="):
        if target.dtype.is_float:
            value = operations.cast(operations.tamed(value), target.dtype)
        change = facts.summed(value.facts, math.prod(index.count for index in scope.indices))
        known = (facts.added if operator == "+=" else facts.subtracted)(known, change)
        if not known.exact:
            operator, known = "max=", target.facts
    draft.note(f"scatter: {operator}")
    draft.uses[target.name].add("bins")
    return operator, value, known


def _combining_scatter(scope: Scope, target: Variable) -> Code:
    draft = scope.draft
    domain = draw_shape(draft, range(1, 4), min(scope.room, MOST_ELEMENTS))
    inner, indices = scope.over(domain)
    if draft.chance(0.08):
        draft.note("scatter: = that collides")  # Whichever update wins, the value is the same.
        operator, value, known = "=", operations.literal(target.dtype, 7), target.facts
    else:
        operator, value, known = combined(inner, target, blocks.draw_into(inner, target.facts))

    border = f".{draft.pick(reads.BORDERS)}" if draft.chance(0.4) else ""
    if border:
        draft.note(f"scatter border: {border[1:]}")
    at: list[str | Code] = []
    for axis in target.shape:
        if inner.indices_over(axis) and draft.chance(0.4):
            at.append(draft.pick(inner.indices_over(axis)).name)
        else:
            at.append(reads.position(inner) if border else reads.computed_subscript(inner, axis))
    template = f"{target.name}{border}[$] {operator} $ for {ranges(indices)}$;\n"
    scatter = removable(template, joined(at), value, scatter_condition(inner))
    draft.declare(replace(target, facts=known))
    return scatter


def scatter_step(draft: Draft) -> Step:
    shape = draw_shape(draft, range(1, 4))
    if draft.chance(0.4):
        shape = (fixed(draft.pick([1, 7, 16, 256, 1000])),)
    target, start = _start_numbers(draft, shape)
    # Most scatters do not read their target, which would keep them from running in place.
    del draft.variables[target.name]
    scope = top_scope(draft)
    if draft.chance(0.15):
        scope = scope.with_local(target)
    if draft.chance(0.75) and all(draft.require(axis) for axis in shape):
        scatter = _combining_scatter(scope, target)
    else:
        scatter = _permuting_scatter(scope, target)
    draft.variables.setdefault(target.name, target)
    return finish(draft, [target], [start, scatter])


def _part(scope: Scope, axis: Extent) -> tuple[Scope, Code]:
    """One subscript of a partial update."""
    draft = scope.draft
    if draft.chance(0.2) and draft.require(axis):
        draft.note("update: one position")
        return scope, code(draft.pick(["0", f"{axis} - 1", f"{axis} / 2"]))
    inner, (index,) = scope.over([axis])
    if draft.chance(0.15):
        draft.note("update: range from data")
        return inner, reductions.ragged_range(replace(scope, indices=(), repeats=1), index)
    forms = [f"in 1..{axis} - 1", f"in 1..{axis}", f"< {axis} / 2", f"< {axis}"]
    return inner, code(f"{index.name} {draft.pick(forms)}")


def _partial_update(scope: Scope, target: Variable) -> Code:
    scope.draft.note("update: part of an array")
    subscripts = []
    for axis in target.shape:
        hidden = (*scope.hidden, *names(scope.indices))
        scope, subscript = _part(replace(scope, hidden=hidden), axis)
        subscripts.append(subscript)
    return removable(f"{target.name}[$] = $;\n", joined(subscripts), _successor(scope, target))


def _successor(scope: Scope, variable: Variable) -> Expr:
    """Often from the variable's own neighbours, which an update in place would spoil."""
    if not variable.shape or scope.draft.chance(0.5):
        return blocks.next_value(scope, variable)
    border = reads.choose_border(scope, variable)
    at = [reads.shifted(i, scope.draft.pick([-1, 0, 1])) for i in reads.centre(scope, variable)]
    neighbour = reads.bordered(variable, border, joined(at))
    other = scope.shallow().draw(Kind.exactly(variable.dtype))
    return operations.fitted(operations.arithmetic("+", neighbour, other, True), variable.facts)


def _whole_update(scope: Scope, target: Variable) -> Code:
    scope.draft.note("update: whole array")
    inner, indices = scope.over(target.shape)
    return removable(
        f"{subscripted(target.name, ranges(indices))} = $;\n", _successor(inner, target)
    )


def update_step(draft: Draft) -> Step:
    target, start = _start_numbers(draft, draw_shape(draft, range(1, 5)))
    updates = [_partial_update(top_scope(draft), target) for _ in range(draft.pick([1, 1, 2]))]
    return finish(draft, [target], [start, *updates])


def _rotation(scope: Scope, current: Variable, old: Variable) -> Code:
    draft = scope.draft
    draft.note("control: swap")
    if draft.chance(0.3):
        return removable(f"({current.name}, {old.name}) = ({old.name}, {current.name});\n")
    inner, indices = scope.over(current.shape)
    name = draft.new_name("t")
    return removable(
        f"let {subscripted(name, ranges(indices))} = $;\n"
        f"({current.name}, {old.name}) = ({name}, {current.name});\n",
        _successor(inner, current),
    )


def _changes(scope: Scope, state: list[Variable]) -> Code:
    """One or two statements that change `state`: arrays of one shape and type."""
    draft = scope.draft
    statements = []
    for _ in range(draft.pick([1, 1, 2])):
        target = draft.pick(state)
        if len(state) == 2 and draft.chance(0.6):
            statements.append(_rotation(scope, *state))
        elif target.shape and draft.chance(0.4):
            change = draft.pick([_partial_update, _partial_update, _permuting_scatter])
            statements.append(change(scope, target))
        else:
            statements.append(_whole_update(scope, target))
    return joined(statements, "")


def _branch(scope: Scope, state: list[Variable]) -> Code:
    scope.draft.note("control: if")
    taken = code("if $ {\n$}", scope.draw(Kind.BOOL), _changes(scope, state))
    if scope.draft.chance(0.4):
        return code("$\n", taken)
    if scope.draft.chance(0.4):
        scope.draft.note("control: else if")
        return code("$ else $", taken, _branch(scope, state))
    return code("$ else {\n$}\n", taken, _changes(scope, state))


def _loop_body(scope: Scope, state: list[Variable]) -> Code:
    draft = scope.draft
    statements = [_changes(scope, state)]
    if draft.chance(0.2):
        statements.append(removable("$", _branch(scope, state)))
    if draft.chance(0.25):
        draft.note("control: break")
        statements.append(removable("if $ { break; }\n", scope.draw(Kind.BOOL)))
    return joined(draft.shuffled(statements), "")


def _state(draft: Draft) -> tuple[list[Variable], list[Code]]:
    first, start = _start_numbers(draft, draw_shape(draft, range(4), MOST_ELEMENTS // 3))
    if draft.chance(0.5):
        return [first], [start]
    second, second_start = start_array(draft, first.shape, first.facts)
    return [first, second], [start, second_start]


def _steps(draft: Draft) -> tuple[Scope, Index, Extent]:
    trips = draft.extent(7) if draft.chance(0.4) else fixed(draft.pick([0, 1, 2, 3, 4, 5]))
    scope, (index,) = top_scope(draft).at_depth(2).over([trips])
    return scope, index, trips


def for_step(draft: Draft) -> Step:
    draft.note("control: for")
    state, statements = _state(draft)
    scope, index, trips = _steps(draft)
    body, defined = _loop_body(scope, state), list(state)
    if draft.chance(0.35):
        draft.note("control: a value for each iteration")
        trace, start = _start_numbers(draft, (trips,))
        value = reductions.reduction(scope, Kind.exactly(trace.dtype))
        record = removable(
            f"{trace.name}[{index.name}] = $;\n", operations.fitted(value, trace.facts)
        )
        body = code("$$", body, record)
        statements.append(start)
        defined.append(trace)
    loop = removable(f"for {ranges([index])} {{\n$}}\n", body)
    return finish(draft, defined, [*statements, loop])


def while_step(draft: Draft) -> Step:
    draft.note("control: while")
    state, statements = _state(draft)
    scope = top_scope(draft).at_depth(2).repeated(4)
    count = draft.numbered("count")
    template = f"var {count} = 0;\nwhile {count} < 4 && ({count} < 1 || $) {{\n{count} += 1;\n$}}\n"
    loop = removable(template, scope.draw(Kind.BOOL), _loop_body(scope, state))
    return finish(draft, state, [*statements, loop])


def if_step(draft: Draft) -> Step:
    state, statements = _state(draft)
    return finish(draft, state, [*statements, removable("$", _branch(top_scope(draft), state))])


def diffusion_step(draft: Draft) -> Step:
    """Time steps that average neighbours, so that errors add up but never grow."""
    draft.note("control: time steps of a stencil")
    shape = draw_shape(draft, range(1, 4), MOST_ELEMENTS // 3)
    field, start = start_array(draft, shape, operations.small_room(draft.pick([F32, F32, F64]), 8))
    scope, step, _ = _steps(draft)
    inner, indices = scope.over(shape)
    if draft.chance(0.6):
        source, target = f"{field.name}.{reads.choose_border(inner, field)}", ranges(indices)
    else:
        source = field.name
        target = ", ".join(f"{index.name} in 1..{index.extent} - 1" for index in indices)
    taps = [
        f"{source}[{', '.join(reads.shifted(i.name, side * (i == moved)) for i in indices)}]"
        for moved in indices
        for side in (-1, 1)
    ]
    own = f"{1 - len(taps) / 8} * {field.name}[{', '.join(names(indices))}]"
    update = f"{field.name}[{target}] = {own} + 0.125 * ({' + '.join(taps)});\n"
    draft.work += inner.repeats * 4 * len(taps)

    known = facts.computed(field.dtype, -8, 8, field.facts.fraction + 3 * step.count)
    if not facts.is_representable(field.dtype, 8, field.facts.fraction + 3 * step.count):
        known = facts.blurred(known, step.count * 8 * facts.rounding_error(field.dtype, 8))
    draft.declare(replace(field, facts=known))
    return finish(draft, [field], [start, removable(f"for {ranges([step])} {{\n{update}}}\n")])
