"""Border modes and `sample`."""

import unittest

import numpy as np
from numpy import inf, nan

from harness import Expressions, Program
from values import Close, bilinear, f64, i32, reals, shifted, u8, whole

# The mode of np.pad for each of Heddle's.
PADDING = {
    "clamp": "edge",
    "wrap": "wrap",
    "mirror": "symmetric",
    "reflect": "reflect",
    "zero": "constant",
}

GATHER = Program("""
    fn f(a: i32[n], at: i64[m])
        -> (clamp: i32[m], wrap: i32[m], mirror: i32[m], reflect: i32[m], zero: i32[m]) {
      clamp[i] = a.clamp[at[i]];
      wrap[i] = a.wrap[at[i]];
      mirror[i] = a.mirror[at[i]];
      reflect[i] = a.reflect[at[i]];
      zero[i] = a.zero[at[i]];
    }
""")


class BorderModes(unittest.TestCase):
    def test_just_outside(self):
        GATHER.on(a=[1, 2, 3], at=[-2, -1, 3, 4]).gives(
            clamp=[1, 1, 3, 3],
            wrap=[2, 3, 1, 2],
            mirror=[2, 1, 3, 2],
            reflect=[3, 2, 2, 1],
            zero=[0, 0, 0, 0],
        )

    def test_many_periods_away_from_short_arrays(self):
        for a in ([7], [7, 8], [3, 1, 4, 5, 9]):
            expected = {mode: np.pad(a, 23, padding) for mode, padding in PADDING.items()}
            GATHER.on(a=a, at=np.arange(-23, len(a) + 23)).gives(**expected)

    def test_as_far_out_as_an_index_goes(self):
        at = [-(2**63), -(2**32), 2**31, 2**32 + 1, 2**63 - 1]
        GATHER.on(a=[1, 2, 3], at=at).gives(
            clamp=[1, 1, 3, 3, 3],
            wrap=[[1, 2, 3][i % 3] for i in at],
            mirror=[[1, 2, 3, 3, 2, 1][i % 6] for i in at],
            reflect=[[1, 2, 3, 2][i % 4] for i in at],
            zero=[0] * 5,
        )

    def test_stencils_in_two_dimensions(self):
        program = Program("""
            fn f(a: f32[h, w]) -> (clamp: f32[h, w], wrap: f32[h, w], mirror: f32[h, w],
                                   reflect: f32[h, w], zero: f32[h, w]) {
              clamp[i, j] = a.clamp[i - 2, j + 3] - a.clamp[i + 1, j - 5];
              wrap[i, j] = a.wrap[i - 2, j + 3] - a.wrap[i + 1, j - 5];
              mirror[i, j] = a.mirror[i - 2, j + 3] - a.mirror[i + 1, j - 5];
              reflect[i, j] = a.reflect[i - 2, j + 3] - a.reflect[i + 1, j - 5];
              zero[i, j] = a.zero[i - 2, j + 3] - a.zero[i + 1, j - 5];
            }
        """)
        for shape in [(2, 3), (40, 272)]:
            a = whole(*shape)
            program.on(a=a).gives(**{
                mode: shifted(a, -2, 3, mode=padding) - shifted(a, 1, -5, mode=padding)
                for mode, padding in PADDING.items()
            })  # fmt: skip

    def test_each_stage_applies_its_own_border(self):
        Program("""
            fn f(a: i32[n]) -> (back: i32[n], padded: i32[n], stepped: i32[n]) {
              let ahead[i < n] = a.clamp[i + 1];
              back[i] = ahead.clamp[i - 1];
              let raised = a + 10;
              padded[i] = raised.zero[i - 1];
              stepped = a;
              for t < 2 { stepped[i] = stepped.clamp[i + 1 - 2 * t]; }
            }
        """).on(a=[1, 2, 3]).gives(back=[2, 2, 3], padded=[0, 11, 12], stepped=[2, 2, 3])

    def test_constants_sub_arrays_and_empty_arrays(self):
        m = i32([[1, 2, 3], [4, 5, 6]])
        Expressions("m: i32[h, w], none: i32[e]", m=m, none=i32([])).equal({
            "m.clamp[7]": m[1],
            "m.wrap[-2]": m[0],
            "m.zero[2]": i32([0, 0, 0]),
            "m.reflect[-1, 3]": i32(5),
            "{ let row = m[1]; row.mirror[3] }": i32(6),
            "{ let t = [1, 2, 3]; t.wrap[h + w] }": i32(3),
            "none.zero[0]": i32(0),
            "sum(none.zero[i] + 1 for i < w)": np.int64(3),
        })  # fmt: skip


class Sample(unittest.TestCase):
    def test_one_dimension(self):
        at = [-1.5, -0.25, 0, 0.5, 1.75, 2, 2.5, 1e30, inf, -inf, nan]
        Program("""
            fn f(a: u8[n], at: f32[m]) -> (clamp: f32[m], zero: f32[m]) {
              clamp[i] = sample(a.clamp, at[i]);
              zero[i] = sample(a.zero, at[i]);
            }
        """).on(a=u8([200, 100, 20]), at=at).gives(
            clamp=[200, 200, 200, 150, 40, 20, 20, 20, nan, nan, nan],
            zero=[0, 150, 200, 150, 40, 20, 10, 0, nan, nan, nan],
        )

    def test_two_dimensions_in_each_mode(self):
        a, (y, x) = whole(4, 5), whole(2, 300, low=-90, high=90) / 8
        Program("""
            fn f(a: f32[h, w], y: f32[m], x: f32[m])
                -> (clamp: f32[m], wrap: f32[m], mirror: f32[m], reflect: f32[m], zero: f32[m]) {
              clamp[i] = sample(a.clamp, y[i], x[i]);
              wrap[i] = sample(a.wrap, y[i], x[i]);
              mirror[i] = sample(a.mirror, y[i], x[i]);
              reflect[i] = sample(a.reflect, y[i], x[i]);
              zero[i] = sample(a.zero, y[i], x[i]);
            }
        """).on(a=a, y=y, x=x).gives(
            **{mode: bilinear(a, y, x, padding) for mode, padding in PADDING.items()}
        )

    def test_three_dimensions_in_f64(self):
        def trilinear(
            z, y, x
        ):  # Interpolation reproduces any function that is linear on each axis.
            return 0.1 + z - 2 * y + 3 * x + z * y * x

        at = f64(reals(20, 3, low=0, high=2))
        Program("""
            fn f(a: f64[d, h, w], at: f64[m, 3]) -> (v: f64[m]) {
              v[i] = sample(a.clamp, at[i, 0], at[i, 1], at[i, 2]);
            }
        """).on(a=trilinear(*np.indices((3, 4, 5))), at=at).gives(v=Close(trilinear(*at.T), 1e-13))


if __name__ == "__main__":
    unittest.main()
