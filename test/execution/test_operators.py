"""Operators and built-in functions."""

import itertools
import math
import unittest

import numpy as np
from numpy import inf, nan

from harness import Expressions, Program
from values import Bits, Close, f32, f64, i32, i64, reals, type_name, u32, u64, whole


def wrapped(numbers, numpy_type):
    """Python's unbounded integers, cut to the width of a type."""
    return np.array([number % 2**64 for number in numbers], u64).astype(numpy_type)


def all_pairs(values, numpy_type):
    return np.array(list(itertools.product(values, repeat=2)), numpy_type).T.copy()


class Integers(unittest.TestCase):
    def check_all_pairs(self, numpy_type, values):
        limits, name = np.iinfo(numpy_type), type_name(np.dtype(numpy_type))
        a, b = all_pairs([*values, limits.min, limits.max], numpy_type)
        unsigned = [p % 2**limits.bits for p in a.tolist()]

        def each(rule):
            return wrapped(map(rule, a.tolist(), b.tolist()), numpy_type)

        Expressions(f"a: {name}[n], b: {name}[n]", a=a, b=b).equal({
            "a + b": a + b,
            "a - b": a - b,
            "a * b": a * b,
            "a / b": each(lambda p, q: p // q if q else 0),
            "a % b": each(lambda p, q: p % q if q else 0),
            "a / 4": a // 4,
            "a % 4": a % 4,
            "a / 7": a // 7,
            "a % 7": a % 7,
            "a << b": each(lambda p, q: p << q % limits.bits),
            "a >> b": each(lambda p, q: p >> q % limits.bits),
            "1 << b": each(lambda _, q: 1 << q % limits.bits),
            "a & b": a & b,
            "a | b": a | b,
            "a ^ b": a ^ b,
            "~a": ~a,
            "-a": -a,
            "abs(a)": abs(a),
            "min(a, b)": np.minimum(a, b),
            "max(a, b)": np.maximum(a, b),
            "clamp(a, 2, 9)": a.clip(2, 9),
            "popcount(a)": i32([p.bit_count() for p in unsigned]),
            "clz(a)": i32([limits.bits - p.bit_length() for p in unsigned]),
            "a < b": a < b,
            "a <= b": a <= b,
            "a > b": a > b,
            "a >= b": a >= b,
            "a == b": a == b,
            "a != b": a != b,
            "a + 1 > a": a != limits.max,  # A C compiler would call this true.
        })  # fmt: skip

    def test_i32(self):
        self.check_all_pairs(i32, [-9, -4, -1, 0, 1, 4, 9, 31, 32, 33])

    def test_i64(self):
        self.check_all_pairs(i64, [-(2**40), -9, -4, -1, 0, 1, 4, 9, 63, 64, 65])

    def test_u32(self):
        self.check_all_pairs(u32, [1, 4, 9, 31, 32, 33, 2**31])

    def test_u64(self):
        self.check_all_pairs(u64, [1, 4, 9, 63, 64, 65, 2**63])

    def test_constants_and_scalars_divide_as_arrays_do(self):
        Expressions("nine: i32, four: i32, least: i32", nine=9, four=4, least=-(2**31)).equal({
            "[-9 / 4, -9 % 4, 9 % -4, 9 / 0, 9 % 0]": i32([-3, 3, -3, 0, 0]),
            "[-nine / four, -nine % four, nine % -four, nine / 0]": i32([-3, 3, -3, 0]),
            "i32(-2147483648) / i32(-1)": i64(-(2**31)),
            "least / -1": i64(-(2**31)),
            "least / (four - 5)": i64(-(2**31)),
            "nine << i64(33)": i64(18),  # A shift has the type of its left operand.
        })  # fmt: skip

    def test_indices_are_i64_and_round_down(self):
        i = np.arange(41, dtype=i64)
        Program("""
            fn f(n: size) -> (large: i64[n], quotient: i64[n], rest: i64[n], bit: i64[n]) {
              large[i] = i * 1000000000 + n * n * n * n * n * n;
              quotient[i] = (i - 20) / 3 + (7 - i) / -4;
              rest[i] = (i - 20) % 8 + (2 * i + 1) % -5;
              bit[i] = 1 << i;
            }
        """).on(n=41).gives(
            large=i * 10**9 + 41**6,
            quotient=(i - 20) // 3 + (7 - i) // -4,
            rest=(i - 20) % 8 + (2 * i + 1) % -5,
            bit=1 << i,
        )


class Logic(unittest.TestCase):
    def test_precedence(self):
        Expressions("a: i32, b: i32, c: i32", a=2, b=3, c=12).equal({
            "a + b * c": i32(38),
            "c - b - a": i32(7),
            "c / a * b": i32(18),
            "-b % a": i32(1),
            "~a * b": i32(-9),
            "a << b + 1": i32(32),
            "c & b << a": i32(12),
            "c ^ b & a": i32(14),
            "a | b ^ a": i32(3),
            "b & a == a": np.True_,
            "a < b || a > b && a > c": np.True_,
            "a > b ? 1 : b < c ? 2 : 3": i32(2),
        })  # fmt: skip

    def test_truth_tables(self):
        p, q = all_pairs([False, True], bool)
        Expressions("p: bool[n], q: bool[n]", p=p, q=q).equal({
            "!p": ~p,
            "p && q": p & q,
            "p || q": p | q,
            "p == q": p == q,
            "p != q": p != q,
            "p ? 1 : q ? 2 : 3": i32([3, 2, 1, 1]),
        })  # fmt: skip


class Floats(unittest.TestCase):
    def check_special_values(self, numpy_type):
        name = type_name(np.dtype(numpy_type))
        a, b = all_pairs([-inf, -2.5, -0.0, 0, 0.5, 1.5, 3, inf, nan], numpy_type)
        with np.errstate(all="ignore"):
            Expressions(f"a: {name}[n], b: {name}[n]", a=a, b=b).equal({
                "a + b": a + b,
                "a - b": a - b,
                "a * b": a * b,
                "a / b": a / b,
                "a / 3": a / 3,
                "a * 0": a * 0,
                "a - a": a - a,
                "1 / (a + 0)": 1 / (a + 0),
                "1 / -a": 1 / -a,
                "1 / abs(a)": 1 / abs(a),
                "min(a, b)": np.minimum(a, b),
                "max(a, b)": np.maximum(a, b),
                "clamp(a, -1, 1)": a.clip(-1, 1),
                "floor(a)": np.floor(a),
                "ceil(a)": np.ceil(a),
                "round(a)": np.rint(a),
                "trunc(a)": np.trunc(a),
                "sqrt(a)": np.sqrt(a),
                "copysign(a, b)": np.copysign(a, b),
                "isnan(a)": np.isnan(a),
                "isinf(a)": np.isinf(a),
                "a < b": a < b,
                "!(a < b)": ~(a < b),
                "a >= b": a >= b,
                "a == a": ~np.isnan(a),
                "a != b": a != b,
            })  # fmt: skip

    def test_f32_follows_ieee_754(self):
        self.check_special_values(f32)

    def test_f64_follows_ieee_754(self):
        self.check_special_values(f64)

    def check_functions(self, name, tolerance):
        x, p = f64(reals(33, low=-0.95, high=0.95)), f64(reals(33, low=0.1, high=9))
        table = {
            "rsqrt(p)": p**-0.5,
            "cbrt(x)": np.cbrt(x),
            "exp(x)": np.exp(x),
            "exp2(x)": np.exp2(x),
            "expm1(x / 1024)": np.expm1(x / 1024),
            "log(p)": np.log(p),
            "log2(p)": np.log2(p),
            "log10(p)": np.log10(p),
            "log1p(x / 1024)": np.log1p(x / 1024),
            "pow(p, x)": p**x,
            "pow(x, 3)": x**3,
            "sin(p)": np.sin(p),
            "cos(p)": np.cos(p),
            "tan(x)": np.tan(x),
            "asin(x)": np.arcsin(x),
            "acos(x)": np.arccos(x),
            "atan(p)": np.arctan(p),
            "atan2(x, -p)": np.arctan2(x, -p),
            "sinh(x)": np.sinh(x),
            "cosh(x)": np.cosh(x),
            "tanh(x)": np.tanh(x),
            "erf(x)": [math.erf(v) for v in x],
            "erfc(p)": [math.erfc(v) for v in p],
            "hypot(x, p)": np.hypot(x, p),
        }
        Expressions(f"x: {name}[n], p: {name}[n]", x=x, p=p).equal(
            {text: Close(value, tolerance, floor=0, declared=name) for text, value in table.items()}
        )

    def test_f32_functions(self):
        self.check_functions("f32", 1e-6)

    def test_f64_functions(self):
        self.check_functions("f64", 1e-14)

    def test_fma_rounds_once_and_subnormals_survive(self):
        Expressions("x: f32[n], tiny: f32[n]", x=[1 + 2**-23], tiny=[2.0**-140]).equal({
            "fma(x, 2 - x, -1)": Bits(f32([-(2.0**-46)])),
            "tiny + tiny": Bits(f32([2.0**-139])),
            "tiny / 4": Bits(f32([2.0**-142])),
        })  # fmt: skip

    def test_scalars_combine_with_each_element(self):
        x, y = whole(2, 3, 5)
        Expressions("a: f32, x: f32[h, w], y: f32[h, w]", a=2.5, x=x, y=y).equal({
            "a * x + y": 2.5 * x + y,
            "1 - x": 1 - x,
            "max(x, a)": np.maximum(x, 2.5),
            "x > y ? x : a": np.where(x > y, x, f32(2.5)),
            "a > 0 ? x : y": x,
            "i32(x[1] * y[2])": i32(x[1] * y[2]),
        })  # fmt: skip


if __name__ == "__main__":
    unittest.main()
