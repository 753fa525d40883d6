"""Arrays past the limits of 32-bit indices, of f32 totals and of a grid. They need a GPU.

The largest are made and checked on the device, where no case holds more than 11 GiB.
"""

import unittest

from harness import Program, gpu_only

PAST_I32 = 2**31 + 7


def sum_of_remainders(count, period):
    """Of `i % period`, over the first `count` values of `i`."""
    return count // period * sum(range(period)) + sum(range(count % period))


class Huge(unittest.TestCase):
    @gpu_only
    def test_a_vector_of_more_than_2_to_the_31(self):
        # The loop and the update force `y` into memory.
        Program("""
            fn f(n: size, steps: i32) -> (tail: u8[9], total: i64, at: i64, counts: i64[256]) {
              var y[i < n] = u8(1);
              for t < steps { y[i] = u8(y[i] + i % 2); }
              y[n - 1] = 200;
              tail[k] = y[n - 9 + k];
              total = sum(y);
              at = argmax(y);
              counts = 0;
              counts[y[i]] += 1 for i in n - 1001..n;
            }
        """).on(n=PAST_I32, steps=1).gives(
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
    def test_a_map_and_a_reduction_of_more_than_2_to_the_31(self):
        n = PAST_I32
        Program("""
            fn f(n: size) -> (tail: u8[9], wrong: i64, total: i64) {
              let x[i < n] = u8(i % 83);
              let y = u8(3 * x + 1);
              tail[k] = y[n - 9 + k];
              wrong = sum(y[i] != 3 * (i % 83) + 1 for i < n);
              total = sum(y);
            }
            schedule f { place x global; place y global; }
        """).on(n=n).gives(
            tail=[3 * (i % 83) + 1 for i in range(n - 9, n)],
            wrong=0,
            total=3 * sum_of_remainders(n, 83) + n,
        )

    @gpu_only
    def test_a_scan_of_more_than_2_to_the_31(self):
        n = PAST_I32
        Program("""
            fn f(n: size) -> (tail: u32[9], wrong: i64) {
              let x[i < n] = u8(i % 7);
              let s[i < n] = u32(sum(x[j] for j <= i));
              tail[k] = s[n - 9 + k];
              wrong = sum(s[i] != u32(21 * (i / 7) + i % 7 * (i % 7 + 1) / 2) for i < n);
            }
            schedule f { place x global; place s global; }
        """).on(n=n).gives(
            tail=[sum_of_remainders(i + 1, 7) % 2**32 for i in range(n - 9, n)], wrong=0
        )

    @gpu_only
    def test_a_transpose_of_more_than_2_to_the_31(self):
        program = Program("""
            fn f(h: size, w: size) -> (corner: u8[2, 2], wrong: i64) {
              let a[i < h, j < w] = u8((i * w + j) % 251);
              let turned[j < w, i < h] = a[i, j];
              corner[j, i] = turned[w - 2 + j, h - 2 + i];
              wrong = sum(turned[j, i] != (i * w + j) % 251 for j < w, i < h);
            }
            schedule f { place a global; place turned global; }
        """)
        for h, w in [(46_349, 46_351), (32_832, 65_536)]:
            corner = [[(i * w + j) % 251 for i in (h - 2, h - 1)] for j in (w - 2, w - 1)]
            program.on(h=h, w=w).gives(corner=corner, wrong=0)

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
