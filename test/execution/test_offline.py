"""Executables from `heddle build`: every example against the JIT, large arrays against NumPy."""

import os
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import examples
from harness import HEDDLE, WRAPPER, execute, gpu_only, output_of
from values import f64

CORES = len(os.sched_getaffinity(0))
JIT_RUNS_AT_ONCE = 4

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
    "kmeans": ("h w k", [(68, 48, 3)], "out palette rounds", "photo limit=2"),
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


def size_options(example, sizes):
    names = CASES[example][0].split()
    return [f"--size={name}={size}" for name, size in zip(names, sizes, strict=True)]


def results_of(command, example):
    _, _, results, inputs = CASES[example]
    values = [text if "=" in text else f"{text}=random" for text in inputs.split()]
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        files = {name: Path(folder) / f"{name}.npy" for name in results.split()}
        outputs = [f"--output={name}={file}" for name, file in files.items()]
        output_of(*command, *values, "--seed=5", *outputs)
        return {name: np.load(file) for name, file in files.items()}


def jit_results(example, shape):
    command = [HEDDLE, "run", examples.FILES[example], "--device=gpu"]
    return results_of([*command, *size_options(example, shape)], example)


def offline_results(example, is_fixed):
    """For each shape that the build serves."""
    shapes = CASES[example][1]
    fixed_sizes = size_options(example, shapes[-1]) if is_fixed else []
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
        executable = Path(folder) / example
        output_of(HEDDLE, "build", examples.FILES[example], "-o", executable, *fixed_sizes)
        if is_fixed:
            return {shapes[-1]: results_of([*WRAPPER, executable], example)}
        return {
            shape: results_of([*WRAPPER, executable, *size_options(example, shape)], example)
            for shape in shapes
        }


def expect_alike(example, found, expected, shape):
    for name, value in expected.items():
        what = f"{name}, at {shape}"
        tolerance = TOLERANCES.get(example, USUAL_TOLERANCE) if value.dtype.kind == "f" else 0
        assert found[name].dtype == value.dtype and found[name].shape == value.shape, what
        allowed = tolerance * np.abs(f64(value)).max()
        np.testing.assert_allclose(f64(found[name]), f64(value), 0, allowed, False, what)


def longest_first(names):
    """A long build that started last would keep one core busy after the others have finished."""
    return sorted(names, key=lambda name: -examples.FILES[name].stat().st_size)


class Offline(unittest.TestCase):
    def test_each_example_has_a_case(self):
        self.assertEqual(sorted(examples.FILES), sorted(CASES))

    @gpu_only
    def test_examples_match_the_jit(self):
        names = [name for name in CASES if examples.can_compile(HEDDLE, examples.FILES[name])]
        # nvcc takes most of the time. The JIT's runs mostly wait for the driver, so go beside it.
        with ThreadPoolExecutor(CORES) as builders, ThreadPoolExecutor(JIT_RUNS_AT_ONCE) as runners:
            builds = {
                (name, is_fixed): builders.submit(offline_results, name, is_fixed)
                for is_fixed in (False, True)
                for name in longest_first(names)
                if CASES[name][0] or not is_fixed
            }
            runs = {
                (name, shape): runners.submit(jit_results, name, shape)
                for name in names
                for shape in CASES[name][1]
            }
            for (name, is_fixed), build in builds.items():
                with self.subTest(name, is_fixed=is_fixed):
                    for shape, found in build.result().items():
                        expect_alike(name, found, runs[name, shape].result(), shape)


WEIGH = """
fn weigh(a: i32, weights: i32[w], x: i32[h, w]) -> (y: i32[h, w], total: i64[h], first: u8[h]) {
  y[i, j] = a * x[i, j] + weights[j];
  total[i] = sum(x[i, j] * weights[j] for j < w);
  first[i] = u8(x[i, 0]);
}
"""
SCAN = "fn scan(x: i32[h, w]) -> (y: i64[h, w]) { y[i, j] = sum(x[i, k] for k <= j); }"
GATHER = "fn gather(table: i32[m], at: i32[n]) -> (y: i32[n]) { y[i] = table[at[i]]; }"
NUMBER = """
fn number(x: i32[n]) -> (y: i32[n], kept: i32[?]) {
  y[i] = x[i] + i32(i);
  kept = [x[i] for i < n if x[i] > 20];
}
"""


def integers(*shape):
    return np.random.default_rng(shape).integers(0, 100, shape, np.int32)


class LargeArrays(unittest.TestCase):
    """An array of 16 MiB moves in chunks, and a call on 128 MiB of independent rows in slices."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="heddle-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def build(self, source, *options):
        (self.folder / "case.hd").write_text(source, encoding="utf-8")
        output_of(HEDDLE, "build", self.folder / "case.hd", "-o", self.folder / "case", *options)

    def command(self, inputs):
        for name, value in inputs.items():
            np.save(self.folder / f"{name}.npy", value)
        values = [f"{name}={self.folder / name}.npy" for name in inputs]
        return [*WRAPPER, self.folder / "case", *values]

    def expect(self, inputs, **expected):
        files = {name: self.folder / f"result_{name}.npy" for name in expected}
        outputs = [f"--output={name}={file}" for name, file in files.items()]
        output_of(*self.command(inputs), *outputs)
        for name, value in expected.items():
            np.testing.assert_array_equal(np.load(files[name]), value, name)

    def expect_weighed(self, height, width):
        x, weights = integers(height, width), integers(width)
        inputs = {"a": np.int32(3), "weights": weights, "x": x}
        self.expect(inputs, y=3 * x + weights, total=x @ weights, first=x[:, 0])

    def fault_of(self, inputs):
        run = execute(self.command(inputs), None, {})
        self.assertEqual(run.returncode, 1, run.stderr)
        return run.stderr

    @gpu_only
    def test_rows_that_share_a_parameter(self):
        self.build(WEIGH)
        self.expect_weighed(900_001, 7)  # In chunks.
        self.expect_weighed(3_000_001, 7)  # In slices.
        self.expect_weighed(20_011, 1028)  # In slices, of another variant.

    @gpu_only
    def test_a_fixed_number_of_rows(self):
        self.build(WEIGH, "--size=h=3000001")
        self.expect_weighed(3_000_001, 7)

    @gpu_only
    def test_slices_with_scratch_memory_of_their_own(self):
        self.build(SCAN)
        x = integers(71, 250_001)
        self.expect({"x": x}, y=x.cumsum(axis=1))

    @gpu_only
    def test_rows_that_depend_on_their_place(self):
        self.build(NUMBER)
        x = integers(20_000_003)
        self.expect({"x": x}, y=x + np.arange(len(x)), kept=x[x > 20])

    @gpu_only
    def test_a_fault_in_a_slice_reads_as_in_a_small_call(self):
        self.build(GATHER)
        table, at = integers(100), integers(20_000_003)
        self.expect({"table": table, "at": at}, y=table[at])
        at[-2] = 12345
        message = self.fault_of({"table": table, "at": at})
        self.assertIn("index 12345", message)
        self.assertEqual(message, self.fault_of({"table": table, "at": at[-9:]}))


if __name__ == "__main__":
    unittest.main()
