"""A generated program with its sizes and schedule, and its text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .dtypes import DType
from .facts import Facts
from .source import Code, Declaration, indented, names_in


@dataclass(frozen=True)
class Extent:
    """(product of sizes * scale + offset) / divisor. It never grows when a size shrinks."""

    sizes: tuple[str, ...] = ()
    offset: int = 0
    scale: int = 1
    divisor: int = 1

    def __str__(self) -> str:
        if not self.sizes:
            return str(self.offset)
        if self.is_bare:
            return self.sizes[0]
        text = " * ".join(self.sizes if self.scale == 1 else (str(self.scale), *self.sizes))
        if self.offset:
            text += f" {'+' if self.offset > 0 else '-'} {abs(self.offset)}"
        return f"({text})" if self.divisor == 1 else f"(({text}) / {self.divisor})"

    @property
    def is_bare(self) -> bool:
        return len(self.sizes) == 1 and self == Extent(self.sizes)

    def value(self, sizes: Mapping[str, int]) -> int:
        product = math.prod(sizes[name] for name in self.sizes) if self.sizes else 0
        return (product * self.scale + self.offset) // self.divisor


Shape = tuple[Extent, ...]


def fixed(length: int) -> Extent:
    return Extent(offset=length)


@dataclass(frozen=True)
class Variable:
    name: str
    shape: Shape
    facts: Facts
    is_filtered: bool = False
    is_one_hot: bool = False  # An input that is all zeros but for a single one.
    is_private: bool = False  # Only the step that declared it may read it.

    @property
    def dtype(self) -> DType:
        return self.facts.dtype

    def __str__(self) -> str:
        axes = "?" if self.is_filtered else ", ".join(map(str, self.shape))
        return f"{self.name}: {self.dtype}" + (f"[{axes}]" if axes else "")


@dataclass(frozen=True)
class Step:
    """Statements of the entry function that stand or fall together."""

    code: Code
    defines: tuple[str, ...] = ()
    faults: bool = False


@dataclass(frozen=True)
class ScheduleLine:
    text: str
    subject: str | None
    options: tuple[str, ...]  # What the report counts.


@dataclass(frozen=True)
class Program:
    seed: int
    name: str
    sizes: Mapping[str, int]
    least_extents: Mapping[Extent, int]  # What the sizes must keep to, or the program faults.
    variables: Mapping[str, Variable]
    result_names: frozenset[str]
    steps: tuple[Step, ...]
    schedule: tuple[ScheduleLine, ...]
    constructs: frozenset[str]
    architecture: str  # Of the simulated GPU.
    is_symbolic: bool  # Whether it runs the kernels that serve all sizes.

    @property
    def faults(self) -> bool:
        return any(step.faults for step in self.steps)

    def defined(self) -> list[str]:
        return [name for step in self.steps for name in step.defines]

    def body(self) -> str:
        return "".join(str(step.code) for step in self.steps)

    def parameters(self) -> list[Variable]:
        """Whatever the steps use but do not define."""
        free = names_in(self.body()).difference(self.defined())
        return [variable for name, variable in self.variables.items() if name in free]

    def results(self) -> list[Variable]:
        return [self.variables[name] for name in self.defined() if name in self.result_names]

    def used_sizes(self) -> dict[str, int]:
        ports = " ".join(map(str, self.parameters() + self.results()))
        used = names_in(self.body()) | names_in(ports)
        return {name: value for name, value in self.sizes.items() if name in used}

    def functions_text(self) -> str:
        nodes = (node for step in self.steps for node in step.code.walk())
        helpers = dict.fromkeys(str(node) for node in nodes if isinstance(node, Declaration))
        parameters = self.parameters()
        sizes = [f"{name}: size" for name in undeclared_sizes(self.used_sizes(), parameters)]
        inputs = ", ".join([*map(str, parameters), *sizes])
        outputs = ", ".join(map(str, self.results()))
        entry = f"fn {self.name}({inputs}) -> ({outputs}) {{\n{self.body()}}}"
        return indented("\n\n".join([*helpers, entry]))

    def schedule_text(self) -> str:
        lines = "".join(f"  {line.text}\n" for line in self.schedule)
        return f"schedule {self.name} {{\n{lines}}}\n" if lines else ""

    def text(self) -> str:
        return self.functions_text() + self.schedule_text()


def undeclared_sizes(sizes: Iterable[str], parameters: Sequence[Variable]) -> list[str]:
    """Those that must be `size` parameters, since no shape declares them."""
    bare = {axis for parameter in parameters for axis in parameter.shape}
    return [name for name in sizes if Extent((name,)) not in bare]
