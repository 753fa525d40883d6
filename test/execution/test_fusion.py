"""Chains and diamonds of `let`s give the same results however much of them is fused."""

import unittest

import numpy as np

from harness import Program
from values import box3, f16, integers, reals, shifted, u32, whole


class Fusion(unittest.TestCase):
    def test_a_chain_and_a_diamond(self):
        program = Program("""
            fn f(x: f32[n]) -> (middle: f32[n], y: f32[n], total: f32) {
              let top = x + 1;
              let left = top * top;
              let right[i < n] = top[n - 1 - i] - top.clamp[i + 1];
              middle = left - right;
              let unused = exp(middle);
              y[i] = middle[i] + middle.wrap[i - 3];
              total = sum(left);
            }
        """)
        for n in [7, 5000]:
            top = whole(n)
            middle = top * top - (top[::-1] - shifted(top, 1))
            program.on(x=top - 1).gives(
                middle=middle, y=middle + np.roll(middle, 3), total=top @ top
            )

    def test_stages_of_different_shapes(self):
        x = whole(38, 70)
        pooled = abs(x).reshape(19, 2, 35, 2).max((1, 3))
        detail = x - np.kron(pooled, np.ones((2, 2)))
        Program("""
            fn f(x: f32[h, w]) -> (detail: f32[h, w], flat: f32[h * w], mixed: f32[w, h]) {
              let magnitude = abs(x);
              let pooled[i < h / 2, j < w / 2] =
                  max(magnitude[2 * i + a, 2 * j + b] for a < 2, b < 2);
              detail[i, j] = x[i, j] - pooled[i / 2, j / 2];
              flat[p] = detail[p / w, p % w];
              let rows[i < h] = sum(detail[i]);
              let columns[j < w] = max(detail[i, j] for i < h);
              mixed[j, i] = rows[i] * columns[j] + detail[i, j];
            }
        """).on(x=x).gives(
            detail=detail,
            flat=detail.ravel(),
            mixed=np.outer(detail.max(0), detail.sum(1)) + detail.T,
        )

    def test_siblings_with_a_dependency_between_them(self):
        x = whole(3001)
        Program("""
            fn f(x: f32[n]) -> (a: f32[n], b: f32[n], c: f32[n], d: f32[n]) {
              a = x + 1;
              let peak = max(a);
              b = a - peak;
              c[i] = sum(b[j] for j <= i) + a[i];
              d[i] = c[n - 1 - i] + a[0];
            }
        """).on(x=x - 1).gives(
            a=x,
            b=x - x.max(),
            c=(x - x.max()).cumsum() + x,
            d=((x - x.max()).cumsum() + x)[::-1] + x[0],
        )

    def test_a_narrow_intermediate_still_rounds_and_wraps(self):
        x = reals(100, low=0, high=1000)
        Program("""
            fn f(x: f32[n]) -> (lost: f32[n], low_byte: i32[n]) {
              let half[i < n]: f16 = x[i];
              lost = x - half;
              let byte = u8(i32(x));
              low_byte = byte + 1;
            }
        """).on(x=x).gives(lost=x - f16(x), low_byte=x.astype(int) % 256 + 1)

    def test_products_of_products(self):
        a, b, c = whole(9, 33), whole(33, 17), whole(17, 5)
        Program("""
            fn times(a: f32[m, k], b: f32[k, n]) -> (c: f32[m, n]) {
              c[i, j] = sum(a[i, p] * b[p, j] for p < k);
            }
            fn f(a: f32[m, k], b: f32[k, l], c: f32[l, n]) = times(max(times(a + 1, b), 0), c);
        """).on(a=a, b=b, c=c).gives(result=np.maximum((a + 1) @ b, 0) @ c)


class Growth(unittest.TestCase):
    """Copying each producer into each of its uses would take exponential time."""

    def test_forty_doublings(self):
        x = whole(9)
        body = "t = t + t;\n" * 40
        Program(f"fn f(x: f32[n]) -> (t: f32[n]) {{ t = x; {body} }}").on(x=x).gives(t=x * 2.0**40)

    def test_thirty_chained_stencils(self):
        x = expected = integers(9, 11, low=0, dtype=u32)
        for _ in range(30):
            expected = box3(expected)
        body = "t[i, j] = u32(sum(t.clamp[i + a, j + b] for a in -1..=1, b in -1..=1));\n" * 30
        program = Program(f"fn f(x: u32[h, w]) -> (t: u32[h, w]) {{ t = x; {body} }}")
        program.on(x=x).gives(t=expected)

    def test_a_reduction_is_not_repeated_for_each_element_that_reads_it(self):
        x = whole(300_000)
        Program("""
            fn f(x: f32[n]) -> (y: f32[n]) {
              let total = sum(x);
              let halves[k < 2] = sum(x[2 * p + k] for p < n / 2);
              y[i] = x[i] - total + halves[i % 2];
            }
        """).on(x=x).gives(y=x - x.sum() + np.resize(x.reshape(-1, 2).sum(0), len(x)))


if __name__ == "__main__":
    unittest.main()
