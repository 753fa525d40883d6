"""Draws time loops on staggered grids, whose arrays differ in shape by small constants."""

from dataclasses import dataclass, replace

from . import blocks, operations, reads, streams
from .draft import Draft, Index, Scope, ranges
from .program import Shape, Step, Variable
from .source import Code, Expr, code, expr, joined, removable
from .streams import Grid


@dataclass(frozen=True)
class Box:
    """The points of one statement: the grid's, less a margin at both ends of each axis."""

    grid: Grid
    margins: tuple[tuple[int, int], ...]

    def __str__(self) -> str:
        return ", ".join(
            f"{i.name} in {low}..{reads.shifted(str(i.extent), -high)}"
            if low or high
            else ranges([i])
            for i, (low, high) in zip(self.grid.indices, self.margins, strict=True)
        )

    def offsets_inside(self, array: Variable) -> list[range]:
        """Along each axis, those at which every point reads within the array."""
        return [
            range(-low, theirs.offset - own.offset + high + 1)
            for own, theirs, (low, high) in zip(
                self.grid.shape, array.shape, self.margins, strict=True
            )
        ]


@dataclass(frozen=True)
class Mesh:
    """What the statements of the loop have in common."""

    scope: Scope  # Of one time step.
    cells: Grid
    shapes: list[Shape]

    @property
    def draft(self) -> Draft:
        return self.scope.draft

    def grid(self, shape: Shape) -> Grid:
        inner, indices = self.scope.over(shape)
        return replace(self.cells, scope=inner, indices=indices, shape=shape)

    def whole(self, shape: Shape) -> Box:
        return Box(self.grid(shape), ((0, 0),) * len(shape))


def _moved(draft: Draft, cells: Shape, offsets: list[int]) -> Shape:
    """No axis is empty, so that every border mode is valid."""
    axes = []
    for axis, offset in zip(cells, offsets, strict=True):
        moved = replace(axis, offset=offset)
        axes.append(moved if draft.require(moved) else replace(axis, offset=-offset))
        if offset:
            draft.note(f"staggered: a {'longer' if axes[-1].offset > 0 else 'shorter'} axis")
    return tuple(axes)


def _draw_shapes(draft: Draft, cells: Shape) -> list[Shape]:
    """Of the cells and their faces, or else of the cells and any others."""
    rank = len(cells)
    if draft.chance(0.65):
        side = draft.pick([1, 1, -1])
        faces = [[side * (at == axis) for at in range(rank)] for axis in range(rank)]
        offsets = draft.shuffled(faces)[: draft.pick([1, 2, 3, 3])]
    else:
        offsets = [[draft.pick([-2, -1, 0, 1, 1, 2, 3]) for _ in cells] for _ in range(2)]
        offsets[0][draft.random.randrange(rank)] = draft.pick([-1, 1, 2])
    return [cells, *(_moved(draft, cells, one) for one in offsets)]


def _tap(box: Box, array: Variable, inside_chance: float = 0.7) -> Expr:
    grid, draft = box.grid, box.grid.draft
    draft.uses[array.name].update(["read", "stencil"])
    draft.work += 3 * grid.scope.repeats
    choices = box.offsets_inside(array)
    is_inside = all(choices) and draft.chance(inside_chance)
    if not is_inside:
        moved = grid.indices if draft.chance(0.3) else [draft.pick(grid.indices)]
        near = range(-grid.radius, grid.radius + 1)
        choices = [near if index in moved else range(1) for index in grid.indices]
    pairs = zip(grid.indices, choices, strict=True)
    at = ", ".join(reads.shifted(index.name, draft.pick(offsets)) for index, offsets in pairs)
    if is_inside:
        return expr(array.facts, f"{array.name}[{at}]")
    border = grid.border_for(array)
    draft.note(f"staggered border: {border}")
    return reads.bordered(array, border, code(at))


def _coefficient(mesh: Mesh, box: Box) -> Expr:
    draft = mesh.draft
    if draft.chance(0.4):
        return streams.coefficient(box.grid)
    draft.note("staggered: coefficient array")
    known = replace(draft.input_facts(box.grid.kind), finite=True)
    array = draft.parameter(draft.pick(mesh.shapes), known)
    draft.leave_unscheduled(array.name)
    return _tap(box, array)


def _difference(mesh: Mesh, box: Box, sources: list[Variable]) -> Expr:
    """It reads the last source, and perhaps the others."""
    draft = mesh.draft
    total = _tap(box, sources[-1])
    for source in [sources[-1], *(draft.pick(sources) for _ in range(draft.pick([0, 0, 1, 2])))]:
        term = _tap(box, source)
        if str(term) in str(total):  # The two might cancel.
            term = _tap(box, source, inside_chance=0)
        total = operations.arithmetic(draft.pick("+--"), total, term, exact=True)
    if draft.chance(0.3):
        total = operations.arithmetic(draft.pick("+*"), total, _coefficient(mesh, box), exact=True)
    return total


def _advance(mesh: Mesh, box: Box, target: Variable, sources: list[Variable]) -> Code:
    value = _difference(mesh, box, sources)
    if mesh.draft.chance(0.8):
        own = expr(target.facts, f"{target.name}[$]", joined(i.name for i in box.grid.indices))
        value = operations.arithmetic(mesh.draft.pick("+-"), own, value, exact=True)
    return removable(f"{target.name}[{box}] = $;\n", streams.into(box.grid, value, target))


def _whole_update(mesh: Mesh, target: Variable, others: list[Variable]) -> Code:
    mesh.draft.note("staggered: whole definition")
    return _advance(mesh, mesh.whole(target.shape), target, others)


def _interior_update(mesh: Mesh, target: Variable, others: list[Variable]) -> Code:
    """The margins mostly leave room to read the last of the others without a border mode."""
    draft = mesh.draft
    draft.note("staggered: interior update")
    margins = []
    for own, theirs in zip(target.shape, others[-1].shape, strict=True):
        excess = max(own.offset - theirs.offset, 0)
        any_margin = (draft.pick([0, 1, 1, 2]), draft.pick([0, 1, 1, 2]))
        margins.append((excess, excess) if draft.chance(0.7) else any_margin)
    if not any(map(any, margins)):
        margins[draft.random.randrange(len(margins))] = (1, 1)
    return _advance(mesh, Box(mesh.grid(target.shape), tuple(margins)), target, others)


def _update_through_temporary(mesh: Mesh, target: Variable, others: list[Variable]) -> Code:
    draft = mesh.draft
    draft.note("staggered: temporary array")
    box = mesh.whole(draft.pick(mesh.shapes))
    value = _difference(mesh, box, others)
    flux = Variable(draft.numbered("t"), box.grid.shape, value.facts)
    update = draft.pick([_whole_update, _interior_update])(mesh, target, [*others, flux])
    return removable(f"let {flux.name}[{box}] = $;\n$", value, update)


def _wall(mesh: Mesh, fields: list[Variable]) -> Code:
    """Sets a face, a line or a point of one field, to a number or from any field."""
    draft = mesh.draft
    draft.note("staggered: update at one position")
    target = draft.pick(fields)
    grid = mesh.grid(target.shape)
    if draft.chance(0.6):
        return streams.edge_update(grid, [target, draft.pick(fields)])
    pinned = draft.pick(grid.indices)

    def subscript(index: Index) -> str:
        return draft.pick(["0", f"{index.extent} - 1"]) if index is pinned else ranges([index])

    at = ", ".join(map(subscript, grid.indices))
    return removable(f"{target.name}[{at}] = {draft.pick([0, 0, 1])};\n")


def _body(mesh: Mesh, fields: list[Variable]) -> Code:
    draft = mesh.draft
    ways = {_whole_update: 3.0, _interior_update: 3, _update_through_temporary: 1.2}
    body = []
    for target in draft.shuffled(fields):
        others = [field for field in draft.shuffled(fields) if field is not target]
        body.append(draft.weighted(ways)(mesh, target, others))
    for _ in range(draft.pick([0, 0, 0, 1, 1, 2])):
        body.insert(draft.random.randint(0, len(body)), _wall(mesh, fields))
    return joined(body, "")


def staggered_loop(draft: Draft) -> list[Step]:
    draft.note("pipeline: staggered time loop")
    cells = streams.draw_shape(draft)
    draft.note(f"staggered: {len(cells)}-D")
    scope, time = streams.draw_time(draft, cells)
    mesh = Mesh(scope, streams.draw_grid(scope, cells, time), _draw_shapes(draft, cells))
    room = blocks.variable_room(scope, mesh.cells.kind)
    # A shape that no field has is left to temporaries and coefficients.
    shapes = draft.shuffled(mesh.shapes)[: draft.pick([2, 4, 4, 4])]
    starts = dict(streams.start_field(mesh.grid(shape), room) for shape in shapes)
    return [streams.loop_step(draft, time, starts, _body(mesh, list(starts)))]
