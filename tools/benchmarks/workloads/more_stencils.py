"""The main stencils with each extent one less, and other programs."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from benchmarks.checks import exact, within
from benchmarks.peers import Function, autotuned, compiled, eager, repeated
from benchmarks.workload import Random, Workload
from benchmarks.workloads import stencils
from benchmarks.workloads.stencils import SIDE, Clamped, add_up

BINOMIAL = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]
WAVE_STEPS = 100
ABSORBING_CELLS = 32
GRAY_SCOTT_STEPS = 50
ACOUSTIC_STEPS = 60


def one_less(even: Workload) -> Workload:
    def inputs(random: Random) -> dict[str, Tensor]:
        """The first is the grid."""
        arrays = even.inputs(random)
        name, grid = next(iter(arrays.items()))
        return arrays | {name: grid[(slice(1, None),) * grid.dim()].contiguous()}

    side = even.extents["w"]
    return replace(
        even,
        name=f"{even.name}_odd",
        example=even.name,
        sizes=even.sizes.replace(str(side), str(side - 1)),
        extents=dict.fromkeys(even.extents, side - 1),
        inputs=inputs,
        peers=(),
        h100_peer_ms=None,
        baseline=even.name,
        target=0.8,
    )


def sharpen(img: Tensor) -> Tensor:
    row = Clamped(img.float(), 0, 2, 0)
    across = add_up(weight * row.at(0, k - 2, 0) for k, weight in enumerate(BINOMIAL))
    column = Clamped(across, 2, 0, 0)
    soft = add_up(weight * column.at(k - 2, 0, 0) for k, weight in enumerate(BINOMIAL))
    return (2 * img.float() - soft + 0.5).clamp(0, 255).to(torch.uint8)


def wave_inputs(random: Random) -> dict[str, Tensor]:
    now = random.uniform(SIDE, SIDE)
    cell = torch.arange(len(now), device=now.device)
    depth = (1 - torch.minimum(cell, cell.flip(0)) / ABSORBING_CELLS).clamp(min=0)
    damping = 0.2 * torch.maximum(depth[:, None], depth[None, :]) ** 2
    return {"now": now, "before": now.clone(), "damping": damping}


def wave_step(u: Tensor, old: Tensor, damping: Tensor) -> tuple[Tensor, Tensor]:
    padded = torch.nn.functional.pad(u, [1, 1, 1, 1])
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return (2 * u - (1 - damping) * old + 0.25 * (around - 4 * u)) / (1 + damping), u


def laplacian(a: Tensor) -> Tensor:
    return a.roll(1, 0) + a.roll(-1, 0) + a.roll(1, 1) + a.roll(-1, 1) - 4 * a


def gray_scott_step(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    feed, kill, reaction = 0.035, 0.065, u * v * v
    return (
        u + 0.16 * laplacian(u) - reaction + feed * (1 - u),
        v + 0.08 * laplacian(v) + reaction - (feed + kill) * v,
    )


def extreme_of_square(a: Tensor, pick: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    for di, dj in ((0, 1), (1, 0)):
        near = Clamped(a, 2 * di, 2 * dj)
        for distance in (-2, -1, 1, 2):
            a = pick(a, near.at(distance * di, distance * dj))
    return a


def top_hat(img: Tensor) -> Tensor:
    return img - extreme_of_square(extreme_of_square(img, torch.minimum), torch.maximum)


def acoustic_step(p: Tensor, vx: Tensor, vy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    pad = torch.nn.functional.pad
    vx = vx - 0.4 * pad(p[:, 1:] - p[:, :-1], (1, 1))
    vy = vy - 0.4 * pad(p[1:] - p[:-1], (0, 0, 1, 1))
    return p - 0.4 * (vx[:, 1:] - vx[:, :-1] + vy[1:] - vy[:-1]), vx, vy


def acoustic_inputs(random: Random) -> dict[str, Tensor]:
    p = random.uniform(SIDE, SIDE)
    h, w = p.shape
    return {"p0": p, "vx0": p.new_zeros(h, w + 1), "vy0": p.new_zeros(h + 1, w)}


def halve(x: Tensor) -> Tensor:
    near = Clamped(x, 2, 2)
    first, *rest = (near.at(a, b)[::2, ::2] for a in range(-2, 3) for b in range(-2, 3))
    total: Tensor = sum(rest, first)
    return total


def smooth_photos(x: Tensor) -> Tensor:
    rows, columns = (torch.arange(n, device=x.device) for n in x.shape[1:3])
    total = torch.zeros_like(x)
    for a in range(-2, 3):
        for b in range(-2, 3):
            down, across = (
                (rows + a).clamp(0, len(rows) - 1),
                (columns + b).clamp(0, len(columns) - 1),
            )
            total = total + x[:, down[:, None], across]
    return total


def box_sum(function: Function, extents: dict[str, int], *channels: int) -> Workload:
    shape = [*extents.values(), *channels]
    return Workload(
        name=function.__name__,
        entry=function.__name__,
        sizes=" x ".join(map(str, shape)),
        extents=extents,
        inputs=lambda random: {"x": random.integers(-8, 9, torch.float32, *shape)},
        results=["y"],
        reference=function,
        peers=[compiled(function)],
        check=exact,
        target=0,
    )


def long_filter(name: str, shape: dict[str, int], side: int) -> Workload:
    """Too many taps to unroll, under a border of zeros."""
    convolve = torch.conv1d if len(shape) == 1 else torch.conv2d

    def reference(x: Tensor, taps: Tensor) -> Tensor:
        return convolve(x[None, None], taps[None, None], padding=side // 2)[0, 0]

    return Workload(
        name=name,
        entry=name,
        sizes=" x ".join(map(str, shape.values())),
        extents=shape,
        inputs=lambda random: {
            "x": random.integers(-8, 9, torch.float32, *shape.values()),
            "taps": torch.randint(-8, 9, [side] * len(shape), device=random.device).float(),
        },
        results=["y"],
        reference=reference,
        peers=[eager(reference, "cuDNN")],
        check=within(of_largest=1e-5),
        target=0,
    )


WORKLOADS = [
    *map(one_less, stencils.WORKLOADS),
    Workload(
        name="sharpen",
        sizes="8192 x 8192 x 3",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"img": random.integers(0, 256, torch.uint8, SIDE, SIDE, 3)},
        results=["out"],
        reference=sharpen,
        peers=[compiled(sharpen), autotuned(sharpen)],
        check=exact,  # Every value on the way is a small multiple of 1 / 256.
        target=2,
    ),
    Workload(
        name="wave",
        sizes=f"8192 x 8192, {WAVE_STEPS} steps",
        extents={"h": SIDE, "w": SIDE},
        inputs=wave_inputs,
        scalars=[f"steps={WAVE_STEPS}", "courant=0.5"],
        results=["u", "old"],
        reference=repeated(wave_step, WAVE_STEPS),
        peers=[compiled(wave_step, steps=WAVE_STEPS), autotuned(wave_step, steps=WAVE_STEPS)],
        # Rounding errors travel on as waves, and add up to a few 1e-6. A lost step costs 0.1.
        check=within(absolute=2e-4),
        target=2,
    ),
    Workload(
        name="gray_scott",
        sizes=f"8192 x 8192, {GRAY_SCOTT_STEPS} steps",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {
            "u0": random.uniform(SIDE, SIDE),
            "v0": random.uniform(SIDE, SIDE) / 2,
        },
        scalars=[f"steps={GRAY_SCOTT_STEPS}", "feed=0.035", "kill=0.065"],
        results=["u", "v"],
        reference=repeated(gray_scott_step, GRAY_SCOTT_STEPS),
        peers=[
            compiled(gray_scott_step, steps=GRAY_SCOTT_STEPS),
            autotuned(gray_scott_step, steps=GRAY_SCOTT_STEPS),
        ],
        # Rounding errors stay below 1e-6. A lost step costs 1e-2.
        check=within(absolute=1e-4),
        target=2,
    ),
    Workload(
        name="top_hat",
        sizes="8192 x 8192",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"img": random.uniform(SIDE, SIDE)},
        results=["out"],
        reference=top_hat,
        peers=[compiled(top_hat), autotuned(top_hat)],
        check=exact,
        target=2,
    ),
    Workload(
        name="acoustic",
        entry="acoustic",
        sizes=f"8192 x 8192, {ACOUSTIC_STEPS} steps",
        extents={"h": SIDE, "w": SIDE},
        inputs=acoustic_inputs,
        scalars=[f"steps={ACOUSTIC_STEPS}"],
        results=["p", "vx", "vy"],
        reference=repeated(acoustic_step, ACOUSTIC_STEPS),
        peers=[
            compiled(acoustic_step, steps=ACOUSTIC_STEPS),
            autotuned(acoustic_step, steps=ACOUSTIC_STEPS),
        ],
        check=within(absolute=2e-4),  # As for `wave`.
        target=2,
    ),
    box_sum(halve, {"h": SIDE, "w": SIDE}),
    box_sum(smooth_photos, {"n": 16, "h": 1080, "w": 1920}, 3),
    long_filter("filter_257", {"n": 2**24}, 257),
    long_filter("box_21", {"h": 4096, "w": 4096}, 21),
]
