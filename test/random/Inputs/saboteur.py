"""A wrapper for `heddle run` that stands in for a faulty device: saboteur.py MODE COMMAND..."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

mode, *command = sys.argv[1:]
source = Path(command[2])
lines = source.read_text().splitlines()
starts = (at for at, line in enumerate(lines) if re.fullmatch(r"schedule \w+ {", line))
head = next(starts, len(lines))

if mode == "crash":
    os.abort()
if mode == "internal":
    print("error: the device is lost", file=sys.stderr)
    sys.exit(3)
if mode == "reject":
    sys.exit(f"{source}:1:1: error: not today")
if mode == "refuse":
    for number, line in enumerate(lines[head:], head + 1):
        if line.startswith("  launch "):
            sys.exit(f"{source}:{number}:3: error: {number} threads are too many")

# The schedule is this script's business alone.
source.write_text("\n".join(lines[:head]))
status = subprocess.run(command, check=False).returncode
if mode == "overlook":
    sys.exit(0)

# As if scans of five or more elements were wrong at their very end.
if mode == "corrupt" and any(" <= i" in line for line in lines):
    for path in Path().glob("actual.*.npy"):
        result = np.load(path)
        if result.size >= 5:
            result.flat[-1] = 0 if result.flat[-1] else 1
            np.save(path, result)
sys.exit(status)
