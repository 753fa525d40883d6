#!/usr/bin/env python3
"""Prints the CPU time and peak memory of `heddle emit` on long programs, as a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

LENGTHS = (200, 2000)

# How each array follows from the one before.
CHAINS = {
    "A chain of maps": "{before}[i, j] * 0.5 + {number}",
    "A chain of stencils": "{before}.clamp[i - 1, j] + {before}.clamp[i, j + 1]",
}


def chain(step: str, length: int) -> str:
    lines = ["fn f(a0: f32[h, w]) -> (y: f32[h, w]) {"]
    for number in range(1, length + 1):
        element = step.format(before=f"a{number - 1}", number=number)
        lines.append(f"  let a{number}[i < h, j < w] = {element};")
    return "\n".join([*lines, f"  y = a{length};", "}"])


def independent_sums(length: int) -> str:
    lines = ["fn f(x: f32[n]) -> (y: f32) {", "  y = 0;"]
    lines += [f"  y += sum(abs(x[i] - {number}) for i < n);" for number in range(length)]
    return "\n".join([*lines, "}"])


def measure(heddle: Path, source: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "long.hd"
        program.write_text(source)
        command = [str(heddle), "emit", str(program), "--arch", "sm_90"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{heddle} failed on a program of {len(source.splitlines())} lines")
    return f"{usage.ru_utime:.2f} s, {usage.ru_maxrss // 1024} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", type=Path, default=Path("build/bin/heddle"))
    heddle = parser.parse_args().heddle

    programs = {name: [chain(step, n) for n in LENGTHS] for name, step in CHAINS.items()}
    programs["Independent sums"] = [independent_sums(n) for n in LENGTHS]
    print("| Program |", " | ".join(f"{n:,} statements" for n in LENGTHS), "|")
    print("|---" * (len(LENGTHS) + 1) + "|")
    for name, sources in programs.items():
        cells = [measure(heddle, source) for source in sources]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
