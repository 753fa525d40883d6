"""Builds workloads with `heddle build --library`, and calls them through ctypes."""

import ctypes
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KINDS = ("fixed", "symbolic")
"""With every size given by `--size`, and with none."""

SCALAR_TYPES: dict[str, Any] = {
    "float": ctypes.c_float,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
}


class OfflineError(Exception):
    """A build or a call failed."""


class Status(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char_p))


@dataclass(frozen=True)
class Parameter:
    name: str
    c_type: str
    is_pointer: bool


def run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise OfflineError(f"{Path(command[0]).name} failed: {done.stderr.strip()[:600]}")


def build(
    heddle: Path, file: Path, extents: Mapping[str, int], arguments: Sequence[str], folder: Path
) -> None:
    """Leaves a header for each kind in the folder, and both.so."""
    command: list[str | Path] = [heddle, "build", file, "--library", "-o", folder, *arguments]
    run(*command, "--name=fixed", *(f"--size={size}={n}" for size, n in extents.items()))
    run(*command, "--name=symbolic")
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    archives = [folder / f"lib{kind}.a" for kind in KINDS]
    wanted = [f"-Xlinker=--undefined=hd_{kind}" for kind in KINDS]
    run(nvcc, "-shared", "--no-device-link", *wanted, *archives, "-o", folder / "both.so")


def parameters_of(folder: Path, kind: str) -> list[Parameter]:
    """Those of the C function, but for its stream."""
    header = (folder / f"{kind}.h").read_text()
    declared = header.split(f"hd_{kind}(")[1].split("struct CUstream_st")[0]
    found = re.findall(r"(\w+)(\*?)\s+(\w+),", declared)
    return [Parameter(name, c_type, bool(star)) for c_type, star, name in found]


def bind(folder: Path, kind: str, values: Mapping[str, float]) -> Callable[[], None]:
    """A call on the default stream. `values` has each address, size and scalar by its name."""
    parameters = parameters_of(folder, kind)
    function = ctypes.CDLL(str(folder / "both.so"))[f"hd_{kind}"]
    function.restype = Status
    types: list[Any] = [
        ctypes.c_void_p if p.is_pointer else SCALAR_TYPES[p.c_type] for p in parameters
    ]
    function.argtypes = [*types, ctypes.c_void_p]
    arguments = [values[parameter.name] for parameter in parameters]

    def call() -> None:
        status = function(*arguments, None)
        if status.code != 0:
            raise OfflineError(status.message.decode())

    return call
