"""Integer code that the CUDA assembler mishandles: see heddle/device/opaque.cuh.

Only a GPU runs the assembler's work. Each case is a program of its own, since a second use of a
value can hide a fault.
"""

import itertools
import unittest

import numpy as np

from harness import Expressions, Program
from values import f32, i8, i16, i32, i64, integers, shifted, type_name, u8, u16, u32, whole


def check_each(parameters, inputs, table):
    for text, expected in table.items():
        Expressions(parameters, **inputs).equal({text: expected})


def operands(numpy_type):
    """Every triple of some small values and the type's ends, as parameters and as inputs."""
    limits = np.iinfo(numpy_type)
    values = np.array([-7, -1, 0, 3, limits.min, limits.max, limits.max // 2 + 1]).astype(
        numpy_type
    )
    columns = np.array(list(itertools.product(values, repeat=3)), numpy_type).T.copy()
    parameters = ", ".join(f"{name}: {type_name(values.dtype)}[n]" for name in "abc")
    return parameters, dict(zip("abc", columns, strict=True))


class NegatedExtrema(unittest.TestCase):
    def test_chains(self):
        for numpy_type in (i32, u32):
            parameters, inputs = operands(numpy_type)
            a, b, c = inputs.values()
            check_each(parameters, inputs, {
                "max(max(-a, b), c)": np.max([-a, b, c], axis=0),
                "min(c, min(a, 0 - b))": np.min([a, -b, c], axis=0),
                "max(max(a, -a), c)": np.max([a, -a, c], axis=0),
                "min(clamp(-a, 0, b), c)": np.min([np.maximum(-a, 0), b, c], axis=0),
            })  # fmt: skip

    def test_chains_of_other_widths(self):
        for numpy_type in (i8, u8, i16, u16):
            parameters, inputs = operands(numpy_type)
            a, b, c = inputs.values()
            name = type_name(a.dtype)
            check_each(parameters, inputs, {
                f"max(max({name}(-a), b), c)": np.max([-a, b, c], axis=0),
                "min(min(-i64(a), i64(b)), i64(c))": np.min([-i64(a), b, c], axis=0),
            })  # fmt: skip

    def test_spelt_as_choices(self):
        _, inputs = operands(i32)
        a, b, c = inputs.values()
        for body in (
            "let m = -a[i] > b[i] ? -a[i] : b[i]; m > c[i] ? m : c[i]",
            "max(-a[i] <= b[i] ? b[i] : -a[i], c[i])",
            "var m = -a[i]; if (b[i] > m) { m = b[i]; } if (c[i] > m) { m = c[i]; } m",
            "var m = -a[i]; while m < b[i] { m = b[i]; } while m < c[i] { m = c[i]; } m",
            "let d = -a[i]; max(d * (d > b[i]) + b[i] * (d <= b[i]), c[i])",
            "var v = [-a[i], b[i]]; v[1] = v[k] for k < 1 if v[k] > v[1]; max(v[1], c[i])",
            "var v = [-a[i], b[i], c[i]];"
            "for k in 0..2 { if (v[k] > v[k + 1]) { v[k + 1] = v[k]; } } v[2]",
        ):
            source = (
                f"fn f(a: i32[n], b: i32[n], c: i32[n]) -> (y: i32[n]) {{ y[i] = {{ {body} }}; }}"
            )
            Program(source).on(**inputs).gives(y=np.max([-a, b, c], axis=0))

    def test_short_rows(self):
        x = integers(100_000, 4, low=-999, high=1000)
        for row, y in {
            "max(-x[i, j] for j < n)": (-x).max(axis=1),
            "min(x[i, j] * (j % 2 == 0 ? -1 : 1) for j < n)": (x * [-1, 1, -1, 1]).min(axis=1),
            "i32(argmax(-x[i, j] for j < n))": (-x).argmax(axis=1),
            "reduce(larger, -1000, -x[i, j] for j < n)": (-x).max(axis=1),
        }.items():
            Program(f"""
                fn larger(p: i32, q: i32) = p > q ? p : q;
                fn f(x: i32[r, n]) -> (y: i32[r]) {{ y[i] = {row}; }}
            """).on(x=x).with_options("--entry=f").gives(y=y)

    def test_whole_array(self):
        x = integers(70_001, low=1, high=1000)
        check_each("x: i32[n]", {"x": x}, {"max(-x)": -x.min(), "min(-x)": -x.max()})

    def test_scan(self):
        x = np.sort(integers(70_001, low=1, high=100_000))[::-1]
        Program("""
            fn f(x: i32[n]) -> (y: i32[n]) { y[i] = max(-x[j] for j <= i); }
        """).on(x=x).gives(y=-x)

    def test_window(self):
        x = integers(3001, low=0, high=256, dtype=u8)
        Program("""
            fn f(x: u8[n]) -> (y: i32[n]) { y[i] = max(0 - i32(x.clamp[i + k]) for k in -4..=4); }
        """).on(x=x).gives(y=np.max([-i32(shifted(x, k)) for k in range(-4, 5)], axis=0))

    def test_narrow_values_kept_in_registers(self):
        u = x = integers(70, 300, low=-128, high=128, dtype=i8)
        for _ in range(3):
            u = -(np.max([shifted(u, k, 0) for k in (-1, 0, 1)], axis=0) & 63)
        Program("""
            fn f(x: i8[h, w]) -> (u: i8[h, w]) {
              u = x;
              for t < 3 {
                u[i, j] = i8(-(max(u.clamp[i - 1, j], u[i, j], u.clamp[i + 1, j]) & 63));
              }
            }
        """).on(x=x).gives(u=u)

    def test_scalars(self):
        x = integers(300)
        Expressions("a: i32, b: i32, c: i32, x: i32[n]", a=-9, b=2, c=3, x=x).equal(
            {"x + max(max(-a, b), c)": x + 9}
        )

    def test_indices(self):
        i, j = np.indices((19, 37))
        Program("""
            fn f(h: size, w: size) -> (y: i64[h, w]) {
              y[i, j] = { let d = i - j; max(d > -d ? d : -d, j % 5) };
            }
        """).on(h=19, w=37).gives(y=np.maximum(abs(i - j), j % 5))


class ComparedClamps(unittest.TestCase):
    def test_with_each_operand(self):
        for numpy_type in (i32, i16):
            parameters, inputs = operands(numpy_type)
            a, b, _ = inputs.values()
            clamped = np.maximum(np.minimum(a, b), 0)
            check_each(parameters, inputs, {
                "max(min(a, b), 0) == b": clamped == b,
                "max(min(a, b), 0) != a": clamped != a,
                "max(min(a, b), 0) <= b && max(min(a, b), 0) >= b": clamped == b,
                "u32(max(min(a, b), 0) ^ b) < 1": clamped == b,
                "f32(max(min(a, b), 0) - b) == 0": clamped == b,
                "bool(clz(max(min(a, b), 0) ^ b) >> 5)": clamped == b,
                "max(i32(bool(max(min(a, b), 0) - b)), a)": np.maximum(i32(clamped != b), a),
                "((a < b ? a : b) >> 31 == 0 ? (a < b ? a : b) : 0) == b": clamped == b,
                "max(a, b, 0) == a": np.max([a, b, 0 * a], axis=0) == a,
                "max(a, b, 0) == b": np.max([a, b, 0 * a], axis=0) == b,
            })  # fmt: skip

    def test_carried_into_a_block(self):
        _, inputs = operands(i32)
        a, b = inputs["a"], inputs["b"]
        for copy in (
            "var m = 0; for k < 1 { m = m + c; }",
            "let m = sum(c for k < 2 if k == 1);",
            "var v: i32[2] = 0; v[1] = c; let m = v[1];",
        ):
            Program(f"""
                fn f(a: i32[n], b: i32[n]) -> (y: bool[n]) {{
                  y[i] = {{ let c = max(min(a[i], b[i]), 0); {copy} m <= b[i] && m >= b[i] }};
                }}
            """).on(a=a, b=b).gives(y=np.maximum(np.minimum(a, b), 0) == b)

    def test_index_of_a_fused_stage(self):
        x = whole(4096, low=1)
        t = np.append(x[:-1], f32(0))
        Program("""
            fn f(x: f32[n]) -> (y: f32[n]) {
              let t[j < n] = j == n - 1 ? 0 : x[j];
              y[i] = t.clamp[i - 2] + t.clamp[i + 2];
            }
        """).on(x=x).gives(y=shifted(t, -2) + shifted(t, 2))

    def test_edge_of_a_staggered_grid(self):
        p, q, r = integers(3, 130), integers(3, 129, seed=1), integers(2, 130, seed=2)
        u, v, w = p.copy(), q, r
        for _ in range(2):
            w = w + u[:-1] - u[1:]
            u[:, :-1] += v - shifted(v, -1, 0)
            v = v + w[[1, 1, 1], :-1]
        Program("""
            fn f(p: i32[3, n], q: i32[3, n - 1], r: i32[2, n])
                -> (u: i32[3, n], v: i32[3, n - 1], w: i32[2, n]) {
              u = p;
              v = q;
              w = r;
              for t < 2 {
                w[i, j] = w[i, j] + u[i, j] - u[i + 1, j];
                u[i < 3, j < n - 1] = u[i, j] + v[i, j] - v.clamp[i - 1, j];
                v[i, j] = v[i, j] + w.clamp[i + 1, j];
              }
            }
            schedule f { launch u steps(2); }
        """).on(p=p, q=q, r=r).gives(u=u, v=v, w=w)


class SixteenBits(unittest.TestCase):
    def test_negation_wraps(self):
        for numpy_type in (i16, u16):
            parameters, inputs = operands(numpy_type)
            a, b, _ = inputs.values()
            name = type_name(a.dtype)
            check_each(parameters, inputs, {
                f"i32({name}(-a))": i32(-a),
                f"f32({name}(-a))": f32(-a),
                f"{name}(-a) == b": -a == b,
                f"{name}(-a) > b": -a > b,
                f"{name}(-a) >> 3": i32(-a) >> 3,
                f"{name}(abs(a)) > b": abs(a) > b,
                "(-a & 65535) == (b & 65535)": -a == b,
            })  # fmt: skip


if __name__ == "__main__":
    unittest.main()
