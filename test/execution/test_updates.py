"""Assignments to part of an array, and to an array that the right side reads."""

import math
import unittest

import numpy as np

from harness import Program
from values import integers, shifted, whole


def updated(array, where, value):
    result = array.copy()
    result[where] = value
    return result


class PartialUpdates(unittest.TestCase):
    def test_the_rest_stays(self):
        x = whole(6, 9)
        Program("""
            fn f(x: f32[h, w]) -> (box: f32[h, w], row: f32[h, w], column: f32[h, w],
                                   point: f32[h, w], rows: f32[h, w], nothing: f32[h, w]) {
              (box, row, column, point, rows, nothing) = (x, x, x, x, x, x);
              box[i in 1..h - 1, j < 3] = 10 * i + j;
              row[2] = x[0] * 2;
              column[i, w - 1] += i;
              point[h - 1, 4] *= 100;
              rows[i in 1..=2] = 0;
              nothing[i in 4..2, j < w] = 99;
            }
        """).on(x=x).gives(
            box=updated(x, np.s_[1:-1, :3], np.add.outer([10, 20, 30, 40], [0, 1, 2])),
            row=updated(x, 2, x[0] * 2),
            column=updated(x, np.s_[:, -1], x[:, -1] + range(6)),
            point=updated(x, (5, 4), x[5, 4] * 100),
            rows=updated(x, np.s_[1:3], 0),
            nothing=x,
        )

    def test_earlier_values_are_not_disturbed(self):
        x = whole(2000)
        Program("""
            fn f(x: f32[n]) -> (first: f32[n], second: f32[n], last: f32[n], total: f32) {
              last = x + 1;
              let old = last;
              let doubled = 2 * last;
              last[i in 5..n] = 0;
              second = last;
              last[0] = 77;
              first = old + doubled;
              total = sum(old);
            }
        """).on(x=x).gives(
            first=3 * (x + 1),
            second=updated(x + 1, np.s_[5:], 0),
            last=[77, *x[1:5] + 1] + [0] * 1995,
            total=(x + 1).sum(),
        )

    def test_bounds_and_positions_come_from_arrays(self):
        program = Program("""
            fn f(x: f32[n], ends: i32[2]) -> (span: f32[n], peak: f32[n], tail: f32[n]) {
              (span, peak, tail) = (x, x, x);
              span[i in ends[0]..ends[1]] = -x[i];
              peak[argmax(x)] = 0;
              tail[i in argmax(x)..n] += 1;
            }
        """)
        x = whole(1500, low=0, high=10**6)
        for start, end in [(3, 1301), (900, 20)]:
            program.on(x=x, ends=[start, end]).gives(
                span=updated(x, np.s_[start:end], -x[start:end]),
                peak=updated(x, x.argmax(), 0),
                tail=x + (np.arange(1500) >= x.argmax()),
            )

    def test_bounds_use_earlier_indices(self):
        x, length = whole(5, 5), [2, 0, 5, 1, 3]
        Program("""
            fn f(x: f32[n, n], length: i32[n]) -> (symmetric: f32[n, n], masked: f32[n, n]) {
              (symmetric, masked) = (x, x);
              symmetric[i < n, j < i] = symmetric[j, i];
              masked[i < n, j in length[i]..n] = 0;
            }
        """).on(x=x, length=length).gives(
            symmetric=np.triu(x) + np.triu(x, 1).T,
            masked=x * np.greater.outer(length, range(5)),
        )

    def test_several_arrays_at_once(self):
        Program("""
            fn f(x: i32[n], y: i32[n]) -> (u: i32[n], v: i32[n]) {
              (u, v) = (x, y);
              (u, v)[i in 1..n] = (v[i - 1], u[i]);
              (u, v)[0] = (v[0], u[0]);
            }
        """).on(x=[1, 2, 3], y=[10, 20, 30]).gives(u=[10, 10, 20], v=[1, 2, 3])

    def test_a_table_is_filled_row_by_row(self):
        Program("""
            fn f(n: size) -> (pascal: i64[n, n], fibonacci: i64[n]) {
              pascal = 0;
              pascal[i < n, 0] = 1;
              for row in 1..n {
                pascal[row, j in 1..=row] = pascal[row - 1, j - 1] + pascal[row - 1, j];
              }
              fibonacci = 1;
              for t in 2..n { fibonacci[t] = fibonacci[t - 1] + fibonacci[t - 2]; }
            }
        """).on(n=9).gives(
            pascal=[[math.comb(i, j) for j in range(9)] for i in range(9)],
            fibonacci=[1, 1, 2, 3, 5, 8, 13, 21, 34],
        )

    def test_merged_axes_whose_ranges_the_host_computes(self):
        program = Program("""
            fn f(x: f32[a, b, c, d], first: f32) -> (y: f32[a, b, c, d]) {
              y = x;
              y[p < a, i in max(i64(first), 0)..b, q < c, j < d] = 7;
              for t < b { y[p < a, i in t..b, q < c, j < d] += 1; }
            }""")
        x = whole(2, 3, 4, 5)
        y = updated(x, np.s_[:, 1:], 7) + np.arange(1, 4)[:, None, None]
        call = program.on(x=x, first=1.5)
        call.gives(y=y)
        call.scheduled("launch y flat;").gives(y=y)


class ReadingTheTarget(unittest.TestCase):
    def test_vectors(self):
        x = whole(5001)
        Program("""
            fn f(x: f32[n]) -> (right: f32[n], left: f32[n], mirrored: f32[n], inner: f32[n],
                                relative: f32[n], centred: f32[n], folded: f32[n]) {
              (right, left, mirrored, inner, relative, centred, folded) = (x, x, x, x, x, x, x);
              right[i in 1..n] = right[i - 1];
              left[i < n - 1] = left[i + 1];
              mirrored[i] = mirrored[n - 1 - i];
              inner[i in 1..n - 1] += inner[i - 1] + inner[i + 1];
              relative[i in 3..n] -= relative[7];
              centred[i in 3..n] -= max(centred);
              folded[i < n / 2] += folded[n - 1 - i];
            }
        """).on(x=x).gives(
            right=shifted(x, -1),
            left=shifted(x, 1),
            mirrored=x[::-1],
            inner=[x[0], *np.convolve(x, [1, 1, 1], "valid"), x[-1]],
            relative=[*x[:3], *x[3:] - x[7]],
            centred=[*x[:3], *x[3:] - x.max()],
            folded=[*(x + x[::-1])[:2500], *x[2500:]],
        )

    def test_matrices(self):
        x = whole(70, 70)
        Program("""
            fn f(x: f32[n, n]) -> (a: f32[n, n], squared: f32[n, n], reduced: f32[n, n]) {
              (a, squared, reduced) = (x + 1, x + 1, x + 1);
              a[i, j] = a[i, j] + a[j, i];
              squared[i, j] = sum(squared[i, k] * squared[k, j] for k < n);
              reduced[i in 1..n, j] -= reduced[i, 0] * reduced[0, j];
            }
        """).on(x=x - 1).gives(
            a=x + x.T,
            squared=x @ x,
            reduced=updated(x, np.s_[1:], x[1:] - np.outer(x[1:, 0], x[0])),
        )

    def test_shifting_two_million_elements(self):
        Program("""
            fn f(n: size) -> (misplaced: i64) {
              var u[i < n] = i32(i);
              for t < 2 { u[i] = u.clamp[i - 1]; }
              misplaced = sum(u[i] != max(i - 2, 0) for i < n);
            }
        """).on(n=2_000_000).gives(misplaced=0)


class Cost(unittest.TestCase):
    """A copy of the array for each update would move hundreds of gigabytes."""

    def test_an_update_of_one_element_does_not_copy_the_array(self):
        Program("""
            fn f(n: size, steps: i32) -> (last: i64) {
              var trace[i < n] = i;
              for t in 1..=steps { trace[1000 * t] = trace[1000 * (t - 1)] + t; }
              last = trace[1000 * steps];
            }
        """).on(n=10_000_000, steps=2000).gives(last=2000 * 2001 // 2)

    def test_a_small_scatter_does_not_copy_the_array(self):
        key = integers(3, low=0, high=9_000_000)
        Program("""
            fn f(key: i32[3], n: size, steps: i32) -> (found: i64[3]) {
              var bins[i < n] = i;
              for t < steps { bins[key[p]] += t for p < 3; }
              found[p] = bins[key[p]];
            }
        """).on(key=key, n=10_000_000, steps=2000).gives(found=key + 1999 * 2000 // 2)


if __name__ == "__main__":
    unittest.main()
