"""Scans and filters."""

import itertools
import unittest

import numpy as np
from numpy import inf, nan

from harness import Program
from values import Close, f64, integers, reals, whole


def from_the_end(scan, x, axis=0):
    return np.flip(scan(np.flip(x, axis), axis), axis)


class Scans(unittest.TestCase):
    def test_each_form_at_each_length(self):
        # At the last length, a quadratic scan could not finish.
        program = Program("""
            fn f(x: f32[n])
                -> (through: f32[n], before: f32[n], rest: f32[n], offsets: i64[n + 1]) {
              through[i] = sum(x[j] for j <= i);
              before[i] = sum(x[j] for j < i);
              rest[i] = sum(x[j] for j in i..n);
              offsets[i] = sum(x[j] > 0 for j < i);
            }
        """)
        for n in [0, 1, 31, 33, 1000, 20_000, 300_000]:
            x = whole(n)
            program.on(x=x).gives(
                through=x.cumsum(),
                before=x.cumsum() - x,
                rest=from_the_end(np.cumsum, x),
                offsets=np.append(0, (x > 0).cumsum()),
            )

    def test_every_reduction(self):
        Program("""
            fn f(x: f32[n]) -> (
                product: f32[n], low: f32[n], high_before: f32[n], some: bool[n], each: bool[n],
                highest: i64[n], lowest_before: i64[n], highest_after: i64[n]) {
              product[i] = prod(x[j] for j <= i);
              low[i] = min(x[j] for j <= i);
              high_before[i] = max(x[j] for j < i);
              some[i] = any(x[j] < 0 for j <= i);
              each[i] = all(x[j] > 0 for j in i..n - 1);
              highest[i] = argmax(x[j] for j <= i);
              lowest_before[i] = argmin(x[j] for j < i);
              highest_after[i] = argmax(x[j] for j in i..n if !isnan(x[j]));
            }
        """).on(x=[2, 5, -1, 5, 3, nan]).gives(
            product=[2, 10, -10, -50, -150, nan],
            low=[2, 2, -1, -1, -1, nan],
            high_before=[-inf, 2, 5, 5, 5, 5],
            some=[False, False, True, True, True, True],
            each=[False, False, False, True, True, True],
            highest=[0, 1, 1, 1, 1, 5],
            lowest_before=[-1, 0, 0, 2, 2, 2],
            highest_after=[1, 1, 3, 3, 4, -1],
        )

    def test_each_axis_of_a_matrix(self):
        program = Program("""
            fn f(x: i32[h, w]) -> (
                along: i64[h, w], down: i64[h, w], up: i32[h, w], turned: i64[w + 1, h],
                area: i64[h, w]) {
              along[i, j] = sum(x[i, k] for k <= j);
              down[i, j] = sum(x[k, j] for k < i);
              up[i, j] = max(x[k, j] for k in i..h);
              turned[j, i] = sum(x[i, k] for k < j);
              area[i, j] = sum(along[k, j] for k <= i);
            }
        """)
        for shape in [(5, 7), (3, 5000), (5000, 3), (130, 132)]:
            x = integers(*shape, low=-9999, high=9999)
            program.on(x=x).gives(
                along=x.cumsum(1),
                down=x.cumsum(0) - x,
                up=from_the_end(np.maximum.accumulate, x),
                turned=np.pad(x.cumsum(1).T, [(1, 0), (0, 0)]),
                area=x.cumsum(1).cumsum(0),
            )

    def test_the_middle_of_three_axes(self):
        x = whole(3, 37, 5)
        Program("""
            fn f(x: f32[d, h, w]) -> (y: f32[d, h, w]) { y[k, i, j] = sum(x[k, p, j] for p <= i); }
        """).on(x=x).gives(y=x.cumsum(1))

    def test_inside_larger_expressions(self):
        x = whole(200_000)  # Too long for any of these to be quadratic.
        i = np.arange(len(x))
        Program("""
            fn f(x: f32[n]) -> (
                drawdown: f32[n], gains: f32[n], chosen: f32[n], shifted: f32[n], count: i64[n],
                total: f32[n], highest: i64[n]) {
              drawdown[i] = max(x[j] for j <= i) - x[i] + sum(x[j] for j in i..n);
              gains[i] = sum(x[j] for j <= i if x[j] > 0);
              chosen[i] = x[i] > 0 ? sum(x[j] for j < i) : -1;
              shifted[i] = { let before = sum(x[j] for j < i); 2 * before + i };
              (count, total)[i] = sum((x[j] == 0, x[j]) for j <= i);
              highest[i] = argmax(j / 1000 for j <= i);
            }
        """).on(x=x).gives(
            drawdown=np.maximum.accumulate(x) - x + from_the_end(np.cumsum, x),
            gains=x.clip(0).cumsum(),
            chosen=np.where(x > 0, x.cumsum() - x, -1),
            shifted=2 * (x.cumsum() - x) + i,
            count=(x == 0).cumsum(),
            total=x.cumsum(),
            highest=i // 1000 * 1000,
        )

    def test_inside_calls_branches_and_partial_updates(self):
        x = whole(200_000)
        Program("""
            fn up_to(x: f32[n], last: i64) = sum(x[j] for j <= last);
            fn f(x: f32[n])
                -> (called: f32[n], branched: f32[n], part: f32[n], longer: f32[n + 2]) {
              called[i] = up_to(x, i);
              branched[i] = {
                var v = 0.0;
                if x[i] > 0 { v = sum(x[j] for j <= i); }
                v
              };
              part = 0;
              part[i in 3..n] += sum(x[j] for j <= i);
              longer[i] = sum(x[j] for j in i..n);
            }
        """).on(x=x).gives(
            called=x.cumsum(),
            branched=x.cumsum() * (x > 0),
            part=[0, 0, 0, *x.cumsum()[3:]],
            longer=[*from_the_end(np.cumsum, x), 0, 0],
        )

    def test_inside_another_reduction(self):
        x = whole(200_000, 2)
        Program("""
            fn f(x: f32[n, 2]) -> (best: f32[n]) {
              best[i] = max(sum(x[j, k] for j <= i) for k < 2);
            }
        """).on(x=x).gives(best=x.cumsum(0).max(1))

    def test_look_alikes_that_are_not_scans(self):
        x = whole(40)
        Program("""
            fn f(x: f32[n]) -> (causal: f32[n], smaller: i64[n], window: f32[n]) {
              causal[i] = sum(x[j] * x[i - j] for j <= i);
              smaller[i] = sum(1 for j < i if x[j] < x[i]);
              window[i] = sum(x[j] for j in max(i - 2, 0)..=i);
            }
        """).on(x=x).gives(
            causal=np.convolve(x, x)[:40],
            smaller=[(x[:i] < x[i]).sum() for i in range(40)],
            window=np.convolve(x, [1, 1, 1])[:40],
        )

    def test_a_combiner_that_does_not_commute(self):
        program = Program("""
            fn compose(f: (u32, u32), g: (u32, u32)) = {
              let (a, b) = f;
              let (c, d) = g;
              (a * c, b * c + d)
            };
            fn first_set(a: u32, b: u32) = a != 0 ? a : b;
            fn f(x: u32[n]) -> (hash: u32[n], next: u32[n]) {
              hash[i] = { let (s, v) = reduce(compose, (1, 0), (3, x[j]) for j <= i); v };
              next[i] = reduce(first_set, 0, x[j] for j in i..n);
            }
        """)
        for n in [33, 100_001]:
            x = integers(n, low=-20, high=10).clip(0).tolist()
            program.on(x=x).gives(
                hash=list(itertools.accumulate(x, lambda v, term: (3 * v + term) % 2**32)),
                next=list(itertools.accumulate(x[::-1], lambda later, v: v or later))[::-1],
            )

    def test_a_linear_recurrence(self):
        x = reals(5000)
        Program("""
            fn compose(f: (f32, f32), g: (f32, f32)) =
                { let (a, b) = f; let (c, d) = g; (a * c, b * c + d) };
            fn decay(x: f32[n], a: f32) -> (y: f32[n]) {
              y[i] = { let (gain, value) = reduce(compose, (1, 0), (a, x[j]) for j <= i); value };
            }
        """).on(x=x, a=0.75).gives(
            y=Close(list(itertools.accumulate(f64(x), lambda y, v: 0.75 * y + v)))
        )

    def test_of_its_own_target_in_a_loop(self):
        x = integers(3000)
        Program("""
            fn f(x: i32[n]) -> (y: i64[n]) {
              y = x;
              for t < 3 { y[i] = sum(y[j] for j <= i); }
            }
        """).on(x=x).gives(y=x.cumsum().cumsum().cumsum())


class Filters(unittest.TestCase):
    def test_keep_order_at_each_length(self):
        program = Program("""
            fn f(x: f32[n]) -> (kept: f32[?], at: i64[?], nothing: u8[?], everything: f64[?]) {
              kept = [2 * x[i] for i < n if x[i] > 0];
              at = [i for i in 1..n if x[i] == x[i - 1]];
              nothing = [u8(x[i]) for i < n if x[i] > 100];
              everything = [x[i] for i < n if x[i] < 100];
            }
        """)
        for n in [0, 1, 1025, 300_000]:
            x = whole(n)
            program.on(x=x).gives(
                kept=2 * x[x > 0], at=1 + np.flatnonzero(np.diff(x) == 0), nothing=[], everything=x
            )

    def test_two_indices(self):
        x = whole(37, 45)
        Program("""
            fn f(x: f32[h, w]) -> (by_rows: f32[?], by_columns: f32[?], above_mean: i64[?]) {
              by_rows = [x[i, j] for i < h, j < w if x[i, j] > 3];
              by_columns = [x[i, j] for j < w, i < h if x[i, j] > 3];
              let total = sum(x);
              above_mean = [i * w + j for i < h, j < w if x[i, j] * (h * w) > total];
            }
        """).on(x=x).gives(
            by_rows=x[x > 3], by_columns=x.T[x.T > 3], above_mean=np.flatnonzero(x > x.mean())
        )

    def test_in_both_branches(self):
        program = Program("""
            fn f(x: f32[n]) -> (minority: f32[?]) {
              if 2 * sum(x > 0) < n {
                minority = [x[i] for i < n if x[i] > 0];
              } else {
                minority = [x[i] for i < n if x[i] <= 0];
              }
            }
        """)
        program.on(x=[-1, 2, -3, 4, -5]).gives(minority=[2, 4])
        program.on(x=[1, 2, -3, 4, 5]).gives(minority=[-3])


if __name__ == "__main__":
    unittest.main()
