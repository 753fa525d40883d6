"""Draws statements with the shapes and sizes at which the planner tiles, fuses and stages."""

from . import blocks, operations, reads, reductions
from .definitions import arithmetic_kind, define, definition, top_scope
from .draft import Draft, Kind, Scope, ranges
from .program import Shape, Step, Variable, fixed
from .source import Expr, code, expr

# The planner shares a reduction among threads from 65 terms on. On 16 multiprocessors, it tiles
# a contraction of 2,048 results, and gives each thread a whole reduction from 16,384 results on.
LONG_ROWS = (65, 67, 96, 128, 129, 260)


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
