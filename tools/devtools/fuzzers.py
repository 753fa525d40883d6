"""Builds and runs the libFuzzer targets in tools/fuzzers."""

from collections.abc import Sequence
from pathlib import Path

from devtools.build import Build
from devtools.dependencies import LLVM_VERSION
from devtools.packages import apt_install, python_tools
from devtools.process import ROOT, run, succeeds

FUZZERS = ("front_end", "files")
SOURCES = ROOT / "tools" / "fuzzers"
LIMITS = ("-max_len=4096", "-timeout=60", "-malloc_limit_mb=1024", "-rss_limit_mb=3072")


def run_fuzzers(build: Build, names: Sequence[str], seconds: int) -> bool:
    """Each corpus is kept, so a later run goes on from where this one ends."""
    apt_install([f"clang-{LLVM_VERSION}", f"libclang-rt-{LLVM_VERSION}-dev"])
    fuzzing = Build(build.folder / "fuzzers", build.options)
    fuzzing.configure(
        f"CMAKE_CXX_COMPILER=clang++-{LLVM_VERSION}",
        "HEDDLE_FUZZERS=ON",
        "HEDDLE_BUILD_IMPORTER=OFF",
    )
    corpora = fuzzing.folder / "corpus"
    run(python_tools(build.deps) / "python", SOURCES / "write_seeds.py", corpora)
    verdicts = [run_fuzzer(fuzzing, name, corpora / name, seconds) for name in names]
    return all(verdicts)


def run_fuzzer(build: Build, name: str, corpus: Path, seconds: int) -> bool:
    build.compile(f"fuzz_{name}")
    return succeeds(
        build.folder / "bin" / f"fuzz_{name}",
        *LIMITS,
        f"-max_total_time={seconds}",
        f"-artifact_prefix={build.folder / name}-",
        "-print_final_stats=1",
        corpus,
    )
