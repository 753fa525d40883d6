"""The state of a program while it is drawn, and what is in scope at one place in it."""

from __future__ import annotations

import enum
import itertools
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from . import dtypes, facts
from .dtypes import DType
from .facts import Facts
from .program import Extent, ScheduleLine, Shape, Variable, fixed
from .source import Expr, expr

T = TypeVar("T")

MOST_ELEMENTS = 110_000  # In one array.
MOST_REPEATS = 330_000  # Of one expression.
MOST_WORK = 3_000_000  # Once a program has cost this many operations, it only finishes up.
MOST_PARAMETERS = 7

INDEX_NAMES = ("i", "j", "k", "l", "p", "q", "r", "s")
AWKWARD_NAMES = (
    *("class", "NAN", "threadIdx", "y1", "exp", "stream", "new", "linux", "EOF", "blockDim", "int"),
    *("float", "sum", "heddle", "std", "this", "tile", "block", "grid", "lane", "shared", "errno"),
    *("NULL", "warpSize", "index", "fault", "item", "return", "_", "__x", "half", "uint", "dim3"),
)


class Kind(enum.Enum):
    """What an expression must be. All but REAL are the same on every device."""

    BOOL = enum.auto()
    INTEGER = enum.auto()
    EXACT = enum.auto()  # A float.
    REAL = enum.auto()  # Any float.

    @property
    def is_float(self) -> bool:
        return self in (Kind.EXACT, Kind.REAL)

    def matches(self, dtype: DType) -> bool:
        return self.is_float == dtype.is_float and (self is Kind.BOOL) == (dtype == dtypes.BOOL)

    @staticmethod
    def exactly(dtype: DType) -> Kind:
        return next(kind for kind in Kind if kind.matches(dtype))


@dataclass(frozen=True)
class Index:
    name: str
    low: int
    high: int
    extent: Extent | None = None  # It is a valid subscript for an axis of this extent.

    @property
    def count(self) -> int:
        return self.high - self.low + 1

    def value(self) -> Expr:
        return expr(Facts(dtypes.I64, self.low, self.high), self.name)


class Draft:
    def __init__(
        self, seed: int, draw_expression: Callable[[Scope, Kind], Expr], allows_headers: bool
    ) -> None:
        self.allows_headers = allows_headers
        self.random = random.Random(seed)
        self.draw_expression = draw_expression
        self.sizes: dict[str, int] = {}
        self.least_extents: dict[Extent, int] = {}
        self.variables: dict[str, Variable] = {}
        self.parameter_names: list[str] = []
        self.result_names: set[str] = set()
        self.constructs: set[str] = set()
        self.uses: defaultdict[str, set[str]] = defaultdict(set)  # Hints for the schedule.
        self.index_names: dict[str, list[str]] = {}  # Of the statement that defines each array.
        self.advice: list[ScheduleLine] = []  # Lines that only their statement knows how to draw.
        self.unscheduled: set[str] = set()  # Arrays that get no other line.
        self.work = 0
        self.fast_math = self.chance(0.08)
        self._awkward = self.shuffled(AWKWARD_NAMES) if self.chance(0.3) else []
        self._numbers = itertools.count()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.random.choice(choices)

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.random.sample(items, len(items))

    def note(self, construct: str) -> None:
        self.constructs.add(construct)

    def leave_unscheduled(self, *arrays: str, chance: float = 0.9) -> None:
        """Some strategies give way to almost any schedule line, and would seldom be reached."""
        if self.chance(chance):
            self.unscheduled.update(arrays)

    def numbered(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def new_name(self, stem: str) -> str:
        if self._awkward and self.chance(0.4):
            self.note("name: awkward")
            return self._awkward.pop()
        return self.numbered(stem)

    def kind(self) -> Kind:
        return self.weighted({Kind.EXACT: 8, Kind.INTEGER: 7, Kind.REAL: 4, Kind.BOOL: 1})

    def number_kind(self) -> Kind:
        return self.pick([Kind.INTEGER, Kind.EXACT])

    def dtype(self, kind: Kind) -> DType:
        if kind is Kind.BOOL:
            return dtypes.BOOL
        return self.pick(dtypes.FLOATS if kind.is_float else dtypes.INTEGERS)

    def length(self, extent: Extent) -> int:
        return extent.value(self.sizes)

    def volume(self, shape: Iterable[Extent]) -> int:
        """Counts an empty axis as one element, since the other axes may still be walked."""
        return math.prod(max(self.length(axis), 1) for axis in shape)

    def require(self, extent: Extent, least: int = 1) -> bool:
        """Whether the extent is that long. If so, it stays so while the program is shrunk."""
        if self.length(extent) < least:
            return False
        self.least_extents[extent] = max(least, self.least_extents.get(extent, 0))
        return True

    def extent(self, most: int) -> Extent:
        sizes = [name for name, value in self.sizes.items() if value <= most]
        if sizes and self.chance(0.85):
            return Extent((self.pick(sizes),))
        return fixed(max(1, min(most, self.pick([1, 2, 3, 3, 4, 4, 5, 8, 16, 33]))))

    def new_size(self, values: Sequence[int]) -> Extent:
        name = self.numbered("n")
        self.sizes[name] = self.pick(values)
        return Extent((name,))

    def declare(self, variable: Variable) -> Variable:
        self.variables[variable.name] = variable
        self.note(f"type: {variable.dtype}")
        self.note(f"rank: {len(variable.shape)}")
        return variable

    def parameter(self, shape: Shape, known: Facts, is_one_hot: bool = False) -> Variable:
        self.parameter_names.append(self.new_name("x"))
        return self.declare(Variable(self.parameter_names[-1], shape, known, is_one_hot=is_one_hot))

    def input_facts(self, kind: Kind) -> Facts:
        dtype = self.dtype(kind)
        if not dtype.is_float:
            if dtype.bits == 1 or self.chance(0.4 if dtype.bits < 32 else 0.15):
                return facts.any_integer(dtype)
            high = self.pick([1, 3, 9, 100])
            return Facts(dtype, -high if dtype.is_signed and self.chance(0.7) else 0, high)
        if kind is Kind.REAL and self.chance(0.5):
            return Facts(dtype, -1, 1, dtype.precision - 1)
        low, high = self.pick([(-2, 2), (-4, 4), (0, 8), (-8, 8), (-8, 0)])
        return Facts(dtype, low, high, self.pick([0, 1, 2]), finite=self.chance(0.92))


@dataclass(frozen=True)
class Scope:
    draft: Draft
    depth: int = 0  # How much deeper the expression may nest.
    repeats: int = 1  # How often the code here runs.
    indices: tuple[Index, ...] = ()
    hidden: tuple[str, ...] = ()  # Indices that are in scope but must not be used.
    locals: tuple[Variable, ...] = ()
    draw_instead: Callable[[Scope, Kind], Expr] | None = None  # Of an arbitrary expression.

    @property
    def room(self) -> int:
        """How many iterations a loop here may have."""
        most = MOST_REPEATS if self.draft.work < MOST_WORK else MOST_REPEATS // 10
        return max(most // self.repeats, 1)

    def draw(self, kind: Kind) -> Expr:
        """A finite scalar, one level further down."""
        self.draft.work += self.repeats
        draw = self.draw_instead or self.draft.draw_expression
        return draw(replace(self, depth=self.depth - 1, draw_instead=None), kind)

    def at_depth(self, depth: int) -> Scope:
        return replace(self, depth=depth)

    def shallow(self) -> Scope:
        return self.at_depth(min(self.depth, 1))

    def variables(self) -> list[Variable]:
        known = (*self.draft.variables.values(), *self.locals)
        return [v for v in known if not (v.is_filtered or v.is_private)]

    def indices_over(self, extent: Extent) -> list[Index]:
        return [index for index in self.indices if index.extent == extent]

    def with_local(self, variable: Variable) -> Scope:
        return replace(self, locals=(*self.locals, variable))

    def repeated(self, count: int) -> Scope:
        return replace(self, repeats=self.repeats * max(count, 1))

    def with_index(self, low: int, high: int, extent: Extent | None = None) -> tuple[Scope, Index]:
        taken = {*self.hidden, *(index.name for index in self.indices)}
        name = next((name for name in INDEX_NAMES if name not in taken), None)
        if name is None or self.draft.chance(0.1):
            name = self.draft.new_name("at")
        index = Index(name, low, max(low, high), extent)
        return replace(self.repeated(index.count), indices=(*self.indices, index)), index

    def over(self, shape: Iterable[Extent]) -> tuple[Scope, list[Index]]:
        """With a new index for each axis."""
        scope, indices = self, []
        for axis in shape:
            scope, index = scope.with_index(0, self.draft.length(axis) - 1, axis)
            indices.append(index)
        return scope, indices


def ranges(indices: Iterable[Index]) -> str:
    return ", ".join(f"{index.name} < {index.extent}" for index in indices)


def names(indices: Iterable[Index]) -> list[str]:
    return [index.name for index in indices]
