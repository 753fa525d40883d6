"""Source text as a tree, whose nodes say how the shrinker may edit them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .dtypes import DType
from .facts import Facts


@dataclass(frozen=True)
class Code:
    parts: tuple[str | Code, ...]
    binds: tuple[str, ...] = ()  # Names that exist only inside this node.

    def __str__(self) -> str:
        return "".join(str(part) for part in self.parts if not isinstance(part, Declaration))

    def walk(self) -> Iterator[Code]:
        yield self
        for part in self.parts:
            if isinstance(part, Code):
                yield from part.walk()

    def names(self) -> set[str]:
        return names_in(str(self))


@dataclass(frozen=True, kw_only=True)
class Expr(Code):
    """May be replaced by any expression whose facts its own cover."""

    facts: Facts

    @property
    def dtype(self) -> DType:
        return self.facts.dtype


class Removable(Code):
    """May be left out without making any facts untrue."""


class Declaration(Code):
    """A function or constant. It hangs where it is used, and is printed at the top of a file."""

    @property
    def name(self) -> str:
        return str(re.findall(r"\w+", str(self.parts[0]))[1])


class OwnDeclaration(Declaration):
    """Stays in the file that uses it."""


class Import(Declaration):
    """Is printed in each file that uses it."""


def _fill(template: str, holes: Iterable[str | Code]) -> tuple[str | Code, ...]:
    first, *rest = template.split("$")
    return (first, *(part for pair in zip(holes, rest, strict=True) for part in pair))


def code(template: str, *holes: str | Code, binds: Iterable[str] = ()) -> Code:
    """Each `$` in the template stands for one of `holes`."""
    return Code(_fill(template, holes), tuple(binds))


def expr(facts: Facts, template: str, *holes: str | Code, binds: Iterable[str] = ()) -> Expr:
    return Expr(_fill(template, holes), tuple(binds), facts=facts)


def removable(template: str, *holes: str | Code) -> Removable:
    return Removable(_fill(template, holes))


def declaration(template: str, *holes: str | Code) -> Declaration:
    return Declaration(_fill(template, holes))


def importing(path: str) -> Import:
    return Import((f'import "{path}";',))


def joined(items: Iterable[str | Code], separator: str = ", ") -> Code:
    holes = list(items)
    return code(separator.join("$" * len(holes)), *holes)


def names_in(text: str) -> set[str]:
    """The words that may name values; one before a parenthesis names a function."""
    return set(re.findall(r"\b[A-Za-z_]\w*\b(?!\()", text))


def indented(text: str) -> str:
    lines, depth = [], 0
    for line in text.splitlines():
        lines.append("  " * (depth - line.startswith("}")) + line if line else "")
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"
