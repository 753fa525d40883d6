"""Scans, scatters, filters and gathers."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from benchmarks import cub
from benchmarks.checks import exact, within
from benchmarks.peers import Array, Peer, Prepared, compiled, eager, jitted
from benchmarks.workload import Random, Workload

ENTRIES_A_ROW = 32


def transpose(a: Tensor) -> Tensor:
    return a.t().contiguous()


def transpose_jax(a: Array) -> Array:
    return a.T


def sparse_matrix_and_vector(random: Random) -> dict[str, Tensor]:
    x = random.uniform(2**22)
    rows = len(x)
    columns = random.integers(0, rows, torch.int32, 2**22, ENTRIES_A_ROW)
    return {
        "start": torch.arange(rows + 1, dtype=torch.int32, device=x.device) * ENTRIES_A_ROW,
        "col": columns.sort(dim=1).values.reshape(-1),
        "val": random.uniform(2**22, ENTRIES_A_ROW).reshape(-1),
        "x": x,
    }


def prepare_cusparse(inputs: Sequence[Tensor]) -> Prepared:
    start, col, val, x = inputs
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch announces that CSR tensors are in beta.
        matrix = torch.sparse_csr_tensor(start, col, val, size=(len(start) - 1, len(x)))
    return eager(matrix.mv).prepare([x])


WORKLOADS = [
    Workload(
        name="prefix_sum",
        sizes="n = 2^28",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.integers(-8, 9, torch.float32, 2**28)},
        results=["y"],
        reference=lambda x: x.cumsum(0),
        peers=[cub.PREFIX_SUM, eager(lambda x: x.cumsum(0))],
        # Sums of these small signed integers stay far below 2^24, so no grouping rounds.
        check=exact,
        target=0.95,
        h100_peer_ms=0.875,
    ),
    Workload(
        name="histogram",
        sizes="n = 2^28",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.integers(0, 256, torch.uint8, 2**28)},
        results=["counts"],
        reference=lambda x: torch.bincount(x, minlength=256),
        peers=[cub.HISTOGRAM, eager(lambda x: torch.bincount(x, minlength=256))],
        check=exact,
        target=0.95,
        h100_peer_ms=0.130,
    ),
    Workload(
        name="compact",
        sizes="n = 2^28, half kept",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.uniform(2**28)},
        results=["kept"],
        reference=lambda x: x[x > 0.5],
        peers=[cub.COMPACT, eager(lambda x: x[x > 0.5])],
        check=exact,
        target=0.95,
        h100_peer_ms=0.704,
    ),
    Workload(
        name="transpose",
        sizes="16384 x 16384",
        extents={"h": 16384, "w": 16384},
        inputs=lambda random: {"a": random.uniform(16384, 16384)},
        results=["t"],
        reference=transpose,
        peers=[compiled(transpose), jitted(transpose_jax)],
        check=exact,
        target=1.0,
        h100_peer_ms=0.769,
    ),
    Workload(
        name="spmv",
        sizes="2^22 rows of 32 random columns",
        extents={"bounds": 2**22 + 1, "nnz": 2**22 * ENTRIES_A_ROW, "n": 2**22},
        inputs=sparse_matrix_and_vector,
        results=["y"],
        reference=lambda start, col, val, x: (val * x[col]).view(-1, ENTRIES_A_ROW).sum(1),
        peers=[Peer("cuSPARSE", prepare_cusparse)],
        # Each side rounds 32 positive terms, by at most 6e-8 each.
        check=within(relative=4e-6),
        target=0.95,
        h100_peer_ms=1.152,
    ),
]
