"""A host program, built by nvcc, calls the launcher of a standalone .cu file."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import HEDDLE, WRAPPER, gpu_only

INPUTS = Path(__file__).resolve().parent / "Inputs" / "launcher"
NVCC = os.environ.get("HEDDLE_TEST_NVCC", "nvcc")


def build(function, folder):
    """Gives the path of host.cu's program for one function of programs.hd."""
    emit = [HEDDLE, "emit", INPUTS / "programs.hd", "--entry", function, "--standalone"]
    subprocess.run([*emit, "-o", folder / "generated.cu"], check=True)
    nvcc = [NVCC, "-Werror", "all-warnings", f"-DTEST_{function}", "-I", folder]
    subprocess.run([*nvcc, INPUTS / "host.cu", "-o", folder / "host"], check=True)
    return folder / "host"


def build_and_run(function):
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        subprocess.run([*WRAPPER, build(function, Path(folder))], check=True)


class Launcher(unittest.TestCase):
    @gpu_only
    def test_time_loop_with_a_swap(self):
        build_and_run("fibonacci")

    @gpu_only
    def test_a_long_loop_replays_as_graphs(self):
        build_and_run("ripple")

    @gpu_only
    def test_reduction_and_misaligned_pointer(self):
        build_and_run("dot")

    @gpu_only
    def test_fault(self):
        build_and_run("pick")

    @gpu_only
    def test_constant_and_texture_on_two_streams(self):
        build_and_run("smooth")


if __name__ == "__main__":
    unittest.main()
