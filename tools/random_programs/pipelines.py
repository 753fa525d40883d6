"""Draws statements with the shapes and sizes at which the planner tiles, fuses and stages."""

from dataclasses import replace

from . import blocks, facts, operations, reads, reductions
from .definitions import arithmetic_kind, define, definition, top_scope
from .draft import Draft, Kind, Scope, names, ranges
from .dtypes import F32
from .program import ScheduleLine, Shape, Step, Variable, fixed
from .source import Expr, code, expr, joined

# The planner shares a reduction among threads from 65 terms on. On 16 multiprocessors, it tiles
# a contraction of 2,048 results, and gives each thread a whole reduction from 16,384 results on.
LONG_ROWS = (65, 67, 96, 128, 129, 260)
# Rows and columns. From 48 rows on 16 multiprocessors, or 528 on 132, a row takes a single step.
ROWS_TO_KEEP: dict[tuple[tuple[int, ...], tuple[int, ...]], float] = {
    ((33, 530, 700), (8, 12, 31, 48, 64)): 2,
    ((50, 530), (65, 100, 128, 200)): 3,
    ((3, 49), (500, 1024, 1500)): 1.5,
    ((132, 133), (500, 520, 601)): 2,
    ((2, 16, 17), (2048, 3000, 5001)): 1.5,
}
# The scanned axis, and the most lines beside it.
SCANS: dict[tuple[tuple[int, ...], int], float] = {
    ((1, 2, 7, 32, 33, 100), 300): 2,
    ((129, 256, 600, 1025), 40): 3,
    ((2500, 4096, 9001), 6): 3,
    ((20_000, 32_768, 65_537), 1): 1.5,
}
# The lengths of each axis, and the taps along the last ones.
WINDOWS: dict[tuple[tuple[tuple[int, ...], ...], tuple[int, ...]], float] = {
    (((100, 6200),), (65,)): 2,
    (((3, 7), (33, 900)), (70,)): 1,
    (((5, 35), (19, 70)), (17, 16)): 2,
}


def _with_batch(draft: Draft, shape: Shape) -> Shape:
    return (fixed(2), *shape) if draft.chance(0.15) else shape


def large_contraction(draft: Draft) -> list[Step]:
    draft.note("pipeline: large contraction")
    rows, columns = draft.weighted(
        {((46, 48, 64, 65), (45, 48, 64, 67)): 4, ((3, 8, 15), (700, 1025)): 1}
    )
    shape = _with_batch(draft, (draft.new_size(rows), draft.new_size(columns)))
    terms = draft.new_size((65, 68, 96, 97))

    def produce(scope: Scope, kind: Kind) -> Expr:
        return reductions.contraction_over(scope, reductions.all_along(scope, terms), kind)

    return [definition(draft, shape, produce, arithmetic_kind(draft), "reduction")]


def ragged_contraction(draft: Draft) -> list[Step]:
    """Each result has its own range of terms, so that no tile of operands serves them all."""
    draft.note("pipeline: ragged contraction")
    shape = (draft.new_size((128, 129)), draft.new_size((128, 131)))
    terms = draft.new_size((65, 72))

    def produce(scope: Scope, kind: Kind) -> Expr:
        domain = reductions.ragged_along(scope, terms)
        draft.work += 4 * domain.scope.repeats
        factors = []
        for index, axis in zip(scope.indices, shape, strict=True):
            # Terms that lay side by side would be shared among threads instead.
            array = draft.parameter((terms, axis), draft.input_facts(kind))
            factors.append(reductions.operand(domain.scope, array, [*domain.indices, index], kind))
        left, right = factors
        product = operations.arithmetic("*", left, right, kind is Kind.EXACT)
        return reductions.sum_of(domain, product, kind)

    return [definition(draft, shape, produce, arithmetic_kind(draft), "reduction")]


def _defined_by(draft: Draft, step: Step) -> Variable:
    return draft.variables[step.defines[0]]


def _aligned_read(scope: Scope, variable: Variable, kind: Kind) -> Expr:
    """At the scope's first indices."""
    return reductions.operand(scope, variable, list(scope.indices[: len(variable.shape)]), kind)


def rows_then_map(draft: Draft) -> list[Step]:
    """As in softmax: one or two totals of each row, and a map that uses them."""
    draft.note("pipeline: row reductions, then a map")
    rows = _with_batch(draft, (draft.new_size((16, 17, 33, 132, 133, 140)),))
    columns, kind = draft.new_size(LONG_ROWS), arithmetic_kind(draft)
    operands = [draft.parameter((*rows, columns), draft.input_facts(kind))]
    steps = []
    for _ in range(draft.pick([1, 1, 2])):
        scope, indices = Scope(draft, depth=draft.pick([1, 2])).over(rows)
        total = reductions.reduce_over(reductions.all_along(scope, columns), kind)
        name = draft.declare(Variable(draft.new_name("t"), rows, total.facts)).name
        steps.append(Step(code(f"let {name}[{ranges(indices)}] = $;\n", total), (name,)))
        operands.append(draft.variables[name])

    scope, indices = top_scope(draft).shallow().over((*rows, columns))
    value = scope.draw(kind)
    for operand in operands:
        other = _aligned_read(scope, operand, kind)
        value = operations.arithmetic(draft.pick("+-*"), value, other, kind is Kind.EXACT)
    return [*steps, define(draft, (*rows, columns), indices, value, "map")]


def two_stencils(draft: Draft) -> list[Step]:
    """The second reads the first, which may be inlined, staged or stored."""
    draft.note("pipeline: two stencils")
    shape = (draft.new_size((1, 2, 9, 33, 70)), draft.new_size((1, 3, 31, 64, 130)))
    kind = arithmetic_kind(draft)
    source = draft.parameter(shape, draft.input_facts(kind))
    steps = []
    for _ in range(2):
        scope, indices = top_scope(draft).over(shape)
        stencil_of = draft.pick([reads.stencil_of, reads.stencil_of, reductions.window_of])
        value = stencil_of(scope, source, kind)
        if draft.chance(0.5):
            other = reads.stencil_of(scope, source, kind)
            value = operations.arithmetic(draft.pick("+-*"), value, other, kind is Kind.EXACT)
        steps.append(define(draft, shape, indices, value, "map"))
        source = _defined_by(draft, steps[-1])
    return steps


def table_then_copies(draft: Draft) -> list[Step]:
    """A small array is computed, and each element of a map changes its own copy."""
    draft.note("pipeline: a table, then copies of it")
    kind, axis = draft.number_kind(), fixed(draft.pick([2, 3, 4, 9]))
    scope, indices = top_scope(draft).over([axis])
    room = blocks.variable_room(scope, kind)
    table = define(draft, (axis,), indices, expr(room, "$", blocks.draw_into(scope, room)), "map")

    shape = (draft.extent(2000),)
    scope, indices = top_scope(draft).over(shape)
    value = blocks.copy_of(scope, _defined_by(draft, table), kind)
    return [table, define(draft, shape, indices, value, "map")]


def _row_line(draft: Draft, name: str, index: str, length: int) -> ScheduleLine:
    """Covers a row in one step. Too many items for a thread's registers go to shared memory."""
    choices = [count for count in (4, 8, 16, 32, 128) if length <= 200 * count]
    threads = choices[0] if draft.chance(0.6) else draft.pick(choices)
    items = 4 * -(-length // (4 * threads))
    text = f"launch {name} block({index}: {threads}) items({index}: {items});"
    return ScheduleLine(text, name, ("launch block (by name)", "launch items (by name)"))


def rows_read_again(draft: Draft) -> list[Step]:
    """As in layer normalization: each total of a row takes the row and the total before."""
    draft.note("pipeline: rows that are read again")
    shape = tuple(draft.new_size(lengths) for lengths in draft.weighted(ROWS_TO_KEEP))
    kind = draft.number_kind()
    scope, (row,) = Scope(draft, depth=1).over(shape[:1])
    domain = reductions.all_along(scope, shape[1])
    array = draft.parameter(shape, draft.input_facts(kind))
    term = _aligned_read(domain.scope, array, kind)
    last, steps = operations.literal(term.dtype, 1), []
    for _ in range(draft.pick([1, 2, 2, 3])):
        total = reductions.reduce_pairs(domain, term, last, kind, "reduce")
        variable = draft.declare(Variable(draft.new_name("t"), shape[:1], total.facts))
        statement = code(f"let {variable.name}[{ranges([row])}] = $;\n", total)
        steps.append(Step(statement, (variable.name,)))
        last = _aligned_read(scope, variable, kind)

    value = operations.arithmetic(draft.pick("+-*"), term, last, exact=True)
    out = draft.declare(Variable(draft.new_name("out"), shape, value.facts)).name
    draft.result_names.add(out)
    (column,) = domain.indices
    steps.append(Step(code(f"{out}[{row.name}, {column.name}] = $;\n", value), (out,)))
    draft.leave_unscheduled(array.name, *(step.defines[0] for step in steps))
    if draft.chance(0.7 if column.count >= 500 else 0.2):
        draft.advice.append(_row_line(draft, out, column.name, column.count))
    return steps


def _scanned_shape(draft: Draft) -> tuple[Shape, int]:
    """With the position of the scanned axis."""
    lengths, lines = draft.weighted(SCANS)
    shape = []
    for _ in range(draft.pick([0, 1, 1, 1, 2, 2, 3, 4]) if lines > 1 else 0):
        shape.append(draft.new_size([n for n in (1, 2, 3, 4, 5, 8, 33, 40) if n <= lines]))
        lines //= draft.length(shape[-1])
    along = draft.random.randint(0, len(shape))
    shape.insert(along, draft.new_size(lengths))
    return tuple(shape), along


def scan_between_maps(draft: Draft) -> list[Step]:
    draft.note("pipeline: a scan between maps")
    (shape, along), kind = _scanned_shape(draft), draft.number_kind()
    source = draft.parameter(shape, draft.input_facts(kind))
    scope, indices = top_scope(draft).shallow().over(shape)

    def map_of(variable: Variable) -> Step:
        own, other = _aligned_read(scope, variable, kind), scope.draw(kind)
        value = operations.arithmetic(draft.pick("+-*"), own, other, exact=True)
        return define(draft, shape, indices, value, "map")

    steps = [map_of(source)] if draft.chance(0.5) else []
    terms = _defined_by(draft, steps[0]) if steps else source
    domain = reductions.scan_domain(scope, indices[along])
    point = [*indices[:along], *domain.indices, *indices[along + 1 :]]
    term = reductions.operand(domain.scope, terms, point, kind)
    total = reductions.reduce_pairs(domain, term, domain.scope.draw(kind), kind, "scan")
    steps.append(define(draft, shape, indices, total, "scan"))
    if draft.chance(0.5):
        steps.append(map_of(_defined_by(draft, steps[-1])))
    draft.uses[steps[-1].defines[0]].add("scan")
    return steps


def long_filter(draft: Draft) -> list[Step]:
    draft.note("pipeline: long filter")
    scope, indices = top_scope(draft).shallow().over(_scanned_shape(draft)[0][:3])
    value, condition = scope.draw(draft.kind()), scope.draw(Kind.BOOL)
    name = draft.declare(Variable(draft.new_name("out"), (), value.facts, is_filtered=True)).name
    draft.result_names.add(name)
    return [Step(code(f"{name} = [$ for {ranges(indices)} if $];\n", value, condition), (name,))]


def many_axes(draft: Draft) -> list[Step]:
    """A permutation of more axes than a grid has."""
    draft.note("pipeline: permutation of many axes")
    rank = draft.pick([4, 4, 4, 5, 5, 6, 7, 8])
    small = (1, 2, 3, 5) if rank < 6 else (1, 2, 2)
    *outer, last = [draft.new_size(small) for _ in range(rank - 2)] + [
        draft.new_size((8, 9, 20, 33)) for _ in range(2)
    ]
    kind = draft.number_kind()
    source = draft.parameter((*draft.shuffled(outer), last), draft.input_facts(kind))
    draft.uses[source.name].add("transposed")
    shape = (*draft.shuffled([*outer[:-1], last]), outer[-1])
    if draft.chance(0.25):
        shape = tuple(draft.shuffled(shape))
    scope, indices = top_scope(draft).shallow().over(shape)
    point = [scope.indices_over(axis)[0] for axis in source.shape]
    value = reductions.operand(scope, source, point, kind)
    if draft.chance(0.4):
        value = operations.arithmetic("+", value, scope.draw(kind), exact=True)
    step = define(draft, shape, indices, value, "map")
    draft.index_names[step.defines[0]] = ["batch", *names(dict.fromkeys([point[-1], indices[-1]]))]
    return [step]


def short_axes(draft: Draft) -> list[Step]:
    """A permutation of channels and other short axes among long ones."""
    draft.note("pipeline: permutation of short axes")
    axes = [draft.new_size((2, 3, 4, 5, 7, 33)) for _ in range(draft.pick([1, 1, 2]))]
    axes += [draft.new_size((9, 32, 70, 131)), *([draft.new_size((3, 16, 21))] * draft.chance(0.7))]
    kind = draft.number_kind()
    source = draft.parameter(tuple(draft.shuffled(axes)), draft.input_facts(kind))
    draft.uses[source.name].add("transposed")
    shape = tuple(draft.shuffled(axes))
    scope, indices = top_scope(draft).shallow().over(shape)
    point = [scope.indices_over(axis)[0] for axis in source.shape]
    step = define(draft, shape, indices, reductions.operand(scope, source, point, kind), "map")
    draft.leave_unscheduled(source.name, step.defines[0], chance=0.6)
    return [step]


def long_window(draft: Draft) -> list[Step]:
    """Too many taps to unroll. It takes symbolic sizes, or 6,144 points on 16 multiprocessors."""
    draft.note("pipeline: long window")
    lengths, taps = draft.weighted(WINDOWS)
    shape, kind = tuple(draft.new_size(one) for one in lengths), draft.number_kind()
    source = draft.parameter(shape, draft.input_facts(kind))
    weights = draft.parameter(tuple(map(fixed, taps)), draft.input_facts(kind))
    scope, indices = Scope(draft, depth=1).over(shape)
    inner, terms = scope.over(weights.shape)
    draft.work += 4 * inner.repeats
    at = names(indices)
    for back, term in enumerate(reversed(terms), 1):
        at[-back] += f" {draft.pick('++-')} ({term.name} - {term.count // 2})"
    value = reads.bordered(source, reads.choose_border(scope, source), joined(at))
    weight = reductions.operand(inner, weights, terms, kind)
    domain = reductions.Domain(inner, terms, code(ranges(terms)), draft.volume(weights.shape))
    total = reductions.reduce_pairs(
        domain, reads.adapted(inner, value, kind), weight, kind, "reduce"
    )
    step = define(draft, shape, indices, total, "reduction")
    draft.leave_unscheduled(source.name, weights.name, step.defines[0], chance=0.6)
    return [step]


def image_batch(draft: Draft) -> list[Step]:
    """A stencil over images with channels, or one that takes every second point."""
    draft.note("pipeline: a batch of images")
    channels = [fixed(draft.pick([2, 3, 4]))] * draft.chance(0.6)
    shape = (*map(draft.new_size, [(1, 2, 5), (3, 18, 35), (1, 21, 70)]), *channels)
    kind, stride = draft.number_kind(), draft.pick([1, 2]) if channels else 2
    source = draft.parameter(shape, draft.input_facts(kind))
    scope, indices = Scope(draft, depth=1).over(shape)
    border, value = reads.choose_border(scope, source), scope.draw(kind)
    for _ in range(draft.pick([3, 5])):
        at = names(indices)
        for axis in (1, 2):
            at[axis] = f"{stride} * {at[axis]} + {draft.random.randint(-2, 2)}"
        term = reads.adapted(scope, reads.bordered(source, border, joined(at)), kind)
        value = operations.arithmetic(draft.pick("+-"), value, term, exact=True)
    step = define(draft, shape, indices, value, "map")
    draft.leave_unscheduled(source.name, step.defines[0], chance=0.5)
    return [step]


def filtered_texture(draft: Draft) -> list[Step]:
    """Nothing else may sample the image, since the hardware's weights have only 8 bits."""
    draft.note("pipeline: filtered texture")
    shape = tuple(draft.new_size((1, 2, 9, 33)) for _ in range(draft.pick([1, 2, 2, 3])))
    scope, indices = Scope(draft).over(shape)
    image = draft.parameter(shape, operations.small_room(F32, 8))
    border = reads.choose_border(scope, image)
    at = joined(f"f32({index.name}) * {draft.pick([0.75, 1.25])} - 1.5" for index in indices)
    known = facts.blurred(image.facts, 16 * len(shape) / 256)
    draft.variables[image.name] = replace(image, is_private=True)
    options = ("place texture(filter) (parameter)",)
    draft.advice.append(ScheduleLine(f"place {image.name} texture(filter);", image.name, options))
    name = draft.declare(Variable(draft.new_name("t"), shape, known)).name
    statement = code(f"let {name}[{ranges(indices)}] = sample({image.name}.{border}, $);\n", at)
    return [Step(statement, (name,))]
