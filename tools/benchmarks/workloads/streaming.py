"""Maps and reductions, which read each input once."""

import torch
from torch import Tensor

from benchmarks.checks import exact, within
from benchmarks.peers import Array, compiled, eager, jitted, library_of
from benchmarks.workload import Workload

BF16_STEP = 2**-7
"""The largest relative gap between neighbouring bf16 values."""


def vector_add(x: Array, y: Array) -> Array:
    return x + y


def normal_cdf(d: Tensor) -> Tensor:
    return 0.5 * (1 + torch.erf(d * 0.70710678))


def black_scholes(spot: Tensor, strike: Tensor, years: Tensor) -> tuple[Tensor, Tensor]:
    rate, vol = 0.02, 0.3
    spread = vol * torch.sqrt(years)
    d1 = (torch.log(spot / strike) + (rate + vol * vol / 2) * years) / spread
    discounted = strike * torch.exp(-rate * years)
    price = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return price, price - spot + discounted


def dot(x: Array, y: Array) -> Array:
    return (x * y).sum()


def argmax(x: Array) -> Array:
    return x.argmax()


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x, dim=1)


def layernorm_jax(x: Array, gain: Array, bias: Array) -> Array:
    wide = x.astype("float32")
    centred = wide - wide.mean(axis=1, keepdims=True)
    scale = 1 / library_of(x).sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
    return (centred * scale * gain + bias).astype(x.dtype)


def layernorm_torch(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return torch.nn.functional.layer_norm(x, gain.shape, gain, bias, eps=1e-5)


def column_stats(x: Array) -> tuple[Array, Array]:
    rows = x.shape[0]
    shifted = x - x[0]
    s1, s2 = shifted.sum(0), (shifted * shifted).sum(0)
    return x[0] + s1 / rows, (s2 - s1 * s1 / rows) / rows


def column_stats_builtin(x: Tensor) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(x, dim=0, correction=0)
    return mean, variance


WORKLOADS = [
    Workload(
        name="vector_add",
        sizes="n = 2^28",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.uniform(2**28), "y": random.uniform(2**28)},
        results=["z"],
        reference=vector_add,
        peers=[compiled(vector_add), eager(vector_add), jitted(vector_add)],
        check=exact,
        target=0.98,
        h100_peer_ms=1.053,
    ),
    Workload(
        name="black_scholes",
        sizes="n = 2^26",
        extents={"n": 2**26},
        scalars=["rate=0.02", "vol=0.3"],
        inputs=lambda random: {
            name: random.uniform(2**26) + 0.5 for name in ("spot", "strike", "years")
        },
        results=["call", "put"],
        reference=black_scholes,
        peers=[compiled(black_scholes)],
        # A price is a difference of terms near 1, each good to a few units of 1e-7.
        check=within(absolute=5e-6),
        target=0.98,
        h100_peer_ms=0.445,
    ),
    Workload(
        name="dot",
        sizes="n = 2^28",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.normal(2**28), "y": random.normal(2**28)},
        results=["result"],
        reference=torch.dot,
        peers=[compiled(dot), eager(torch.dot, "cuBLAS"), jitted(dot)],
        # Signed terms keep the sum near 16,000, where regrouping moves it by under 0.1 and the
        # loss of a single term by about 1.
        check=within(absolute=0.25),
        target=0.98,
        h100_peer_ms=0.696,
    ),
    Workload(
        name="argmax",
        sizes="n = 2^28",
        extents={"n": 2**28},
        inputs=lambda random: {"x": random.uniform(2**28)},
        results=["at"],
        reference=argmax,
        peers=[jitted(argmax), eager(argmax), compiled(argmax)],
        # The largest value occurs several times, and every contender promises the first.
        check=exact,
        target=0.97,
        h100_peer_ms=0.354,
    ),
    Workload(
        name="softmax",
        sizes="32768 x 4096",
        extents={"rows": 32768, "cols": 4096},
        inputs=lambda random: {"x": random.normal(32768, 4096)},
        results=["y"],
        reference=softmax,
        peers=[compiled(softmax), eager(softmax)],
        # The peer's approximate exp is good to about 1e-6 over this range.
        check=within(relative=1e-5),
        target=0.97,
        h100_peer_ms=0.357,
    ),
    Workload(
        name="layernorm",
        sizes="65536 x 4096",
        extents={"rows": 65536, "cols": 4096},
        inputs=lambda random: {
            "x": random.normal(65536, 4096).bfloat16(),
            "gain": random.normal(4096).bfloat16(),
            "bias": random.normal(4096).bfloat16(),
        },
        results=["y"],
        reference=layernorm_torch,
        peers=[jitted(layernorm_jax), compiled(layernorm_torch), eager(layernorm_torch)],
        # Both compute in f32, and may round to neighbouring bf16 values.
        check=within(relative=BF16_STEP, absolute=1e-5),
        target=1.05,
        h100_peer_ms=0.402,
    ),
    Workload(
        name="column_stats",
        sizes="2^20 x 256",
        extents={"rows": 2**20, "cols": 256},
        inputs=lambda random: {"x": random.uniform(2**20, 256)},
        results=["mean", "variance"],
        reference=column_stats_builtin,
        peers=[compiled(column_stats), eager(column_stats_builtin), jitted(column_stats)],
        # The sums are good to a few parts in 1e6, and the variance cancels up to 3/4 of them.
        check=within(relative=5e-5),
        target=0.98,
        h100_peer_ms=0.362,
    ),
]
