"""Cuts a failing program down. Every edit keeps the facts true, so a mismatch stays a bug."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, replace

from . import operations
from .definitions import copy_out
from .program import Program, Step, Variable
from .source import Code, Expr, Removable, code, names_in

SHOWN = "shown"  # The result that replaces all others.


def _with_steps(program: Program, steps: list[Step]) -> Program:
    """Also drops the schedule lines whose arrays are gone."""
    program = replace(program, steps=tuple(steps))
    used = {None, *names_in(program.body())}
    return replace(
        program, schedule=tuple(line for line in program.schedule if line.subject in used)
    )


def _pruned(program: Program, steps: list[Step]) -> Program:
    """Without the steps that no result needs."""
    kept: list[Step] = []
    needed = set(program.result_names)
    for step in reversed(steps):
        if needed.intersection(step.defines) or not step.defines:
            kept.insert(0, step)
            needed |= step.code.names()
    return _with_steps(program, kept)


def _fewer_schedule_lines(program: Program) -> Iterator[Program]:
    if len(program.schedule) > 1:
        yield replace(program, schedule=())
    for line in program.schedule:
        yield replace(program, schedule=tuple(other for other in program.schedule if other != line))


def _plainer_layout(program: Program) -> Iterator[Program]:
    for way, is_used in asdict(program.layout).items():
        if is_used:
            yield replace(program, layout=replace(program.layout, **{way: False}))


def _earlier_results(program: Program) -> Iterator[Program]:
    """Stops after some step, and shows one of its values."""
    for at, step in enumerate(program.steps[:-1]):
        for name in step.defines:
            if name in program.result_names:
                yield _pruned(program, list(program.steps[: at + 1]))
                continue
            result, copy = copy_out(program.variables[name], SHOWN)
            showing = replace(
                program,
                variables={**program.variables, SHOWN: result},
                result_names=program.result_names | {SHOWN},
            )
            yield _pruned(showing, [*program.steps[: at + 1], copy])


def _can_be_input(variable: Variable) -> bool:
    """Whether its range surely holds a number of its type."""
    if variable.default:
        return True
    return any(variable.facts.low <= number <= variable.facts.high for number in (0, 1))


def _fewer_steps(program: Program) -> Iterator[Program]:
    """What a dropped step defined becomes a parameter, if it is still used."""
    for step in reversed(program.steps):
        smaller = _pruned(program, [other for other in program.steps if other is not step])
        if smaller.results() and all(map(_can_be_input, smaller.parameters())):
            yield smaller


def _smaller_sizes(program: Program) -> Iterator[Program]:
    for name, value in program.used_sizes().items():
        for smaller in sorted({1, 2, 3, 5, 33, value // 8, value // 2, value * 7 // 8, value - 1}):
            sizes = {**program.sizes, name: smaller}
            allowed = all(
                axis.value(sizes) >= least for axis, least in program.least_extents.items()
            )
            if 0 < smaller < value and allowed:
                yield replace(program, sizes=sizes)


def _stand_ins(node: Code) -> Iterator[Code]:
    if isinstance(node, Removable):
        yield code("")
    if not isinstance(node, Expr):
        return
    number = min(max(1, math.ceil(node.facts.low)), math.floor(node.facts.high))
    inside = [part for part in node.walk() if isinstance(part, Expr) and part is not node]
    bound = {name for part in node.walk() for name in part.binds}
    options = [operations.literal(node.dtype, number)]
    options += sorted(inside, key=lambda part: len(str(part)))
    fitting = [
        option
        for option in options
        if node.facts.covers(option.facts)
        and not bound.difference(*(part.binds for part in option.walk())) & option.names()
    ]
    yield from fitting[:3] + fitting[3:][-2:]


def _edits(node: Code) -> Iterator[Code]:
    """The tree with one node replaced; outer nodes come first."""
    yield from _stand_ins(node)
    for at, part in enumerate(node.parts):
        if isinstance(part, Code):
            for edited in _edits(part):
                yield replace(node, parts=(*node.parts[:at], edited, *node.parts[at + 1 :]))


def _simpler_code(program: Program) -> Iterator[Program]:
    for step in reversed(program.steps):
        for edited in _edits(step.code):
            changed = replace(step, code=edited)
            yield _pruned(program, [changed if other is step else other for other in program.steps])


def _cost(program: Program) -> tuple[int, int, int]:
    length = len(program.body()) + len(program.listing())
    return sum(astuple(program.layout)), length, sum(program.used_sizes().values())


PASSES = (
    _fewer_schedule_lines,
    _plainer_layout,
    _earlier_results,
    _fewer_steps,
    _smaller_sizes,
    _simpler_code,
)


def shrink(program: Program, still_fails: Callable[[Program], bool], seconds: float) -> Program:
    deadline = time.monotonic() + seconds

    def run_pass(candidates: Callable[[Program], Iterator[Program]], best: Program) -> Program:
        tried = 0  # After a success, the pass resumes about where it was.
        while True:
            for at, candidate in enumerate(candidates(best)):
                if time.monotonic() > deadline:
                    return best
                if at >= tried and _cost(candidate) < _cost(best) and still_fails(candidate):
                    best, tried = candidate, at
                    break
            else:
                return best

    while True:
        before = program
        for candidates in PASSES:
            program = run_pass(candidates, program)
        if program is before:
            return program
