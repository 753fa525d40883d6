"""Drives CMake."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools.process import CORES, ROOT, run


@dataclass(frozen=True)
class Build:
    folder: Path = ROOT / "build"
    options: Sequence[str] = ()
    """CMake cache entries, as NAME=VALUE."""
    source: Path = ROOT

    @property
    def deps(self) -> Path:
        """Holds the tools that do not come from the distribution."""
        return self.folder / "deps"

    @property
    def heddle(self) -> Path:
        return self.folder / "bin" / "heddle"

    def configure(self, *more_options: str) -> None:
        # A folder that is already configured must keep its generator.
        fresh = not (self.folder / "CMakeCache.txt").exists()
        generator = ["-GNinja"] if fresh and shutil.which("ninja") else []
        entries = [f"-D{option}" for option in (*more_options, *self.options)]
        run("cmake", "-S", self.source, "-B", self.folder, *generator, *entries)

    def compile(self, target: str = "all") -> None:
        run("cmake", "--build", self.folder, "--parallel", str(CORES), "--target", target)

    def compile_heddle(self) -> None:
        self.configure()
        self.compile("heddle")
