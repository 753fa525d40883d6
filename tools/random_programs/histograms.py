"""Draws scatters with many updates for each bin: one histogram, or one for each row or image."""

from dataclasses import replace

from . import blocks, operations, reads, reductions, updates
from .draft import Draft, Index, Kind, Scope, ranges
from .dtypes import F32, I32, I64, U8, U32
from .facts import Facts
from .program import Extent, Shape, Step, Variable, fixed
from .source import Code, Expr, code, joined, removable

Lengths = tuple[int, ...]

# The lengths of each axis of the updates, and the bins.
DENSE: dict[tuple[tuple[Lengths, ...], Lengths], float] = {
    (((3000, 4096, 20_001),), (1, 2, 7, 16, 33)): 3,
    (((32_768, 50_001, 100_000),), (10, 100, 256, 300, 1000)): 3,
    (((70, 128, 301), (129, 256)), (3, 64, 256, 257)): 2,
    (((140_000, 200_001),), (4100, 8192, 8200, 13_000)): 0.7,  # Around 32 KiB of bins.
}
# The rows, the lengths of each axis within a row, and the bins.
BY_ROW: dict[tuple[Lengths, tuple[Lengths, ...], Lengths], float] = {
    ((2, 3, 5, 8), ((300, 1024, 2049, 5000),), (1, 2, 7, 16, 100, 256)): 3,
    ((13, 32, 40), ((300, 513, 1000),), (1, 5, 16, 33)): 2,
    ((33, 40), ((1500, 2048, 5000),), (256, 257, 300)): 2,  # Over 32 KiB of bins in all.
    ((2, 3, 7), ((17, 32, 50), (33, 64, 100)), (4, 16, 256)): 2,
    ((35, 40), ((40, 48), (50, 64)), (256, 300)): 0.7,
}
ROW_PLACES = {"first": 5, "last": 2, "offset": 1.5, "offset by a size": 1.5, "reversed": 1}
ROW_PLACES |= {"flattened with the bin": 1}
LARGE_TARGET_BYTES = 32 << 10


def _bins(draft: Draft, lengths: Lengths, size_chance: float) -> Extent:
    if not draft.chance(size_chance):
        return fixed(draft.pick(lengths))
    draft.note("histogram: the bin count is a size")
    bins = draft.new_size(lengths)
    draft.require(bins)
    return bins


def _input(scope: Scope, indices: list[Index], known: Facts) -> Expr:
    array = scope.draft.parameter(reductions.shape_of(indices), known)
    scope.draft.leave_unscheduled(array.name)
    return reductions.operand(scope, array, indices, Kind.exactly(known.dtype))


def _key(scope: Scope, bins: Extent) -> Code:
    """It lies among the bins."""
    draft, indices = scope.draft, list(scope.indices)
    count = draft.length(bins)
    way = draft.weighted({"stored": 3, "remainder": 3, "scaled": 2, "crowded": 1, "any": 1})
    if way == "stored":
        draft.require(bins, count)
        dtype = draft.pick([I32, I64, U32, *[U8] * 3 * (count <= 256)])
        return code("$", _input(scope, indices, Facts(dtype, 0, count - 1)))
    if way == "scaled":
        level = _input(scope, indices, Facts(F32, 0, 1, fraction=10))
        return code(f"clamp(i64($ * {bins}), 0, {bins} - 1)", level)
    if way == "any":
        return reads.computed_subscript(scope, bins)
    known = Facts(I32, 0, 1) if way == "crowded" else Facts(I32, -count, 3 * count)
    return code(f"$ % {bins}", _input(scope, indices, known))


def _weight(scope: Scope, room: Facts) -> Expr:
    draft = scope.draft
    if draft.chance(0.15):
        return blocks.draw_into(scope, room)
    indices = list(scope.indices)
    return _input(scope, indices if draft.chance(0.8) else [draft.pick(indices)], room)


def _start(draft: Draft, shape: Shape) -> tuple[Variable, Code]:
    """Mostly of a type that has atomic operations."""
    room = blocks.variable_room(Scope(draft), draft.number_kind())
    if draft.chance(0.6):
        room = operations.small_room(draft.pick([I32, U32, F32]), 32)
    target, start = updates.start_array(draft, shape, room, constant_chance=0.7)
    if draft.volume(shape) * target.dtype.bits > 8 * LARGE_TARGET_BYTES:
        draft.note("histogram: over 32 KiB of bins")
    draft.leave_unscheduled(target.name, chance=0.75)
    return target, start


def _fill(scope: Scope, shape: Shape, at: list[str | Code]) -> list[Step]:
    """The scope has an index for each axis of the updates."""
    draft = scope.draft
    target, start = _start(draft, shape)
    draft.declare(replace(target, is_private=True))  # Reading it would keep it from being in place.
    draft.work += 6 * scope.repeats
    condition = updates.scatter_condition(scope)
    if draft.chance(0.3):
        value, operators = operations.literal(target.dtype, 1), ("+=",)
        operator, value, known = updates.combined(scope, target, value, operators)
    else:
        operator, value, known = updates.combined(scope, target, _weight(scope, target.facts))
    draft.declare(replace(target, facts=known))
    order = draft.shuffled(scope.indices) if draft.chance(0.1) else scope.indices
    border = draft.pick(reads.BORDERS) if draft.chance(0.1) else ""
    template = f"{target.name}{border and '.'}{border}[$] {operator} $ for {ranges(order)}$;\n"
    scatter = removable(template, joined(at), value, condition)
    return [updates.finish(draft, [target], [start, scatter])]


def _updates(draft: Draft, axes: tuple[Lengths, ...]) -> Scope:
    shape = [draft.new_size(lengths) for lengths in axes]
    for axis in shape:
        draft.require(axis)
    return Scope(draft, depth=1).over(shape)[0]


def dense_histogram(draft: Draft) -> list[Step]:
    draft.note("pipeline: dense histogram")
    axes, lengths = draft.weighted(DENSE)
    scope, bins = _updates(draft, axes), _bins(draft, lengths, size_chance=0.85)
    if draft.length(bins) > 300 or draft.chance(0.85):
        return _fill(scope, (bins,), [_key(scope, bins)])
    draft.note("histogram: two keys")
    other = _bins(draft, (2, 3, 8), size_chance=0.5)
    return _fill(scope, (bins, other), [_key(scope, bins), _key(scope, other)])


def _by_row(scope: Scope, bins: Extent) -> tuple[Shape, list[str | Code]]:
    """The target's shape and subscripts."""
    draft, row = scope.draft, scope.indices[0].name
    (rows,) = reductions.shape_of([scope.indices[0]])
    place, key = draft.weighted(ROW_PLACES), _key(scope, bins)
    draft.note(f"histogram: the row is {place}")
    if place == "last":
        return (bins, rows), [key, row]
    if place == "offset":
        return (replace(rows, offset=draft.pick([1, 2])), bins), [f"{row} + 1", key]
    if place == "offset by a size":
        return (replace(rows, offset=1), bins), [f"{row} + ({rows}) % 2", key]
    if place == "flattened with the bin":
        flat = Extent(rows.sizes + bins.sizes, scale=bins.offset or 1)
        return (flat,), [code(f"{row} * {bins} + $", key)]
    return (rows, bins), [f"{rows} - 1 - {row}" if place == "reversed" else row, key]


def row_histograms(draft: Draft) -> list[Step]:
    rows, axes, lengths = draft.weighted(BY_ROW)
    draft.note(f"pipeline: a histogram for each {'row' if len(axes) == 1 else 'image'}")
    scope = _updates(draft, (rows, *axes))
    return _fill(scope, *_by_row(scope, _bins(draft, lengths, size_chance=0.6)))
