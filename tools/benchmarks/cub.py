"""Contenders from CUB, which nvcc builds into a library for ctypes."""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.peers import Peer, Prepared
from benchmarks.timing import Call, time_with_events

LIBRARY_VARIABLE = "HEDDLE_BENCH_CUB"


def start_build(folder: Path) -> "subprocess.Popen[bytes] | None":
    """The build takes a while, so other work goes on meanwhile. Call it before forking."""
    library = folder / "libcub_peers.so"
    os.environ[LIBRARY_VARIABLE] = str(library)
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        print("CUB cannot be built: nvcc is not on the PATH")
        return None
    flags = ["-O3", "-std=c++17", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
    return subprocess.Popen([nvcc, *flags, Path(__file__).with_name("cub_peers.cu"), "-o", library])


def bind(name: str, x: Tensor, *results: Tensor) -> Call:
    """Allocates an algorithm's scratch memory, and runs it once, on the default stream."""
    function = ctypes.CDLL(os.environ[LIBRARY_VARIABLE])[name]
    scratch_bytes = ctypes.c_size_t()

    def launch(scratch: int | None) -> None:
        arrays = [ctypes.c_void_p(array.data_ptr()) for array in (x, *results)]
        status = function(ctypes.c_void_p(scratch), ctypes.byref(scratch_bytes), len(x), *arrays)
        if status != 0:
            raise RuntimeError(f"CUB's {name} gave CUDA error {status}")

    launch(None)
    scratch = x.new_empty(max(scratch_bytes.value, 1), dtype=torch.uint8)
    launch(scratch.data_ptr())
    return lambda: launch(scratch.data_ptr())


def prepare_prefix_sum(inputs: Sequence[Tensor]) -> Prepared:
    (x,) = inputs
    y = torch.empty_like(x)
    return Prepared(bind("prefix_sum", x, y), time_with_events, [y])


def prepare_histogram(inputs: Sequence[Tensor]) -> Prepared:
    (x,) = inputs
    counts = x.new_empty(256, dtype=torch.int32)
    return Prepared(bind("histogram", x, counts), time_with_events, [counts])


def prepare_compact(inputs: Sequence[Tensor]) -> Prepared:
    (x,) = inputs
    kept, count = torch.empty_like(x), x.new_empty(1, dtype=torch.int32)
    call = bind("compact", x, kept, count)
    return Prepared(call, time_with_events, [kept[: count.item()]])


PREFIX_SUM = Peer("CUB", prepare_prefix_sum, "cub")
HISTOGRAM = Peer("CUB", prepare_histogram, "cub")
COMPACT = Peer("CUB", prepare_compact, "cub")
