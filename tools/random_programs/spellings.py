"""Draws the rarer forms of literals, expressions and statements."""

from dataclasses import replace

from . import blocks, facts, operations, reads, updates
from .definitions import define, draw_shape, subscripted, top_scope
from .draft import MOST_ELEMENTS, Draft, Kind, Scope, names, ranges
from .dtypes import BF16, F16, F32, F64, I16, I32, I64, U8, U32, U64
from .facts import Facts
from .program import Shape, Step, Variable, fixed
from .source import Code, Expr, code, declaration, expr, joined, removable

INTEGER_LITERALS = {"0x1f": ("hexadecimal", 31), "(7 / 2 + -7 % 5)": ("arithmetic", 6)}
FLOAT_LITERALS = {"25e-2": ("exponent", 0.25), "(3 / 2.0 - 1)": ("arithmetic", 0.5)}
# A source, and a type that takes it without a cast.
WIDENINGS = ((U8, I16), (U8, U64), (I32, I64), (U32, I64), (I16, F32), (F32, F64), (F32, BF16))


def literal(scope: Scope, kind: Kind) -> Expr:
    """It adopts the type of the other operand."""
    draft = scope.draft
    value = operations.promoted(operations.tamed(scope.draw(Kind.EXACT if kind.is_float else kind)))
    if kind is Kind.REAL and draft.chance(0.7):
        draft.note("literal: pi")
        pi = Facts(value.dtype, 3, 4, error=facts.rounding_error(value.dtype, 4))
        return expr(facts.multiplied(value.facts, pi), "($ * pi)", value)
    if kind.is_float and draft.chance(0.35):
        draft.note("literal: inf, nan")
        rare = code(f"($ ? $ : {draft.pick(['inf', '-inf', 'nan'])})", scope.draw(Kind.BOOL), value)
        known = replace(value.facts, finite=False)
        return operations.finite(expr(known, "$", rare), draft.numbered("v"))
    texts = FLOAT_LITERALS if kind.is_float else INTEGER_LITERALS
    text = draft.pick(list(texts))
    draft.note(f"literal: {texts[text][0]}")
    return expr(operations.with_number("*", value, texts[text][1]).facts, f"($ * {text})", value)


def scaled_index(scope: Scope, kind: Kind) -> Expr:
    """`0.5 * i` has no type of its own."""
    value = operations.promoted(operations.tamed(scope.draw(Kind.EXACT)))
    if not scope.indices:
        return value
    scope.draft.note("literal: times an index")
    index = scope.draft.pick(scope.indices)
    half = facts.computed(value.dtype, index.low / 2, index.high / 2, fraction=1)
    total = expr(facts.added(value.facts, half), f"($ + 0.5 * {index.name})", value)
    return total if total.facts.exact or kind is Kind.REAL else value


def unbracketed(scope: Scope, _: Kind) -> Expr:
    scope.draft.note("operator: precedence")
    a, b, c, d = (operations.fitted(scope.draw(Kind.INTEGER), Facts(I32, 0, 7)) for _ in range(4))
    template, known = scope.draft.pick(
        [
            ("($ - $ * $ - $)", Facts(I32, -56, 7)),
            ("($ << 1 + $ % 2 | $ & $)", Facts(I32, 0, 31)),
            ("($ & 1 == 0 || $ < 3 && $ ^ 1 > 2 ? $ : 9)", Facts(I32, 0, 9)),
        ]
    )
    return expr(known, template, a, b, c, d)


def many_operands(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: min, max of several")
    room = blocks.variable_room(scope, kind)
    operands = joined(blocks.draw_into(scope, room) for _ in range(scope.draft.pick([3, 4])))
    return expr(room, f"{scope.draft.pick(['min', 'max'])}($)", operands)


def nested_literal(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("block: nested array literal")
    room = blocks.variable_room(scope, kind)
    items = [blocks.draw_into(scope.shallow(), room) for _ in range(4)]
    at = [reads.computed_subscript(scope, fixed(2)) for _ in range(2)]
    return expr(room, "[[$, $], [$, $]][$, $]", *items, *at)


def asserted(scope: Scope, kind: Kind) -> Expr:
    """After an assert that holds."""
    scope.draft.note("block: assert")
    tested, value = operations.tamed(scope.shallow().draw(Kind.INTEGER), 100), scope.draw(kind)
    return expr(value.facts, "{ assert $ <= 100; $ }", tested, value)


def _array(draft: Draft, shape: Shape, known: Facts) -> Expr:
    """All of a new parameter."""
    array = draft.parameter(shape, known)
    draft.uses[array.name].add("read")
    return expr(known, array.name)


def _let(draft: Draft, shape: Shape, known: Facts, rest: Code) -> Step:
    """`rest` follows the name."""
    name = draft.declare(Variable(draft.new_name("t"), shape, known)).name
    draft.uses[name].add("map")
    return Step(code(f"let {name}$;\n", rest), (name,))


def temporaries_step(draft: Draft) -> Step:
    """Reduces an expression of sub-arrays, as in `sum(x[i] * y[i])`."""
    full = draw_shape(draft, range(1, 4))
    shape = full[: draft.random.randrange(len(full))]
    _, indices = Scope(draft).over(shape)
    way = draft.pick(["sum", "prod", "reduce"])
    draft.note(f"reduce over: a temporary, by {way}")
    room = operations.small_room(draft.pick([I32, F32]) if way == "sum" else I32, 8)
    rows = [subscripted(str(_array(draft, full, room)), ", ".join(names(indices))) for _ in "ab"]
    product = f"{rows[0]} * {rows[1]}"
    draft.work += 3 * draft.volume(full)
    total = facts.summed(Facts(F32, -64, 64, 4), draft.volume(full[len(shape) :]))
    if way == "reduce":
        combiner = declaration("fn last_i32(a: i32, b: i32) = b != 0 ? b : a;")
        value = expr(Facts(I32, -64, 64), f"$reduce(last_i32, 0, {product})", combiner)
    elif way == "prod":
        value = expr(facts.any_integer(I64), f"prod({product} | 1)")
    else:
        value = expr(total if room.dtype == F32 else facts.any_integer(I64), f"sum({product})")
    return define(draft, shape, indices, value, "reduction")


def array_choice_step(draft: Draft) -> Step:
    """`?:` and built-ins on whole arrays."""
    shape, room = draw_shape(draft, range(1, 4)), operations.small_room(draft.pick([I32, F32]), 8)
    a, b = (str(_array(draft, shape, room)) for _ in range(2))
    if draft.chance(0.5):
        draft.note("statement: ?: on arrays")
        condition = code(f"{a} < {b}")
    else:
        draft.note("statement: a scalar picks an array")
        condition = top_scope(draft).draw(Kind.BOOL)
    other = draft.pick([f"abs({b})", f"max({a}, {b})", f"clamp({b}, 0, 3)", f"-{b}"])
    return _let(draft, shape, room, code(f" = $ ? {a} : {other}", condition))


def typed_step(draft: Draft) -> Step:
    """The type of a `let` converts its value, and its shape spreads a scalar."""
    source, dtype = draft.pick(WIDENINGS)
    value = operations.fitted(
        top_scope(draft).draw(Kind.exactly(source)), operations.small_room(source, 30)
    )
    if draft.chance(0.2):
        draft.note("cast: implicit bool to number")
        value = top_scope(draft).draw(Kind.BOOL)
    shape = draw_shape(draft, range(1, 3)) if draft.chance(0.5) else ()
    draft.note("statement: a scalar fills a typed let" if shape else "statement: typed let")
    declared = subscripted(str(dtype), ", ".join(map(str, shape)))
    known = facts.converted(value.facts, dtype)
    return _let(draft, shape, known, code(f": {declared} = $", value))


def typed_pair_step(draft: Draft) -> Step:
    draft.note("statement: several arrays with an element type")
    shape, dtype = draw_shape(draft, range(1, 4)), draft.pick([F16, BF16, F64])
    scope, indices = top_scope(draft).over(shape)
    values = [blocks.draw_into(scope, operations.small_room(F32, 100)) for _ in range(2)]
    arrays = [Variable(draft.new_name("t"), shape, facts.converted(v.facts, dtype)) for v in values]
    defined = tuple(draft.declare(array).name for array in arrays)
    target = f"({', '.join(defined)})[{ranges(indices)}]: {dtype}"
    return Step(code(f"let {target} = ($);\n", joined(values)), defined)


def _compound(scope: Scope, target: Variable) -> tuple[Facts, Code]:
    """With the target's facts after it, whether or not it is left out."""
    draft = scope.draft
    operator = draft.pick(["+", "-", "*", "/", "min", "max"])
    draft.note(f"update: {operator}=")
    inner, indices = scope.over(target.shape if draft.chance(0.7) else ())
    value = blocks.draw_into(inner, operations.small_room(target.dtype, 8))
    old = expr(target.facts, target.name)
    if operator in ("min", "max"):
        known = operations.extreme(operator, old, value).facts
    elif operator == "/" and target.dtype.is_float:  # No stand-in may replace this divisor.
        known = operations.with_number("*", old, 0.5).facts
        return facts.either(target.facts, known), removable(f"{target.name} /= 2;\n")
    else:
        known = operations.binary(operator, old, value).facts
    statement = removable(f"{subscripted(target.name, ranges(indices))} {operator}= $;\n", value)
    return facts.either(target.facts, known), statement


def compound_step(draft: Draft) -> Step:
    """So few that the values stay exact."""
    room = operations.small_room(draft.pick([I32, I64, U32, F32, F64]), 32)
    target, start = updates.start_array(draft, draw_shape(draft, range(4)), room)
    statements = [start]
    for _ in range(draft.pick([1, 2, 3])):
        known, statement = _compound(top_scope(draft).at_depth(2), target)
        target = draft.declare(replace(target, facts=known))
        statements.append(statement)
    assert target.facts.exact
    return updates.finish(draft, [target], statements)


def sub_array_step(draft: Draft) -> Step:
    """Assigns rows, from rows of the target itself or of another array, or from a scalar."""
    draft.note("update: sub-array")
    shape = draw_shape(draft, range(2, 4), MOST_ELEMENTS // 2)
    room = blocks.variable_room(Scope(draft), draft.number_kind())
    target, start = updates.start_array(draft, shape, room)
    scope, (row,) = top_scope(draft).shallow().over(shape[:1])
    source = target.name if draft.chance(0.5) else str(_array(draft, shape, room))
    rows = f"{row.name} in 1..{row.extent}"
    statements = [removable(f"{target.name}[{rows}] = {source}[{row.name} - 1];\n")]
    if draft.chance(0.5):
        box = f"{row.name} < {row.extent} / 2"
        statements.append(removable(f"{target.name}[{box}] = $;\n", blocks.draw_into(scope, room)))
    if draft.chance(0.5) and draft.require(shape[0]):
        statements.append(removable(f"{target.name}[0] = {source}[{row.extent} - 1];\n"))
    return updates.finish(draft, [target], [start, *draft.shuffled(statements)])
