"""Draws statements that define a whole array or a scalar."""

from collections.abc import Callable
from dataclasses import replace

from . import blocks, facts, operations, reads, reductions
from .draft import MOST_ELEMENTS, Draft, Index, Kind, Scope, names, ranges
from .dtypes import BF16, F16, F32
from .program import Extent, Shape, Step, Variable, fixed
from .source import Code, Expr, code, declaration, expr, joined


def top_scope(draft: Draft) -> Scope:
    return Scope(draft, depth=draft.pick([2, 2, 3, 3, 3, 4]))


def _derived(draft: Draft, axis: Extent) -> Extent:
    """An extent such as `n - 2`, `n / 2` or `2 * n`."""
    if not axis.is_bare:
        return axis
    derived = draft.pick(
        [
            *(replace(axis, offset=offset) for offset in (-1, -2, 1)),
            *(replace(axis, divisor=divisor) for divisor in (2, 3)),
            replace(axis, scale=2),
        ]
    )
    if not draft.require(derived, 0):
        return axis
    draft.note("shape: computed extent")
    return derived


def _varied(draft: Draft, shape: list[Extent]) -> list[Extent]:
    at = draft.random.randrange(len(shape))
    change = draft.weighted({"none": 10, "shuffle": 2, "drop": 2, "add": 2, "derive": 3, "flat": 1})
    if change == "shuffle":
        return draft.shuffled(shape)
    if change == "drop":
        del shape[at]
    elif change == "add":
        shape.insert(at, draft.extent(MOST_ELEMENTS // draft.volume(shape)))
    elif change == "derive":
        shape[at] = _derived(draft, shape[at])
    elif change == "flat" and len(shape) > 1 and shape[-2].is_bare and shape[-1].is_bare:
        shape[-2:] = [Extent(shape[-2].sizes + shape[-1].sizes)]
    return shape


def draw_shape(draft: Draft, ranks: range = range(5), most: int = MOST_ELEMENTS) -> Shape:
    """Mostly close to that of a recent array, so that statements feed each other."""
    arrays = [variable for variable in draft.variables.values() if variable.shape]
    if arrays and draft.chance(0.85):
        # The new array may be made in a file that does not see the label's constant.
        shape = _varied(draft, [replace(axis, label="") for axis in draft.pick(arrays[-4:]).shape])
        if len(shape) in ranks and draft.volume(shape) <= most:
            return tuple(shape)
    rank = draft.weighted({rank: (1, 6, 8, 3, 1.5)[rank] for rank in ranks})
    shape = []
    for _ in range(rank):
        room = most // draft.volume(shape)
        axis = draft.extent(room)
        shape.append(draft.extent(room) if axis in shape else axis)
    return tuple(draft.shuffled(shape))


def subscripted(name: str, subscripts: str) -> str:
    return f"{name}[{subscripts}]" if subscripts else name


def _stored(draft: Draft, value: Expr) -> Expr:
    """Sometimes in another type, as when a sum of bytes becomes a byte again."""
    if not value.facts.finite or draft.chance(0.8):
        return value
    return operations.cast(value, draft.dtype(Kind.exactly(value.dtype)))


def define(draft: Draft, shape: Shape, indices: list[Index], value: Expr, use: str) -> Step:
    """As a `let`, as a result, or through a function of its own."""
    is_result = draft.chance(0.2)
    name = draft.new_name("out" if is_result else "t")
    known, annotation = value.facts, ""
    if known.dtype == F32 and known.magnitude < operations.LARGEST_F16 and draft.chance(0.08):
        known = facts.converted(known, draft.pick([F16, BF16]))  # Storing rounds without a cast.
        annotation = f": {known.dtype}"
    variable = Variable(name, shape, known)
    assignment = code(f"{subscripted(name, ', '.join(names(indices)))} = $;\n", value)
    if shape and draft.chance(0.12):
        statement = through_function(draft, variable, assignment, is_result)
    elif is_result:
        statement = assignment
    else:
        statement = code(f"let {subscripted(name, ranges(indices))}{annotation} = $;\n", value)
        draft.uses[name].add(use)
    draft.declare(variable)
    draft.index_names[name] = names(indices) + list(value.binds if use == "reduction" else ())
    if is_result:
        draft.result_names.add(name)
    return Step(statement, (name,))


def through_function(
    draft: Draft, variable: Variable, assignment: Code, is_result: bool, schedule: str = ""
) -> Code:
    draft.note("function: on arrays")
    name = draft.numbered("stage")
    used = assignment.names().union(*(axis.sizes for axis in variable.shape))
    parameters, arguments = blocks.captured(Scope(draft), used)
    lines = f"\nschedule {name} {{ {schedule} }}" if schedule else ""
    function = declaration(f"fn {name}({parameters}) -> ({variable}) {{\n$}}{lines}", assignment)
    return code(f"${'' if is_result else 'let '}{variable.name} = {name}({arguments});\n", function)


def definition(
    draft: Draft, shape: Shape, produce: Callable[[Scope, Kind], Expr], kind: Kind, use: str
) -> Step:
    scope, indices = top_scope(draft).over(shape)
    value = produce(scope, kind)
    if use != "map" and value.facts.finite and kind is not Kind.BOOL and draft.chance(0.3):
        draft.note("statement: reduction with an epilogue")
        other = scope.shallow().draw(kind)
        value = operations.arithmetic(draft.pick("+-*"), value, other, kind is Kind.EXACT)
        use = "epilogue"
    return define(draft, shape, indices, _stored(draft, value), use)


def arithmetic_kind(draft: Draft) -> Kind:
    return draft.pick([Kind.EXACT, Kind.EXACT, Kind.INTEGER, Kind.REAL])


def map_step(draft: Draft) -> Step:
    draft.note("statement: map")
    return definition(draft, draw_shape(draft), Scope.draw, draft.kind(), "map")


def transpose_step(draft: Draft) -> Step:
    draft.note("statement: transpose")
    source = reads.choose_variable(Scope(draft), Kind.REAL, range(2, 5))
    _, indices = Scope(draft).over(source.shape)
    draft.uses[source.name].update(["read", "transposed"])
    value = expr(source.facts, subscripted(source.name, ", ".join(names(indices))))
    moved = indices[::-1] if draft.chance(0.6) else draft.shuffled(indices)
    shape = tuple(index.extent for index in moved if index.extent)
    return define(draft, shape, moved, value, "map")


def stencil_step(draft: Draft) -> Step:
    produce = draft.pick([reads.stencil, reads.stencil, reductions.window, reductions.window])
    shape = draw_shape(draft, range(1, 5), MOST_ELEMENTS // 2)
    return definition(draft, shape, produce, arithmetic_kind(draft), "map")


def reduction_step(draft: Draft) -> Step:
    """Takes some axes away from an array's shape."""
    draft.note("statement: reduction")
    full = draw_shape(draft, range(1, 5))
    shape = tuple(axis for axis in full if draft.chance(0.6))[: len(full) - 1]

    def produce(scope: Scope, kind: Kind) -> Expr:
        if draft.chance(0.15):
            return reductions.whole_array(scope, kind)
        return reductions.reduce_over(reductions.any_domain(scope), kind)

    return definition(draft, shape, produce, draft.kind(), "reduction")


def contraction_step(draft: Draft) -> Step:
    shape = draw_shape(draft, range(1, 4) if draft.chance(0.3) else range(2, 4), 20_000)
    return definition(draft, shape, reductions.contraction, arithmetic_kind(draft), "reduction")


def scan_step(draft: Draft) -> Step:
    def produce(scope: Scope, kind: Kind) -> Expr:
        domain = reductions.scan_domain(scope, draft.pick(scope.indices))
        return reductions.reduce_over(domain, kind, "scan")

    return definition(draft, draw_shape(draft, range(1, 5)), produce, draft.kind(), "scan")


def _declare_let(draft: Draft, shape: Shape, value: Expr) -> str:
    name = draft.declare(Variable(draft.new_name("t"), shape, value.facts)).name
    draft.uses[name].add("map")
    return name


def tuple_step(draft: Draft) -> Step:
    draft.note("statement: several arrays at once")
    shape = draw_shape(draft)
    scope, indices = top_scope(draft).over(shape)
    values = [scope.draw(draft.kind()) for _ in range(2)]
    defined = tuple(_declare_let(draft, shape, value) for value in values)
    target = subscripted(f"({', '.join(defined)})", ranges(indices))
    return Step(code(f"let {target} = ($);\n", joined(values)), defined)


def channels_step(draft: Draft) -> Step:
    """`let rgb[i < n] = [r, g, b];`"""
    draft.note("statement: array value appends an axis")
    shape = draw_shape(draft, range(4), MOST_ELEMENTS // 4)
    scope, indices = top_scope(draft).shallow().over(shape)
    kind = arithmetic_kind(draft)
    dtype = draft.dtype(kind)
    items = [operations.cast(scope.draw(kind), dtype) for _ in range(draft.pick([2, 3, 4]))]
    known = items[0].facts
    for item in items:
        known = facts.either(known, item.facts)
    name = _declare_let(draft, (*shape, fixed(len(items))), expr(known, ""))
    return Step(code(f"let {subscripted(name, ranges(indices))} = [$];\n", joined(items)), (name,))


def elementwise_step(draft: Draft) -> Step:
    """`let z = a * x + y;`"""
    scope = top_scope(draft)
    first = reads.choose_variable(scope, Kind.REAL, range(1, 5))
    peers = [v for v in scope.variables() if v.shape == first.shape and v.facts.finite]
    peers = [variable for variable in peers if variable.dtype.bits > 1]
    if not peers:
        return map_step(draft)
    draft.note("statement: operators on whole arrays")
    value = reads.element(scope, draft.pick(peers), axes=0)
    for _ in range(draft.pick([1, 2, 3])):
        if draft.chance(0.6):
            other = reads.element(scope, draft.pick(peers), axes=0)
        else:
            other = scope.shallow().draw(Kind.exactly(value.dtype))
        if other.dtype.is_float != value.dtype.is_float:
            value, other = operations.cast(value, F32), operations.cast(other, F32)
        exact = value.facts.exact and other.facts.exact
        value = operations.arithmetic(draft.pick("+-*"), value, other, exact)
    name = _declare_let(draft, peers[0].shape, value)
    return Step(code(f"let {name} = $;\n", value), (name,))


def filter_step(draft: Draft) -> Step:
    draft.note("statement: filter")
    scope, indices = top_scope(draft).over(draw_shape(draft, range(1, 3)))
    value, condition = _stored(draft, scope.draw(draft.kind())), scope.draw(Kind.BOOL)
    name = draft.declare(Variable(draft.new_name("out"), (), value.facts, is_filtered=True)).name
    draft.result_names.add(name)
    statement = code(f"{name} = [$ for {ranges(indices)} if $];\n", value, condition)
    if draft.chance(0.25):
        draft.note("function: a filter")
        statement = through_function(draft, draft.variables[name], statement, is_result=True)
    return Step(statement, (name,))


def assert_step(draft: Draft) -> Step:
    """One that holds."""
    draft.note("statement: assert")
    value = operations.tamed(top_scope(draft).draw(Kind.INTEGER), 100)
    return Step(code("assert $ <= 100;\n", value))


def print_step(draft: Draft) -> Step:
    draft.note("statement: print")
    shape = draw_shape(draft, range(3), 12)
    scope, indices = top_scope(draft).over(shape)
    value = scope.draw(draft.number_kind())
    name = _declare_let(draft, shape, value)
    target = subscripted(name, ranges(indices))
    return Step(code(f'let {target} = print("%", $);\n', value), (name,))


def copy_out(variable: Variable, name: str) -> tuple[Variable, Step]:
    """A result that shows the variable."""
    return replace(variable, name=name), Step(code(f"{name} = {variable.name};\n"), (name,))
