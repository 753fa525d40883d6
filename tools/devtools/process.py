"""Starts other programs."""

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))


class DevError(Exception):
    """Ends the command with a message."""


def succeeds(*command: str | Path) -> bool:
    """Runs a command in the repository's root, showing its output."""
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def run(*command: str | Path) -> None:
    if not succeeds(*command):
        raise DevError(f"this command failed: {shlex.join(map(str, command))}")


def output_of(*command: str | Path) -> str:
    """What a command prints, or nothing if it is not installed."""
    try:
        return subprocess.run(
            command,
            cwd=ROOT,
            env={**os.environ, "LC_ALL": "C"},
            capture_output=True,
            text=True,
            check=False,
        ).stdout
    except FileNotFoundError:
        return ""
