"""Stencils and resampling. One definition serves both PyTorch and JAX."""

import math
from collections.abc import Iterable

import torch

from benchmarks.checks import within
from benchmarks.peers import Array, autotuned, compiled, jitted, library_of, repeated
from benchmarks.workload import Workload

SIDE = 8192
HEAT2D_STEPS = 100
HEAT3D_STEPS = 20


class Clamped:
    """An array with its edges repeated by `reach` along each axis, for reading at offsets."""

    def __init__(self, array: Array, *reach: int) -> None:
        self.shape, self.reach = array.shape, reach
        if isinstance(array, torch.Tensor):
            widths = [width for r in reversed(reach) for width in (r, r)]
            self.padded = torch.nn.functional.pad(array[None], widths, mode="replicate")[0]
        else:
            self.padded = library_of(array).pad(array, [(r, r) for r in reach], mode="edge")

    def at(self, *offsets: int) -> Array:
        starts = [reach + offset for reach, offset in zip(self.reach, offsets, strict=True)]
        window = [slice(start, start + n) for start, n in zip(starts, self.shape, strict=True)]
        return self.padded[tuple(window)]


def add_up(terms: Iterable[Array]) -> Array:
    """Given a generator, it holds only one term at a time."""
    total = None
    for term in terms:
        total = term if total is None else total + term
    return total


def convolve(img: Array, weights: Array) -> Array:
    near = Clamped(img, 3, 3)
    return add_up(near.at(a - 3, b - 3) * weights[a, b] for a in range(7) for b in range(7))


def blur(img: Array, taps: Array) -> Array:
    row = Clamped(img, 0, 4)
    column = Clamped(add_up([row.at(0, k - 4) * taps[k] for k in range(9)]), 4, 0)
    return add_up([column.at(k - 4, 0) * taps[k] for k in range(9)])


def box3(a: Array) -> Array:
    near = Clamped(a, 1, 1)
    return add_up([near.at(di, dj) for di in (-1, 0, 1) for dj in (-1, 0, 1)])


def harris(img: Array) -> Array:
    near = Clamped(img, 1, 1)
    smooth = ((-1, 1.0), (0, 2.0), (1, 1.0))
    gx = add_up([weight * (near.at(k, 1) - near.at(k, -1)) for k, weight in smooth]) / 8
    gy = add_up([weight * (near.at(1, k) - near.at(-1, k)) for k, weight in smooth]) / 8
    xx, yy, xy = box3(gx * gx), box3(gy * gy), box3(gx * gy)
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)


def heat2d_step(u: Array) -> Array:
    near = Clamped(u, 1, 1)
    return u + 0.2 * (near.at(-1, 0) + near.at(1, 0) + near.at(0, -1) + near.at(0, 1) - 4 * u)


def heat2d_step_by_shifts(u: Array) -> Array:
    """XLA may store a padded array that is read four times; these are each read once."""
    join = library_of(u).concatenate
    up, down = join([u[:1], u[:-1]], 0), join([u[1:], u[-1:]], 0)
    left, right = join([u[:, :1], u[:, :-1]], 1), join([u[:, 1:], u[:, -1:]], 1)
    return u + 0.2 * (up + down + left + right - 4 * u)


def heat3d_step(u: Array) -> Array:
    near = Clamped(u, 1, 1, 1)
    faces = ((-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1))
    return u + 0.1 * (add_up([near.at(*face) for face in faces]) - 6 * u)


def source_positions(rows: Array, columns: Array) -> tuple[Array, Array]:
    c, s = math.cos(0.5), math.sin(0.5)
    mid_y, mid_x = 0.5 * (len(rows) - 1), 0.5 * (len(columns) - 1)
    y, x = rows[:, None] - mid_y, columns[None, :] - mid_x
    return c * y - s * x + mid_y, s * y + c * x + mid_x


def rotate_torch(img: torch.Tensor) -> torch.Tensor:
    h, w = img.shape
    y, x = source_positions(torch.arange(h, device=img.device), torch.arange(w, device=img.device))
    top, left = y.floor(), x.floor()

    def pixel(di: int, dj: int) -> torch.Tensor:
        return img[(top.int() + di).clamp(0, h - 1), (left.int() + dj).clamp(0, w - 1)]

    def row(di: int) -> torch.Tensor:
        return pixel(di, 0) + (x - left) * (pixel(di, 1) - pixel(di, 0))

    return row(0) + (y - top) * (row(1) - row(0))


def rotate_jax(img: Array) -> Array:
    from jax.scipy.ndimage import map_coordinates

    rows, columns = (library_of(img).arange(n) for n in img.shape)
    return map_coordinates(img, source_positions(rows, columns), order=1, mode="nearest")


WORKLOADS = [
    Workload(
        name="convolve",
        sizes="8192 x 8192",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"img": random.uniform(SIDE, SIDE), "weights": random.uniform(7, 7)},
        results=["out"],
        reference=convolve,
        peers=[compiled(convolve), jitted(convolve), autotuned(convolve)],
        # Each side rounds 49 positive terms, by at most 6e-8 each.
        check=within(relative=6e-6),
        target=3,
        h100_peer_ms=0.822,
    ),
    Workload(
        name="blur",
        sizes="8192 x 8192",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"img": random.uniform(SIDE, SIDE), "taps": random.uniform(9)},
        results=["out"],
        reference=blur,
        peers=[jitted(blur), compiled(blur), autotuned(blur)],
        # Each side rounds 9 positive terms twice over, by at most 6e-8 each.
        check=within(relative=3e-6),
        target=3,
        h100_peer_ms=0.733,
    ),
    Workload(
        name="harris",
        sizes="8192 x 8192",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"img": random.uniform(SIDE, SIDE)},
        results=["response"],
        reference=harris,
        peers=[compiled(harris), jitted(harris), autotuned(harris)],
        # The response is a difference of products of the largest one's size.
        check=within(of_largest=1e-5),
        target=3,
        h100_peer_ms=0.750,
    ),
    Workload(
        name="heat2d",
        sizes=f"8192 x 8192, {HEAT2D_STEPS} steps",
        extents={"h": SIDE, "w": SIDE},
        inputs=lambda random: {"start": random.uniform(SIDE, SIDE)},
        scalars=[f"steps={HEAT2D_STEPS}", "alpha=0.2"],
        results=["u"],
        reference=repeated(heat2d_step, HEAT2D_STEPS),
        peers=[
            jitted(heat2d_step_by_shifts, "shifts", HEAT2D_STEPS),
            jitted(heat2d_step, "padded", HEAT2D_STEPS),
            compiled(heat2d_step, steps=HEAT2D_STEPS),
            autotuned(heat2d_step, steps=HEAT2D_STEPS),
        ],
        # A step adds an error of up to 1e-7, and never amplifies one. A lost step costs over 1e-4.
        check=within(absolute=1e-5),
        target=5,
        h100_peer_ms=19.5,
    ),
    Workload(
        name="heat3d",
        sizes=f"512 x 512 x 512, {HEAT3D_STEPS} steps",
        extents={"d": 512, "h": 512, "w": 512},
        inputs=lambda random: {"start": random.uniform(512, 512, 512)},
        scalars=[f"steps={HEAT3D_STEPS}", "alpha=0.1"],
        results=["u"],
        reference=repeated(heat3d_step, HEAT3D_STEPS),
        peers=[
            compiled(heat3d_step, steps=HEAT3D_STEPS),
            jitted(heat3d_step, steps=HEAT3D_STEPS),
            autotuned(heat3d_step, steps=HEAT3D_STEPS),
        ],
        check=within(absolute=3e-6),  # As for heat2d.
        target=2.2,
        h100_peer_ms=8.50,
    ),
    Workload(
        name="rotate",
        sizes="8192 x 8192",
        extents={"h": SIDE, "w": SIDE},
        scalars=["angle=0.5"],
        inputs=lambda random: {"img": random.uniform(SIDE, SIDE)},
        results=["out"],
        reference=rotate_torch,
        peers=[compiled(rotate_torch), jitted(rotate_jax), autotuned(rotate_torch)],
        # An f32 position near 8192 is good to about 1e-3 along each axis, on each side, and
        # neighbouring pixels differ by up to 1.
        check=within(absolute=4e-3),
        target=1.3,
        h100_peer_ms=0.364,
    ),
]
