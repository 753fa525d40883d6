"""Prints each example's schedule, and fails unless that gives the same CUDA as no schedule."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from execution import examples


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def large_sizes(heddle, example):
    ir = output_of(heddle, "emit", example, "--stage", "ir")
    names = re.findall(r"%(\w+): i64 = size$", ir, re.MULTILINE)
    return [f"--size={name}={3_000_000 if len(names) == 1 else 2000}" for name in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heddle")
    parser.add_argument("scratch_file", type=Path)
    parser.add_argument("--with-sizes", action="store_true")
    arguments = parser.parse_args()
    heddle, schedule = arguments.heddle, arguments.scratch_file

    for example in examples.FILES.values():
        if not examples.can_compile(heddle, example):
            continue
        options = [example, "--arch", "sm_90"]
        if arguments.with_sizes:
            options += large_sizes(heddle, example)
        report = json.loads(output_of(heddle, "explain", *options, "--json"))
        if arguments.with_sizes and report["typical_sizes"]:
            sys.exit(f"{example.name}: some sizes were left open")
        print(report["schedule"])
        schedule.write_text(report["schedule"])
        scheduled = output_of(heddle, "emit", *options, "--schedule", schedule)
        if scheduled != output_of(heddle, "emit", *options):
            sys.exit(f"{example.name}: its schedule gives different CUDA")


if __name__ == "__main__":
    main()
