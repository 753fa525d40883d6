"""Draws matrix products and their relatives, in the shapes that decide how they are computed."""

import math
from dataclasses import dataclass, replace

from . import facts, operations, reads, reductions
from .definitions import define, definition, through_function
from .draft import Draft, Index, Kind, Scope, names, ranges
from .dtypes import BF16, F16, F32, I64, DType
from .program import ScheduleLine, Shape, Step, Variable
from .source import Code, Expr, code, expr, joined

Lengths = tuple[int, ...]


@dataclass(frozen=True)
class Form:
    """The lengths that each axis may have."""

    name: str
    rows: tuple[Lengths, ...]
    columns: tuple[Lengths, ...]
    terms: tuple[Lengths, ...]
    batch: tuple[Lengths, ...] = ()


SIDE = (17, 24, 32, 33, 48)
FEW_TERMS = (16, 17, 24, 32, 40)
FORMS = {
    Form("one tile", (SIDE,), (SIDE,), ((16, 23, 64, 65, 100),)): 3.0,
    Form("several tiles", ((65, 128, 132),), ((68, 129, 136),), (FEW_TERMS,)): 2,
    Form("many terms", ((17, 20),), ((18, 24),), ((200, 333, 1024, 1030),)): 2,
    Form("few rows", ((2, 3, 8, 16),), ((33, 260, 300),), ((16, 50, 132),)): 1,
    Form("few columns", ((40, 257, 300),), ((2, 4, 5, 15),), ((16, 50, 132),)): 1,
    Form("batched", (SIDE,), (SIDE,), (FEW_TERMS,), ((1, 2, 5),)): 1.5,
    # More tiles than a GPU holds blocks, so that a block on tensor cores takes several.
    Form("many batches", ((17,),), ((17, 18),), ((16,),), ((40, 70, 270),)): 0.4,
    Form("merged axes", ((2, 3), (8, 11)), ((3, 4), (5, 8)), ((2, 4), (8, 9)), ((2, 3),)): 1.5,
    Form("merged rows", ((2, 5), (9, 12)), (SIDE,), (FEW_TERMS,)): 1,
    Form("batch of many terms", ((17,),), ((18,),), ((600, 1030),), ((2, 3),)): 0.4,
    Form("merged batches", ((17, 20),), ((18, 24),), (FEW_TERMS,), ((2, 3), (2,))): 0.5,
}
RESPELLINGS = ("under a condition", "nested sums", "two products")
# The reduced axis of each is its columns.
SEARCHES = {
    Form("few rows, many columns", ((1, 2, 3, 8),), ((300, 1024, 2500),), ((16, 32, 33),)): 3.0,
    Form("many rows", ((130, 256, 300),), ((8, 17, 32, 40),), (FEW_TERMS,)): 2,
    Form("several tiles", ((33, 64, 70),), ((129, 136, 260),), ((16, 24, 32),)): 2,
    Form("many terms", (SIDE,), (SIDE,), ((65, 72, 128, 136),)): 2,
    Form("merged rows", ((2, 3), (9, 16)), ((33, 64, 130),), (FEW_TERMS,)): 1,
}
SEARCH_REDUCERS = ("argmin", "argmin", "argmax", "argmax", "min", "max", "sum")


def _new_shape(draft: Draft, axes: tuple[Lengths, ...]) -> Shape:
    return tuple(draft.new_size(lengths) for lengths in axes)


def _subscripts(scope: Scope, array: Variable, indices: list[Index], term: Index) -> Code:
    """With the brackets. One subscript may be gathered, or slide along with the term."""
    draft = scope.draft
    at: list[str | Code] = list(names(indices))
    axis = draft.random.randrange(len(indices))
    index, extent = indices[axis], array.shape[axis]
    if draft.chance(0.1) and draft.require(extent):
        draft.note("contraction: gathered operand")
        table = draft.parameter((extent,), draft.input_facts(Kind.INTEGER))
        at[axis] = f"i64({table.name}[{index.name}]) % {extent}"
    elif draft.chance(0.1):
        draft.note("contraction: sliding operand")
        at[axis] = f"{index.name} + {term.name} - 3"
        return code(f".{reads.choose_border(scope, array)}[$]", joined(at))
    return code("[$]", joined(at))


def _factor(scope: Scope, indices: list[Index], kind: Kind, dtype: DType | None) -> Expr:
    """If `dtype` is set, the factor has it, and so few bits that tensor cores do not round it."""
    draft, term = scope.draft, indices[-1]
    known = replace(draft.input_facts(kind), finite=True)
    if dtype and draft.chance(0.8):
        known = operations.small_room(dtype, 8)
    indices = draft.shuffled(indices) if draft.chance(0.5) else indices
    array = draft.parameter(reductions.shape_of(indices), known)
    draft.uses[array.name].update(["read", "contracted"])
    draft.leave_unscheduled(array.name, chance=0.75)
    subscripts = _subscripts(scope, array, indices, term)
    value = expr(facts.or_zero(known), f"{array.name}$", subscripts)
    if draft.chance(0.15):
        draft.note("contraction: computed operand")
        value = operations.with_number("-", operations.tamed(value), 1)
    return operations.cast(operations.tamed(value), dtype) if dtype else value


def _operands(
    scope: Scope, form: Form, kind: Kind, dtype: DType | None = None
) -> tuple[reductions.Domain, Expr, Expr]:
    draft = scope.draft
    draft.note(f"contraction: {form.name}")
    shape = _new_shape(draft, form.terms)
    inner, terms = scope.over(shape)
    is_filled = all(draft.require(axis) for axis in shape)
    count = math.prod(term.count for term in terms)
    domain = reductions.Domain(inner, terms, code(ranges(terms)), count, not is_filled)
    draft.work += 4 * inner.repeats

    first_column = len(scope.indices) - len(form.columns)
    batch = [index for index in scope.indices[: len(form.batch)] if draft.chance(0.8)]
    left = _factor(inner, [*scope.indices[:first_column], *terms], kind, dtype)
    right = _factor(inner, [*batch, *scope.indices[first_column:], *terms], kind, dtype)
    return domain, left, right


def _result_shape(draft: Draft, form: Form) -> Shape:
    return _new_shape(draft, form.batch + form.rows + form.columns)


def _reduced(domain: reductions.Domain, left: Expr, right: Expr, kind: Kind) -> Expr:
    if domain.scope.draft.chance(0.3):
        return reductions.sum_of(domain, operations.arithmetic("*", left, right, exact=True), kind)
    return reductions.reduce_pairs(domain, left, right, kind, "contraction by")


def _filtered(
    scope: Scope, domain: reductions.Domain, left: Expr, right: Expr
) -> reductions.Domain:
    """With tests of the operands, or of the row against the column or the term."""
    draft = scope.draft
    draft.note("contraction: filtered terms")
    row, column = names(scope.indices[-2:])
    tests = [code("$ > 0", left), code("$ != 1", right), code(f"{row} < {column}")]
    tests.append(code(f"{domain.indices[-1].name} <= {row}"))
    first, second, *_ = draft.shuffled(tests)
    test = draft.pick([first, code("$ && $", first, second), code("$ || $", first, second)])
    return replace(domain, clauses=code("$ if $", domain.clauses, test), may_be_empty=True)


def contraction(draft: Draft) -> list[Step]:
    draft.note("pipeline: contraction")
    form = draft.weighted(FORMS)

    def produce(scope: Scope, kind: Kind) -> Expr:
        domain, left, right = _operands(scope, form, kind)
        if draft.chance(0.25):
            domain = _filtered(scope, domain, left, right)
        return _reduced(domain, left, right, kind)

    step = definition(draft, _result_shape(draft, form), produce, draft.number_kind(), "reduction")
    name = step.defines[0]
    draft.leave_unscheduled(name, chance=0.6)
    if len(form.rows) > 1:
        draft.index_names[name] = ["row", "column"][: len(form.columns)]
    return [step]


def _bounded_by_results(scope: Scope, term: Index) -> Code:
    """A part of the terms that follows the rows or columns, as a range or as a filter."""
    draft = scope.draft

    def line() -> str:
        index, offset = draft.pick(scope.indices[-3:]).name, draft.pick([0, 0, 1, 5, 20, 40])
        slopes = [f"{index} + {offset}", f"{index} - {offset}", f"2 * {index} + {offset}"]
        return draft.pick([*slopes, f"{term.extent} - {index}"])

    start_count, end_count = draft.pick([(0, 1), (0, 1), (1, 0), (1, 1), (0, 2), (2, 1)])
    starts, ends = [line() for _ in range(start_count)], [line() for _ in range(end_count)]
    if draft.chance(0.3):
        draft.note("contraction: bounds as a filter")
        tests = [f"{term.name} >= {start}" for start in starts]
        tests += [f"{term.name} {draft.pick(['<', '<='])} {end}" for end in ends]
        return code(f"{ranges([term])} if {' && '.join(tests)}")
    draft.note("contraction: bounds as a range")
    start = f"max(0, {', '.join(starts)})" if starts else "0"
    end = f"min({term.extent}, {', '.join(ends)})" if ends else term.extent
    return code(f"{term.name} in {start}..{end}")


def triangular_product(draft: Draft) -> list[Step]:
    """Also bands, and other parts of the terms that straight lines bound."""
    draft.note("pipeline: triangular product")
    form = draft.weighted({form: share for form, share in FORMS.items() if len(form.terms) == 1})

    def produce(scope: Scope, kind: Kind) -> Expr:
        domain, left, right = _operands(scope, form, kind)
        clauses = _bounded_by_results(scope, domain.indices[0])
        return _reduced(replace(domain, clauses=clauses, may_be_empty=True), left, right, kind)

    step = definition(draft, _result_shape(draft, form), produce, draft.number_kind(), "reduction")
    draft.leave_unscheduled(step.defines[0], chance=0.6)
    return [step]


def _plain_product(scope: Scope, terms: Shape, kind: Kind, dtype: DType | None = None) -> Expr:
    """Over the scope's last two indices. Each axis of the terms has a sum of its own."""
    domains = [reductions.all_along(scope, terms[0])]
    domains += [reductions.all_along(domains[0].scope, axis) for axis in terms[1:]]
    inner, own = domains[-1].scope, [domain.indices[0] for domain in domains]
    scope.draft.work += 4 * inner.repeats
    left = _factor(inner, [*scope.indices[:-1], *own], kind, dtype)
    right = _factor(inner, [scope.indices[-1], *own], kind, dtype)
    value = (
        operations.binary("*", left, right)
        if dtype
        else operations.arithmetic("*", left, right, exact=True)
    )
    for domain in reversed(domains):
        value = reductions.sum_of(domain, value, kind)
    return value


def respelt_product(draft: Draft) -> list[Step]:
    """Under a condition, as nested sums, or beside another product."""
    way = draft.pick(RESPELLINGS)
    draft.note(f"contraction: {way}")
    dtype = draft.pick([F16, BF16]) if way == "two products" or draft.chance(0.3) else None

    def produce(scope: Scope, kind: Kind) -> Expr:
        lengths = (FEW_TERMS, (2, 3)) if way == "nested sums" else ((16, 40, 65, 72),)
        terms = _new_shape(draft, lengths)
        product = _plain_product(scope, terms, kind, dtype)
        if way == "two products":
            other = _plain_product(scope, terms, kind, dtype)
            return operations.arithmetic("-", product, other, exact=True)
        if way == "under a condition":
            return operations.selected(scope.draw(Kind.BOOL), product, scope.draw(kind))
        return product

    kind = Kind.EXACT if dtype else draft.number_kind()
    step = definition(draft, _new_shape(draft, (SIDE, SIDE)), produce, kind, "reduction")
    draft.leave_unscheduled(step.defines[0], chance=0.7)
    return [step]


def reduced_product(draft: Draft) -> list[Step]:
    """As in finding the nearest centre. A line that names the inner index folds the columns."""
    draft.note("pipeline: a reduction of a contraction")
    shape = _new_shape(draft, draft.pick([((1, 19, 40, 70),), ((2, 3), (5, 11))]))
    columns, terms = _new_shape(draft, ((0, 1, 5, 17, 32, 67), (65, 68, 96)))
    scope, indices = Scope(draft, depth=1).over(shape)
    kind, domain = draft.number_kind(), reductions.all_along(scope, columns)
    product = _plain_product(domain.scope, (terms,), kind)
    total = reductions.reduce_pairs(domain, product, domain.scope.draw(kind), kind, "reduce")
    step = define(draft, shape, indices, total, "reduction")
    name, row, column = step.defines[0], indices[-1].name, domain.indices[0].name
    draft.leave_unscheduled(name, chance=0.8)
    if draft.chance(0.6) and product.binds:
        across, down = draft.pick([(16, 4), (1, 32), (5, 3), (64, 2)])
        text = f"launch {name} block({column}: {across}, {row}: {down}) "
        text += f"items({column}: {draft.pick([1, 2, 4])}, {row}: 2, {product.binds[0]}: 8);"
        options = ("launch block (by name)", "launch items (by name)")
        draft.advice.append(ScheduleLine(text, name, options))
    return [step]


def _stored_operand(scope: Scope, indices: list[Index], dtype: DType) -> Expr:
    """Its values are few, so that there are ties and that long sums stay exact."""
    draft = scope.draft
    limit, fraction = draft.pick([(1, 0), (4, 0), (4, 1)])
    indices = indices[::-1] if draft.chance(0.2) else indices
    array = draft.parameter(
        reductions.shape_of(indices), facts.Facts(dtype, -limit, limit, fraction)
    )
    draft.uses[array.name].add("contracted")
    draft.leave_unscheduled(array.name)
    return reductions.operand(scope, array, indices, Kind.EXACT)


def _score(scope: Scope, terms: Shape, dtype: DType) -> Expr:
    """Of a row against a column, which is the scope's last index."""
    draft = scope.draft
    *rows, column = scope.indices
    if draft.chance(0.2):
        score = _plain_product(scope, terms, Kind.EXACT, dtype)
    else:
        domain = reductions.all_along(scope, terms[0])
        draft.work += 4 * domain.scope.repeats
        left = _stored_operand(domain.scope, [*rows, *domain.indices], dtype)
        right = _stored_operand(domain.scope, [column, *domain.indices], dtype)
        score = reductions.sum_of(domain, operations.binary("*", left, right), Kind.EXACT)
    if draft.chance(0.3):
        score = operations.arithmetic("*", operations.literal(F32, -2), score, exact=True)
    if draft.chance(0.7):
        draft.note("search: a bias for each column")
        bias = _stored_operand(scope, [column], draft.pick([F32, dtype]))
        score = operations.arithmetic("+", score, bias, exact=True)
    return score


def column_search(draft: Draft) -> list[Step]:
    """`argmin(sum(a[i, d] * b[c, d] for d < dim) + bias[c] for c < k)` and its relatives."""
    form, name = draft.weighted(SEARCHES), draft.pick(SEARCH_REDUCERS)
    dtype = draft.pick([F16, F16, BF16, BF16, F32])
    draft.note("pipeline: a search among columns")
    for construct in (form.name, f"by {name}", f"in {dtype}"):
        draft.note(f"search: {construct}")
    shape = _new_shape(draft, form.rows)
    scope, indices = Scope(draft, depth=1).over(shape)
    domain = reductions.all_along(scope, draft.new_size(form.columns[0]))
    score = _score(domain.scope, _new_shape(draft, form.terms), dtype)
    if name == "sum":
        total = reductions.sum_of(domain, score, Kind.EXACT)
    else:
        known = facts.Facts(I64, 0, domain.count - 1) if name.startswith("arg") else score.facts
        total = domain.call(known, f"{name}($", score)
    step = define(draft, shape, indices, total, "reduction")
    draft.leave_unscheduled(step.defines[0])
    return [step]


def tensor_product(draft: Draft) -> list[Step]:
    """The product is in a function of its own if it needs `math tf32`, which would round others."""
    form = draft.weighted(FORMS)
    dtype = draft.pick([F16, BF16, F32])
    draft.note(f"pipeline: product of {'tf32' if dtype == F32 else dtype}")
    shape = _result_shape(draft, form)

    def produce(scope: Scope, kind: Kind) -> Expr:
        domain, left, right = _operands(scope, form, kind, dtype)
        return reductions.sum_of(domain, operations.binary("*", left, right), kind)

    if dtype != F32:
        steps = [definition(draft, shape, produce, Kind.EXACT, "reduction")]
    else:
        scope, indices = Scope(draft).over(shape)
        value, point = produce(scope, Kind.EXACT), ", ".join(names(indices))
        product = Variable(draft.new_name("t"), shape, value.facts)
        assignment = code(f"{product.name}[{point}] = $;\n", value)
        call = through_function(draft, product, assignment, is_result=False, schedule="math tf32;")
        draft.uses[draft.declare(product).name].add("read")
        total = expr(product.facts, f"{product.name}[{point}]")
        total = operations.arithmetic("+", total, scope.draw(Kind.EXACT), exact=True)
        steps = [Step(call, (product.name,)), define(draft, shape, indices, total, "map")]
    draft.leave_unscheduled(*(step.defines[0] for step in steps))
    return steps
