"""Builds for several architectures run, also as libraries in a user's program."""

import json
import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import examples
from harness import HEDDLE, WRAPPER, gpu_only, output_of

INPUTS = Path(__file__).resolve().parent / "Inputs" / "offline"
NVCC = os.environ.get("HEDDLE_TEST_NVCC", "nvcc")


def build_host(folder, architectures):
    """Gives the path of host.cpp's program."""
    functions = ["halve", "pick", "row_sums", "symmetric"]
    build = [HEDDLE, "build", INPUTS / "programs.hd", "--library", "-o", folder]
    build += [f"--arch={name}" for name in architectures]
    with ThreadPoolExecutor(len(functions)) as pool:
        list(pool.map(lambda function: output_of(*build, "--entry", function), functions))
    libraries = [folder / f"lib{function}.a" for function in functions]
    link = [*libraries, "--no-device-link", "-o", folder / "host"]
    output_of(NVCC, "-std=c++20", "-I", folder, INPUTS / "host.cpp", *link)
    return folder / "host"


class Architectures(unittest.TestCase):
    @gpu_only
    def test_libraries_in_a_fat_binary(self):
        own = json.loads(output_of(HEDDLE, "devices", "--json"))[0]["capability"]
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            output_of(*WRAPPER, build_host(Path(folder), ["sm_75", f"sm_{own}"]))

    @gpu_only
    def test_ptx_of_an_older_plan_runs(self):
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            dot = Path(folder) / "dot"
            output_of(
                HEDDLE, "build", examples.FILES["dot"], "--arch=sm_75", "--arch=sm_121", "-o", dot
            )
            found = json.loads(output_of(*WRAPPER, dot, "x=2", "y=3", "--size=n=100001", "--json"))
        self.assertEqual(found, {"result": 600006})


if __name__ == "__main__":
    unittest.main()
