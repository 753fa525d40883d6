"""What `heddle build` makes gives the JIT's results, and works from a user's program."""

import json
import os
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import examples
from harness import HEDDLE, WRAPPER, gpu_only

INPUTS = Path(__file__).resolve().parent / "Inputs" / "offline"
NVCC = os.environ.get("HEDDLE_TEST_NVCC", "nvcc")
CORES = len(os.sched_getaffinity(0))

# Between them, these take each guarded variant. The last of each list is also built with --size.
VECTOR = [(100_003,)]
IMAGES = [(70, 48), (33, 301), (5, 4112), (68, 528)]
PRODUCTS = [(70, 16, 48), (33, 21, 301), (68, 272, 528)]

# For each example: its sizes' names, their values, its results, and its inputs.
CASES = {
    "argmax": ("n", VECTOR, "at", "x"),
    "black_scholes": ("n", VECTOR, "call put", "spot strike=0.5 years=2"),
    "blur": ("h w", IMAGES, "out", "img taps"),
    "column_stats": ("rows cols", IMAGES, "mean variance", "x"),
    "compact": ("n", VECTOR, "kept", "x"),
    "conjugate_gradient": ("h w", [(33, 48)], "x", "b"),
    "convolve": ("h w", IMAGES, "out", "img weights"),
    "difference": ("h w", IMAGES[1::2], "steps", "original proof"),
    "difference_native": ("h w", IMAGES[1::2], "steps", "original proof"),
    "dot": ("n", VECTOR, "result", "x y"),
    "edges": ("h w", IMAGES[1::2], "edge", "photo"),
    "equalize": ("h w", IMAGES[1::2], "out", "photo"),
    "gray_scott": ("h w", IMAGES[1::2], "u v", "u0 v0=0.25 steps=7"),
    "harris": ("h w", IMAGES[1::2], "response", "img"),
    "heat2d": ("h w", IMAGES[1::2], "u", "start steps=11"),
    "heat3d": ("d h w", PRODUCTS, "u", "start steps=5"),
    "hello": ("", [()], "thread", ""),
    "histogram": ("n", VECTOR, "counts", "x"),
    "kmeans": ("h w k", [(68, 48, 3)], "out palette", "photo limit=2"),
    "layernorm": ("rows cols", IMAGES, "y", "x gain bias"),
    "linear_gelu": ("m k n", PRODUCTS, "y", "x weight bias"),
    "luma": ("", [()], "result", "pixel=[200,100,50]"),
    # So few steps that no rounding can grow into another count.
    "mandelbrot": ("h w", [(64, 128), (64, 512)], "img", "limit=3"),
    "matmul": ("m k n", PRODUCTS, "c", "a b"),
    "min_plus": ("m k n", PRODUCTS[1:], "c", "a b"),
    "monte_carlo": ("paths steps", [(10_001, 12)], "european asian", ""),
    "nbody": ("n", [(1500,)], "ax ay az", "x y z mass"),
    "nearest": ("n dim k", [(300, 16, 9)], "label", "points centres"),
    "prefix_sum": ("n", VECTOR, "y", "x"),
    "rotate": ("h w", IMAGES[1::2], "out", "img"),
    "seismic": ("h w steps", [(68, 96, 90)], "traces picture", ""),
    "sharpen": ("h w", IMAGES[1::2], "out", "img"),
    "softmax": ("rows cols", IMAGES, "y", "x"),
    "spmv": ("bounds nnz n", [(5, 900, 256)], "y", "start=[0,3,3,700,900] col val x"),
    "top_hat": ("h w", IMAGES[1::2], "out", "img"),
    "transpose": ("h w", [(48, 70), (33, 301), (528, 272)], "t", "a"),
    "vector_add": ("n", VECTOR, "z", "x y"),
    "wave": ("h w", IMAGES[1::2], "u old", "now before damping steps=7"),
}
# Of the largest magnitude. Another plan may group a sum differently, or round it to another bf16.
TOLERANCES = {"layernorm": 2**-7, "linear_gelu": 2**-7, "rotate": 1e-3}
USUAL_TOLERANCE = 1e-4


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{command} gave status {done.returncode}:\n{done.stderr}")
    return done.stdout


def size_options(example, sizes):
    names = CASES[example][0].split()
    return [f"--size={name}={size}" for name, size in zip(names, sizes, strict=True)]


def results_of(command, example, folder):
    _, _, results, inputs = CASES[example]
    values = [text if "=" in text else f"{text}=random" for text in inputs.split()]
    files = {name: folder / f"{name}.npy" for name in results.split()}
    run(*command, *values, "--seed=5", *(f"--output={name}={files[name]}" for name in files))
    return {name: np.load(file) for name, file in files.items()}


def expect_alike(example, found, expected, what):
    for name, value in expected.items():
        tolerance = TOLERANCES.get(example, USUAL_TOLERANCE) if value.dtype.kind == "f" else 0
        assert found[name].dtype == value.dtype and found[name].shape == value.shape, what
        allowed = tolerance * np.abs(value).max()
        np.testing.assert_allclose(found[name], value, 0, allowed, False, f"{name}, {what}")


def compare_with_jit(example):
    source, shapes = examples.FILES[example], CASES[example][1]
    with tempfile.TemporaryDirectory(prefix="heddle-") as name:
        folder = Path(name)
        run(HEDDLE, "build", source, "-o", folder / "symbolic")
        run(HEDDLE, "build", source, "-o", folder / "fixed", *size_options(example, shapes[-1]))
        for shape in shapes:
            sizes = size_options(example, shape)
            expected = results_of([HEDDLE, "run", source, "--device=gpu", *sizes], example, folder)
            found = results_of([*WRAPPER, folder / "symbolic", *sizes], example, folder)
            expect_alike(example, found, expected, f"symbolic, at {shape}")
        found = results_of([*WRAPPER, folder / "fixed"], example, folder)
        expect_alike(example, found, expected, "with --size")


def build_host(folder, architectures):
    """Gives the path of host.cpp's program."""
    functions = ["halve", "pick", "row_sums", "symmetric"]
    build = [HEDDLE, "build", INPUTS / "programs.hd", "--library", "-o", folder]
    build += [f"--arch={name}" for name in architectures]
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda function: run(*build, "--entry", function), functions))
    libraries = [folder / f"lib{function}.a" for function in functions]
    link = [*libraries, "--no-device-link", "-o", folder / "host"]
    run(NVCC, "-std=c++20", "-I", folder, INPUTS / "host.cpp", *link)
    return folder / "host"


class Offline(unittest.TestCase):
    def test_each_example_has_a_case(self):
        self.assertEqual(sorted(examples.FILES), sorted(CASES))

    @gpu_only
    def test_examples_match_the_jit(self):
        names = [name for name in CASES if examples.can_compile(HEDDLE, examples.FILES[name])]
        with ThreadPoolExecutor(CORES) as pool:
            comparisons = {example: pool.submit(compare_with_jit, example) for example in names}
        for example, comparison in comparisons.items():
            with self.subTest(example):
                comparison.result()

    @gpu_only
    def test_libraries_in_a_fat_binary(self):
        own = json.loads(run(HEDDLE, "devices", "--json"))[0]["capability"]
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            run(*WRAPPER, build_host(Path(folder), ["sm_75", f"sm_{own}"]))

    @gpu_only
    def test_ptx_of_an_older_plan_runs(self):
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            dot = Path(folder) / "dot"
            run(HEDDLE, "build", examples.FILES["dot"], "--arch=sm_75", "--arch=sm_121", "-o", dot)
            found = json.loads(run(*WRAPPER, dot, "x=2", "y=3", "--size=n=100001", "--json"))
        self.assertEqual(found, {"result": 600006})


if __name__ == "__main__":
    unittest.main()
