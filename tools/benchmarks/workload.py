"""The description of one benchmark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.checks import Check
from benchmarks.peers import Function, Peer
from devtools.process import ROOT

ELEMENT_TYPES = {
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


@dataclass(frozen=True)
class Random:
    """Makes inputs. A rehearsal makes small ones on the CPU."""

    rehearsal: bool

    @property
    def device(self) -> str:
        return "cpu" if self.rehearsal else "cuda"

    def shape(self, extents: Sequence[int]) -> list[int]:
        """In a rehearsal, equal extents stay equal and those past 32 become small and odd."""
        return [2 * n.bit_length() + 21 if self.rehearsal and n > 32 else n for n in extents]

    def uniform(self, *extents: int) -> Tensor:
        return torch.rand(self.shape(extents), device=self.device)

    def normal(self, *extents: int) -> Tensor:
        return torch.randn(self.shape(extents), device=self.device)

    def integers(self, low: int, high: int, dtype: torch.dtype, *extents: int) -> Tensor:
        return torch.randint(low, high, self.shape(extents), dtype=dtype, device=self.device)


@dataclass(frozen=True, kw_only=True)
class Workload:
    name: str
    example: str = ""
    """The program in dsl_examples/, if it has another name."""
    entry: str = ""
    """Or else the function in workloads/programs.hd."""
    group: str = ""
    sizes: str
    extents: Mapping[str, int]
    """The program's sizes for these inputs, by which it is compiled before they exist."""
    inputs: Callable[[Random], dict[str, Tensor]]
    results: Sequence[str]
    reference: Function
    """Gives the expected results where no peer does, with nothing to compile."""
    peers: Sequence[Peer] = ()
    """The first is the one known to be fastest, and gives the expected results."""
    baseline: str = ""
    """Stands in for peers: the time that COPY, or another workload, needs for as many bytes."""
    check: Check
    target: float
    """The least that the best peer's time over Heddle's should be."""
    h100_peer_ms: float | None = None
    """The best peer's known time on an H100 80GB HBM3, to catch a peer that runs below its best."""
    scalars: Sequence[str] = ()
    """Every scalar parameter, as NAME=VALUE."""

    @property
    def file(self) -> Path:
        if self.entry:
            return Path(__file__).parent / "workloads" / "programs.hd"
        (file,) = (ROOT / "dsl_examples").glob(f"*/{self.example or self.name}.hd")
        return file
