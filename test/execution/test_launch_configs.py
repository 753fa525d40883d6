"""No launch config changes a result, however badly it fits the array."""

import unittest

import numpy as np

import workloads
from harness import Program, ScheduleTest
from values import Close, f64, integers, reals, whole


def launches(*configs, after=""):
    return [f"{after} launch out {config};" for config in configs]


class Launches(ScheduleTest):
    def test_map(self):
        x = whole(2051)
        call = Program("fn twice(x: f32[n]) -> (out: f32[n]) { out[i] = 2 * x[i]; }").on(x=x)
        configs = (
            "block(1) grid(3)",
            "block(1024)",
            "block(33) items(7)",
            "items(8) run(4) grid(2)",
        )
        self.check((call, 2 * x), *launches(*configs))

    def test_items_that_read_an_array_from_both_ends(self):
        # Left to itself, GCC 12 drops this kernel from the simulation.
        x = integers(128, low=-999, high=999, dtype=np.int16)
        call = Program("""
            fn ends(x: i16[n]) -> (out: u32[n]) {
              out[i] = max(u32(1), u32((1 - x[n - 1 - i]) % 9)) + u32(x[i] % 9);
            }""").on(x=x)
        out = np.maximum(1, (1 - x[::-1]) % 9) + x % 9
        self.check((call, out), *launches("block(32) items(4)"))

    def test_flat(self):
        x = whole(37, 7)
        program = Program(
            "fn ramp(x: f32[h, w]) -> (out: f32[h, w]) { out[i, j] = x[i, j] + i * j; }"
        )
        out = x + np.outer(range(37), range(7))
        self.check((program.on(x=x), out), *launches("flat", "flat block(48) items(3) grid(2)"))

    def test_convolution(self):
        self.check(
            workloads.convolution("reflect"),
            *launches("block(32, 8) items(4, 4)", "block(i: 7, j: 5) items(j: 3)", "block(1, 64)"),
            *launches(
                "block(7, 5) items(3, 2) grid(2, 2)",
                "block(16, 4) items(4, 4) run(2, 4)",
                "block(j: 8, i: 8) items(i: 1) grid(i: 1)",
                after="place img shared;",
            ),
        )

    def test_three_dimensions(self):
        configs = ("block(8, 4, 2) items(1, 2, 3)", "block(k: 3, j: 5) grid(2, 2, 1)")
        self.check(workloads.stencil_3d(), *launches(*configs, after="place u shared;"))

    def test_two_kernels(self):
        self.check(
            workloads.pipeline(),
            "launch rows block(5, 3); launch out block(64, 2) items(1, 4);",
            "place rows shared; launch out block(9, 3) items(2, 5) grid(1, 1);",
        )

    def test_transpose(self):
        self.check(
            workloads.transpose(), *launches("block(32, 8) items(1, 4)", "block(5, 9) grid(2, 3)")
        )

    def test_matrix_product(self):
        configs = (
            "block(8, 8) items(2, 2)",
            "block(j: 5, i: 3) items(j: 3, i: 2, k: 7)",
            "block(k: 32, j: 2)",
            "block(k: 4, j: 8, i: 2) grid(k: 3)",
        )
        self.check(workloads.matmul(), *launches(*configs))

    def test_all_pairs(self):
        self.check(workloads.forces(), *launches("block(i: 50)", after="place pos shared;"))

    def test_rows(self):
        x = whole(11, 301)
        program = Program("""
            fn totals(x: f32[h, w]) -> (out: f32[h]) { out[i] = sum(x[i, j] for j < w); }""")
        configs = (
            "block(j: 32, i: 4)",
            "block(j: 24, i: 3)",
            "block(j: 96) grid(j: 2)",
            "block(8)",
        )
        self.check((program.on(x=x), x.sum(axis=1)), *launches(*configs))

    def test_full_reduction(self):
        x = whole(5003)
        call = Program("fn total(x: f32[n]) -> (out: f32) { out = sum(x[i] for i < n); }").on(x=x)
        self.check(
            (call, x.sum()), *launches("block(100) items(3) grid(7)", "block(i: 64) grid(i: 1)")
        )

    def test_softmax(self):
        self.check(workloads.softmax(), *launches("block(64, 2)", "block(j: 40) items(j: 3)"))

    def test_histogram(self):
        self.check(
            workloads.histogram(),
            *launches("block(50) items(3) grid(4)", after="place out shared;"),
            *launches("block(96)", after="place out global;"),
        )

    def test_index_that_one_of_the_kernels_lacks(self):
        # `out = 0` has no index p.
        self.check(workloads.histogram(), *launches("block(p: 96)"))


class FastMath(ScheduleTest):
    def test_stays_close(self):
        x = reals(500, low=0.1, high=3.0)
        program = Program("""
            fn wave(x: f32[n]) -> (out: f32[n]) {
              out = sin(x) * exp(-x) + cos(x) / x + log(x) + pow(x, 1.3) + tanh(x);
            }""")
        v = f64(x)
        out = np.sin(v) * np.exp(-v) + np.cos(v) / v + np.log(v) + v**1.3 + np.tanh(v)
        self.check((program.on(x=x), Close(out, 1e-3)), "math fast;")


if __name__ == "__main__":
    unittest.main()
