"""Calls Heddle in this process, on PyTorch's own tensors, through session.cpp."""

import ctypes
import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from benchmarks.results import Tuning
from benchmarks.settings import Choices, Settings
from benchmarks.workload import ELEMENT_TYPES, Random, Workload

TYPE_NAMES = {dtype: name for name, dtype in ELEMENT_TYPES.items()}
UNWRITTEN = 99
"""Fills the results at first, since new memory may still hold a peer's right answer."""


class HeddleError(Exception):
    """Heddle refused a program or a call, or a kernel found a fault."""


def describe(array: Tensor) -> dict[str, object]:
    if not array.is_contiguous():
        raise HeddleError("an input is not contiguous")
    return {"type": TYPE_NAMES[array.dtype], "shape": array.shape, "address": array.data_ptr()}


class Session:
    """A workload's program, compiled for its inputs. With none, it only fills the kernel cache."""

    def __init__(
        self, workload: Workload, inputs: Mapping[str, Tensor], settings: Settings
    ) -> None:
        self._library = ctypes.CDLL(str(settings.library))
        self._handle = ctypes.c_void_p()
        self._inputs = inputs
        self._results: list[tuple[Tensor, Tensor | None]] = []
        random, choices = Random(settings.rehearsal), settings.choices.get(workload.name, Choices())
        sizes = random.shape(list(workload.extents.values()))
        request = {
            "file": str(workload.file),
            "entry": workload.entry,
            "schedules": choices.schedules,
            "placements": choices.placements,
            "symbolic": choices.symbolic,
            "simulator": settings.rehearsal,
            "sizes": dict(zip(workload.extents, sizes, strict=True)),
            "arrays": {name: describe(array) for name, array in inputs.items()},
            "scalars": dict(scalar.split("=") for scalar in workload.scalars),
        }
        opened = self._ask("open", ctypes.byref(self._handle), json.dumps(request).encode())
        if inputs:
            try:
                self._bind(request, opened, random.device)
            except Exception:
                self.close()
                raise

    def launch(self) -> None:
        """Enqueues one call on the default stream."""
        self._ask("launch", self._handle)

    def results(self) -> Sequence[Tensor]:
        """Waits for the calls so far. Later ones overwrite these tensors."""
        self._ask("finish", self._handle)
        return [array if count is None else array[: count.item()] for array, count in self._results]

    def tune(self, seconds: float) -> Tuning:
        """Leaves the best plan's results. Later calls still use the default plan."""
        return Tuning(**self._ask("tune", self._handle, ctypes.c_double(seconds)))

    def close(self) -> None:
        self._ask("close", self._handle)
        self._handle = ctypes.c_void_p()

    def _bind(self, request: dict[str, object], opened: Mapping[str, Any], device: str) -> None:
        def allocate(shape: Sequence[int], type_name: str, value: int) -> Tensor:
            return torch.full(shape, value, dtype=ELEMENT_TYPES[type_name], device=device)

        for port in opened["results"]:
            count = allocate([], "i64", 0) if port["filtered"] else None
            self._results.append((allocate(port["shape"], port["type"], UNWRITTEN), count))
        self._fault = allocate([opened["fault_bytes"]], "u8", 0)
        results = [array for pair in self._results for array in pair if array is not None]
        memory = {"results": [a.data_ptr() for a in results], "fault": self._fault.data_ptr()}
        self._ask("bind", self._handle, json.dumps(request | memory).encode())

    def _ask(self, name: str, *arguments: object) -> Any:
        function = getattr(self._library, f"heddle_bench_{name}")
        function.restype = ctypes.c_char_p
        reply = json.loads(function(*arguments))
        if "error" in reply:
            raise HeddleError(reply["error"][:600])
        return reply
