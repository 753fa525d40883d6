"""Awkward shapes, types and data, on which memory-bound work must not fall off a cliff."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from benchmarks.checks import exact, within
from benchmarks.results import COPY
from benchmarks.workload import ELEMENT_TYPES, Random, Workload
from benchmarks.workloads.streaming import softmax

ELEMENTS = 2**27
ROW_LENGTHS = [3, 32, 100, 1000, 4097, 50257, 2**22]
ODD_EXTENTS = (63, 129, 127, 131)
ROW_PROGRAMS: dict[str, Callable[[Tensor], Tensor]] = {
    "row_sum": lambda x: x.sum(1),
    "column_sum": lambda x: x.sum(0),
    "row_scan": lambda x: x.cumsum(1),
}


def small_integers(random: Random, *extents: int) -> Tensor:
    """Sums of these stay far below 2^24, so no grouping rounds."""
    return random.integers(-8, 9, torch.float32, *extents)


def along_rows(program: str, cols: int) -> Workload:
    rows = ELEMENTS // cols
    return Workload(
        name=f"{program}_{cols}",
        entry=program,
        sizes=f"{rows} x {cols}",
        extents={"rows": rows, "cols": cols},
        inputs=lambda random: {"x": small_integers(random, rows, cols)},
        results=["y"],
        reference=ROW_PROGRAMS[program],
        check=exact,
        baseline=COPY,
        target=0.7,
    )


def softmax_of(cols: int) -> Workload:
    rows = ELEMENTS // cols
    return Workload(
        name=f"softmax_{cols}",
        example="softmax",
        sizes=f"{rows} x {cols}",
        extents={"rows": rows, "cols": cols},
        inputs=lambda random: {"x": random.normal(rows, cols)},
        results=["y"],
        reference=softmax,
        check=within(relative=1e-5),
        baseline=COPY,
        target=0.7,
    )


def permutation(axes: str, shape: Sequence[int], suffix: str = "") -> Workload:
    return Workload(
        name=f"permute_{axes}{suffix}",
        entry=f"permute_{axes}",
        sizes=" x ".join(map(str, shape)),
        extents=dict(zip("abcd", shape, strict=True)),
        inputs=lambda random: {"x": random.uniform(*shape)},
        results=["y"],
        reference=lambda x: x.permute(*map(int, axes)).contiguous(),
        check=exact,
        baseline=COPY,
        target=0.7,
    )


def map_of(type_name: str, odd: bool) -> Workload:
    n = ELEMENTS + odd
    return Workload(
        name=f"map_{type_name}{'_odd' if odd else ''}",
        entry=f"map_{type_name}",
        sizes=f"n = 2^27{' + 1' if odd else ''}",
        extents={"n": n},
        inputs=lambda random: {"x": random.integers(0, 256, ELEMENT_TYPES[type_name], n)},
        results=["y"],
        reference=lambda x: 2 * x + 1,
        check=exact,
        baseline=COPY,
        target=0.85,
    )


def scatter(program: str, bins: int, n: int, equal: bool) -> Workload:
    """Equal keys are measured against random ones, which have no target."""

    def inputs(random: Random) -> dict[str, Tensor]:
        keys = random.integers(0, bins, torch.uint8 if bins <= 256 else torch.int32, n)
        weights = {} if program == "bins_i64" else {"weights": small_integers(random, n)}
        return {"keys": keys.fill_(7) if equal else keys} | weights

    def reference(keys: Tensor, weights: Tensor | None = None) -> Tensor:
        weights = torch.ones_like(keys, dtype=torch.int64) if weights is None else weights
        # Each lane has its own bins, or equal keys would make this take very long.
        lanes = 64
        lane = torch.arange(len(keys), dtype=torch.int32, device=keys.device) % lanes
        totals = weights.new_zeros(lanes * bins).index_add_(0, lane * bins + keys, weights)
        return totals.view(lanes, bins).sum(0)

    return Workload(
        name=f"{program}_{'equal' if equal else 'random'}",
        entry=program,
        sizes=f"2^{n.bit_length() - 1} keys, {bins} bins",
        extents={"n": n},
        inputs=inputs,
        results=["y"],
        reference=reference,
        check=exact,
        baseline=f"{program}_random" if equal else "",
        target=0.5 if equal else 0,
    )


def row_histograms(rows: int, n: int) -> Workload:
    def reference(keys: Tensor) -> Tensor:
        counts = torch.zeros(len(keys), 256, dtype=torch.int32, device=keys.device)
        return counts.scatter_add_(1, keys.long(), torch.ones_like(keys, dtype=torch.int32))

    return Workload(
        name=f"row_histograms_{n}",
        entry="row_histograms",
        sizes=f"{rows} x {n} keys, 256 bins a row",
        extents={"rows": rows, "n": n},
        inputs=lambda random: {"keys": random.integers(0, 256, torch.uint8, rows, n)},
        results=["y"],
        reference=reference,
        check=exact,
        baseline=COPY,
        target=0,
    )


SCATTERS = [("bins_i64", 256, 2**27), ("bins_f32", 256, 2**27), ("bins_global", 2**20, 2**26)]
WORKLOADS = [
    *(along_rows(program, cols) for program in ROW_PROGRAMS for cols in ROW_LENGTHS),
    *(softmax_of(cols) for cols in ROW_LENGTHS[:-1]),
    *(permutation(axes, ODD_EXTENTS) for axes in ("3210", "0213", "0132", "1302")),
    permutation("3210", (33, 257, 127, 125), "_33"),
    permutation("3210", (5, 2049, 1869, 7), "_short"),
    permutation("0213", (3, 3861, 3863, 3), "_short"),
    permutation("0312", (45, 999, 995, 3)),
    permutation("0231", (45, 3, 999, 995)),
    *(map_of(name, odd=False) for name in ("u8", "f16", "f64")),
    *(map_of(name, odd=True) for name in ("u8", "f16", "f32", "f64")),
    *(scatter(*shape, equal) for shape in SCATTERS for equal in (False, True)),
    row_histograms(4096, 32768),
]
