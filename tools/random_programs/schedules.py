"""Draws schedules. Most lines make sense for their array; the compiler may refuse any."""

from .draft import Draft
from .program import ScheduleLine, Variable

CONSTANT_BYTES = 65_536
SMALL_BYTES = 16_384
# By the number of axes; the first runs along the array's last axis.
BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(32,), (64,), (128,), (256,), (1024,), (1,), (7,), (48,), (96,), (100,)],
    2: [(32, 8), (16, 16), (32, 4), (8, 8), (64, 2), (32, 32), (1, 32), (5, 3), (24, 5), (33, 2)],
    3: [(32, 4, 2), (8, 8, 4), (16, 2, 2), (4, 4, 4), (5, 3, 2), (1, 1, 8)],
}


def _device_space(draft: Draft, variable: Variable) -> str:
    uses = draft.uses[variable.name]
    size = draft.volume(variable.shape) * max(variable.dtype.bits // 8, 1)
    is_small = size <= SMALL_BYTES
    is_parameter = variable.name in draft.parameter_names
    weights = dict.fromkeys(["shared", "constant", "texture", "register", "inline"], 0.05)
    weights["global"] = 1.5
    if uses & {"stencil", "transposed", "contracted"} or (is_small and uses & {"table", "bins"}):
        weights["shared"] = 6
    if is_parameter and size <= CONSTANT_BYTES:
        weights["constant"] = 3 if is_small else 1
    is_read_only = "written" not in uses and variable.name not in draft.result_names
    if is_read_only and len(variable.shape) <= 3 and variable.dtype.bits <= 32:
        weights["texture"] = 3 if is_parameter else 1
    if "map" in uses:
        weights |= {"inline": 3, "register": 2, "shared": max(weights["shared"], 1)}
    return draft.weighted(weights)


def _place(draft: Draft, variable: Variable, space: str, allow_managed: bool) -> ScheduleLine:
    spaces = [space]
    is_parameter, is_result = (
        variable.name in s for s in (draft.parameter_names, draft.result_names)
    )
    if (is_parameter or is_result) and draft.chance(0.6 if space == "global" else 0.2):
        # One draw either way, so that a seed gives the same program on every device.
        host = "managed" if draft.chance(0.5) and allow_managed else "pinned"
        spaces = [host] if spaces == ["global"] else [host, *spaces]
    role = "parameter" if is_parameter else "result" if is_result else "intermediate"
    options = tuple(f"place {space} ({role})" for space in spaces)
    return ScheduleLine(f"place {variable.name} {', '.join(spaces)};", variable.name, options)


def _divisor(draft: Draft, number: int) -> int:
    return draft.pick([number, *(d for d in range(1, number + 1) if number % d == 0)])


def _launch(draft: Draft, variable: Variable) -> ScheduleLine:
    is_flat = len(variable.shape) > 1 and draft.chance(0.2)
    indices = ["element"] if is_flat else draft.index_names.get(variable.name, [])
    by_name = bool(indices) and draft.chance(0.4)
    rank = len(indices) if by_name or is_flat else len(variable.shape)
    axes = draft.random.randint(1, max(1, min(3, rank)))
    labels = [""] * axes
    if by_name:
        order = draft.shuffled(indices) if draft.chance(0.3) else indices[::-1]
        labels = [f"{index}: " for index in order[:axes]]
    numbers = {
        "block": draft.pick(BLOCKS[axes]),
        "items": tuple(draft.pick([1, 2, 2, 3, 4, 4, 8][: 9 - 2 * axes]) for _ in labels),
        "grid": tuple(draft.pick([1, 2, 3, 5, 40][: 6 - axes]) for _ in labels),
    }
    if "scan" in draft.uses[variable.name] and draft.chance(0.8):
        numbers["grid"] = (1,) * axes  # A larger one would take the scan out of this kernel.
    numbers["run"] = tuple(_divisor(draft, items) for items in numbers["items"])
    likelihoods = {"block": 0.8, "items": 0.5, "grid": 0.3, "run": 0.35}
    chosen = [option for option in numbers if draft.chance(likelihoods[option])] or ["block"]
    texts = [
        f"{option}({', '.join(f'{at}{n}' for at, n in zip(labels, numbers[option], strict=True))})"
        for option in chosen
    ]
    options = tuple(
        f"launch {option} (by {'name' if by_name else 'position'})" for option in chosen
    )
    if is_flat:
        texts, options = ["flat", *texts], ("launch flat", *options)
    return ScheduleLine(f"launch {variable.name} {' '.join(texts)};", variable.name, options)


def draw_schedule(draft: Draft, used: set[str], allow_managed: bool) -> list[ScheduleLine]:
    lines = [ScheduleLine("math fast;", None, ("math fast",))] if draft.fast_math else []
    lines += [line for line in draft.advice if line.subject in used]
    advised = {line.subject for line in lines}
    if draft.chance(0.3):
        return lines
    density = draft.pick([0.2, 0.4, 0.7])
    for variable in draft.variables.values():
        if variable.name not in used - advised:
            continue
        if variable.name in draft.unscheduled:
            is_port = variable.name in (*draft.parameter_names, *draft.result_names)
            if is_port and draft.chance(density / 2):  # This leaves the strategy open.
                lines.append(_place(draft, variable, "global", allow_managed))
            continue
        line = None
        if variable.shape and draft.chance(density):
            line = _place(draft, variable, _device_space(draft, variable), allow_managed)
            lines.append(line)
        is_stored = variable.name in draft.result_names or (line and "global" in line.text)
        is_stored = is_stored or "scan" in draft.uses[variable.name]
        is_computed = variable.name not in draft.parameter_names
        if is_computed and draft.chance(density + 0.2 if is_stored else 0.1):
            lines.append(_launch(draft, variable))
    return lines
