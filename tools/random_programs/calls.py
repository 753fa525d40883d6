"""Draws the ways to pass values: defaults, tuples and sub-arrays, also of the entry point."""

from dataclasses import replace

from . import blocks, facts, operations, reads, reductions
from .definitions import draw_shape
from .draft import Draft, Kind, Scope, names, ranges
from .dtypes import BOOL, DType
from .facts import Facts
from .program import Default, Extent, Step, Variable, fixed
from .source import Code, Expr, OwnDeclaration, code, declaration, expr, joined


def _default(draft: Draft, dtype: DType) -> tuple[str, Facts]:
    """Its text, and its value."""
    if dtype == BOOL:
        return draft.pick([("true", Facts(BOOL, 1, 1)), ("false", Facts(BOOL, 0, 0))])
    choices: list[tuple[str, float]] = [("0", 0), ("3", 3), ("2 * 4 - 1", 7)]
    choices += [("-2", -2)] * dtype.is_signed + [("0.5", 0.5), ("-1.25", -1.25)] * dtype.is_float
    text, number = draft.pick(choices)
    return text, facts.constant(dtype, number)


def defaulted_parameter(scope: Scope, kind: Kind) -> Expr:
    """Of the entry point. If it is left out, its facts say just what it must be."""
    draft = scope.draft
    given = replace(draft.input_facts(kind), finite=True)
    (text, known), is_taken = _default(draft, given.dtype), draft.chance(0.5)
    draft.note(f"default: of the entry point, {'left out' if is_taken else 'given'}")
    parameter = draft.parameter((), known if is_taken else given)
    draft.declare(replace(parameter, default=Default(text, is_taken)))
    return expr(parameter.facts, parameter.name)


def _optional(scope: Scope, kind: Kind, is_given: bool) -> tuple[Variable, Code, list[Expr]]:
    """A parameter of a helper, its declaration, and its argument if it gets one."""
    draft = scope.draft
    draft.note(f"default: of a function, {'given' if is_given else 'left out'}")
    room = blocks.variable_room(scope, kind)
    text, known = _default(draft, room.dtype)
    default = code(text)
    if draft.chance(0.3):
        draft.note("default: a const")
        constant = draft.numbered("K")
        default = code(f"${constant}", declaration(f"const {constant} = {text};"))
    parameter = Variable(draft.numbered("d"), (), room if is_given else known)
    arguments = [blocks.draw_into(scope.shallow(), room)] if is_given else []
    return parameter, code(f"{parameter} = $", default), arguments


def defaulted_call(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    count = draft.pick([1, 2, 2])
    given = draft.random.randint(0, count)
    optional = [_optional(scope, kind, at < given) for at in range(count)]
    value = scope.draw(kind)
    parameters, arguments = blocks.captured(scope, value.names())
    for parameter, _, _ in optional:
        operand = expr(parameter.facts, parameter.name)
        value = operations.arithmetic(draft.pick("+-*"), value, operand, kind is Kind.EXACT)
    name = draft.numbered("helper")
    head = joined([*filter(None, [parameters]), *(text for _, text, _ in optional)])
    passed = joined([*filter(None, [arguments]), *(one for *_, some in optional for one in some)])
    function = declaration(f"fn {name}($) = $;", head, value)
    own = [parameter.name for parameter, _, _ in optional]
    return expr(value.facts, f"${name}($)", function, passed, binds=own)


def named_results(scope: Scope, kind: Kind) -> Expr:
    """A function that assigns two results, which its caller gets as a tuple."""
    draft = scope.draft
    draft.note("function: several results")
    values = [scope.draw(kind) for _ in range(2)]
    results = [Variable(draft.numbered("v"), (), value.facts) for value in values]
    parameters, arguments = blocks.captured(scope, joined(values).names())
    name, body = draft.numbered("helper"), "".join(f"{result.name} = $;\n" for result in results)
    head = f"fn {name}({parameters}) -> ({', '.join(map(str, results))})"
    call = code(f"${name}({arguments})", declaration(f"{head} {{\n{body}}}", *values))
    return operations.taken_apart(draft, call, [value.facts for value in values])


def named_tuple(scope: Scope, kind: Kind) -> Expr:
    """It is named, opened into variables, and those are swapped."""
    draft = scope.draft
    draft.note("block: tuple")
    room = blocks.variable_room(scope, kind)
    pair, a, b = (draft.numbered("v") for _ in range(3))
    template = f"{{\nlet {pair} = ($, $);\nvar ({a}, {b}) = {pair};\n"
    template += f"if $ {{ ({a}, {b}) = ({b}, {a}); }}\n{a}\n}}"
    members = [blocks.draw_into(scope, room) for _ in range(2)]
    return expr(room, template, *members, scope.shallow().draw(Kind.BOOL))


def row_function_step(draft: Draft) -> Step:
    """Each element passes a row to a function, which gives a small array."""
    draft.note("function: of a sub-array, giving an array")
    kind, shape = draft.number_kind(), draw_shape(draft, range(1, 3), 3000)
    scope, indices = Scope(draft, depth=1).over(shape)
    axis = draft.extent(min(scope.room, 30))
    array = draft.parameter((*shape, axis), replace(draft.input_facts(kind), finite=True))
    draft.uses[array.name].add("read")
    row = Variable(draft.numbered("v"), (axis,), array.facts)
    domain = reductions.all_along(scope, axis)
    total = reductions.sum_of(domain, reductions.operand(scope, row, domain.indices, kind), kind)
    name = draft.numbered("helper")
    parameter = f"{row.name}: {row.dtype}[{axis}]"
    function = declaration(f"fn {name}({parameter}) = [$, {total.dtype}(1)];", Code(total.parts))
    known = facts.either(total.facts, facts.constant(total.dtype, 1))
    call = code(f"${name}({array.name}[{', '.join(names(indices))}])", function)
    result = draft.declare(Variable(draft.new_name("t"), (*shape, fixed(2)), known))
    draft.uses[result.name].add("map")
    return Step(code(f"let {result.name}[{ranges(indices)}] = $;\n", call), (result.name,))


def tuple_parameter_step(draft: Draft) -> Step:
    draft.note("entry point: tuple parameter")
    owner, opened = draft.numbered("x"), []
    for _ in range(draft.pick([2, 2, 3])):
        shape, known = draw_shape(draft, range(3)), draft.input_facts(draft.kind())
        opened.append(draft.declare(Variable(draft.new_name("t"), shape, known)))
    for at, variable in enumerate(opened):
        draft.declare(replace(variable, name=f"{owner}_{at}", owner=owner, is_private=True))
    defined = tuple(variable.name for variable in opened)
    return Step(code(f"let ({', '.join(defined)}) = {owner};\n"), defined)


def constant_shape_step(draft: Draft) -> Step:
    """A parameter's extent is a `const` of the entry point's file, which names another."""
    draft.note("shape: a const")
    length, kind = draft.pick([1, 3, 4, 33]), draft.number_kind()
    first, own = draft.numbered("K"), draft.numbered("K")
    constant = OwnDeclaration(
        (f"const {own} = ", declaration(f"const {first} = {length - 1};"), f"{first} + 1;")
    )
    shape = (draft.extent(1000), fixed(length))
    array = draft.parameter((shape[0], Extent(offset=length, label=own)), draft.input_facts(kind))
    draft.declare(replace(array, is_private=True))
    scope, indices = Scope(draft).over(shape)
    draft.uses[array.name].add("read")
    value = reads.adapted(
        scope, expr(array.facts, f"{array.name}[$]", joined(names(indices))), kind
    )
    result = draft.declare(Variable(draft.new_name("t"), shape, value.facts))
    statement = code(f"$let {result.name}[{ranges(indices)}] = $;\n", constant, value)
    return Step(statement, (result.name,))
