"""Each planted defect makes a program fail that passes without it."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[3] / "tools"
sys.path.insert(0, str(TOOLS))

from random_programs.generate import generate  # noqa: E402
from random_programs.plant import DEFECTS  # noqa: E402
from random_programs.trial import size_arguments, source_arguments, write_sources  # noqa: E402

MOST_SEEDS = 3000
MOST_PROGRAMS = 12


def fuzz(seed, *options):
    with tempfile.TemporaryDirectory() as keep:
        command = [TOOLS / "fuzz", "--heddle", os.environ["HEDDLE"], "--seed", str(seed)]
        command += ["--count", "1", "--shrink", "0", "--keep", keep, "--no-headers", *options]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def cuda_of(program):
    """Empty if a schedule line is refused."""
    with tempfile.TemporaryDirectory() as folder:
        write_sources(program, Path(folder))
        command = [os.environ["HEDDLE"], "emit", *source_arguments(program)]
        command += ["--arch", program.architecture]
        command += [] if program.is_symbolic else size_arguments(program.used_sizes())
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        return run.stdout


class Planted(unittest.TestCase):
    def assert_caught(self, defect, code):
        """By one of the first short programs whose CUDA has that code."""
        short = (p for p in map(generate, range(MOST_SEEDS)) if len(p.steps) <= 3)
        fitting = (program for program in short if re.search(code, cuda_of(program)))
        for program in itertools.islice(fitting, MOST_PROGRAMS):
            if f"FAIL seed {program.seed}: wrong result" in fuzz(program.seed, "--plant", defect):
                self.assertIn("1 of 1 programs agree", fuzz(program.seed))
                return
        self.fail(f"none of {MOST_PROGRAMS} programs caught it")

    def test_a_dropped_barrier(self):
        self.assert_caught("barrier", DEFECTS["barrier"].pattern)

    def test_a_halo_one_too_small(self):
        self.assert_caught("halo", DEFECTS["halo"].pattern)

    def test_a_streamed_halo_one_too_small(self):
        self.assert_caught("stream-halo", "share_columns<[1-9]")

    def test_a_wrong_border(self):
        self.assert_caught("border", DEFECTS["border"].pattern)


if __name__ == "__main__":
    unittest.main()
