"""Draws calls of the standard library."""

from . import facts, operations, reads, smooth
from .draft import Kind, Scope
from .dtypes import F32, I64, U32
from .facts import Facts
from .smooth import Smooth
from .source import Code, Expr, code, expr, importing, joined

# By the file, and the call on an f32.
ROUNDED = {
    ("activations", "leaky_relu($)"): Smooth((-16, 16), (-1, 16), 1),
    ("activations", "elu($)"): Smooth((-8, 8), (-1, 8), 1, calls=2),
    ("activations", "elu($, 2)"): Smooth((-8, 8), (-2, 8), 2, calls=2),
    ("activations", "sigmoid($)"): Smooth((-8, 8), (0, 1), 0.25, calls=3),
    ("activations", "silu($)"): Smooth((-8, 8), (-1, 8), 1.25, calls=4),
    ("activations", "softplus($)"): Smooth((-8, 8), (0, 9), 1, calls=3),
    ("activations", "gelu($)"): Smooth((-4, 4), (-1, 4), 1.25, calls=3),
    ("activations", "gelu_tanh($)"): Smooth((-3, 3), (-1, 3), 1.25, calls=4),
    ("complex", "cabs(($, 3))"): Smooth((-16, 16), (3, 17), 1),
    ("complex", "carg((2, $))"): Smooth((-16, 16), (-2, 2), 0.5),
    ("complex", "cimag(polar(2, $))"): Smooth((-3, 3), (-2, 2), 2, calls=2),
    ("complex", "creal(cexp((0.5, $)))"): Smooth((-3, 3), (-2, 2), 2, calls=3),
    ("complex", "creal(clog(($, 2)))"): Smooth((-16, 16), (0, 3), 0.25, calls=2),
    ("complex", "creal(csqrt(($, 2)))"): Smooth((-4, 4), (0, 3), 0.5, calls=4),
    ("complex", "cimag(cdiv(($, 1), (2, 1)))"): Smooth((-4, 4), (-4, 4), 0.25, calls=4),
}
# On numbers whose parts are quarters from -8 to 8.
COMPLEX = {
    "cadd($, $)": Facts(F32, -16, 16, 2),
    "csub($, conj($))": Facts(F32, -16, 16, 2),
    "cmul($, $)": Facts(F32, -128, 128, 4),
    "cscale($, cnorm($))": Facts(F32, -1024, 1024, 6),
}
UNIFORM = Facts(F32, 0, 1, fraction=24)
GENERATOR_WORK = 120  # The operations of Philox.


def _from(scope: Scope, module: str, value: Expr) -> Expr:
    scope.draft.note(f"import: std/{module}.hd")
    call = Code(value.parts, value.binds)  # It cannot stand without its import.
    return expr(value.facts, "$$", importing(f"std/{module}.hd"), call)


def _small(scope: Scope) -> Expr:
    return operations.fitted(scope.draw(Kind.EXACT), operations.small_room(F32, 8))


def _rectified(scope: Scope) -> Expr:
    template, known = scope.draft.pick(
        [("relu($)", Facts(F32, 0, 8, 2)), ("leaky_relu($, 0.25)", Facts(F32, -2, 8, 4))]
    )
    return _from(scope, "activations", expr(known, template, _small(scope)))


def _complex(scope: Scope) -> Expr:
    template = scope.draft.pick(list(COMPLEX))
    numbers = [code("($, $)", _small(scope), _small(scope.shallow())) for _ in range(2)]
    part = scope.draft.pick(["creal", "cimag"])
    return _from(scope, "complex", expr(COMPLEX[template], f"{part}({template})", *numbers))


def _position(scope: Scope) -> Code:
    """A seed, a stream and an index."""
    scope.draft.work += GENERATOR_WORK * scope.repeats
    at: list[str | Code] = [index.name for index in scope.indices[-2:]]
    while len(at) < 3:
        at.insert(0, operations.cast(scope.shallow().draw(Kind.INTEGER), I64))
    return joined(at)


def _random(scope: Scope, kind: Kind) -> Expr:
    draft, at = scope.draft, _position(scope)
    if kind is Kind.INTEGER:
        members = [facts.any_integer(U32)] * 4
        value = operations.taken_apart(draft, code("random_bits($)", at), members)
    elif kind is Kind.EXACT:
        value = expr(UNIFORM, "uniform($)", at)
    else:  # A logarithm, a root, a cosine and their product.
        known = Facts(F32, -6, 6)
        value = expr(facts.blurred(known, 4 * smooth.library_error(scope, known)), "normal($)", at)
    return _from(scope, "random", value)


def library_call(scope: Scope, kind: Kind) -> Expr:
    draft = scope.draft
    if scope.room >= GENERATOR_WORK // 4 and draft.chance(0.35):
        return _random(scope, kind)
    if kind is not Kind.REAL or draft.chance(0.15):
        return reads.adapted(scope, draft.pick([_rectified, _complex])(scope), kind)
    module, template = draft.pick(list(ROUNDED))
    argument = operations.cast(operations.bounded(scope.draw(kind)), F32)
    return _from(
        scope, module, smooth.applied(scope, template, ROUNDED[module, template], argument)
    )
