"""What a run measures."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

MAIN_GROUP = "main"
COPY = "device copy"


@dataclass(frozen=True)
class Machine:
    gpu: str
    software: str
    copy_ms: float
    copy_bytes: int
    """Read plus written."""
    free_bytes: int

    @property
    def copy_bytes_per_ms(self) -> float:
        return self.copy_bytes / self.copy_ms


@dataclass(frozen=True)
class Tuning:
    """What `heddle tune --json` says."""

    default_ms: float
    best_ms: float
    timed: int
    refused: int
    wrong: int
    seconds: float
    schedule: str

    @property
    def default_over_best(self) -> float:
        return self.default_ms / self.best_ms


@dataclass
class Row:
    name: str
    group: str
    sizes: str
    target: float
    heddle_ms: float | None = None
    peer_ms: dict[str, float] = field(default_factory=dict)
    offline_ms: dict[str, float] = field(default_factory=dict)
    """By the kind of build."""
    tuning: Tuning | None = None
    least_bytes: int = 0
    """Each input read once, and each result written once."""
    failure: str = ""
    """Why Heddle's time is missing or does not count."""
    notes: list[str] = field(default_factory=list)

    @property
    def best_peer(self) -> str | None:
        return min(self.peer_ms, key=self.peer_ms.__getitem__, default=None)

    @property
    def best_peer_ms(self) -> float | None:
        return min(self.peer_ms.values(), default=None)

    @property
    def ratio(self) -> float | None:
        """Above 1, Heddle is the faster."""
        if self.failure or not self.heddle_ms or not self.best_peer_ms:
            return None
        return self.best_peer_ms / self.heddle_ms

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return "FAILED" if self.failure else "right"
        return "met" if self.ratio >= self.target else "missed"

    def offline_over_jit(self, kind: str) -> float | None:
        """Above 1, the offline build is the slower."""
        if not self.heddle_ms or kind not in self.offline_ms:
            return None
        return self.offline_ms[kind] / self.heddle_ms

    def copy_share(self, machine: Machine) -> float | None:
        if self.failure or not self.heddle_ms:
            return None
        return self.least_bytes / self.heddle_ms / machine.copy_bytes_per_ms


def add_baseline(row: Row, baseline: str, earlier: Sequence[Row], machine: Machine) -> None:
    """Enters as a peer the time that a copy, or an earlier row, needs for as many bytes."""
    if baseline == COPY:
        row.peer_ms[COPY] = row.least_bytes / machine.copy_bytes_per_ms
    for other in earlier:
        if other.name == baseline and other.heddle_ms and not other.failure:
            row.peer_ms[baseline] = other.heddle_ms * row.least_bytes / other.least_bytes


def by_group(rows: Sequence[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.group, []).append(row)
    return groups


def geometric_mean(rows: Sequence[Row]) -> float | None:
    ratios = [row.ratio for row in rows if row.ratio]
    return statistics.geometric_mean(ratios) if ratios else None
