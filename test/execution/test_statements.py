"""Definitions, assignments, tuples, sub-arrays, and code that runs per element."""

import unittest

import numpy as np

from harness import Program
from values import integers, u8, whole


class Assignments(unittest.TestCase):
    def test_let_and_var(self):
        x = whole(3, 5)
        Program("""
            fn f(x: f32[h, w]) -> (y: f32[h, w], precise: f64[w], scalar: f32, filled: f32[h, w]) {
              let doubled = 2 * x;
              var t[i < h, j < w] = doubled[i, j] + i;
              let before = t;
              t[i, j] = t[i, j] * j;
              y = t - before;
              let wide: f64 = x[0];
              precise = wide + 1e-12;
              var s = 1.0;
              s += 5;
              s *= 3;
              s -= 2;
              s /= 4;
              scalar = s;
              filled = s;
            }
        """).on(x=x).gives(
            y=(2 * x + np.arange(3)[:, None]) * (np.arange(5) - 1),
            precise=x[0].astype(float) + 1e-12,
            scalar=4,
            filled=np.full((3, 5), 4),
        )

    def test_compound_assignments_of_arrays(self):
        x = integers(9)
        Program("""
            fn f(x: i32[n], bytes: u8[2]) -> (y: i32[n], bumped: u8[2]) {
              y = x;
              y += 3;
              y[i] *= x[i];
              y -= x;
              y[i < n] /= 4;
              bumped = bytes;
              bumped[i] = u8(bumped[i] + 1);
            }
        """).on(x=x, bytes=u8([7, 255])).gives(y=((x + 3) * x - x) // 4, bumped=[8, 0])

    def test_tuples_are_assigned_at_once(self):
        x, y = whole(2, 3, 5)
        Program("""
            fn f(x: f32[h, w], y: f32[h, w]) -> (u: f32[h, w], v: f32[h, w], a: f32, b: f32) {
              let (plus, is_less)[i < h, j < w] = (x[i, j] + y[i, j], x[i, j] < y[i, j]);
              (u, v)[i, j] = (plus[i, j], is_less[i, j] ? 1 : 0);
              (u, v)[i, j] += (v[i, j], u[i, w - 1 - j]);
              (u, v) = (v, u);
              let pair = (x[0, 0], 50.0);
              (a, b) = pair;
              (a, b) = (b, a - b);
            }
        """).on(x=x, y=y).gives(
            u=(x < y) + (x + y)[:, ::-1], v=x + y + (x < y), a=50, b=x[0, 0] - 50
        )

    def test_each_form_of_range(self):
        Program("""
            fn f(n: size) -> (totals: i64[6], inclusive: i64[n + 1], covered: i64[n, 2]) {
              totals = [
                sum(i for i < n), sum(i for i <= n), sum(i for i in 2..n), sum(i for i in -2..=n),
                sum(i for i in n..2), sum(1 for i < n - 1 if i > 0)
              ];
              let squares[i <= n] = i * i;
              inclusive = squares;
              covered[i < n, j < 2] = i;
            }
        """).on(n=5).gives(
            totals=[10, 15, 9, 12, 0, 3],
            inclusive=[0, 1, 4, 9, 16, 25],
            covered=[[i, i] for i in range(5)],
        )

    def test_an_unused_bare_index_gets_a_warning_and_still_runs(self):
        program = Program("fn f(x: f32[n]) -> (y: f32[n, 2]) { y[i, j] = x[i]; }", warning="'j'")
        program.on(x=[1, 2]).gives(y=[[1, 1], [2, 2]])


class SubArrays(unittest.TestCase):
    def test_array_literals(self):
        x = whole(7)
        Program("""
            const table = [[1, 2, 3], [4, 5, 6]];
            fn f(x: f32[n], a: f32)
                -> (copy: i32[2, 3], mixed: f32[3], stacked: f32[2, n], picked: f32[n]) {
              copy = table;
              mixed = [a, x[1], sum(x)];
              stacked = [x, -x];
              picked[i] = table[i % 2, i % 3] + [a, x[i]][i % 2];
            }
        """).on(x=x, a=0.5).gives(
            copy=[[1, 2, 3], [4, 5, 6]],
            mixed=[0.5, x[1], x.sum()],
            stacked=[x, -x],
            picked=[1.5, 5 + x[1], 3.5, 4 + x[3], 2.5, 6 + x[5], 1.5],
        )

    def test_on_both_sides(self):
        rgb = whole(4, 5, 3)
        Program("""
            fn f(rgb: f32[h, w, 3]) -> (
                bgr: f32[h, w, 3], flipped: f32[h, w, 3], last: f32[w, 3], pixel: f32[3],
                green: f32[h, w], scaled: f32[h, w, 3]) {
              bgr[i, j] = { let p = rgb[i, j]; [p[2], p[1], p[0]] };
              flipped[i] = rgb[h - 1 - i];
              last = rgb[h - 1];
              pixel = rgb[1][2];
              green[i, j] = rgb[i][j][1];
              scaled[i, j] = rgb[i, j] * [1.0, 2.0, 3.0] + sum(rgb[i, j]);
            }
        """).on(rgb=rgb).gives(
            bgr=rgb[..., ::-1],
            flipped=rgb[::-1],
            last=rgb[-1],
            pixel=rgb[1, 2],
            green=rgb[..., 1],
            scaled=rgb * [1, 2, 3] + rgb.sum(2, keepdims=True),
        )

    def test_an_array_value_appends_its_axes_in_a_let(self):
        x = whole(5)
        Program("""
            fn f(x: f32[n]) -> (blocks: f32[n, 2, 2], outer: f32[n, n]) {
              let b[i < n] = [[x[i], 0], [1, -x[i]]];
              let o[i < n] = x[i] * x;
              (blocks, outer) = (b, o);
            }
        """).on(x=x).gives(blocks=[[[v, 0], [1, -v]] for v in x], outer=np.outer(x, x))


class PerElement(unittest.TestCase):
    def test_branches_and_loops(self):
        Program("""
            fn collatz(start: i64) -> (steps: i32) {
              var v = start;
              steps = 0;
              while v != 1 {
                if v % 2 == 0 { v /= 2; } else { v = 3 * v + 1; }
                steps += 1;
              }
            }
            fn f(n: size) -> (steps: i32[n], factor: i64[n], grade: i32[n], pairs: i32[n]) {
              steps[i] = collatz(i + 1);
              factor[i] = {
                var found = i;
                for d in 2..i {
                  if i % d == 0 { found = d; break; }
                }
                found
              };
              grade[i] = {
                var g = 0;
                if i < 2 { g = 1; } else if i < 5 { g = 2; } else if i < 8 { g = 3; }
                g
              };
              pairs[i] = {
                var count = 0;
                for a < i {
                  for b < n {
                    if b > a { break; }
                    count += 1;
                  }
                }
                count
              };
            }
        """).on(n=10).gives(
            steps=[0, 1, 7, 2, 5, 8, 16, 3, 19, 6],
            factor=[0, 1, 2, 3, 2, 5, 2, 7, 2, 3],
            grade=[1, 1, 2, 2, 2, 3, 3, 3, 0, 0],
            pairs=[0, 1, 3, 6, 10, 15, 21, 28, 36, 45],
        )

    def test_a_median_filter_sorts_a_private_array(self):
        x = whole(300, low=0, high=99)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 2, "edge"), 5)
        Program("""
            fn f(x: f32[n]) -> (median: f32[n]) {
              median[i] = {
                var v[k < 5] = x.clamp[i + k - 2];
                for pass < 4 {
                  for k < 4 - pass {
                    let (a, b) = (v[k], v[k + 1]);
                    if a > b { v[k] = b; v[k + 1] = a; }
                  }
                }
                v[2]
              };
            }
        """).on(x=x).gives(median=np.median(windows, axis=1))

    def test_private_arrays_take_every_kind_of_statement(self):
        rows = integers(37, 6, low=0, high=4)
        Program("""
            fn f(rows: i32[n, 6]) -> (
                counts: i32[n, 4], running: i64[n, 6], rotated: i32[n, 6], swapped: i32[n, 6]) {
              counts[i] = {
                var bins[b < 4] = 0;
                bins[rows[i, k]] += 1 for k < 6;
                bins
              };
              running[i] = { let r[k < 6] = sum(rows[i, p] for p <= k); r };
              rotated[i] = {
                var v = rows[i];
                for t < i { v[k] = v.wrap[k - 1]; }
                v
              };
              swapped[i] = {
                var (a, b) = (rows[i], -rows[i]);
                for t < i { (a, b) = (b, a); }
                a[k in 1..3] = 7;
                a
              };
            }
        """).on(rows=rows).gives(
            counts=[np.bincount(row, minlength=4) for row in rows],
            running=rows.cumsum(1),
            rotated=[np.roll(row, i) for i, row in enumerate(rows)],
            swapped=np.where([0, 1, 1, 0, 0, 0], 7, rows * (-1) ** np.arange(37)[:, None]),
        )

    def test_small_matrices_and_the_largest_private_array(self):
        m = integers(9, 2, 2, low=-2, high=3)
        Program("""
            fn product(a: i64[2, 2], b: i64[2, 2]) -> (c: i64[2, 2]) {
              c[i, j] = sum(a[i, k] * b[k, j] for k < 2);
            }
            fn f(m: i64[n, 2, 2]) -> (power: i64[n, 2, 2], total: i64[n]) {
              power[i] = {
                var p: i64 = [[1, 0], [0, 1]];
                for t < i { p = product(p, m[i]); }
                p
              };
              total[i] = {
                var big[k < 1024] = k;
                big[100 * i] = 0;
                sum(big)
              };
            }
        """).on(m=m).gives(
            power=[np.linalg.matrix_power(m[i], i) for i in range(9)],
            total=1023 * 512 - 100 * np.arange(9),
        )


if __name__ == "__main__":
    unittest.main()
