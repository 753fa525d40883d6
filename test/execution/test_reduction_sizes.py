"""Reductions at the sizes and shapes where the work is divided differently."""

import unittest

import numpy as np
from numpy import nan

from harness import Expressions, Program
from values import Close, f32, f64, i64, integers, reals, u8, whole

# Composing the maps `v -> a * v + b` is associative, exact in u32, and does not commute.
COMPOSE = """
    fn compose(f: (u32, u32), g: (u32, u32)) = {
      let (a, b) = f;
      let (c, d) = g;
      (a * c, b * c + d)
    };
"""


def horner(terms):
    value = 0
    for term in terms.ravel().tolist():
        value = (3 * value + term) % 2**32
    return value


class Vectors(unittest.TestCase):
    def test_lengths(self):
        program = Program(COMPOSE + """
            fn f(x: f32[n], k: u8[n]) -> (
                total: f32, dot: f32, high: f32, at: i64, count: i64, precise: f64, hash: u32) {
              total = sum(x);
              dot = sum(x[i] * k[i] for i < n);
              high = max(x - 100);
              at = argmax(k);
              count = sum(1 for i < n if x[i] > 0);
              precise = sum(f64(x) + 0.25);
              let (scale, value) = reduce(compose, (1, 0), (3, k[i]) for i < n);
              hash = value;
            }
        """)  # fmt: skip
        for n in [1, 31, 33, 1000, 20_000, 300_000]:
            x, k = whole(n), integers(n, low=0, high=10, dtype=u8)
            program.on(x=x, k=k).gives(
                total=x.sum(),
                dot=x @ k,
                high=x.max() - 100,
                at=k.argmax(),
                count=(x > 0).sum(),
                precise=f64(x).sum() + n / 4,
                hash=horner(k),
            )

    def test_ties_and_nans_in_different_blocks(self):
        flat, tied, spoilt, last = np.zeros((4, 70_001), f32)
        tied[[69_000, 33_333, 33_334, 50_000]] = 1
        spoilt[[5, 60_000, 41_001]] = [9, nan, nan]
        last[-1] = -1
        parameters = "a: f32[n], b: f32[n], c: f32[n], d: f32[n]"
        Expressions(parameters, a=flat, b=tied, c=spoilt, d=last).equal({
            "argmin(a)": i64(0),
            "argmax(b)": i64(33_333),
            "argmax(c)": i64(41_001),
            "min(c)": f32(nan),
            "argmin(d)": i64(70_000),
            "all(d == 0)": np.False_,
            "sum(b[i] for i in 33334..n - 1)": f32(3),
        })  # fmt: skip

    def test_few_lanes_keep_a_long_sum_accurate(self):
        # One running total of 100,000 tenths is off by more than one part in 10,000.
        program = Program("fn f(x: f32[n]) -> (total: f32) { total = sum(x[i] for i < n); }")
        call = program.on(x=0.1).sized(n=400_000).scheduled("launch total block(2) grid(1);")
        call.gives(total=Close(400_000 * f64(f32(0.1)), 2e-5))

    def test_a_parameter_bounds_the_terms(self):
        program = Program(
            "fn f(x: f32[n], k: i32) -> (total: f32) { total = sum(x[i] for i < k); }"
        )
        x = whole(100_003)
        for k in [0, 5, 100_003]:
            program.on(x=x, k=k).planned("in parts").gives(total=x[:k].sum())

    def test_one_reduction_feeds_the_next(self):
        program = Program("""
            fn f(x: f32[n]) -> (mean: f32, variance: f32, z: f32[n], outliers: i64) {
              mean = sum(x) / n;
              variance = sum((x - mean) * (x - mean)) / n;
              z = (x - mean) * rsqrt(variance);
              outliers = sum(x == max(x));
            }
        """)
        for n in [40, 50_001]:
            x = f64(whole(n, low=90, high=110))
            program.on(x=x).gives(
                mean=Close(x.mean()),
                variance=Close(x.var(), 1e-4),
                z=Close((x - x.mean()) / x.std(), 1e-4),
                outliers=(x == x.max()).sum(),
            )


class Matrices(unittest.TestCase):
    def test_rows_columns_and_everything_of_narrow_and_wide_ones(self):
        program = Program(COMPOSE + """
            fn f(x: u8[h, w]) -> (
                rows: i64[h], columns: f32[w], row_at: i64[h], column_at: i64[w],
                row_hash: u32[h], column_hash: u32[w], total: i64, at: i64, hash: u32) {
              rows[i] = sum(x[i, j] for j < w);
              columns[j] = sum(f32(x[i, j]) for i < h);
              row_at[i] = argmax(x[i, j] for j < w);
              column_at[j] = argmin(x[i, j] for i < h);
              row_hash[i] = { let (s, v) = reduce(compose, (1, 0), (3, x[i, j]) for j < w); v };
              column_hash[j] = { let (s, v) = reduce(compose, (1, 0), (3, x[i, j]) for i < h); v };
              total = sum(x);
              at = argmax(x);
              hash = { let (s, v) = reduce(compose, (1, 0), (3, x[i, j]) for i < h, j < w); v };
            }
        """)  # fmt: skip
        for shape in [(1, 1), (20_001, 3), (3, 20_001), (70, 40), (33, 1024), (257, 129)]:
            x = integers(*shape, low=0, high=256, dtype=u8)
            program.on(x=x).gives(
                rows=x.sum(1),
                columns=x.sum(0),
                row_at=x.argmax(1),
                column_at=x.argmin(0),
                row_hash=[horner(row) for row in x],
                column_hash=[horner(column) for column in x.T],
                total=x.sum(),
                at=x.argmax(),
                hash=horner(x),
            )

    def test_several_passes_over_each_row(self):
        program = Program("""
            fn f(x: f32[h, w]) -> (variance: f32[h], z: f32[h, w]) {
              let mean[i < h] = sum(x[i]) / w;
              variance[i] = sum({ let d = x[i, j] - mean[i]; d * d } for j < w) / w;
              z[i, j] = (x[i, j] - mean[i]) * rsqrt(variance[i]);
            }
        """)
        for shape in [(300, 40), (5, 4100)]:
            x = f64(reals(*shape))
            z = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
            program.on(x=x).gives(variance=Close(x.var(1)), z=Close(z, 1e-4))

    def test_every_set_of_three_axes(self):
        program = Program("""
            fn f(x: f32[d, h, w]) -> (
                over_k: f32[h, w], over_i: f32[d, w], over_j: f32[d, h], per_k: f32[d],
                per_i: f32[h], per_j: f32[w], total: f32, reordered: f32, inner: f32, at: i64) {
              over_k[i, j] = sum(x[k, i, j] for k < d);
              over_i[k, j] = sum(x[k, i, j] for i < h);
              over_j[k, i] = sum(x[k, i, j] for j < w);
              per_k[k] = sum(x[k]);
              per_i[i] = sum(x[k, i, j] for k < d, j < w);
              per_j[j] = sum(x[k, i, j] for k < d, i < h);
              total = sum(x);
              reordered = sum(x[k, i, j] for j < w, k < d, i < h);
              inner = sum(x[k, i, j] for k in 1..d - 1, i in 1..h - 1, j in 1..w - 1);
              at = argmin(x);
            }
        """)
        for shape in [(3, 5, 7), (19, 33, 68)]:
            x = whole(*shape, low=-200, high=200)
            program.on(x=x).gives(
                over_k=x.sum(0),
                over_i=x.sum(1),
                over_j=x.sum(2),
                per_k=x.sum((1, 2)),
                per_i=x.sum((0, 2)),
                per_j=x.sum((0, 1)),
                total=x.sum(),
                reordered=x.sum(),
                inner=x[1:-1, 1:-1, 1:-1].sum(),
                at=x.argmin(),
            )


if __name__ == "__main__":
    unittest.main()
