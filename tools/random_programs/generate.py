"""Draws a whole program from a seed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from . import (
    calls,
    contractions,
    definitions,
    headers,
    histograms,
    pipelines,
    spellings,
    staggered,
    streams,
    updates,
)
from .draft import MOST_WORK, Draft
from .expressions import draw_expression
from .faults import fault_step
from .program import Layout, Program, Step
from .schedules import draw_schedule

FAULT_CHANCE = 0.06
PIPELINE_CHANCE = 0.33
SYMBOLIC_CHANCE = 0.25
# The planner's thresholds scale with the multiprocessors, of which sm_87 has only 16.
ARCHITECTURES = ("sm_90", "sm_87")
ENTRY_NAMES = ("program",) * 6 + ("main", "norm", "y1", "kernel", "launch", "template")

STEPS: dict[Callable[[Draft], Step], float] = {
    definitions.map_step: 10,
    definitions.reduction_step: 7,
    definitions.stencil_step: 4,
    definitions.scan_step: 2.5,
    definitions.contraction_step: 2.5,
    definitions.transpose_step: 1.5,
    definitions.elementwise_step: 1.5,
    definitions.tuple_step: 1,
    definitions.channels_step: 1,
    definitions.filter_step: 1,
    definitions.assert_step: 0.3,
    definitions.print_step: 0.2,
    updates.scatter_step: 3,
    updates.update_step: 1.5,
    updates.for_step: 1.2,
    updates.diffusion_step: 0.8,
    updates.while_step: 0.6,
    updates.if_step: 0.6,
    calls.row_function_step: 0.4,
    calls.tuple_parameter_step: 0.4,
    calls.constant_shape_step: 0.3,
    spellings.temporaries_step: 0.9,
    spellings.array_choice_step: 0.6,
    spellings.typed_step: 1,
    spellings.typed_pair_step: 0.3,
    spellings.compound_step: 1,
    spellings.sub_array_step: 0.6,
}

PIPELINES: dict[Callable[[Draft], list[Step]], float] = {
    pipelines.large_contraction: 1,
    pipelines.ragged_contraction: 1.5,
    pipelines.rows_then_map: 3,
    pipelines.rows_read_again: 5,
    pipelines.two_stencils: 3,
    pipelines.table_then_copies: 1,
    pipelines.scan_between_maps: 8,
    pipelines.long_filter: 1,
    pipelines.many_axes: 3,
    pipelines.short_axes: 3,
    pipelines.long_window: 2,
    pipelines.image_batch: 1.5,
    pipelines.filtered_texture: 0.7,
    streams.time_loop: 10,
    streams.stencil_chain: 3.5,
    contractions.contraction: 7,
    contractions.tensor_product: 5,
    contractions.respelt_product: 3,
    contractions.triangular_product: 4,
    contractions.reduced_product: 3,
    contractions.column_search: 5,
    staggered.staggered_loop: 7,
    histograms.dense_histogram: 3,
    histograms.row_histograms: 5,
    headers.header_steps: 2.5,
}

BY_NAME: dict[str, Callable[[Draft], Step | list[Step]]] = {
    **{draw.__name__: draw for draw in STEPS},
    **{draw.__name__: draw for draw in PIPELINES},
}

SIZES: dict[tuple[str, tuple[int, ...]], float] = {
    ("0", (0,)): 0.6,
    ("1", (1,)): 1,
    ("small", (2, 3, 3, 5, 7, 9, 11, 13, 19)): 7,
    ("multiple of 4", (4, 8, 12, 20, 36, 100)): 3,
    ("multiple of 16", (16, 48, 64, 80, 192)): 3,
    ("around 32", (31, 32, 33)): 3,
    ("around 128", (127, 128, 129)): 1.5,
    ("around 256", (255, 256, 257)): 1.2,
    ("around 1024", (1023, 1024, 1025)): 1,
}


def _draw_sizes(draft: Draft) -> None:
    for name in ("n", "m", "h", "w")[: draft.pick([1, 2, 2, 3, 3, 4])]:
        label, values = draft.weighted(SIZES)
        if name == "n" and draft.chance(0.12):
            label, values = "long", (draft.random.randint(20_000, 100_000), 32_768, 65_537)
        draft.note(f"size: {label}")
        draft.sizes[draft.new_name(name) if draft.chance(0.15) else name] = draft.pick(values)


def _show_unused(draft: Draft, steps: list[Step]) -> None:
    """Copies into results what nothing reads, which would otherwise go untested."""
    for name in [name for step in steps for name in step.defines]:
        if name not in draft.result_names and "read" not in draft.uses[name]:
            result, step = definitions.copy_out(draft.variables[name], draft.new_name("out"))
            draft.result_names.add(draft.declare(result).name)
            steps.append(step)


def _next_steps(draft: Draft, only: Sequence[str]) -> list[Step]:
    if only:
        drawn = BY_NAME[draft.pick(only)](draft)
        return [drawn] if isinstance(drawn, Step) else drawn
    if draft.chance(PIPELINE_CHANCE):
        return draft.weighted(PIPELINES)(draft)
    return [draft.weighted(STEPS)(draft)]


def _draw_steps(draft: Draft, only: Sequence[str]) -> list[Step]:
    steps: list[Step] = []
    wanted = 1 if only else draft.pick([1, 2, 2, 3, 3, 4, 5, 6, 8])
    while not any(step.defines for step in steps) or (
        len(steps) < wanted and draft.work < MOST_WORK
    ):
        steps += _next_steps(draft, () if steps else only)
    last = steps[-1].defines
    for defined in last:
        draft.uses[defined].discard("read")
    _show_unused(draft, steps)
    if not draft.result_names:  # Only an assert reads the last value.
        draft.uses.clear()
        _show_unused(draft, steps)
    if draft.chance(FAULT_CHANCE):
        steps.insert(draft.random.randint(0, len(steps)), fault_step(draft))
    if len(draft.result_names) > 1:
        draft.note("statement: several results")
    return steps


def _draw_layout(draft: Draft) -> Layout:
    takes_size_defaults = draft.chance(0.15)
    return Layout(
        has_several_files=draft.chance(0.35),
        has_comments=draft.chance(0.05),
        has_entry_first=draft.chance(0.1),
        has_other_entry=draft.chance(0.05),
        joins_results=draft.chance(0.15),
        takes_size_defaults=takes_size_defaults,
        overrides_size_defaults=not takes_size_defaults and draft.chance(0.15),
    )


def _layout_constructs(program: Program) -> set[str]:
    layout, has_sizes = program.layout, bool(program.size_parameters())
    drawn = {
        "file: comments": layout.has_comments,
        "file: a use before its declaration": layout.has_entry_first and program.files().blocks(0),
        "entry point: one of several": layout.has_other_entry,
        "entry point: one expression": len(program.joined_results()) == 1,
        "entry point: tuple result": len(program.joined_results()) > 1,
        "default: of a size, left out": layout.takes_size_defaults and has_sizes,
        "default: of a size, given": layout.overrides_size_defaults and has_sizes,
    }
    return {name for name, is_there in drawn.items() if is_there} | program.files().constructs()


def generate(
    seed: int,
    *,
    schedules: bool = True,
    allow_managed: bool = False,
    allow_headers: bool = False,
    only: Sequence[str] = (),
) -> Program:
    """`only` has names from BY_NAME. The other options change only the schedule, and whether the
    header or its twin is used."""
    draft = Draft(seed, draw_expression, allow_headers)
    name = draft.pick(ENTRY_NAMES)
    _draw_sizes(draft)
    steps = _draw_steps(draft, only)
    architecture, is_symbolic = draft.pick(ARCHITECTURES), draft.chance(SYMBOLIC_CHANCE)
    if is_symbolic:
        draft.note("size: symbolic")

    program = Program(
        seed=seed,
        name=name,
        sizes=draft.sizes,
        least_extents=draft.least_extents,
        variables=draft.variables,
        result_names=frozenset(draft.result_names),
        steps=tuple(steps),
        schedule=(),
        constructs=frozenset(draft.constructs),
        architecture=architecture,
        is_symbolic=is_symbolic,
        layout=_draw_layout(draft),
    )
    written = steps[: len(steps) - len(program.joined_results())]
    used = set().union(*(step.code.names() for step in written))
    return replace(
        program,
        schedule=tuple(draw_schedule(draft, used, allow_managed)) if schedules else (),
        constructs=program.constructs | _layout_constructs(program),
    )
