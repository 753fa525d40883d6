"""Loops and branches around whole arrays."""

import unittest

import numpy as np

from harness import Program
from values import Close, f64, integers, reals, whole


class Loops(unittest.TestCase):
    def test_any_number_of_iterations_with_swaps(self):
        program = Program("""
            fn f(x: f32[n], steps: i32) -> (u: f32[n], old: f32[n], energy: f32[4]) {
              (u, old, energy) = (x, 0, -1);
              for t < steps {
                let next[i < n] = u.wrap[i - 1] + u.wrap[i + 1] - old[i];
                (u, old) = (next, u);
                energy[t] = sum(u * u);
              }
            }
        """)
        x = whole(1100)
        for steps in [-1, 1, 4]:
            u, old, energy = x, 0 * x, [-1] * 4
            for t in range(steps):
                u, old = np.roll(u, 1) + np.roll(u, -1) - old, u
                energy[t] = u @ u
            program.on(x=x, steps=steps).gives(u=u, old=old, energy=energy)

    def test_arrays_change_places_without_being_computed(self):
        Program("""
            fn f(x: i32[n], y: i32[n], steps: i32)
                -> (a: i32[n], b: i32[n], c: i32[n], p: i32[n], q: i32[n]) {
              (a, b, c) = (x, y, x + y);
              for t < steps { (a, b, c) = (b, c, a); }
              (p, q) = (x, y);
              for t < steps {
                q = p;
                p[0] += 100;
              }
            }
        """).on(x=[1, 2], y=[10, 20], steps=4).gives(
            a=[10, 20], b=[11, 22], c=[1, 2], p=[401, 2], q=[301, 2]
        )

    def test_a_value_from_before_the_loop_survives_it(self):
        x = whole(50)
        Program("""
            fn f(x: f32[n], steps: i32) -> (u: f32[n], fresh: f32[n]) {
              let base = x + 1;
              (u, fresh) = (base, 0);
              for t < steps {
                u[i] += base[n - 1 - i];
                var scratch = base;
                scratch[t] = 0;
                fresh += scratch;
              }
            }
        """).on(x=x - 1, steps=3).gives(u=x + 3 * x[::-1], fresh=x * ([2] * 3 + [3] * 47))

    def test_nested_loops_with_bounds_that_vary(self):
        x = whole(6)
        Program("""
            fn f(x: f32[n], ends: i32[2]) -> (y: f32[n], visits: i64, total: f32) {
              (y, visits, total) = (x, 0, 0);
              for a in ends[0]..=ends[1] {
                for b < a {
                  y += b;
                  visits += 1;
                }
                total += sum(x[i] for i < a);
              }
            }
        """).on(x=x, ends=[2, 4]).gives(
            y=x + 1 + 3 + 6, visits=9, total=x[:2].sum() + x[:3].sum() + x[:4].sum()
        )

    def test_the_bound_is_read_once(self):
        Program("""
            fn f(start: i32[1]) -> (limit: i32[1]) {
              limit = start;
              for t < limit[0] { limit += 1; }
            }
        """).on(start=[3]).gives(limit=[6])

    def test_while_depends_on_the_data(self):
        program = Program("""
            fn f(x: i32[n]) -> (y: i32[n], halvings: i32) {
              (y, halvings) = (x, 0);
              while max(y) > 10 {
                y /= 2;
                halvings += 1;
              }
            }
        """)
        x = integers(3000, low=0, high=1000)
        program.on(x=x).gives(y=x // 128, halvings=7)
        program.on(x=[1, 10]).gives(y=[1, 10], halvings=0)

    def test_break_keeps_what_was_assigned_before_it(self):
        program = Program("""
            fn f(x: f32[n], steps: i32) -> (before: f32[n], after: f32[n], last: i64) {
              (before, after, last) = (x, x, -1);
              for t < steps {
                before *= 2;
                last = t;
                if sum(before) > 40 { break; }
                after += 1;
              }
            }
        """)
        program.on(x=[1, 2], steps=100).gives(before=[16, 32], after=[4, 5], last=3)
        program.on(x=[1, 2], steps=2).gives(before=[4, 8], after=[3, 4], last=1)

    def test_break_leaves_only_the_inner_loop(self):
        Program("""
            fn f(x: i32[n]) -> (y: i32[n], rounds: i32[3]) {
              (y, rounds) = (x, 0);
              for t < 3 {
                while true {
                  if y[t] >= 5 { break; } else { y += 1; }
                  rounds[t] += 1;
                }
              }
            }
        """).on(x=[3, 4, -1]).gives(y=[9, 10, 5], rounds=[2, 0, 4])


class Branches(unittest.TestCase):
    def test_each_arm(self):
        program = Program("""
            fn f(x: f32[n], enabled: bool) -> (y: f32[n], arm: i32, z: f32[n]) {
              z = x;
              if !enabled {
                (y, arm) = (x, 0);
              } else if any(x < 0) {
                (y, arm) = (abs(x), 1);
                z[0] = 50;
              } else {
                y[i] = sum(x[j] for j <= i);
                arm = 2;
              }
              z += sum(x) > 0 ? y : -y;
            }
        """)
        program.on(x=[1, 2], enabled=False).gives(y=[1, 2], arm=0, z=[2, 4])
        program.on(x=[1, -2], enabled=True).gives(y=[1, 2], arm=1, z=[49, -4])
        program.on(x=[1, 2], enabled=True).gives(y=[1, 3], arm=2, z=[2, 5])

    def test_inside_a_loop(self):
        Program("""
            fn f(x: i32[n], moves: i32[m]) -> (y: i32[n], skipped: i32) {
              (y, skipped) = (x, 0);
              for t < m {
                if moves[t] > 0 { y[i] = y.wrap[i - moves[t]]; } else { skipped += 1; }
                if t % 2 == 0 { y[0] += 10; }
              }
            }
        """).on(x=[1, 2, 3], moves=[1, 0, 0, 2]).gives(y=[1, 2, 23], skipped=2)


class Algorithms(unittest.TestCase):
    def test_conjugate_gradients(self):
        root, b = f64(reals(12, 12)), f64(reals(12))
        a = root @ root.T + np.eye(12)
        Program("""
            fn times(a: f64[n, n], v: f64[n]) -> (y: f64[n]) { y[i] = sum(a[i] * v); }
            fn solve(a: f64[n, n], b: f64[n]) -> (x: f64[n]) {
              x = 0;
              var (r, p) = (b, b);
              var residual = sum(r * r);
              while residual > 1e-24 {
                let q = times(a, p);
                let step = residual / sum(p * q);
                (x, r) = (x + step * p, r - step * q);
                let next = sum(r * r);
                (p, residual) = (r + next / residual * p, next);
              }
            }
        """).on(a=a, b=b).gives(x=Close(np.linalg.solve(a, b), 1e-10))

    def test_breadth_first_search(self):
        Program("""
            fn distances(from: i32[e], to: i32[e], n: size) -> (hops: i32[n]) {
              hops = 99;
              hops[0] = 0;
              while true {
                let old = hops;
                hops[to[k]] min= hops[from[k]] + 1 for k < e;
                if all(hops == old) { break; }
              }
            }
        """).on(**{"from": [0, 1, 2, 0, 3, 5], "to": [1, 2, 3, 2, 4, 0]}, n=6).gives(
            hops=[0, 1, 1, 2, 3, 99]
        )

    def test_a_program_of_scalars_alone(self):
        Program("""
            fn gcd(a: i64, b: i64) -> (divisor: i64) {
              var rest = b;
              divisor = a;
              while rest != 0 { (divisor, rest) = (rest, divisor % rest); }
            }
        """).on(a=1071, b=462).gives(divisor=21)


if __name__ == "__main__":
    unittest.main()
