"""All-pairs computations and matrix products, which arithmetic limits rather than memory."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from benchmarks.checks import exact, within
from benchmarks.peers import autotuned, compiled, eager
from benchmarks.workload import Workload
from benchmarks.workloads.streaming import BF16_STEP


def pulls(dx: Tensor, dy: Tensor, dz: Tensor, mass: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    r = torch.rsqrt(1e-3 + dx * dx + dy * dy + dz * dz)
    pull = mass * r * r * r
    return (pull * dx).sum(1), (pull * dy).sum(1), (pull * dz).sum(1)


def nbody(x: Tensor, y: Tensor, z: Tensor, mass: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return pulls(x - x[:, None], y - y[:, None], z - z[:, None], mass)


def nbody_in_slices(x: Tensor, y: Tensor, z: Tensor, mass: Tensor) -> tuple[Tensor, ...]:
    """All pairs at once would not fit in memory."""
    slices = [slice(start, start + 1024) for start in range(0, len(x), 1024)]
    parts = [pulls(x - x[s, None], y - y[s, None], z - z[s, None], mass) for s in slices]
    return tuple(torch.cat(axis) for axis in zip(*parts, strict=True))


def nearest_unrolled(points: Tensor, centres: Tensor) -> Tensor:
    squares = [(points[:, d, None] - centres[:, d]) ** 2 for d in range(points.shape[1])]
    return sum(squares[1:], squares[0]).argmin(1)


def nearest_by_product(points: Tensor, centres: Tensor) -> Tensor:
    return ((centres * centres).sum(1) - 2 * (points @ centres.T)).argmin(1)


def equally_near(inputs: Sequence[Tensor], result: Tensor, expected: Tensor) -> Tensor:
    """Labels may differ only where rounding in f32 could decide between the two centres."""
    points, centres = (array.double() for array in inputs)
    label = result.clamp(0, len(centres) - 1)

    def distance(labels: Tensor) -> Tensor:
        return (points - centres[labels]).square().sum(1)

    return (result == label) & ((distance(label) - distance(expected)).abs() <= 1e-5)


def min_plus(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, :, None] + b[None, :, :]).amin(1)


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return torch._addmm_activation(bias, x, weight.T, use_gelu=True)


WORKLOADS = [
    Workload(
        name="nbody",
        sizes="n = 65536",
        extents={"n": 65536},
        inputs=lambda random: {name: random.uniform(65536) for name in ("x", "y", "z", "mass")},
        results=["ax", "ay", "az"],
        reference=nbody_in_slices,
        peers=[compiled(nbody), autotuned(nbody)],
        # Opposite pulls cancel. One running f32 total of 65,536 terms drifts by about 2e-5.
        check=within(of_largest=5e-5),
        target=1.05,
        h100_peer_ms=2.38,
    ),
    Workload(
        name="nearest",
        sizes="2^20 points, 256 centres, dim 16",
        extents={"n": 2**20, "dim": 16, "k": 256},
        inputs=lambda random: {
            "points": random.uniform(2**20, 16),
            "centres": random.uniform(256, 16),
        },
        results=["label"],
        reference=nearest_by_product,
        peers=[
            compiled(nearest_unrolled, "unrolled"),
            compiled(nearest_by_product, "product"),
            autotuned(nearest_unrolled, "unrolled"),
        ],
        check=equally_near,
        target=2,
        h100_peer_ms=1.04,
    ),
    Workload(
        name="min_plus",
        sizes="2048 x 2048 x 2048",
        extents={"m": 2048, "k": 2048, "n": 2048},
        inputs=lambda random: {"a": random.uniform(2048, 2048), "b": random.uniform(2048, 2048)},
        results=["c"],
        reference=lambda a, b: torch.cat([min_plus(rows, b) for rows in a.split(32)]),
        peers=[compiled(min_plus), autotuned(min_plus)],
        check=exact,
        target=3,
        h100_peer_ms=2.39,
    ),
    Workload(
        name="matmul",
        sizes="4096 x 4096 x 4096, no TF32",
        extents={"m": 4096, "k": 4096, "n": 4096},
        inputs=lambda random: {"a": random.normal(4096, 4096), "b": random.normal(4096, 4096)},
        results=["c"],
        reference=torch.mm,
        peers=[eager(torch.mm, "cuBLAS")],
        # In f32 the worst element is off by a few parts in 1e6 of the largest; in TF32, by 3e-4.
        check=within(of_largest=2e-5),
        target=0.85,
        h100_peer_ms=2.64,
    ),
    Workload(
        name="linear_gelu",
        sizes="m = n = 8192, k = 4096",
        extents={"m": 8192, "k": 4096, "n": 8192},
        inputs=lambda random: {
            "x": random.normal(8192, 4096).bfloat16(),
            "weight": (random.normal(8192, 4096) / 64).bfloat16(),  # Keeps GELU's input near 1.
            "bias": random.normal(8192).bfloat16(),
        },
        results=["y"],
        reference=linear_gelu,
        peers=[eager(linear_gelu, "cuBLASLt, fused GELU")],
        # The peer may round to bf16 before GELU as well as after, and approximates tanh to 5e-4.
        check=within(relative=2 * BF16_STEP, absolute=3e-3),
        target=0.85,
        h100_peer_ms=0.716,
    ),
]


def product(name: str, target: float, extents: dict[str, int], **operands: str) -> Workload:
    """Each operand is given by the names of its sizes."""
    shapes = {key: [extents[size] for size in sizes.split()] for key, sizes in operands.items()}
    return Workload(
        name=name,
        entry=name,
        sizes=" x ".join(map(str, extents.values())),
        extents=extents,
        inputs=lambda random: {key: random.normal(*shape) for key, shape in shapes.items()},
        results=["c"],
        reference=torch.matmul,
        peers=[eager(torch.matmul, "cuBLAS")],
        check=within(of_largest=2e-5),  # As for matmul.
        target=target,
    )


def thin(name: str, m: int, k: int, n: int) -> Workload:
    """Memory limits these, so their share of the copy's speed says most."""
    workload = product(name, 0.9, {"m": m, "k": k, "n": n}, a="m k", b="k n")
    return replace(workload, entry="", example="matmul")


def triangular(n: int) -> Workload:
    """PyTorch has no triangular product, so the peer multiplies the zeros too."""
    workload = product("triangular", 0, {"m": n, "n": n}, a="m m", b="m n")
    return replace(
        workload, inputs=lambda random: {"a": random.normal(n, n).tril(), "b": random.normal(n, n)}
    )


def nearest_in(dim: int, n: int) -> Workload:
    """With rows too long for registers. The peer multiplies matrices, which is half the work."""
    return replace(
        next(workload for workload in WORKLOADS if workload.name == "nearest"),
        name=f"nearest_{dim}",
        example="nearest",
        sizes=f"{n} points, 256 centres, dim {dim}",
        extents={"n": n, "dim": dim, "k": 256},
        inputs=lambda random: {
            "points": random.uniform(n, dim) / 4,
            "centres": random.uniform(256, dim) / 4,
        },
        peers=[compiled(nearest_by_product, "product")],
        target=0,
        h100_peer_ms=None,
    )


BATCHES = {"batches": 512, "m": 128, "k": 128, "n": 128}


def best_match(name: str, m: int, n: int) -> Workload:
    """The peer stores its products in f16, which holds these sums exactly."""

    def reference(a: Tensor, b: Tensor) -> Tensor:
        return (a @ b.T).argmax(1)

    return Workload(
        name=name,
        entry="best_match",
        sizes=f"{m} x {n} x 128",
        extents={"m": m, "n": n, "k": 128},
        inputs=lambda random: {
            "a": random.integers(-3, 4, torch.float16, m, 128),
            "b": random.integers(-3, 4, torch.float16, n, 128),
        },
        results=["y"],
        reference=reference,
        peers=[eager(reference, "cuBLAS, then argmax"), compiled(reference)],
        check=exact,
        target=0,
    )


OTHER_SHAPES = [
    replace(
        product("matmul_odd", 0.7, {"m": 4095, "k": 4097, "n": 4099}, a="m k", b="k n"),
        entry="",
        example="matmul",
    ),
    product("batched_matmul", 0.7, BATCHES, a="batches m k", b="batches k n"),
    product("matrix_vector", 0.9, {"m": 16384, "k": 16384}, a="m k", x="k"),
    product("vector_matrix", 0.9, {"k": 16384, "n": 16384}, x="k", b="k n"),
    thin("4_columns", 16384, 16384, 4),
    thin("16_columns", 16384, 16384, 16),
    thin("4_rows", 4, 16384, 16384),
    thin("16_rows", 16, 16384, 16384),
    thin("tall", 2**22, 64, 8),
    triangular(4096),
    nearest_in(128, 2**19),
    best_match("best_of_few", 2**17, 4096),
    best_match("best_of_many", 512, 2**19),
]
