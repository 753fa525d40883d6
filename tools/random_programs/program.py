"""A generated program with its sizes and schedule, and its text."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from .dtypes import DType
from .facts import Facts
from .files import PATHS, SOURCE, Files
from .source import Code, indented, names_in


@dataclass(frozen=True)
class Extent:
    """(product of sizes * scale + offset) / divisor. It never grows when a size shrinks."""

    sizes: tuple[str, ...] = ()
    offset: int = 0
    scale: int = 1
    divisor: int = 1
    label: str = ""  # A constant that stands for a fixed one.

    def __str__(self) -> str:
        if not self.sizes:
            return self.label or str(self.offset)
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
class Default:
    text: str
    is_taken: bool  # Whether the caller leaves the parameter out.


@dataclass(frozen=True)
class Variable:
    name: str
    shape: Shape
    facts: Facts
    is_filtered: bool = False
    is_one_hot: bool = False  # An input that is all zeros but for a single one.
    is_private: bool = False  # Only the step that declared it may read it.
    default: Default | None = None  # Of a parameter of the entry point.
    owner: str = ""  # The entry point's tuple parameter that it is a member of.

    @property
    def dtype(self) -> DType:
        return self.facts.dtype

    @property
    def type_text(self) -> str:
        axes = "?" if self.is_filtered else ", ".join(map(str, self.shape))
        return f"{self.dtype}[{axes}]" if axes else str(self.dtype)

    def __str__(self) -> str:
        return f"{self.name}: {self.type_text}"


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
class Layout:
    """Ways to write a program that leave its meaning alone."""

    has_several_files: bool = False
    has_comments: bool = False
    has_entry_first: bool = False  # Before what it uses, and the imports.
    has_other_entry: bool = False
    joins_results: bool = False  # If they are all copies, into one expression or tuple.
    takes_size_defaults: bool = False  # `size` parameters have defaults, and are left out.
    overrides_size_defaults: bool = False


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
    layout: Layout

    @property
    def faults(self) -> bool:
        return any(step.faults for step in self.steps)

    def defined(self) -> list[str]:
        return [name for step in self.steps for name in step.defines]

    def body(self) -> str:
        return "".join(str(step.code) for step in self.steps)

    def parameters(self) -> list[Variable]:
        """Whatever the steps use but do not define."""
        used, defined = names_in(self.body()), set(self.defined())
        free = (variable for name, variable in self.variables.items() if name not in defined)
        return [variable for variable in free if (variable.owner or variable.name) in used]

    def given_parameters(self) -> list[Variable]:
        return [p for p in self.parameters() if not (p.default and p.default.is_taken)]

    def results(self) -> list[Variable]:
        return [self.variables[name] for name in self.defined() if name in self.result_names]

    def used_sizes(self) -> dict[str, int]:
        ports = " ".join(map(str, self.parameters() + self.results()))
        used = names_in(self.body()) | names_in(ports)
        return {name: value for name, value in self.sizes.items() if name in used}

    def size_parameters(self) -> list[str]:
        return undeclared_sizes(self.used_sizes(), self.parameters())

    def given_sizes(self) -> dict[str, int]:
        left_out = self.size_parameters() if self.layout.takes_size_defaults else []
        return {name: value for name, value in self.used_sizes().items() if name not in left_out}

    def _copied(self, result: Variable, step: Step) -> str | None:
        """The variable, if the step does nothing but copy one into the result."""
        copy = re.fullmatch(rf"{result.name} = (\w+);\n", str(step.code))
        source = self.variables.get(copy[1]) if copy else None
        if source is None or source.name in self.result_names:
            return None
        return source.name if source.type_text == result.type_text else None

    def joined_results(self) -> list[str]:
        """What the last steps copy into the results, if the layout makes one value of those."""
        results = self.results()
        if not self.layout.joins_results or len(results) >= len(self.steps):
            return []
        sources = [*filter(None, map(self._copied, results, self.steps[-len(results) :]))]
        return sources if len(sources) == len(results) else []

    def outer_name(self, result: Variable) -> str:
        count = len(self.joined_results())
        if count > 1:
            return f"result_{self.results().index(result)}"
        return "result" if count else result.name

    def files(self) -> Files:
        salt = self.seed if self.layout.has_several_files else None
        return Files((step.code for step in self.steps), salt)

    def _size_text(self, name: str) -> str:
        if self.layout.takes_size_defaults:
            return f"{name}: size = {self.sizes[name]}"
        other = f" = {self.sizes[name] + 1}" if self.layout.overrides_size_defaults else ""
        return f"{name}: size{other}"

    def _entry_text(self) -> str:
        sizes = map(self._size_text, self.size_parameters())
        head = f"fn {self.name}({', '.join([*_ports(self.parameters()), *sizes])})"
        if self.layout.has_comments:
            head = f"// The entry point; fn f() = 1;\n{head} /* Its results\n// follow. */"
        sources = self.joined_results()
        if not sources:
            return f"{head} -> ({', '.join(map(str, self.results()))}) {{\n{self.body()}}}"
        body = "".join(str(step.code) for step in self.steps[: -len(sources)])
        if len(sources) == 1:
            return f"{head} = {{\n{body}{sources[0]}\n}};"
        types = ", ".join(result.type_text for result in self.results())
        return f"{head} -> (result: ({types})) {{\n{body}result = ({', '.join(sources)});\n}}"

    def functions_text(self) -> str:
        others = self.files().blocks(0)
        if self.layout.has_other_entry:
            others.append("fn other_entry(x: f32[n]) = 2 * x;")
        entry = self._entry_text()
        blocks = [entry, *others[::-1]] if self.layout.has_entry_first else [*others, entry]
        return indented("\n\n".join(blocks))

    def schedule_text(self) -> str:
        lines = "".join(f"  {line.text}\n" for line in self.schedule)
        return f"schedule {self.name} {{\n{lines}}}\n" if lines else ""

    def text(self) -> str:
        return self.functions_text() + self.schedule_text()

    def texts(self) -> dict[str, str]:
        """Of all its files, by their paths."""
        files = self.files()
        imported = {path: files.blocks(at) for at, path in enumerate(PATHS) if at}
        texts = {path: indented("\n\n".join(blocks)) for path, blocks in imported.items() if blocks}
        return {SOURCE: self.text(), **texts}

    def listing(self) -> str:
        """All its files as one text, for people."""
        own, *others = self.texts().items()
        return own[1] + "".join(f"\n// In {path}:\n{text}" for path, text in others)


def _ports(variables: Iterable[Variable]) -> Iterator[str]:
    for name, group in itertools.groupby(variables, lambda one: one.owner or one.name):
        first, *others = group
        if others:
            yield f"{name}: ({', '.join(member.type_text for member in (first, *others))})"
        else:
            yield f"{first} = {first.default.text}" if first.default else str(first)


def undeclared_sizes(sizes: Iterable[str], parameters: Sequence[Variable]) -> list[str]:
    """Those that must be `size` parameters, since no shape declares them."""
    bare = {axis for parameter in parameters for axis in parameter.shape}
    return [name for name in sizes if Extent((name,)) not in bare]
