"""What each reduction means. test_reduction_sizes.py covers the ways to run one."""

import itertools
import unittest

import numpy as np
from numpy import inf, nan

from harness import Expressions, Program
from values import Close, f32, f64, i32, i64, integers, reals, u8, u64, whole


class Reductions(unittest.TestCase):
    def test_of_whole_arrays(self):
        x = f32([[2, -1, 4], [4, -3, 0.5]])
        Expressions("x: f32[h, w]", x=x).equal({
            "sum(x)": f32(6.5),
            "prod(x)": f32(48),
            "min(x)": f32(-3),
            "max(x)": f32(4),
            "argmin(x)": i64(4),
            "argmax(x)": i64(2),
            "any(x > 3)": np.True_,
            "any(x > 4)": np.False_,
            "all(x > -4)": np.True_,
            "all(x > -3)": np.False_,
            "sum(x[1] * x[0])": f32(13),
        })  # fmt: skip

    def test_of_each_row(self):
        x = whole(9, 5)
        Program("""
            fn f(x: f32[h, w]) -> (total: f32[h], product: f32[h], low: f32[h], high: f32[h],
                                   lowest: i64[h], highest: i64[h], some: bool[h], each: bool[h]) {
              total[i] = sum(x[i, j] for j < w);
              product[i] = prod(x[i, j] for j < w);
              low[i] = min(x[i, j] for j < w);
              high[i] = max(x[i]);
              lowest[i] = argmin(x[i, j] for j < w);
              highest[i] = argmax(x[i]);
              some[i] = any(x[i, j] > 7 for j < w);
              each[i] = all(x[i] > -7);
            }
        """).on(x=x).gives(
            total=x.sum(1),
            product=x.prod(1),
            low=x.min(1),
            high=x.max(1),
            lowest=x.argmin(1),
            highest=x.argmax(1),
            some=(x > 7).any(1),
            each=(x > -7).all(1),
        )

    def test_with_conditions_several_indices_and_nesting(self):
        x, m = whole(23), whole(5, 7)
        positive = np.flatnonzero(x > 0)
        Expressions("x: f32[n], m: f32[h, w]", x=x, m=m).equal({
            "sum(x[i] for i < n if x[i] > 0)": x[positive].sum(),
            "min(x[i] for i < n if x[i] > 0)": x[positive].min(),
            "argmin(x[i] for i < n if x[i] > 0)": positive[x[positive].argmin()],
            "argmax(x[i] for i in 15..n)": 15 + x[15:].argmax(),
            "argmin(abs(d + 2) for d in -5..=5)": i64(-2),
            "sum(m[i, j] for i < h, j < w if i != j)": m.sum() - m.trace(),
            "sum(m[i, j] for i < h, j <= i)": np.tril(m).sum(),
            "sum(m[i, j] for i < h, j in i + 1..w)": np.triu(m, 1).sum(),
            "max(sum(m[i, j] for j < w) for i < h)": m.sum(1).max(),
            "sum(x[i] for i < argmax(x))": x[: x.argmax()].sum(),
        })  # fmt: skip

    def test_integers_and_bools_add_up_in_64_bits(self):
        Expressions(
            "b: u8[n], s: i32[n], u: u32[n], wide: u64[n]",
            b=[255] * 3, s=[2**31 - 1] * 3, u=[2**32 - 1] * 3, wide=u64([2**63, 2**62, 1]),
        ).equal({
            "sum(b)": i64(765),
            "prod(b)": i64(255**3),
            "sum(s)": i64(3 * (2**31 - 1)),
            "sum(u)": i64(3 * (2**32 - 1)),
            "sum(wide)": u64(2**63 + 2**62 + 1),
            "max(wide)": u64(2**63),
            "sum(b > 0)": i64(3),
            "prod(b > 0)": i64(1),
            "prod(i + 1 for i < 20)": i64(2432902008176640000),
        })  # fmt: skip

    def test_over_nothing(self):
        none = np.zeros(0)
        parameters = "x: f32[n], k: i32[n], b: u8[n], y: f64[m]"
        Expressions(parameters, x=none, k=none, b=none, y=[1]).equal({
            "sum(x)": f32(0),
            "prod(x)": f32(1),
            "min(x)": f32(inf),
            "max(x)": f32(-inf),
            "min(k)": i32(2**31 - 1),
            "max(k)": i32(-(2**31)),
            "min(b)": u8(255),
            "max(b)": u8(0),
            "argmin(x)": i64(-1),
            "argmax(k)": i64(-1),
            "any(x > 0)": np.False_,
            "all(x > 0)": np.True_,
            "max(y[i] for i < m if y[i] > 5)": f64(-inf),
            "argmax(y[i] for i < m if y[i] > 5)": i64(-1),
            "sum(y[i] for i in m..0)": f64(0),
        })  # fmt: skip

    def test_nan_wins_and_then_the_lowest_index(self):
        x = [[2, nan, 9], [-8, -2, -5], [4, 4, 4], [1, nan, nan], [-inf] * 3, [inf] * 3]
        Program("""
            fn f(x: f32[h, w], k: i32[2]) -> (
                high: f32[h], low: f32[h], highest: i64[h], lowest: i64[h], overall: i64[3]) {
              (high, low)[i] = (max(x[i]), min(x[i]));
              (highest, lowest)[i] = (argmax(x[i]), argmin(x[i]));
              overall = [argmax(x), argmin(x), argmax(k)];
            }
        """).on(x=x, k=[-(2**31)] * 2).gives(
            high=[nan, -2, 4, nan, -inf, inf],
            low=[nan, -8, 4, nan, -inf, inf],
            highest=[1, 1, 0, 1, 0, 0],
            lowest=[1, 0, 0, 1, 0, 0],
            overall=[1, 1, 0],
        )

    def test_tuples_and_custom_combiners(self):
        digits = integers(4, 7, low=0, high=10)
        numbers = [int("".join(map(str, row))) for row in digits]
        Program("""
            // A number and ten to the count of its digits. Joining two does not commute.
            fn join(a: (i64, i64), b: (i64, i64)) = {
              let (left, left_scale) = a;
              let (right, right_scale) = b;
              (left * right_scale + right, left_scale * right_scale)
            };
            fn either(a: i32, b: i32) = a ^ b;
            fn f(digits: i32[h, w])
                -> (numbers: i64[h], joined: i64, odd: i64, parity: i32, count: i64, half: f32) {
              numbers[i] = { let (v, s) = reduce(join, (0, 1), (digits[i, j], 10) for j < w); v };
              joined = {
                let (v, s) = reduce(join, (0, 1), (digits[i, j], 10) for i < 2, j < w);
                v
              };
              odd = {
                let (v, s) = reduce(join, (0, 1), (digits[0, j], 10) for j < w if j % 2 == 1);
                v
              };
              parity = reduce(either, 0, digits[i, j] for i < h, j < w);
              (count, half) = sum((digits[i, j] > 4, 0.5 * digits[i, j]) for i < h, j < w);
            }
        """).on(digits=digits).gives(
            numbers=numbers,
            joined=numbers[0] * 10**7 + numbers[1],
            odd=digits[0, 1::2] @ [100, 10, 1],
            parity=np.bitwise_xor.reduce(digits.ravel()),
            count=(digits > 4).sum(),
            half=digits.sum() / 2,
        )

    def test_ragged_ranges(self):
        x, start = whole(700), [0, 0, 1, 40, 40, 690, 695, 692, 700]
        rows = [x[a:b] for a, b in itertools.pairwise(start)]
        Program("""
            fn f(x: f32[n], start: i32[m])
                -> (total: f32[m - 1], high: f32[m - 1], at: i64[m - 1], overall: f32) {
              total[i] = sum(x[p] for p in start[i]..start[i + 1]);
              high[i] = max(x[p] for p in start[i]..start[i + 1]);
              at[i] = argmax(x[p] for p in start[i]..start[i + 1]);
              overall = sum(i * x[p] for i < m - 1, p in start[i]..start[i + 1]);
            }
        """).on(x=x, start=start).gives(
            total=[row.sum() for row in rows],
            high=[row.max(initial=-inf) for row in rows],
            at=[start[i] + row.argmax() if len(row) else -1 for i, row in enumerate(rows)],
            overall=sum(i * row.sum() for i, row in enumerate(rows)),
        )

    def test_ranges_at_the_ends_of_i64(self):
        Expressions("most: i64, least: i64", most=2**63 - 1, least=-(2**63)).equal({
            "sum(1 for i in most - 2..most)": i64(2),
            "sum(1 for i in most - 2..=most - 1)": i64(2),
            "sum(1 for i in least..least + 2)": i64(2),
            "sum(1 for i in most..least)": i64(0),
        })  # fmt: skip

    def test_a_range_cannot_include_the_greatest_i64(self):
        Program("fn f(most: i64) = sum(1 for i in most - 2..=most);").on(most=2**63 - 1).faults(
            "a range cannot include the greatest i64", at="..=most"
        )

    def test_softmax_of_a_row_that_is_masked_but_for_its_end(self):
        Program("""
            fn f(x: f32[h, w]) -> (y: f32[h, w]) {
              let peak[i < h] = max(x[i]);
              let total[i < h] = sum(exp(x[i] - peak[i]));
              y[i, j] = exp(x[i, j] - peak[i]) / total[i];
            }
        """).on(x=[[-inf] * 299 + [3]]).gives(y=[[0] * 299 + [1]])


class Accuracy(unittest.TestCase):
    def test_halves_add_up_in_f32(self):
        ones = np.ones(5000)
        Expressions("h: f16[n], b: bf16[n]", h=ones, b=ones).equal(
            {"sum(h)": f32(5000), "sum(b)": f32(5000), "sum(h[i] * h[i] for i < n)": f32(5000)}
        )

    def test_every_run_rounds_alike(self):
        Program("""
            fn f(x: f32[h, w]) -> (y: f32[w]) {
              let rows[i < h] = sum(x[i]);
              y[j] = sum(x[i, j] for i < h) + rows.wrap[j] + sum(x);
            }
        """).on(x=reals(700, 300)).is_repeatable("y")

    def test_a_long_sum_is_taken_in_parts(self):
        # One running f32 total would be wrong by 1%.
        Program("""
            fn f(x: f32[h, w]) -> (total: f32, rows: f32[h]) {
              total = sum(x);
              rows[i] = sum(x[i, j] for j < w);
            }
        """).on(x=0.1).sized(h=2, w=1_000_000).gives(
            total=Close(200_000, 3e-4), rows=Close([100_000] * 2, 3e-4)
        )


if __name__ == "__main__":
    unittest.main()
