"""Scatters: assignments whose subscripts are expressions."""

import unittest

import numpy as np
from numpy import inf, nan

from harness import Program
from values import Between, integers, u64, whole


def scattered(operation, start, key, value):
    result = np.array(start)
    operation.at(result, key, value)
    return result


class Modes(unittest.TestCase):
    def check_every_mode(self, types, low):
        """Runs `+=`, `min=`, `max=` and `=` on an array of each type, and stacks the four."""
        key, value = integers(600, low=0, high=7), integers(600, low=low, high=4)
        order = np.argsort(integers(7))
        results = ", ".join(f"as_{name}: {name}[4, 7]" for name in types)
        body = "".join(
            f"""
              as_{name} = 1;
              as_{name}[0, key[p]] += {name}(value[p]) for p < 200;
              as_{name}[1, key[p]] min= {name}(value[p]) for p < n;
              as_{name}[2, key[p]] max= {name}(value[p]) for p < n;
              as_{name}[3, order[p]] = {name}(p) for p < 7;"""
            for name in types
        )
        ones = np.ones(7, int)
        expected = [
            scattered(np.add, ones, key[:200], value[:200]),
            scattered(np.minimum, ones, key, value),
            scattered(np.maximum, ones, key, value),
            np.argsort(order),
        ]
        program = Program(
            f"fn f(key: i32[n], value: i32[n], order: i32[7]) -> ({results}) {{{body}}}"
        )
        program.on(key=key, value=value, order=order).gives(**{f"as_{t}": expected for t in types})

    def test_signed_integers(self):
        self.check_every_mode(["i8", "i16", "i32", "i64"], low=-4)

    def test_unsigned_integers(self):
        self.check_every_mode(["u8", "u16", "u32", "u64"], low=0)

    def test_floats(self):
        self.check_every_mode(["f16", "bf16", "f32", "f64"], low=-4)

    def test_extreme_values(self):
        Program("""
            fn f(key: i32[n], x: f32[n], big: u64[2])
                -> (low: f32[4], high: f64[4], top: u64[1], bytes: u8[3], seen: bool[5]) {
              low = [5, 5, nan, 5];
              low[key[p]] min= x[p] for p < n;
              high = -inf;
              high[key[p]] max= x[p] for p < n;
              top = 0;
              top[0] max= big[p] for p < 2;
              bytes = 250;
              bytes[2 * (p % 2)] += u8(3) for p < n;
              seen = false;
              seen[key[p]] = true for p < n;
            }
        """).on(
            key=[0, 0, 0, 1, 1, 2, 3], x=[1, nan, -1, -2, -3, 0, -inf], big=u64([5, 2**63])
        ).gives(
            low=[nan, -3, nan, -inf],
            high=[nan, -2, 0, -inf],
            top=u64([2**63]),
            bytes=[6, 250, 3],  # A byte wraps, and carries nothing into its neighbour.
            seen=[True, True, True, True, False],
        )

    def test_either_of_two_colliding_stores_wins(self):
        Program("""
            fn f(n: size) -> (y: i64[3]) { y = -1; y[p / 1000] = p for p < n; }
        """).on(n=2000).gives(y=Between([0, 1000, -1], [999, 1999, -1]))


class Forms(unittest.TestCase):
    def test_every_update_counts(self):
        program = Program("""
            fn f(key: i32[n], w: f32[n], bins: size) -> (count: i32[bins], gain: f32[bins]) {
              count = 0;
              count[key[p]] += 1 for p < n;
              gain = 0.5;
              gain[key[p]] += w[p] for p < n if w[p] > 0;
            }
        """)
        # At the last sizes, a pass over the keys for each bin could not finish.
        for n, bins in [(0, 3), (50_000, 1), (300_000, 200_000)]:
            key, w = integers(n, low=0, high=bins), whole(n)
            program.on(key=key, w=w, bins=bins).gives(
                count=np.bincount(key, minlength=bins),
                gain=0.5 + np.bincount(key, w.clip(0), minlength=bins),
            )

    def test_borders_and_conditions_keep_subscripts_legal(self):
        Program("""
            fn f(key: i32[n]) -> (clamped: i32[3], wrapped: i32[3], tested: i32[3]) {
              (clamped, wrapped, tested) = (0, 0, 0);
              clamped.clamp[key[p]] += 1 for p < n;
              wrapped.wrap[key[p]] += 1 for p < n;
              tested[key[p]] += 1 for p < n if key[p] >= 0 && key[p] < 3;
            }
        """).on(key=[-7, -1, 0, 1, 3, 4, 100]).gives(
            clamped=[3, 1, 3], wrapped=[2, 3, 2], tested=[1, 1, 0]
        )

    def test_several_indices_and_whole_rows(self):
        label, x = integers(90, low=0, high=4), whole(90, 5)
        i, j = np.indices(x.shape)
        sums = scattered(np.add, np.zeros((4, 5)), label, x)
        Program("""
            fn f(label: i32[n], x: f32[n, d]) -> (
                by_element: f32[4, d], by_row: f32[4, d], diagonals: f32[n + d - 1],
                pairs: i32[4, 4], identity: f32[d, d]) {
              (by_element, by_row, diagonals, pairs, identity) = (0, 0, 0, 0, 0);
              by_element[label[p], c] += x[p, c] for p < n, c < d;
              by_row[label[p]] += x[p] for p < n;
              diagonals[i + j] += x[i, j] for i < n, j < d;
              pairs[label[p], label[p + 1]] += 1 for p < n - 1;
              identity[k, k] = 1 for k < d;
            }
        """).on(label=label, x=x).gives(
            by_element=sums,
            by_row=sums,
            diagonals=scattered(np.add, np.zeros(94), i + j, x),
            pairs=scattered(np.add, np.zeros((4, 4)), (label[:-1], label[1:]), 1),
            identity=np.eye(5),
        )

    def test_ragged_ranges(self):
        lengths = [2, 0, 300, 1, 0, 40]
        Program("""
            fn f(start: i32[m], n: size) -> (row: i64[n], covered: i32[m]) {
              row = -1;
              row[p] = i for i < m - 1, p in start[i]..start[i + 1];
              covered = 0;
              covered[j] += 1 for i < m, j <= i;
            }
        """).on(start=np.cumsum([0, *lengths]), n=345).gives(
            row=[*np.repeat(range(6), lengths), -1, -1], covered=range(7, 0, -1)
        )

    def test_the_target_is_read_as_it_was_before(self):
        n = 3000
        x, order = integers(n), np.argsort(integers(n, low=0, high=10**6))
        Program("""
            fn f(x: i32[n], order: i32[n])
                -> (moved: i32[n], added: i32[n], inverse: i32[n], once: i32[n], kept: i32[n]) {
              kept = x + 1;
              moved = kept;
              moved[order[p]] = moved[p] for p < n;
              added = x;
              added.wrap[p + 1] += added[p] for p < n;
              inverse = order;
              inverse[inverse[p]] = i32(p) for p < n;
              once = 0;
              once[p / 2] += 1 for p < n if once[p / 2] == 0;
            }
        """).on(x=x, order=order).gives(
            moved=x[np.argsort(order)] + 1,
            added=x + np.roll(x, 1),
            inverse=np.argsort(order),
            once=[2] * 1500 + [0] * 1500,
            kept=x + 1,
        )

    def test_a_radix_sort_of_scans_and_scatters(self):
        x = integers(2500, low=0, high=64)
        Program("""
            fn f(x: i32[n]) -> (y: i32[n]) {
              y = x;
              for bit < 6 {
                let is_set = ((y >> bit) & 1) == 1;
                let ones[i <= n] = sum(is_set[j] for j < i);
                y[is_set[p] ? n - ones[n] + ones[p] : p - ones[p]] = y[p] for p < n;
              }
            }
        """).on(x=x).gives(y=np.sort(x))


if __name__ == "__main__":
    unittest.main()
