"""Maps at the sizes, ranks and types where the work is divided differently."""

import unittest

import numpy as np

from harness import Program
from values import Bits, bf16, f16, f32, f64, integers, reals, u8, whole


class Sizes(unittest.TestCase):
    def test_lengths_around_a_vector_a_block_and_a_tile(self):
        program = Program("""
            fn f(x: f32[n]) -> (y: f32[n], ramp: f32[n], step: f32[n - 1], mirrored: f32[n]) {
              y = 2 * x + 1;
              ramp[i] = x[i] + i;
              step[i] = x[i + 1] - x[i];
              mirrored[i] = x[n - 1 - i];
            }
        """)
        for n in [1, 3, 4, 5, 1023, 1024, 1025, 4095, 4096, 4097]:
            x = whole(n)
            program.on(x=x).gives(y=2 * x + 1, ramp=x + range(n), step=np.diff(x), mirrored=x[::-1])

    def test_types_of_each_width(self):
        # Each type has a length of its own, so that each gets a kernel of its own.
        program = Program("""
            fn f(b: u8[n], h: f16[m], r: bf16[k], d: f64[l])
                -> (byte: u8[n], half: f16[m], brain: bf16[k], double: f64[l]) {
              byte = u8(255 - b);
              half = 3 * h;
              brain = 3 * r;
              double = d / 3;
            }
        """)
        for n in [15, 8192, 16_401]:
            b, x = integers(n, low=0, high=256, dtype=u8), reals(n)
            program.on(b=b, h=f16(x), r=bf16(x), d=x).gives(
                byte=Bits(255 - b),
                half=Bits(f16(3 * f32(f16(x)))),
                brain=Bits(bf16(3 * bf16(x))),
                double=Bits(f64(x) / 3),
            )

    def test_widths_mixed_in_one_map(self):
        b, x = integers(4111, low=0, high=256, dtype=u8), whole(4111)
        Program("""
            fn f(b: u8[n], h: f16[n], d: f64[n]) -> (wide: f64[n], short: i16[n], flag: bool[n]) {
              (wide, short, flag)[i] = (b[i] * h[i] + d[i], i16(b[i] - d[i]), h[i] > 0);
            }
        """).on(b=b, h=x, d=x).gives(wide=b * x + x, short=b - x, flag=x > 0)

    def test_rows_that_are_and_are_not_aligned(self):
        program = Program("""
            fn f(x: f32[h, w], row: f32[w], column: f32[h])
                -> (y: f32[h, w], cropped: f32[h, w - 1], turned: f32[w, h], last: f32[w]) {
              y[i, j] = x[i, j] * row[j] + column[i];
              cropped[i, j] = x[i, j + 1];
              turned[j, i] = x[i, j];
              last = x[h - 1] + 1;
            }
        """)
        for h, w in [(300, 7), (2, 4100), (36, 64), (70_000, 1)]:
            x, row, column = whole(h, w), whole(w), whole(h)
            program.on(x=x, row=row, column=column).gives(
                y=x * row + column[:, None], cropped=x[:, 1:], turned=x.T, last=x[-1] + 1
            )

    def test_a_batch_of_more_than_65535(self):
        x = whole(70_000, 2, 3)
        Program("""
            fn f(x: f32[b, h, w]) -> (turned: f32[b, w, h], rows: f32[b, h]) {
              turned[k, j, i] = x[k, i, j];
              rows[k, i] = sum(x[k, i]);
            }
        """).on(x=x).gives(turned=x.transpose(0, 2, 1), rows=x.sum(2))

    def test_ranks_four_to_eight(self):
        for rank in range(4, 9):
            x = whole(*[3, 2, 5, 1, 2, 3, 2, 4][:rank])
            sizes, indices = [f"n{k}" for k in range(rank)], [f"i{k}" for k in range(rank)]
            shape, at, join = ", ".join(sizes), ", ".join(indices), ", ".join
            Program(f"""
                fn f(x: f32[{shape}]) -> (
                    y: f32[{shape}], turned: f32[{join(sizes[::-1])}],
                    inner: f32[{join(sizes[1:])}], lowest: i64) {{
                  y = 2 * x;
                  turned[{join(indices[::-1])}] = x[{at}];
                  inner[{join(indices[1:])}] = sum(x[{at}] for i0 < n0);
                  lowest = argmin(x);
                }}
            """).on(x=x).gives(y=2 * x, turned=x.T, inner=x.sum(0), lowest=x.argmin())

    def test_empty_arrays(self):
        program = Program("""
            fn f(x: f32[h, w]) -> (y: f32[h, w], turned: f32[w, h], rows: f32[h], columns: f32[w],
                                   scan: f32[h, w], total: f32) {
              y = x;
              for t < 2 { y[i, j] += y.clamp[i - 1, j + 1]; }
              turned[j, i] = x[i, j];
              rows[i] = sum(x[i, j] for j < w);
              columns[j] = sum(x[i, j] for i < h) + 1;
              scan[i, j] = sum(x[i, k] for k <= j);
              total = sum(x) + 1;
            }
        """)
        for shape in [(4, 0), (0, 3), (0, 0)]:
            x = np.zeros(shape)
            program.on(x=x).gives(
                y=x, turned=x.T, rows=x.sum(1), columns=x.sum(0) + 1, scan=x, total=1
            )


if __name__ == "__main__":
    unittest.main()
