"""Draws time loops and chains of stencils in the forms that the planner can stream."""

from dataclasses import dataclass, replace

from . import blocks, facts, operations, reads, reductions
from .draft import Draft, Index, Kind, Scope, names, ranges
from .program import Extent, ScheduleLine, Shape, Step, Variable, fixed
from .source import Code, Expr, code, expr, joined, removable

MOST_CELL_STEPS = 200_000
# The lengths of each axis. A default tile is 256 cells, 128 columns, or 32 rows of 64 columns, and
# only from the third tile along an axis on is there one that touches no edge.
SHAPES: dict[tuple[tuple[int, ...], ...], float] = {
    ((1, 2, 5, 33, 100),): 1,
    ((255, 700, 1024, 3001),): 3,
    ((1, 2, 3, 9, 40), (1, 2, 7, 33, 64, 130)): 3,
    ((24, 37, 48), (260, 264, 383)): 4,
    ((1, 2, 5, 9), (1, 3, 17, 33), (2, 9, 36, 65)): 2,
    ((10, 12), (20, 35, 35), (68, 75)): 3,
    ((9, 10), (66,), (132,)): 0.6,
}
BLOCKS = {1: ("32",), 2: ("32",), 3: ("8, 4", "8, 4", "8, 4", "4, 8", "16, 2", "8, 8", "32, 3")}
ITEMS = {
    1: ("1", "2", "3", "4", "16"),
    2: ("1, 5", "2, 16", "3, 2", "4, 7", "4, 64", "8"),
    3: ("4, 2", "4, 2, 3", "2, 3, 8", "3, 4, 2", "4, 1, 16"),
}


@dataclass(frozen=True)
class Grid:
    """What the statements of one loop or chain have in common."""

    scope: Scope  # Of one point.
    indices: list[Index]
    shape: Shape
    kind: Kind
    radius: int
    border: str | None  # If None, each read draws its own.
    time: Index | None = None

    @property
    def draft(self) -> Draft:
        return self.scope.draft

    def border_for(self, array: Variable) -> str:
        return self.border or reads.choose_border(self.scope, array)


def draw_shape(draft: Draft) -> Shape:
    shape = tuple(draft.new_size(lengths) for lengths in draft.weighted(SHAPES))
    for axis in shape:
        draft.require(axis)
    return shape


def draw_grid(scope: Scope, shape: Shape, time: Index | None = None) -> Grid:
    draft = scope.draft
    inner, indices = scope.over(shape)
    border = draft.pick(reads.BORDERS) if draft.chance(0.6) else None
    if border is None:
        draft.note("stream: mixed borders")
    radius = draft.pick([1, 1, 1, 1, 2, 3])
    return Grid(inner, indices, shape, draft.number_kind(), radius, border, time)


def _tap(grid: Grid, array: Variable, is_inside: bool) -> Expr:
    draft = grid.draft
    moved = grid.indices if draft.chance(0.3) else [draft.pick(grid.indices)]
    offsets = [offset for offset in range(-grid.radius, grid.radius + 1) if offset]
    at = ", ".join(reads.shifted(i.name, draft.pick(offsets) * (i in moved)) for i in grid.indices)
    draft.uses[array.name].update(["read", "stencil"])
    draft.work += 3 * grid.scope.repeats
    if is_inside:
        return expr(array.facts, f"{array.name}[{at}]")
    return reads.bordered(array, grid.border_for(array), code(at))


def coefficient(grid: Grid) -> Expr:
    """Something other than the fields: an array over some of the axes, the time, or anything."""
    draft = grid.draft
    if grid.time and draft.chance(0.3):
        draft.note("stream: uses the time")
        return reads.adapted(grid.scope, grid.time.value(), grid.kind)
    if draft.chance(0.15):
        return grid.scope.shallow().draw(grid.kind)
    draft.note("stream: coefficient array")
    indices = [index for index in grid.indices if draft.chance(0.75)] or grid.indices
    array = draft.parameter(reductions.shape_of(indices), draft.input_facts(grid.kind))
    draft.leave_unscheduled(array.name, chance=0.6)
    return reductions.operand(grid.scope, array, indices, grid.kind)


def _stencil(grid: Grid, sources: list[Variable], is_inside: bool = False) -> Expr:
    """It reads around each point of the last source, and perhaps of the others."""
    draft = grid.draft
    if not is_inside and len(grid.shape) < 3 and draft.chance(0.08):
        return reductions.window_of(grid.scope, sources[-1], grid.kind)
    total = _tap(grid, sources[-1], is_inside)
    for _ in range(draft.pick([1, 1, 2, 3])):
        term = _tap(grid, draft.pick(sources), is_inside)
        total = operations.arithmetic(draft.pick("++-"), total, term, exact=True)
    if draft.chance(0.3):
        total = operations.arithmetic(draft.pick("+-*"), total, coefficient(grid), exact=True)
    return total


def into(grid: Grid, value: Expr, target: Variable) -> Expr:
    """Clamping is cheap enough that the planner streams float fields unasked."""
    room = target.facts
    if value.dtype.is_float and value.facts.fraction <= room.fraction and grid.draft.chance(0.6):
        value = operations.clamped(value, room.low, room.high)
    return operations.fitted(value, room)


def _whole_update(grid: Grid, fields: list[Variable]) -> Code:
    value = into(grid, _stencil(grid, fields[::-1]), fields[0])
    return removable(f"{fields[0].name}[{ranges(grid.indices)}] = $;\n", value)


def _interior_update(grid: Grid, fields: list[Variable]) -> Code:
    grid.draft.note("stream: partial update")
    box = ", ".join(f"{i.name} in {grid.radius}..{i.extent} - {grid.radius}" for i in grid.indices)
    value = into(grid, _stencil(grid, fields[::-1], is_inside=True), fields[0])
    return removable(f"{fields[0].name}[{box}] = $;\n", value)


def _position(draft: Draft, axis: Extent) -> str:
    return draft.pick(["0", f"{axis} - 1", f"{axis} / 2"])


def edge_update(grid: Grid, fields: list[Variable]) -> Code:
    """Sets a face, a line or a point from the cells beside it."""
    draft, target = grid.draft, fields[0]
    draft.note("stream: update at one position")
    pinned = grid.indices if draft.chance(0.4) else [draft.pick(grid.indices)]
    at = [
        _position(draft, axis) if index in pinned else index.name
        for index, axis in zip(grid.indices, grid.shape, strict=True)
    ]
    beside = joined(reads.shifted(subscript, draft.pick([-1, 0, 1])) for subscript in at)
    value = reads.bordered(fields[-1], grid.border_for(fields[-1]), beside)
    if grid.time:
        pulse = reads.adapted(grid.scope, grid.time.value(), grid.kind)
        value = operations.arithmetic("+", value, pulse, exact=True)
    left = [index if index not in pinned else None for index in grid.indices]
    box = ", ".join(ranges([i]) if i else position for i, position in zip(left, at, strict=True))
    return removable(f"{target.name}[{box}] = $;\n", into(grid, value, target))


def _update_through_temporary(grid: Grid, fields: list[Variable]) -> Code:
    grid.draft.note("stream: temporary array")
    first = _stencil(grid, fields)
    flux = Variable(grid.draft.numbered("t"), grid.shape, first.facts)
    second = into(grid, _stencil(grid, [*fields, flux]), fields[0])
    box = ranges(grid.indices)
    return removable(f"let {flux.name}[{box}] = $;\n{fields[0].name}[{box}] = $;\n", first, second)


def _joint_update(grid: Grid, fields: list[Variable]) -> Code:
    first, second = fields[:2]
    box, value = ranges(grid.indices), into(grid, _stencil(grid, fields), first)
    if grid.draft.chance(0.5):
        grid.draft.note("stream: two fields at once")
        other = into(grid, _stencil(grid, fields[::-1]), second)
        return removable(f"({first.name}, {second.name})[{box}] = ($, $);\n", value, other)
    grid.draft.note("stream: swap")
    new = grid.draft.numbered("t")
    swap = f"({first.name}, {second.name}) = ({new}, {first.name});\n"
    return removable(f"let {new}[{box}] = $;\n{swap}", value)


def _hand_on(grid: Grid, sources: list[Variable], idle: list[Variable]) -> Code:
    """Moves whole arrays among the fields that no stencil reads, and from others into them."""
    draft = grid.draft
    draft.note("stream: array only handed on")
    given = [draft.pick([*sources, *idle]).name for _ in idle]
    return removable(f"({', '.join(field.name for field in idle)}) = ({', '.join(given)});\n")


def start_field(grid: Grid, room: facts.Facts) -> tuple[Variable, Code]:
    draft = grid.draft
    start = draft.parameter(grid.shape, room)
    field = draft.declare(Variable(draft.new_name("a"), grid.shape, room))
    draft.index_names[field.name] = names(grid.indices)
    draft.uses[field.name].add("written")
    draft.leave_unscheduled(start.name, field.name)
    return field, code(f"var {field.name} = {start.name};\n")


def _steps_line(draft: Draft, field: Variable) -> ScheduleLine:
    rank = len(field.shape)
    options = {"steps": str(draft.pick([1, 2, 2, 2, 3, 3, 4, 7][: 10 - 2 * rank]))}
    if draft.chance(0.7 if rank == 3 else 0.15):
        options["block"] = draft.pick(BLOCKS[rank])
    if draft.chance(0.45):
        options["items"] = draft.pick(ITEMS[rank])
    if draft.chance(0.1):
        options["grid"] = draft.pick(["1", "2", "2, 2"][: rank + 1])
    text = " ".join(f"{option}({numbers})" for option, numbers in options.items())
    counted = tuple(f"launch {option} (by position)" for option in options)
    return ScheduleLine(f"launch {field.name} {text};", field.name, counted)


def draw_time(draft: Draft, shape: Shape) -> tuple[Scope, Index]:
    most = max(MOST_CELL_STEPS // draft.volume(shape), 3)
    counts = [count for count in (0, 1, 2, 2, 3, 3, 3, 4, 5, 5, 7, 8, 9, 17) if count <= most]
    trips = draft.new_size(counts) if draft.chance(0.5) else fixed(draft.pick(counts))
    scope, (time,) = Scope(draft, depth=1).over([trips])
    return scope, time


def loop_step(draft: Draft, time: Index, starts: dict[Variable, Code], body: Code) -> Step:
    """`starts` has each field with its declaration."""
    fields = list(starts)
    if draft.chance(0.6):
        draft.advice.append(_steps_line(draft, fields[0]))
    for field in fields:
        draft.uses[field.name].discard("read")  # Its last value has yet to be used.
    clause = f"{time.name} in 1..{time.extent}" if draft.chance(0.15) else ranges([time])
    loop = removable(f"for {clause} {{\n$}}\n", body)
    return Step(joined([*starts.values(), loop], ""), tuple(field.name for field in fields))


def time_loop(draft: Draft) -> list[Step]:
    draft.note("pipeline: time loop")
    shape = draw_shape(draft)
    scope, time = draw_time(draft, shape)
    grid = draw_grid(scope, shape, time)

    room = blocks.variable_room(scope, grid.kind)
    starts = dict(start_field(grid, room) for _ in range(draft.pick([1, 1, 1, 2, 2, 3])))
    fields = list(starts)
    updates = {_whole_update: 4.0, _interior_update: 2, _update_through_temporary: 1}
    if len(fields) > 1:
        draft.note("stream: several fields")
        updates[_joint_update] = 3
    body = [draft.weighted(updates)(grid, fields[at:] + fields[:at]) for at in range(len(fields))]
    if draft.chance(0.35):
        body.insert(draft.random.randint(0, len(body)), edge_update(grid, draft.shuffled(fields)))
    if draft.chance(0.2):
        idle = dict(start_field(grid, room) for _ in range(2))
        sources = [draft.pick(fields), draft.parameter(shape, room)]
        body.insert(draft.random.randint(0, len(body)), _hand_on(grid, sources, list(idle)))
        starts |= idle
    return [loop_step(draft, time, starts, joined(body, ""))]


def stencil_chain(draft: Draft) -> list[Step]:
    draft.note("pipeline: chain of stencils")
    grid = draw_grid(Scope(draft, depth=1), draw_shape(draft))
    known = replace(draft.input_facts(grid.kind), finite=True)
    arrays = [draft.parameter(grid.shape, known)]
    steps = []
    for _ in range(draft.pick([3, 3, 4, 5, 6])):
        value = _stencil(grid, arrays[-draft.pick([1, 1, 2, 3]) :])
        name = draft.new_name("t")
        arrays.append(draft.declare(Variable(name, grid.shape, value.facts)))
        draft.uses[name].add("map")
        steps.append(Step(code(f"let {name}[{ranges(grid.indices)}] = $;\n", value), (name,)))
    draft.leave_unscheduled(*(array.name for array in arrays))
    return steps
