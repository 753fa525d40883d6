"""Contractions whose terms are bounded by their rows or columns."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import f16, f32, f64, i32, whole

CONTRACTION = "strategy: contraction($|, in parts)"
RANGES = {
    "k <= i": lambda i, j, k: k <= i,
    "k in i..n": lambda i, j, k: k >= i,
    "k in j..i": lambda i, j, k: (j <= k) & (k < i),
    "k <= min(i, j)": lambda i, j, k: (k <= i) & (k <= j),
    "k in max(i - 20, 0)..min(i + 21, n)": lambda i, j, k: abs(k - i) <= 20,
    "k in n - j..n": lambda i, j, k: k >= k.size - j,
    "k < n if k > j && 2 * i >= k": lambda i, j, k: (k > j) & (2 * i >= k),
}
LOWER = Program("""
    fn f(a: f32[n, n], b: f32[n, m]) -> (out: f32[n, m]) {
      out[i, j] = sum(a[i, k] * b[k, j] for k <= i);
    }""")


def over(terms):
    return Program(f"""
        fn f(a: f32[n, n], b: f32[n, n]) -> (out: f32[n, n]) {{
          out[i, j] = sum(a[i, k] * b[k, j] for {terms});
        }}""")


class Triangles(unittest.TestCase):
    def check_ranges(self, n):
        a, b = whole(n, n), whole(n, n, seed=1)
        for terms, counts in RANGES.items():
            with self.subTest(terms):
                out = (a[:, None] * b.T * counts(*np.ogrid[:n, :n, :n])).sum(-1)
                over(terms).on(a=a, b=b).planned(CONTRACTION).gives(out=out)

    def test_each_range(self):
        self.check_ranges(133)

    def test_empty_and_tiny_arrays(self):
        for n, m in [(0, 3), (3, 0), (1, 1), (2, 70)]:
            a, b = whole(n, n), whole(n, m, seed=1)
            LOWER.on(a=a, b=b).only_for_any_sizes().gives(out=np.tril(a) @ b)

    def test_what_lies_outside_does_not_count(self):
        a, b = whole(70, 70, low=1), whole(70, 40, seed=1)
        out = np.tril(a) @ b
        a[np.triu_indices(70, 1)] = np.nan
        b[69], out[69] = np.inf, np.inf
        LOWER.on(a=a, b=b).planned(CONTRACTION).gives(out=out)

    def test_launches(self):
        a, b = whole(90, 90), whole(90, 37, seed=1)
        for launch in [
            "block(j: 8, i: 4) items(j: 2, i: 3, k: 8)",
            "block(j: 5, i: 3, k: 2) items(i: 2, k: 4) grid(i: 2)",
            "block(j: 16, i: 4) items(k: 8) grid(k: 3)",
        ]:
            with self.subTest(launch):
                LOWER.on(a=a, b=b).scheduled(f"launch out {launch};").gives(out=np.tril(a) @ b)

    def test_a_batch_in_half_precision(self):
        program = Program("""
            fn f(p: f16[g, h, n, n], v: f16[g, h, n, d]) -> (out: f32[g, h, n, d]) {
              out[q, r, i, j] = sum(p[q, r, i, k] * v[q, r, k, j] for k <= i);
            }""")
        p, v = whole(2, 3, 70, 70), whole(2, 3, 70, 20, seed=1)
        program.on(p=f16(p), v=f16(v)).planned(CONTRACTION).gives(out=np.tril(p) @ v)

    def test_argmin_counts_from_zero_and_may_find_nothing(self):
        program = Program("""
            fn f(a: f32[n, n]) -> (out: i64[n, n]) {
              out[i, j] = argmin(a[i, k] + a[k, j] for k in i..j);
            }""")
        a = whole(70, 70)
        i, j, k = np.ogrid[:70, :70, :70]
        best = np.where((i <= k) & (k < j), a[:, None] + a.T, np.inf).argmin(-1)
        program.on(a=a).planned(CONTRACTION).gives(out=np.where((i < j)[..., 0], best, -1))

    def test_only_terms_that_count_can_fault(self):
        program = Program("""
            fn f(a: f32[n, n], b: f32[n, n], reach: i32) -> (out: f32[n, n]) {
              out[i, j] = sum(a[i, i - k] * b[k, j] for k < i + reach);
            }""")
        a, b = whole(40, 40), whole(40, 40, seed=1)
        flipped = f32([np.roll(row[::-1], i + 1) for i, row in enumerate(a)])
        program.on(a=a, b=b, reach=i32(1)).planned(CONTRACTION).gives(out=np.tril(flipped) @ b)
        program.on(a=a, b=b, reach=i32(2)).faults(r".*'[ab]'.*", at="a[i, i - k]")

    @gpu_only
    def test_large_arrays(self):
        self.check_ranges(300)
        for n, m in [(2048, 2048), (1501, 1203), (5000, 24)]:
            a, b = whole(n, n, low=-3, high=4), whole(n, m, low=-3, high=4, seed=1)
            LOWER.on(a=a, b=b).planned(CONTRACTION).gives(out=f64(np.tril(a)) @ b)


if __name__ == "__main__":
    unittest.main()
