"""A texture gives exact values; a filtered one is as close as its 8-bit weights allow."""

import unittest

import numpy as np

import workloads
from harness import Program, ScheduleTest
from values import Between, Close, f16, f32, f64, i16, reals, u8, whole
from workloads import BORDERS


def filtered(workload, axes, spread):
    """Along each axis, a weight is off by up to 1/256, of values that differ by up to `spread`."""
    call, out = workload
    error = axes * spread / 256
    return call, Between(out - error, out + error)


class Exact(ScheduleTest):
    def test_every_border(self):
        for border in BORDERS:
            with self.subTest(border):
                self.check(workloads.convolution(border), "place img texture;")

    def test_every_type_and_rank(self):
        for dtype in (u8, i16, f16, f32):
            with self.subTest(dtype.__name__):
                self.check(workloads.filter_1d(dtype), "place x texture;")
                self.check(workloads.convolution("zero", (9, 33), dtype), "place img texture;")
                self.check(workloads.stencil_3d(dtype), "place u texture;")

    def test_subscripts_that_run_backwards(self):
        x = whole(8, 32, 32, low=0, high=900)
        rows = np.arange(32)
        out = np.zeros(1000, f32)
        np.maximum.at(out, x[(1 - 3 * rows) % 8, rows].astype(int), x.max(axis=0))
        Program("""
            fn f(x: f32[8, 32, 32]) -> (out: f32[1000]) {
              out = 0;
              out.wrap[u16(x[(1 - 3 * j) % 8, j, k])] max= x[7 - i, j, k] for i < 8, j < 32, k < 32;
            }
            schedule f { place x texture; }
        """).on(x=x).gives(out=out)

    def test_one_column(self):
        self.check(workloads.convolution("wrap", (19, 1), u8), "place img texture;")

    def test_with_other_placements(self):
        self.check(
            workloads.convolution("mirror"),
            "place img texture, shared; place weights constant;",
            "place img pinned, texture; place weights texture;",
        )

    def test_intermediate(self):
        self.check(
            workloads.pipeline(), "place rows texture;", "place img texture; place rows shared;"
        )

    def test_other_accesses(self):
        self.check(workloads.transpose(), "place a texture;")
        self.check(workloads.lookup(), "place lut texture; place img texture;")
        self.check(workloads.matmul(), "place a texture; place b texture;")
        self.check(workloads.forces(), "place pos texture;")
        self.check(workloads.histogram(), "place keys texture;")

    def test_texture_that_changes_in_a_loop(self):
        program = Program("""
            fn drift(x: f32[h, w]) -> (out: f32[h, w]) {
              out = x;
              for t < 3 {
                let u = out + 1;
                out[i, j] = u.wrap[i + 1, j - 1];
              }
            }""")
        x = whole(5, 7)
        self.check((program.on(x=x), np.roll(x, (-3, 3), (0, 1)) + 3), "place u texture;")

    def test_sample(self):
        call, out = workloads.resample("mirror")
        self.check((call, Close(out, floor=100)), "place img texture;", "place img constant;")


class Filtered(ScheduleTest):
    def test_every_border(self):
        for border in BORDERS:
            with self.subTest(border):
                self.check(
                    filtered(workloads.resample(border), 2, 100), "place img texture(filter);"
                )

    def test_narrow_types(self):
        for dtype in (u8, f16):
            with self.subTest(dtype.__name__):
                workload = filtered(workloads.resample(dtype=dtype), 2, 100)
                self.check(workload, "place img texture(filter);")

    def test_one_dimension(self):
        program = Program("""
            fn curve(table: f32[m], x: f32[n]) -> (out: f32[n]) {
              out[p] = sample(table.clamp, x[p]);
            }""")
        table, x = reals(17), reals(200, low=-3.0, high=20.0)
        workload = program.on(table=table, x=x), np.interp(f64(x), np.arange(17), table)
        self.check(filtered(workload, 1, 2), "place table texture(filter);")

    def test_three_dimensions(self):
        program = Program("""
            fn probe(u: f32[d, h, w], at: f32[n, 3]) -> (out: f32[n]) {
              out[p] = sample(u.clamp, at[p, 0], at[p, 1], at[p, 2]);
            }""")
        # Interpolating a linear function gives that function.
        slopes, at = f32([1, -2, 3]), reals(100, 3, low=0.0, high=4.0)
        u = f32(np.moveaxis(np.indices((5, 6, 7)), 0, -1) @ slopes)
        workload = program.on(u=u, at=at), f64(at) @ slopes
        self.check(filtered(workload, 3, 6), "place u texture(filter);")


if __name__ == "__main__":
    unittest.main()
