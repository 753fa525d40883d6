"""Draws block expressions and helper functions."""

from . import facts, operations, reads
from .draft import Kind, Scope, ranges
from .dtypes import I32, I64
from .facts import Facts
from .program import Variable, fixed, undeclared_sizes
from .source import Code, Expr, code, declaration, expr, joined, names_in, removable


def variable_room(scope: Scope, kind: Kind) -> Facts:
    """Facts for a `var` that a loop assigns. Each value is fitted to them, so they always hold."""
    dtype = scope.draft.dtype(kind)
    if not dtype.is_float and scope.draft.chance(0.4):
        return facts.any_integer(dtype)
    return operations.small_room(dtype, 32 if dtype.is_float else 100)


def draw_into(scope: Scope, room: Facts) -> Expr:
    return operations.fitted(scope.draw(Kind.exactly(room.dtype)), room)


def next_value(scope: Scope, variable: Variable) -> Expr:
    """Depends on the variable's last value, so that every iteration matters."""
    kind = Kind.exactly(variable.dtype)
    old = reads.element(scope, variable)
    new = operations.arithmetic(scope.draft.pick("+-"), scope.draw(kind), old, exact=True)
    return operations.fitted(new, variable.facts)


def local_names(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    draft.note("block: let")
    lines, bound = [], []
    for _ in range(draft.pick([1, 1, 2])):
        value = scope.draw(kind)
        bound.append(draft.new_name("v"))
        lines.append(code(f"let {bound[-1]} = $;\n", value))
        scope = scope.with_local(Variable(bound[-1], (), value.facts))
    value = scope.draw(kind)
    return expr(value.facts, "{\n$$\n}", joined(lines, ""), value, binds=bound)


def _loop_body(scope: Scope, state: Variable) -> Code:
    draft = scope.draft
    lines: list[Code] = [removable(f"{state.name} = $;\n", next_value(scope, state))]
    if draft.chance(0.3):
        draft.note("block: if")
        branches = [draw_into(scope.shallow(), state.facts), next_value(scope.shallow(), state)]
        template = f"if $ {{\n{state.name} = $;\n}} else {{\n{state.name} = $;\n}}\n"
        lines.append(removable(template, scope.shallow().draw(Kind.BOOL), *branches))
    if draft.chance(0.5):
        draft.note("block: break")
        lines.append(removable("if $ { break; }\n", scope.shallow().draw(Kind.BOOL)))
    return joined(draft.shuffled(lines), "")


def loop(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    state = Variable(draft.new_name("v"), (), variable_room(scope, kind))
    start = code(f"var {state.name}: {state.dtype} = $;\n", draw_into(scope.shallow(), state.facts))
    inner, bound = scope.with_local(state), [state.name]
    trips = draft.extent(min(scope.room // 4, 300))
    if draft.chance(0.7):
        draft.note("block: for")
        inner, (index,) = inner.over([trips])
        bound.append(index.name)
        repeat = code(f"for {ranges([index])} {{\n$}}\n", _loop_body(inner, state))
    else:
        draft.note("block: while")
        count = Variable(draft.new_name("v"), (), Facts(I32, 0, draft.length(trips)))
        bound.append(count.name)
        inner = inner.with_local(count).repeated(draft.length(trips))
        repeat = code(
            f"var {count.name} = 0;\n"
            f"while {count.name} < {trips} && $ {{\n{count.name} += 1;\n$}}\n",
            inner.shallow().draw(Kind.BOOL),
            _loop_body(inner, state),
        )
    return expr(state.facts, f"{{\n$${state.name}\n}}", start, repeat, binds=bound)


def small_array(scope: Scope, kind: Kind) -> Expr:
    """An array for each element, written and read at positions that may depend on data."""
    draft = scope.draft
    axis = fixed(min(draft.pick([2, 3, 4, 9]), scope.room))
    array = Variable(draft.new_name("v"), (axis,), variable_room(scope, kind))
    inner, indices = scope.shallow().over(array.shape)
    if axis.offset <= 4 and draft.chance(0.5):
        draft.note("block: array literal")
        items = joined(draw_into(scope.shallow(), array.facts) for _ in range(axis.offset))
        lines = [code(f"var {array.name} = [$];\n", items)]
    else:
        draft.note("block: small array")
        template = f"var {array.name}[{ranges(indices)}] = $;\n"
        lines = [code(template, draw_into(inner, array.facts), binds=[indices[0].name])]
    return _use_array(scope, array, lines, kind)


def copied_array(scope: Scope, kind: Kind) -> Expr:
    axis = fixed(scope.draft.pick([1, 2, 3, 4, 9]))
    return copy_of(scope, scope.draft.parameter((axis,), variable_room(scope, kind)), kind)


def copy_of(scope: Scope, table: Variable, kind: Kind) -> Expr:
    """Each element changes its own copy of `table`, whose facts come from `variable_room`."""
    draft = scope.draft
    draft.uses[table.name].update(["read", "table"])
    array = Variable(draft.new_name("v"), table.shape, table.facts)
    if draft.chance(0.5):
        draft.note("block: var starts from an outer array")
        return _use_array(scope, array, [code(f"var {array.name} = {table.name};\n")], kind)
    draft.note("block: var is assigned an outer array")
    inner, indices = scope.shallow().over(array.shape)
    template = f"var {array.name}[{ranges(indices)}] = $;\n"
    start = code(template, draw_into(inner, array.facts), binds=[indices[0].name])
    assignment = code(f"{array.name} = {table.name};\n")
    if draft.chance(0.6):
        assignment = code("if $ {\n$}\n", scope.shallow().draw(Kind.BOOL), assignment)
    return _use_array(scope, array, [start, assignment], kind)


def guarded_literal(scope: Scope, kind: Kind) -> Expr:
    """An array literal, at a position that only a condition keeps inside it."""
    draft = scope.draft
    draft.note("block: array literal under a guard")
    room, length = variable_room(scope, kind), draft.pick([1, 2, 3, 5])
    if draft.chance(0.5):
        items = [operations.literal(room.dtype, draft.random.randrange(30)) for _ in range(length)]
    else:
        items = [draw_into(scope.shallow(), room) for _ in range(length)]
    if scope.indices and draft.chance(0.5):
        position = code(reads.shifted(draft.pick(scope.indices).name, -draft.pick([0, 1, 2])))
    else:
        position = code(f"$ % {length + 4} - 2", operations.cast(reads.position(scope), I64))
    at, other = draft.numbered("v"), draw_into(scope.shallow(), room)
    template = f"{{ let {at} = $; {at} >= 0 && {at} < {length} ? [$][{at}] : $ }}"
    return expr(room, template, position, joined(items), other, binds=[at])


def _use_array(scope: Scope, array: Variable, start: list[Code], kind: Kind) -> Expr:
    """A block that declares the array with `start`, changes some elements, and reads one."""
    (axis,), lines = array.shape, list(start)
    scope = scope.with_local(array)
    for _ in range(scope.draft.pick([0, 1, 2])):
        at, value = reads.computed_subscript(scope, axis), next_value(scope.shallow(), array)
        lines.append(removable(f"{array.name}[$] = $;\n", at, value))
    value = expr(array.facts, f"{array.name}[$]", reads.computed_subscript(scope, axis))
    value = operations.arithmetic("+", value, scope.shallow().draw(kind), kind is Kind.EXACT)
    return expr(value.facts, "{\n$$\n}", joined(lines, ""), value, binds=[array.name])


def captured(scope: Scope, used: set[str]) -> tuple[str, str]:
    """Parameters and arguments that carry the `used` names into a function, under those names."""
    variables = [variable for variable in scope.variables() if variable.name in used]
    used = used | names_in(" ".join(map(str, variables)))
    sizes = undeclared_sizes((name for name in scope.draft.sizes if name in used), variables)
    parameters = {variable.name: str(variable) for variable in variables}
    parameters |= {
        index.name: f"{index.name}: i64" for index in scope.indices if index.name in used
    }
    parameters |= {name: f"{name}: size" for name in sizes}
    return ", ".join(parameters.values()), ", ".join(parameters)


def helper_call(scope: Scope, kind: Kind) -> Expr:
    """Any expression, moved into a function of its own."""
    scope.draft.note("function: per element" if scope.indices else "function: scalar")
    value = scope.at_depth(scope.depth + 1).draw(kind)
    name = scope.draft.numbered("helper")
    parameters, arguments = captured(scope, value.names())
    function = declaration(f"fn {name}({parameters}) = $;", value)
    return expr(value.facts, f"${name}({arguments})", function)
