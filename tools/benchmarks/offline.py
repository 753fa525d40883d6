"""Times a workload's offline builds on the inputs that the JIT had."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from benchmarks import libraries
from benchmarks.peers import Prepared
from benchmarks.timing import time_with_events
from benchmarks.workload import Workload

ELEMENT_TYPES = {
    "float": torch.float32,
    "heddle_bf16": torch.bfloat16,
    "uint8_t": torch.uint8,
    "int32_t": torch.int32,
    "int64_t": torch.int64,
}


def prepare(
    workload: Workload,
    inputs: Mapping[str, Tensor],
    jit_results: Sequence[Tensor],
    folder: Path,
    kind: str,
) -> Prepared:
    """Allocates results like the JIT's, and runs the build once."""
    lengths = {length for array in inputs.values() for length in array.shape}
    if not lengths.issuperset(workload.extents.values()):
        raise libraries.OfflineError("the workload's extents are not those of its inputs")

    types = {p.name: ELEMENT_TYPES[p.c_type] for p in libraries.parameters_of(folder, kind)}
    arrays = {name: array.to(types[name]).contiguous() for name, array in inputs.items()}
    for name, like in zip(workload.results, jit_results, strict=True):
        shape = like.shape
        if f"{name}_count" in types:  # A filter needs room for all that it might keep.
            shape = (max(lengths),)
            arrays[f"{name}_count"] = like.new_zeros((), dtype=torch.int64)
        arrays[name] = like.new_zeros(shape, dtype=types[name])

    values: dict[str, float] = {name: array.data_ptr() for name, array in arrays.items()}
    values |= workload.extents
    for name, _, text in (scalar.partition("=") for scalar in workload.scalars):
        values[name] = json.loads(text)
    launch = libraries.bind(folder, kind, values)

    def call() -> object:
        launch()
        return arrays  # Keeps their memory for as long as the call can be made.

    def result(name: str) -> Tensor:
        count = arrays.get(f"{name}_count")
        return arrays[name] if count is None else arrays[name][: count.item()]

    call()
    return Prepared(call, time_with_events, [result(name) for name in workload.results])
