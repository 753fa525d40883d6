"""Turns a function of arrays into a contender from PyTorch or JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from benchmarks.timing import BatchTimer, Call, clock_timer, torch_timer

Array = Any
"""A PyTorch or a JAX array."""
Function = Callable[..., Any]
"""Takes a workload's inputs in order, and gives an array or a tuple of them."""


@dataclass(frozen=True)
class Prepared:
    """A peer that is compiled, has its inputs resident, and has run once."""

    call: Call
    timer: BatchTimer
    results: Sequence[Tensor]


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable[[Sequence[Tensor]], Prepared]
    slow_to_compile: bool = False
    uses_cub: bool = False


def as_tuple(results: Any) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)


def iterate(function: Function, inputs: Sequence[Array], steps: int) -> Call:
    """Each step after the first takes the result of the one before."""

    def call() -> object:
        result = function(*inputs)
        for _ in range(steps - 1):
            result = function(result)
        return result

    return call


def eager(function: Function, name: str = "torch eager", steps: int = 1) -> Peer:
    def prepare(inputs: Sequence[Tensor]) -> Prepared:
        call = iterate(function, inputs, steps)
        return Prepared(call, torch_timer(inputs[0]), as_tuple(call()))

    return Peer(name, prepare)


def labelled(library: str, spelling: str) -> str:
    return f"{library} ({spelling})" if spelling else library


def compiled(function: Function, spelling: str = "", steps: int = 1, tune: bool = False) -> Peer:
    def prepare(inputs: Sequence[Tensor]) -> Prepared:
        mode = "max-autotune-no-cudagraphs" if tune else None
        kernel = torch.compile(function, fullgraph=True, dynamic=False, mode=mode)
        return eager(kernel, steps=steps).prepare(inputs)

    name = labelled("torch.compile max-autotune" if tune else "torch.compile", spelling)
    return Peer(name, prepare, slow_to_compile=tune)


def autotuned(function: Function, spelling: str = "", steps: int = 1) -> Peer:
    return compiled(function, spelling, steps, tune=True)


def jitted(function: Function, spelling: str = "", steps: int = 1) -> Peer:
    def prepare(inputs: Sequence[Tensor]) -> Prepared:
        import jax

        if inputs[0].is_cuda:
            torch.cuda.synchronize()
        arrays = [jax.numpy.from_dlpack(tensor) for tensor in inputs]
        call = iterate(jax.jit(function), arrays, steps)
        results = [torch.from_dlpack(array) for array in as_tuple(jax.block_until_ready(call()))]
        return Prepared(call, clock_timer(jax.block_until_ready), results)

    return Peer(labelled("JAX", spelling), prepare)


def library_of(array: Array) -> Any:
    """`torch` or `jax.numpy`. JAX loads only on demand: it is slow to, and must not be forked."""
    if isinstance(array, Tensor):
        return torch
    import jax

    return jax.numpy
