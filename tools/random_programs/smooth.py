"""Draws the functions whose results are rounded, and bounds their errors."""

from dataclasses import dataclass

from . import facts, operations
from .draft import Kind, Scope
from .facts import Facts
from .source import Expr, expr


@dataclass(frozen=True)
class Smooth:
    """A function, with a domain on which its values and its slope are bounded."""

    domain: tuple[float, float]
    values: tuple[float, float]
    slope: float
    calls: int = 1  # Its error is at most that of so many built-ins with such values.


SMOOTH = {
    "sqrt($)": Smooth((0.25, 64), (0.5, 8), 1),
    "rsqrt($)": Smooth((0.25, 64), (0.125, 2), 4),
    "cbrt($)": Smooth((0.25, 64), (0.6, 4), 1),
    "exp($)": Smooth((-8, 3), (0, 21), 21),
    "exp2($)": Smooth((-8, 4), (0, 16), 12),
    "expm1($)": Smooth((-8, 3), (-1, 20), 21),
    "log($)": Smooth((0.25, 64), (-2, 5), 4),
    "log2($)": Smooth((0.25, 64), (-2, 6), 6),
    "log10($)": Smooth((0.25, 64), (-1, 2), 2),
    "log1p($)": Smooth((-0.5, 64), (-1, 5), 2),
    "pow($, 1.5)": Smooth((0.25, 9), (0, 27), 5),
    "pow($, 2)": Smooth((-4, 4), (0, 16), 8),
    "sin($)": Smooth((-32, 32), (-1, 1), 1),
    "cos($)": Smooth((-32, 32), (-1, 1), 1),
    "tan($)": Smooth((-1, 1), (-2, 2), 4),
    "asin($)": Smooth((-0.75, 0.75), (-1, 1), 2),
    "acos($)": Smooth((-0.75, 0.75), (0, 3), 2),
    "atan($)": Smooth((-1000, 1000), (-2, 2), 1),
    "atan2($, 2)": Smooth((-1000, 1000), (-2, 2), 1),
    "sinh($)": Smooth((-3, 3), (-11, 11), 11),
    "cosh($)": Smooth((-3, 3), (1, 11), 11),
    "tanh($)": Smooth((-1000, 1000), (-1, 1), 1),
    "erf($)": Smooth((-1000, 1000), (-1, 1), 2),
    "erfc($)": Smooth((-1000, 1000), (0, 2), 2),
    "hypot($, 3)": Smooth((-16, 16), (3, 17), 1),
}
LIBRARY_ULPS = 16
FAST_MATH_ERROR = 2.0**-10


def library_error(scope: Scope, result: Facts) -> float:
    if scope.draft.fast_math:
        return FAST_MATH_ERROR * result.magnitude + 1e-30
    return LIBRARY_ULPS * facts.rounding_error(result.dtype, result.magnitude)


def applied(scope: Scope, template: str, function: Smooth, argument: Expr) -> Expr:
    value = operations.clamped(argument, *function.domain)
    result = Facts(value.dtype.computed, *function.values, error=function.slope * value.facts.error)
    error = function.calls * library_error(scope, result)
    return expr(facts.blurred(result, error), template, value)


def built_in(scope: Scope, kind: Kind) -> Expr:
    scope.draft.note("operator: transcendental")
    template = scope.draft.pick(list(SMOOTH))
    return applied(scope, template, SMOOTH[template], scope.draw(kind))
