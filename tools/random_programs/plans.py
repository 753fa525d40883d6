"""Reads the text of `heddle emit --stage plan`, to say what a program made the planner do."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .program import Program

SUMMARY = re.compile(r"^kernel \d+ writes (.*)\n((?:  .*\n)+)", re.MULTILINE)
BODY = re.compile(r"^( +)(?:[^\n]* = )?scatter \w+ [^\n]*\{\n.*?^\1\}", re.MULTILINE | re.DOTALL)
INDEX = re.compile(r"%([\w.]+) in (\S+)\.\.([^\s,]+)")
TYPED_OPERAND = r"reduce sum .*\n.*: {} = read"


@dataclass(frozen=True)
class Kernel:
    writes: list[str]
    summary: str
    body: str  # Its IR.

    def line(self, label: str) -> str:
        return "\n".join(re.findall(rf"^  {label}: (.*)", self.summary, re.MULTILINE))

    @property
    def strategy(self) -> str:
        return self.line("strategy")

    @property
    def family(self) -> str:
        return self.strategy.split(",")[0]

    @property
    def indices(self) -> dict[str, int | None]:
        """With their lengths, where those are known."""
        found = INDEX.findall(self.body.partition("\n")[0])
        return {name: int(end) if end.isdigit() else None for name, _, end in found}

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.summary + self.body) is not None

    def mentions(self, name: str) -> bool:
        return self.has(rf"%{name}\b|'{name}'")

    def number(self, option: str, index: str) -> int:
        """From its launch line, which leaves out a 1."""
        name = index.split(".")[0]
        found = re.search(rf"{option}\([^)]*\b{name}: (\d+)", self.line("launch"))
        return int(found[1]) if found else 1

    def tile(self, index: str) -> int:
        return self.number("block", index) * self.number("items", index)


def kernels_of(plan: str) -> list[Kernel]:
    pairs = zip(SUMMARY.findall(plan), BODY.finditer(plan), strict=False)
    return [Kernel(writes.split(", "), summary, body[0]) for (writes, summary), body in pairs]


def _scanned(kernel: Kernel) -> str:
    return str(re.findall(r"running along %([\w.]+)", kernel.body)[0])


def _carries(kernel: Kernel) -> bool:
    """Where the length is not known, it must be able to."""
    length = kernel.indices[_scanned(kernel)]
    is_longer = length is None or length > kernel.tile(_scanned(kernel))
    return is_longer and not _looks_back(kernel)


def _looks_back(kernel: Kernel) -> bool:
    return "looking back" in kernel.strategy


def _is_along_rows(kernel: Kernel) -> bool:
    return _scanned(kernel) == list(kernel.indices)[-1]


def _has_inner_tile(kernel: Kernel) -> bool:
    """One that touches no edge, and so takes the code without checks."""
    across = list(kernel.indices.items())[1:] or list(kernel.indices.items())
    is_deep = len(kernel.indices) == 1 or (next(iter(kernel.indices.values())) or 0) >= 9
    return is_deep and all((length or 0) > 2 * kernel.tile(name) for name, length in across)


def _is_thin(kernel: Kernel) -> bool:
    return any(length and length <= 16 for length in list(kernel.indices.values())[-2:])


def _has_several_tiles(kernel: Kernel) -> bool:
    sides = list(kernel.indices.items())[-2:]
    return any((length or 0) > kernel.tile(name) for name, length in sides)


def _is_staggered(kernel: Kernel) -> bool:
    statements = re.findall(r"= generate (.*)", kernel.body)
    return len({tuple(end for _, _, end in INDEX.findall(head)) for head in statements}) > 1


Test = Callable[[Kernel], bool]


def _has(pattern: str) -> Test:
    return lambda kernel: kernel.has(pattern)


def _has_rank(rank: int) -> Test:
    return lambda kernel: len(kernel.indices) == rank


_MERGED = _has(r"launch: .*\b(batch|row|column|element):")
_FOLDS: dict[str, Test] = {
    "folded columns": _has("fold along"),
    "a fold in parts": lambda kernel: kernel.has("fold along") and "in parts" in kernel.strategy,
}
_KEPT = {
    "kept in registers": _has("kept: .* in registers"),
    "kept in shared memory": _has("kept: .* in shared memory"),
}

# For some strategies, the variants that take other code.
VARIANTS: dict[str, dict[str, Test]] = {
    "scan": {
        "one tile, last axis": lambda k: not (_carries(k) or _looks_back(k)) and _is_along_rows(k),
        "one tile, other axis": lambda k: not (_carries(k) or _looks_back(k) or _is_along_rows(k)),
        "carry, last axis": lambda k: _carries(k) and _is_along_rows(k),
        "carry, other axis": lambda k: _carries(k) and not _is_along_rows(k),
        "look-back, last axis": lambda k: _looks_back(k) and _is_along_rows(k),
        "look-back, other axis": lambda k: _looks_back(k) and not _is_along_rows(k),
        "middle axis": lambda k: _scanned(k) in list(k.indices)[1:-1],
        "a map before": _has(r"(?s)= read .*= (add|sub|mul) .* running along"),
        "a map after": _has(r"(?s)running along .*\}.*= read "),
        "tuples": _has(r", %.* = running along"),
        "a filter": _has("_so_far"),
        "a filter that looks back": lambda k: k.has("_so_far") and _looks_back(k),
        "merged axes": _MERGED,
    },
    "row reduction": _KEPT,
    "scatter into private bins": {
        "bins for a tile": _has("for the block's tile"),
        "bins that may be too few": _has("if they are enough"),
        "both": _has("for the block's tile, if they are enough"),
    },
    "stencil": {"images merged with columns": _has(r"launch: .*\bcolumn:")},
    "transpose": {
        "merged axes": _MERGED,
        "a computed stage": _has("computed in shared memory"),
        "a short side": _is_thin,
    },
    "streamed stencil": {
        **{f"rank {rank}": _has_rank(rank) for rank in (1, 2, 3)},
        "rank 1, inner tiles": lambda k: len(k.indices) == 1 and _has_inner_tile(k),
        "rank 2, inner tiles": lambda k: len(k.indices) == 2 and _has_inner_tile(k),
        "rank 3, inner tiles": lambda k: len(k.indices) == 3 and _has_inner_tile(k),
        "several steps": _has(r"launch: .*steps\("),
        "a chain": _has(r"loop .* for %step"),
        "several fields": lambda k: len(k.writes) > 1,
        "a staggered grid": _is_staggered,
        "a partial update": _has(r"= if "),
        "mixed borders": lambda k: len({*re.findall("= (clamp|wrap|mirror|reflect) ", k.body)}) > 1,
        **{mode: _has(f"= {mode} ") for mode in ("clamp", "wrap", "mirror", "reflect")},
    },
    "contraction": {
        "one buffer": _has(r"at each step(?!, through)"),
        "two buffers": _has("through 2 buffers"),
        "three buffers": _has("through 3 buffers"),
        "a computed stage": _has("computed in shared memory"),
        "thin": _is_thin,
        "several tiles": _has_several_tiles,
        "merged axes": _MERGED,
        **_FOLDS,
        "a sliding window": _has(r"run\([^)]*: [37]\b"),
        "parts of a batch": _has("%part_"),
        "another combiner": _has(r"= reduce (?!sum)"),
    },
    "contraction on tensor cores": {
        "f16": _has(TYPED_OPERAND.format("f16")),
        "bf16": _has(TYPED_OPERAND.format("bf16")),
        "tf32": _has(TYPED_OPERAND.format("f32")),
        "an operand packed first": _has("read %packed_"),
        "an operand read in place": _has(r"reduce sum .*\n(.*\n){0,2}.* = read %(?!packed_)"),
        "batched": _has_rank(3),
        **_FOLDS,
        "several tiles": _has_several_tiles,
        "merged axes": _MERGED,
    },
}


def strategies(kernel: Kernel) -> Iterator[str]:
    yield kernel.strategy
    for variant, applies in VARIANTS.get(kernel.family, {}).items():
        if applies(kernel):
            yield f"{kernel.family}: {variant}"


def settings(kernel: Kernel, program: Program) -> Iterator[str]:
    """The schedule's options that bear on this kernel, such as `place shared`."""
    for line in program.schedule:
        if line.text.startswith("launch"):
            applies = line.subject in kernel.writes
        else:
            applies = line.subject is None or kernel.mentions(line.subject)
        if applies:
            yield from (option.split(" (")[0] for option in line.options)
    if program.is_symbolic:
        yield "symbolic sizes"
    if not any(line.subject in kernel.writes for line in program.schedule):
        yield "no line of its own"
    if "steps(" in kernel.line("launch") and "steps(" not in program.schedule_text():
        yield "steps unasked"
