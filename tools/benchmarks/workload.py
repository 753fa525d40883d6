"""The description of one benchmark."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from benchmarks.checks import Check
from benchmarks.peers import Peer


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
    """Also names the program in dsl_examples/."""
    sizes: str
    extents: Mapping[str, int]
    """The program's sizes for these inputs, which offline builds need before the inputs exist."""
    inputs: Callable[[Random], dict[str, Tensor]]
    results: Sequence[str]
    peers: Sequence[Peer]
    """The first is the one known to be fastest, and gives the expected results."""
    check: Check
    target: float
    """The least that the best peer's time over Heddle's should be."""
    h100_peer_ms: float
    """The best peer's known time on an H100 80GB HBM3, to catch a peer that runs below its best."""
    scalars: Sequence[str] = ()
    """Every scalar parameter, as NAME=VALUE."""
