"""Products on tensor cores. The factors are small whole numbers, which every format holds."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import bf16, f16, f64, integers, whole

TENSOR_CORES = "strategy: contraction on tensor cores"
ROWS, COLUMNS = "packed_rows", "packed_columns"
ELEMENTS = ["f16", "bf16", "f32"]


def product(element, formula, **sizes):
    """A formula such as `ik,jk->ij`, with the extent of each index."""
    operands, result = formula.split("->")
    left, right = operands.split(",")
    a = whole(*(sizes[index] for index in left))
    b = whole(*(sizes[index] for index in right), seed=1)

    def extents(indices):
        return ", ".join(f"n{index}" for index in indices)

    program = Program(f"""
        fn f(a: {element}[{extents(left)}], b: {element}[{extents(right)}])
            -> (out: f32[{extents(result)}]) {{
          out[{", ".join(result)}] = sum(a[{", ".join(left)}] * b[{", ".join(right)}] for k < nk);
        }}
        schedule f {{ {"math tf32;" if element == "f32" else ""} }}""")
    return program.on(a=a, b=b), np.einsum(formula, f64(a), f64(b), optimize=True)


def layer(m, n, k):
    program = Program("""
        fn f(x: bf16[m, k], weight: bf16[n, k], bias: bf16[n], skip: f32[m, n])
            -> (out: bf16[m, n]) {
          out[i, j] = max(sum(x[i, p] * weight[j, p] for p < k) + bias[j], 0) + skip[i, j] + i % 3;
        }""")
    x, weight, bias, skip = whole(m, k), whole(n, k, seed=1), whole(n), whole(m, n, seed=2)
    out = bf16((x @ weight.T + bias).clip(0) + skip + np.arange(m)[:, None] % 3)
    return program.on(x=x, weight=weight, bias=bias, skip=skip), out


class TensorCores(unittest.TestCase):
    def check(self, workload, *packed):
        """Only the operands in `packed` may be stored first."""
        call, out = workload
        call.planned(TENSOR_CORES).only_for_these_sizes().gives(out=out)
        self.assertEqual(call.launched_kernels(), {f"f_{name}_kernel" for name in ["out", *packed]})

    def test_each_format_reads_aligned_rows_in_place(self):
        for element in ELEMENTS:
            with self.subTest(element):
                self.check(product(element, "ik,jk->ij", i=67, j=129, k=72))

    def test_transposed_and_misaligned_operands_are_packed(self):
        self.check(product("f16", "ik,kj->ij", i=129, j=34, k=24), COLUMNS)
        self.check(product("bf16", "ki,jk->ij", i=33, j=35, k=24), ROWS)
        self.check(product("f32", "ik,jk->ji", i=33, j=35, k=21), ROWS, COLUMNS)

    def test_any_sizes(self):
        # A step takes 64 terms, and the last count goes round the buffers.
        for i, j, k in [(1, 1, 1), (3, 5, 0), (0, 5, 8), (17, 9, 64), (9, 17, 65), (5, 7, 330)]:
            call, out = product("f16", "ik,jk->ij", i=i, j=j, k=k)
            call.planned(TENSOR_CORES).only_for_any_sizes().gives(out=out)

    def test_batches(self):
        self.check(product("f16", "sik,sjk->sij", s=2, i=19, j=22, k=40))
        self.check(product("bf16", "sik,jk->sij", s=3, i=19, j=22, k=40))
        self.check(product("f16", "sitk,sjtk->stij", s=2, t=2, i=19, j=22, k=16), ROWS, COLUMNS)

    def test_an_epilogue(self):
        self.check(layer(35, 38, 40))
        self.check(layer(35, 37, 40))

    def test_a_computed_operand_and_a_result_that_is_read_again(self):
        program = Program("""
            fn f(a: f16[m, p], b: f16[n, p], start: f32[m, n]) -> (out: f32[m, n]) {
              out = start;
              for t < 2 { out[i, j] += sum(f16(a[i, k] + t) * b[j, k] for k < p); }
            }""")
        a, b, start = integers(33, 24, dtype=f16), integers(20, 24, dtype=f16), whole(33, 20)
        out = start + (2 * f64(a) + 1) @ f64(b).T
        self.check((program.on(a=a, b=b, start=start), out), ROWS)

    def test_an_infinity_stays_in_its_row(self):
        call, _ = product("f16", "sik,sjk->sij", s=2, i=19, j=22, k=40)
        a, b = whole(2, 19, 40), whole(2, 22, 40, low=1)
        a[1, 0, 0] = np.inf
        out = (a[:, :, None] * b[:, None]).sum(axis=3)
        self.check((call.program.on(a=a, b=b), out))

    def test_f32_keeps_its_bits_without_tf32(self):
        program = Program("""
            fn f(a: f32[m, p], b: f32[n, p]) -> (out: f32[m, n]) { out[i, j] = sum(a[i] * b[j]); }
        """)
        a, b = whole(33, 24, low=4097, high=9999), whole(35, 24)
        call = program.on(a=a, b=b).planned("strategy: contraction$")
        call.only_for_these_sizes().gives(out=f64(a) @ b.T)

    @gpu_only
    def test_narrow_and_wide_tiles(self):
        for element in ELEMENTS:
            with self.subTest(element):
                self.check(product(element, "ik,jk->ij", i=640, j=384, k=1024))
                self.check(product(element, "ik,jk->ij", i=2048, j=2048, k=520))

    @gpu_only
    def test_more_tiles_than_blocks(self):
        for k in [16, 64, 200, 1000]:
            self.check(product("bf16", "ik,jk->ij", i=4097, j=3001, k=k))
        self.check(product("f16", "ik,jk->ij", i=100_001, j=100, k=136))
        self.check(product("f16", "sik,skj->sij", s=700, i=100, j=70, k=77), ROWS, COLUMNS)
        self.check(product("f32", "ki,kj->ij", i=3001, j=4097, k=99), ROWS, COLUMNS)
        self.check(layer(4100, 4096, 512))


if __name__ == "__main__":
    unittest.main()
