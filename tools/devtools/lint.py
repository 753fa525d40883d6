"""Checks and fixes the style of the C++, CUDA and Python sources."""

import json
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools.build import Build
from devtools.dependencies import clang_tool
from devtools.packages import python_tools
from devtools.process import CORES, ROOT, DevError, run, succeeds

SOURCE_FOLDERS = ("compiler", "examples", "runtime", "test", "tools")
CXX_SUFFIXES = (".c", ".cpp", ".hpp", ".h", ".cu", ".cuh")


class Sources:
    """The source files at or under some paths, or else all of them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        files = []
        for path in [path.resolve() for path in paths] or [ROOT / name for name in SOURCE_FOLDERS]:
            if not path.exists():
                raise DevError(f"{path} does not exist")
            files += sorted(path.rglob("*")) if path.is_dir() else [path]
        self.cxx = [file for file in files if file.suffix in CXX_SUFFIXES]
        self.python = [file for file in files if file.suffix == ".py"]
        self.typed_python = [file for file in self.python if ROOT / "test" not in file.parents]


def tidy(build: Build, files: Sequence[Path]) -> bool:
    """Checks those of the files that the build compiles, and with them their headers."""
    clang_tidy = clang_tool(build.deps, "clang-tidy")
    commands = json.loads((build.folder / "compile_commands.json").read_text())
    compiled = {Path(command["file"]).resolve() for command in commands}
    # The build's warning flags are meant for GCC, and are enforced there.
    flags = ["--quiet", "-p", str(build.folder), "--extra-arg=-Wno-error"]

    def check(file: Path) -> bool:
        command = [clang_tidy, *flags, str(file)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="")
        return result.returncode == 0

    with ThreadPoolExecutor(CORES) as pool:
        verdicts = list(pool.map(check, [file for file in files if file in compiled]))
    print(f"clang-tidy checked {len(verdicts)} files")
    return all(verdicts)


def lint(build: Build, sources: Sources) -> None:
    tools = python_tools(build.deps)
    verdicts = {}
    if sources.python:
        verdicts["ruff check"] = succeeds(tools / "ruff", "check", *sources.python)
        verdicts["ruff format"] = succeeds(tools / "ruff", "format", "--diff", *sources.python)
    if sources.typed_python:
        verdicts["mypy"] = succeeds(tools / "mypy", *sources.typed_python)
    if sources.cxx:
        clang_format = clang_tool(build.deps, "clang-format")
        verdicts["clang-format"] = succeeds(clang_format, "--dry-run", "--Werror", *sources.cxx)
        build.configure()
        verdicts["clang-tidy"] = tidy(build, sources.cxx)

    if failed := [name for name, passed in verdicts.items() if not passed]:
        raise DevError(f"{', '.join(failed)} found faults (`tools/dev format` fixes formatting)")
    print("No faults from", ", ".join(verdicts))


def reformat(build: Build, sources: Sources) -> None:
    if sources.cxx:
        run(clang_tool(build.deps, "clang-format"), "-i", *sources.cxx)
    if sources.python:
        ruff = python_tools(build.deps) / "ruff"
        run(ruff, "check", "--quiet", "--select=I", "--fix", *sources.python)
        run(ruff, "format", *sources.python)
