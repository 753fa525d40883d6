"""Turns a function of arrays into a contender from PyTorch or JAX."""

import contextlib
import functools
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
    library: str = "torch"
    slow_to_compile: bool = False
    compile: Callable[[Sequence[Tensor]], None] | None = None
    """Does ahead of time what it can of `prepare`, but runs no kernel."""


def as_tuple(results: Any) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)


def repeated(function: Function, steps: int) -> Function:
    """Each step's results take the places of its first inputs in the next."""

    def run(*inputs: Array) -> Any:
        results = function(*inputs)
        for _ in range(steps - 1):
            carried = as_tuple(results)
            results = function(*carried, *inputs[len(carried) :])
        return results

    return run


def iterate(function: Function, inputs: Sequence[Array], steps: int) -> Call:
    return functools.partial(repeated(function, steps), *inputs)


def eager(function: Function, name: str = "torch eager", steps: int = 1) -> Peer:
    def prepare(inputs: Sequence[Tensor]) -> Prepared:
        call = iterate(function, inputs, steps)
        return Prepared(call, torch_timer(inputs[0]), as_tuple(call()))

    return Peer(name, prepare)


def labelled(library: str, spelling: str) -> str:
    return f"{library} ({spelling})" if spelling else library


class NotRunError(Exception):
    """Ends the call that makes torch.compile compile."""


class Inductor:
    """What torch.compile makes of a function, with a way to compile it and not yet run it."""

    def __init__(self, function: Function, mode: str) -> None:
        self._function, self._mode = function, mode
        self._only_compiling = False

    @functools.cached_property
    def kernel(self) -> Any:
        def backend(graph: Any, examples: list[Tensor]) -> Function:
            from torch import _inductor

            options = _inductor.list_mode_options(self._mode)
            return self._unless_only_compiling(_inductor.compile(graph, examples, options))

        return torch.compile(self._function, fullgraph=True, dynamic=False, backend=backend)

    def compile(self, inputs: Sequence[Tensor]) -> None:
        self._only_compiling = True
        try:
            with contextlib.suppress(NotRunError):
                self.kernel(*inputs)
        finally:
            self._only_compiling = False

    def _unless_only_compiling(self, kernels: Function) -> Function:
        def run(*arrays: Tensor) -> Any:
            if self._only_compiling:
                raise NotRunError
            return kernels(*arrays)

        return run


def compiled(function: Function, spelling: str = "", steps: int = 1, tune: bool = False) -> Peer:
    inductor = Inductor(function, "max-autotune-no-cudagraphs" if tune else "default")

    def prepare(inputs: Sequence[Tensor]) -> Prepared:
        return eager(inductor.kernel, steps=steps).prepare(inputs)

    name = labelled("torch.compile max-autotune" if tune else "torch.compile", spelling)
    return Peer(name, prepare, "torch.compile", slow_to_compile=tune, compile=inductor.compile)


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

    def start(inputs: Sequence[Tensor]) -> None:
        """This is what takes JAX longest."""
        import jax

        jax.devices()

    return Peer(labelled("JAX", spelling), prepare, "jax", compile=start)


def library_of(array: Array) -> Any:
    """`torch` or `jax.numpy`. JAX loads only on demand: it is slow to, and must not be forked."""
    if isinstance(array, Tensor):
        return torch
    import jax

    return jax.numpy
