"""Arrays past the limits of 32-bit indices, of f32 totals and of a grid. They need a GPU."""

import unittest

from harness import Program, gpu_only

PAST_I32 = 2**31 + 7


class Huge(unittest.TestCase):
    @gpu_only
    def test_a_vector_of_more_than_2_to_the_31(self):
        # The loop and the update force `y` into memory.
        Program("""
            fn f(x: u8[n], steps: i32) -> (tail: u8[9], total: i64, at: i64, counts: i64[256]) {
              var y = x;
              for t < steps { y[i] = u8(y[i] + i % 2); }
              y[n - 1] = 200;
              tail[k] = y[n - 9 + k];
              total = sum(y);
              at = argmax(y);
              counts = 0;
              counts[y[i]] += 1 for i in n - 1001..n;
            }
        """).on(x=1, steps=1).sized(n=PAST_I32).gives(
            tail=[1, 2, 1, 2, 1, 2, 1, 2, 200],
            total=PAST_I32 + PAST_I32 // 2 + 199,
            at=PAST_I32 - 1,
            counts=[{1: 500, 2: 500, 200: 1}.get(value, 0) for value in range(256)],
        )

    @gpu_only
    def test_an_address_past_2_to_the_31_although_each_extent_is_small(self):
        n = 46_349
        Program("""
            fn f(n: size, steps: i32) -> (corner: u8[2, 2], rows: i64[n], columns: i64[n]) {
              var a[i < n, j < n] = u8(0);
              for t < steps { a[i, j] = u8(a[i, j] + (j <= i)); }
              corner[i, j] = a[n - 2 + i, n - 2 + j];
              rows[i] = sum(a[i, j] for j < n);
              columns[j] = sum(a[i, j] for i < n);
            }
        """).on(n=n, steps=1).gives(
            corner=[[1, 0], [1, 1]], rows=range(1, n + 1), columns=range(n, 0, -1)
        )

    @gpu_only
    def test_a_filter_of_more_than_2_to_the_31(self):
        Program("""
            fn f(n: size) -> (kept: u8[?]) { kept = [u8(i) for i < n if i < 2 || i >= n - 2]; }
        """).on(n=PAST_I32).gives(kept=[0, 1, 5, 6])

    @gpu_only
    def test_the_sum_of_2_to_the_28_ones(self):
        Program("fn f(x: f32[n]) = sum(x);").on(x=1).sized(n=2**28).gives(result=2**28)

    @gpu_only
    def test_transposing_three_million_by_two_both_ways(self):
        program = Program("""
            fn f(h: size, w: size, steps: i32) -> (misplaced: i64) {
              var a[i < h, j < w] = 0;
              var turned[j < w, i < h] = -1;
              for t < steps { a[i, j] += i32(i * w + j); }
              for t < steps { turned[j, i] = a[i, j]; }
              misplaced = sum(turned[j, i] != i * w + j for j < w, i < h);
            }
        """)
        program.on(h=3_000_000, w=2, steps=1).gives(misplaced=0)
        program.on(h=2, w=3_000_000, steps=1).gives(misplaced=0)


if __name__ == "__main__":
    unittest.main()
