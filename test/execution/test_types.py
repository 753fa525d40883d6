"""Literals and the types that they take, implicit conversions, and casts."""

import math
import unittest

import numpy as np
from numpy import inf, nan

from harness import Expressions, Program
from values import Bits, Close, bf16, f16, f32, f64, i8, i16, i32, i64, type_name, u8, u16, u32, u64

INTEGER_TYPES = [i8, u8, i16, u16, i32, u32, i64, u64]


def name_of(numpy_type):
    return type_name(np.dtype(numpy_type))


def saturated(values, numpy_type):
    limits = np.iinfo(numpy_type)
    clipped = [0 if math.isnan(v) else int(min(max(v, limits.min), limits.max)) for v in values]
    return np.array(clipped, numpy_type)


class Literals(unittest.TestCase):
    def test_are_bit_exact(self):
        Expressions().equal({
            "0xff": i32(255),
            "-2147483648": i32(-(2**31)),
            "4294967295": u32(2**32 - 1),
            "-9223372036854775808": i64(-(2**63)),
            "0xffffffffffffffff": u64(2**64 - 1),
            "1.5": Bits(f16(1.5)),
            "1e-3": Bits(f32(1e-3)),
            "1e-20": Bits(f32(1e-20)),
            "1e-40": Bits(f32(1e-40)),
            "1e-300": Bits(f64(1e-300)),
            "-0.0": Bits(f32(-0.0)),
            "pi": Bits(f64(math.pi)),
            "-inf": f32(-inf),
            "nan": f64(nan),
            "true": np.True_,
            "false": np.False_,
        })  # fmt: skip

    def test_are_bit_exact_in_a_kernel(self):
        one = np.ones(5)
        Expressions("x: f32[n], d: f64[n]", x=one, d=one).equal({
            "x * 1e-20": Bits(f32(one * 1e-20)),
            "x * -0.0": Bits(f32(one * -0.0)),
            "x * 0.1": Bits(f32(one * 0.1)),
            "x * 16777215.0": Bits(f32(one * 16777215)),
            "x * -inf": f32(one * -inf),
            "x * nan": f32(one * nan),
            "d * pi": Bits(one * math.pi),
            "d * 0.1": Bits(one * 0.1),
        })  # fmt: skip

    def test_take_the_type_of_their_context(self):
        Program("""
            const tenth = 0.1;
            const large = 1 << 40;
            fn same(v: f64) = v;
            fn f(x: f32, d: f64, wide: i64, n: size) -> (
                narrow: f64, operand: f64, destination: f64, parameter: f64, declared: f64,
                folded: f32, shifted: i64, steps: f64[n], root: f64) {
              narrow = x * tenth;
              operand = d * tenth;
              destination = 1.0 / 3;
              parameter = same(tenth);
              let t: f64 = tenth;
              declared = t;
              folded = x * (16777217.0 - 16777216.0);
              shifted = wide + large;
              steps[i] = 0.1 * i;
              root = sqrt(n);
            }
        """).on(x=1, d=1, wide=1, n=7).gives(
            narrow=f32(0.1),
            operand=0.1,
            destination=1 / 3,
            parameter=0.1,
            declared=0.1,
            folded=1,
            shifted=2**40 + 1,
            steps=0.1 * np.arange(7),
            root=Close(math.sqrt(7), 1e-15),
        )

    def test_without_a_context_are_i32_or_i64_or_f32(self):
        Expressions().equal({
            "{ let t = 2147483647; t + 1 }": i64(-(2**31)),
            "{ let t = 2147483648; t + 1 }": i64(2**31 + 1),
            "{ let t = 0.1; t }": f64(f32(0.1)),
        })  # fmt: skip


class Conversions(unittest.TestCase):
    def test_storage_types_are_computed_wide(self):
        a, b, signed = u8([255, 200, 0]), u8([255, 100, 1]), i8([-128, 127, -1])
        half = f16([60000, 2048, 0.5])
        Expressions("a: u8[n], b: u8[n], s: i8[n], h: f16[n]", a=a, b=b, s=signed, h=half).equal({
            "(a + b) / 2": i32([255, 150, 0]),
            "a - b": i32([0, 100, -1]),
            "a << 8": i32([65280, 51200, 0]),
            "~a": i32([-256, -201, -1]),
            "-s": i32([128, -127, 1]),
            "abs(s)": i32([128, 127, 1]),
            "h + h + 1": f32([120001, 4097, 2]),
        })  # fmt: skip

    def test_a_value_keeps_its_storage_type_until_it_is_computed_with(self):
        lut, img = u8([9, 200, 7]), u8([2, 0, 1, 1])
        Program("""
            fn f(lut: u8[k], img: u8[n]) -> (out: u8[n], low: u8[n], either: u8[n], top: u8) {
              out[i] = lut[img[i]];
              low = min(out, max(img, img));
              either[i] = i % 2 == 0 ? out[i] : img[i];
              top = max(lut);
            }
        """).on(lut=lut, img=img).gives(out=lut[img], low=img, either=[7, 0, 200, 1], top=200)

    def test_mixed_operands_widen(self):
        Expressions(
            "byte: u8[n], s: i32[n], u: u32[n], x: f32[n], d: f64[n], flag: bool[n]",
            byte=[1, 255], s=[-1, 2**31 - 1], u=[2**32 - 1, 1], x=f32([0.1, 0.5]), d=[0.1, 1e-12],
            flag=[True, False],
        ).equal({
            "byte + u": i64([0, 256]),  # The sum is a u32, so it wraps.
            "s + u": i64([2**32 - 2, 2**31]),
            "s < u": np.array([True, False]),
            "x + d": f64(f32([0.1, 0.5])) + np.array([0.1, 1e-12]),
            "s * x": f32([-0.1, 2**30]),
            "u": f64([2**32 - 1, 1]),
            "flag + byte": i32([2, 255]),
            "flag * x": f32([0.1, 0]),
            "flag + flag": i32([2, 0]),
        })  # fmt: skip

    def test_storing_a_float_rounds_to_nearest_even(self):
        x = f32([2049, 2051, 2049.01, 257, 259, 257.01, 65519, 65520, 1e-7, -0.0])
        Program("""
            fn f(x: f32[n]) -> (half: f16[n], brain: bf16[n], through: f32[n], cast: f32[n]) {
              half = x;
              brain[i] = x[i];
              let stored[i < n]: f16 = x[i];
              through = stored;
              cast = bf16(x);
            }
        """).on(x=x).gives(
            half=Bits(f16([2048, 2052, 2050, 257, 259, 257, 65504, inf, 2**-23, -0.0])),
            brain=Bits(bf16(x)),
            through=[2048, 2052, 2050, 257, 259, 257, 65504, inf, 2**-23, 0],
            cast=bf16(x),
        )

    def test_every_type_passes_through_as_a_scalar_and_as_an_array(self):
        limits = {
            name_of(t): np.array([np.iinfo(t).min, np.iinfo(t).max], t) for t in INTEGER_TYPES
        }
        limits |= {name_of(t): t([np.finfo(t).min, np.finfo(t).tiny]) for t in (f16, f32, f64)}
        limits |= {"bool": np.array([False, True])}
        parameters = ", ".join(f"a_{name}: {name}[n], s_{name}: {name}" for name in limits)
        arrays = {f"a_{name}": pair for name, pair in limits.items()}
        scalars = {f"s_{name}": pair[1] for name, pair in limits.items()}
        Expressions(parameters, **arrays, **scalars).equal(
            {f"[s_{name}, a_{name}[0]]": Bits(pair[::-1]) for name, pair in limits.items()}
        )


class Casts(unittest.TestCase):
    def test_integer_to_integer_wraps(self):
        x = i64([0, -1, 127, 128, 300, -129, 70_000, 2**31, 2**40 + 5, -(2**63)])
        Expressions("x: i64[n]", x=x).equal(
            {f"{name_of(t)}(x)": x.astype(t) for t in INTEGER_TYPES}
        )

    def test_float_to_integer_truncates_and_saturates(self):
        x = f32([-3, 300, nan, 2.9, -2.9, -0.5, 2**31, 2**32, 2**63, 2**64, -1e30, inf, -inf])
        d = np.append(f64(x), [2**31 - 0.5, -(2**31) - 0.5, 2**32 - 0.5])
        Expressions("x: f32[n], d: f64[m]", x=x, d=d).equal(
            {f"{name_of(t)}(x)": saturated(x.tolist(), t) for t in INTEGER_TYPES}
            | {f"{name_of(t)}(d)": saturated(d.tolist(), t) for t in INTEGER_TYPES}
        )

    def test_constants_are_cast_alike(self):
        Expressions().equal({
            "u8(-3.0)": u8(0),
            "u8(300.0)": u8(255),
            "u8(nan)": u8(0),
            "i32(-2.9)": i32(-2),
            "i64(inf)": i64(2**63 - 1),
            "u8(i32(300))": u8(44),
        })  # fmt: skip

    def test_to_bool_and_to_floats(self):
        x, k = f32([0, -0.0, 0.25, nan]), i64([0, 256, 2**32, 2**24 + 1])
        u = u64([0, 1, 2**63, 2**64 - 1])
        d = np.array([0.1, 1e300, -1e-300, 2049 + 1e-9])  # The last must not be rounded twice.
        Expressions("x: f32[n], k: i64[n], u: u64[n], d: f64[n]", x=x, k=k, u=u, d=d).equal({
            "bool(x)": x != 0,
            "bool(k)": k != 0,
            "i32(k > 0)": i32([0, 1, 1, 1]),
            "f32(k)": f32([0, 256, 2**32, 2**24]),
            "f64(u)": f64([0, 1, 2.0**63, 2.0**64]),
            "f32(d)": f32([0.1, inf, 0, 2049]),
            "f16(d)": f16([0.1, inf, 0, 2050]),
        })  # fmt: skip


if __name__ == "__main__":
    unittest.main()
