"""What the command line says about a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import Peer
from benchmarks.workload import Workload


@dataclass(frozen=True)
class Choices:
    """The options of `heddle` that one workload is given."""

    arguments: Sequence[str] = ()
    """As they were typed."""
    schedules: Sequence[str] = ()
    placements: Sequence[Sequence[str]] = ()
    symbolic: bool = False


@dataclass(frozen=True)
class Settings:
    heddle: Path
    choices: Mapping[str, Choices]
    """By workload."""
    timeout: float
    peers: str
    """`none`, `best`, `quick` or `all`."""
    skipped_libraries: Sequence[str]
    rehearsal: bool
    tune_seconds: float
    """The budget of `heddle tune` for each workload; 0 for none."""
    offline_folder: Path | None
    """Holds a folder of offline builds for each workload, if they are to be timed."""

    @property
    def library(self) -> Path:
        """What session.cpp builds into."""
        return self.heddle.parent.parent / "lib" / "libheddle_bench.so"

    def peers_of(self, workload: Workload) -> Sequence[Peer]:
        if self.peers == "none":
            return []
        peers = [
            peer
            for peer in workload.peers
            if (self.peers == "all" or not peer.slow_to_compile)
            and peer.library not in self.skipped_libraries
        ]
        return peers[:1] if self.peers == "best" else peers

    def builds_offline(self, workload: Workload) -> bool:
        return self.offline_folder is not None and workload.file.stem == workload.name
