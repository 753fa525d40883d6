"""Any order of any axes. Each element also gets a term of its own indices."""

import itertools
import unittest

import numpy as np

from harness import Program, gpu_only
from values import f32, integers, type_name, u8, whole

TRANSPOSE = "strategy: transpose"
MERGED = "computed in shared memory"


def permuted(shape, order, dtype=f32):
    indices = "abcdef"[: len(shape)]

    def listed(prefix, names):
        return ", ".join(prefix + name for name in names)

    x = integers(*shape, low=0, high=200, dtype=dtype)
    program = Program(f"""
        fn f(x: {type_name(x.dtype)}[{listed("n", indices)}]) -> (out: f32[{listed("n", order)}]) {{
          out[{listed("", order)}] = f32(x[{listed("", indices)}]) + a - 2 * b;
        }}""")
    a, b, *_ = np.indices(shape, sparse=True)
    return program.on(x=x), np.einsum(f"{indices}->{order}", f32(x) + a - 2 * b)


class Permutations(unittest.TestCase):
    def check(self, shape, order, *plan_lines, dtype=f32):
        call, out = permuted(shape, order, dtype)
        call.planned(TRANSPOSE, *plan_lines).only_for_these_sizes().gives(out=out)

    def test_four_and_five_axes(self):
        self.check((33, 3, 2, 35), "dcba")
        self.check((2, 37, 3, 34), "adcb")
        self.check((3, 2, 33, 35), "dbac")
        self.check((2, 33, 3, 2, 35), "ecadb")

    def test_short_axes_merge_into_long_ones(self):
        self.check((33, 35, 31, 37), "dcba", MERGED, r"block\(column: ")
        self.check((2, 3, 2, 5, 3, 2), "fbdace", MERGED)

    def test_channels_to_planes_and_back(self):
        self.check((1001, 3), "ba")
        self.check((7, 1001), "ba")
        self.check((2, 19, 21, 3), "adbc", dtype=u8)
        self.check((2, 3, 19, 21), "acdb")

    def test_a_short_last_axis_that_stays(self):
        self.check((45, 67, 3), "bac", dtype=u8)
        self.check((3, 21, 19, 5), "acbd", MERGED)

    def test_two_arrays_in_different_orders(self):
        program = Program("""
            fn f(x: f32[a, b, c, d], z: f32[d, b, a, c]) -> (out: f32[d, c, b, a]) {
              out[l, k, j, i] = x[i, j, k, l] - z[l, j, i, k];
            }""")
        x, z = whole(9, 3, 10, 11), whole(11, 3, 9, 10, seed=1)
        program.on(x=x, z=z).gives(out=x.transpose() - z.transpose(0, 3, 1, 2))

    def test_a_reversed_and_clamped_read(self):
        program = Program("""
            fn f(x: f32[a, b, c, d]) -> (out: f32[d, c, b, a]) {
              out[l, k, j, i] = x.clamp[i, j + 1, k, d - 1 - l];
            }""")
        x = whole(5, 7, 9, 11)
        out = x[:, [*range(1, 7), 6], :, ::-1].transpose()
        program.on(x=x).planned(TRANSPOSE, MERGED).gives(out=out)

    @gpu_only
    def test_every_order_of_four_axes(self):
        for order in list(itertools.permutations("abcd"))[1:]:
            with self.subTest(order):
                self.check((33, 7, 17, 3), "".join(order))

    @gpu_only
    def test_a_batch_past_the_limit_of_a_grid(self):
        self.check((301, 9, 251, 11), "adcb")
        self.check((67, 31, 45, 129), "dcba")
        self.check((70_000, 16, 16), "acb")


if __name__ == "__main__":
    unittest.main()
