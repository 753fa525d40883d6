"""Rows that share a warp or stay on chip between reductions, and axes that kernels merge."""

import unittest

import numpy as np
from numpy import inf

from harness import Program, gpu_only
from values import Close, f16, f64, i64, integers, reals, u8, whole

ROWS = "strategy: row reduction$"
IN_REGISTERS = "kept: .* in registers"
IN_SHARED = "kept: .* in shared memory"

# Few rows would each get a larger block than many do, so short rows come in numbers.
MANY = 600


def spread(rows, columns, dtype=np.float32):
    """Three passes over each row, all exact."""
    element = "f16" if dtype == f16 else "f32"
    program = Program(f"""
        fn f(x: {element}[rows, cols]) -> (out: f32[rows, cols]) {{
          let low[i < rows] = min(x[i, j] + j % 3 for j < cols);
          let above[i < rows, j < cols] = x[i, j] - low[i];
          let total[i < rows] = sum(above[i, j] for j < cols);
          out[i, j] = 2 * above[i, j] + total[i];
        }}""")
    x = (whole(rows, columns) + whole(rows, 1)).astype(dtype)
    above = x - (f64(x) + np.arange(columns) % 3).min(axis=1, keepdims=True)
    return program.on(x=x), 2 * above + above.sum(axis=1, keepdims=True)


class KeptRows(unittest.TestCase):
    def check(self, workload, kept, launch=""):
        call, out = workload
        call = call.scheduled(f"launch out {launch};") if launch else call
        call.planned(ROWS, kept).only_for_these_sizes().gives(out=out)

    def test_in_registers(self):
        for columns in [33, 100, 257]:
            self.check(spread(MANY + 1, columns), IN_REGISTERS)
        self.check(spread(MANY + 1, 136, f16), IN_REGISTERS)

    def test_in_registers_under_odd_launches(self):
        self.check(spread(141, 97), IN_REGISTERS, "block(j: 8, i: 4) items(j: 13, i: 2)")
        self.check(spread(141, 97), IN_REGISTERS, "block(j: 40, i: 3) items(j: 4) run(j: 2)")

    def test_in_shared_memory(self):
        self.check(spread(141, 1001), IN_SHARED, "block(j: 8, i: 4) items(j: 132) run(j: 4)")
        self.check(
            spread(141, 600, f16), IN_SHARED, "block(j: 8, i: 4) items(j: 80, i: 2) run(j: 8)"
        )

    def test_a_masked_softmax(self):
        program = Program("""
            fn f(x: f32[rows, cols], mask: bool[rows, cols]) -> (out: f32[rows, cols]) {
              let score[i < rows, j < cols] = mask[i, j] ? x[i, j] : -inf;
              let peak[i < rows] = max(score[i]);
              let e[i < rows, j < cols] = exp(score[i, j] - peak[i]);
              let total[i < rows] = sum(e[i]);
              out[i, j] = e[i, j] / total[i];
            }""")
        x, mask = reals(MANY, 77, low=-4.0, high=4.0), integers(MANY, 77) > 0
        mask[0], mask[:, -1] = False, True
        e = np.exp(np.where(mask, f64(x), -inf))
        out = Close(e / e.sum(axis=1, keepdims=True), floor=0)
        self.check((program.on(x=x, mask=mask), out), IN_REGISTERS)

    def test_a_test_on_one_pass_does_not_reach_the_next(self):
        program = Program("""
            fn f(x: i32[rows, cols]) -> (out: i64[rows, cols]) {
              let gain[i < rows] = sum(3 * x[i, j] for j < cols if x[i, j] > 0);
              let best[i < rows] = argmax(3 * x[i, j] - gain[i] for j < cols);
              out[i, j] = j == best[i] ? gain[i] : 3 * x[i, j];
            }""")
        x = integers(MANY, 70)
        out = 3 * i64(x)
        out[np.arange(MANY), x.argmax(axis=1)] = 3 * x.clip(0).sum(axis=1)
        self.check((program.on(x=x), out), IN_REGISTERS)

    @gpu_only
    def test_long_rows(self):
        for columns in [1000, 4097, 50_257]:
            self.check(spread(MANY, columns), IN_REGISTERS)
        self.check(spread(MANY, 55_001), IN_SHARED)


class ShortRows(unittest.TestCase):
    def test_several_to_a_warp(self):
        program = Program("""
            fn f(x: u8[rows, cols]) -> (total: i64[rows], best: i64[rows]) {
              total[i] = sum(x[i]);
              best[i] = argmin(x[i]);
            }""")
        for columns in [17, 32, 100]:
            x = integers(MANY + 3, columns, low=0, high=256, dtype=u8)
            call = program.on(x=x).planned(ROWS)
            call.gives(total=x.sum(axis=1), best=x.argmin(axis=1))

    def test_a_transpose_into_a_row_sum(self):
        program = Program("""
            fn f(x: f32[h, w]) -> (out: f32[w]) {
              let turned[j < w, i < h] = x[i, j];
              out[j] = sum(turned[j]);
            }""")
        x = whole(301, 77)
        program.on(x=x).planned("strategy: column reduction").gives(out=x.sum(axis=0))


if __name__ == "__main__":
    unittest.main()
