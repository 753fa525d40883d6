"""Reductions whose operands many results share. Whole numbers make every sum exact."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import f32, f64, i32, integers, type_name, u8, whole

CONTRACTION = "strategy: contraction$"
BUFFERED = r"through \d buffers"
IN_PARTS = "strategy: contraction, in parts"
COMPUTED = "computed in shared memory"


def einsum(formula, dtype=f32, out_type="f32", **sizes):
    """A formula such as `ik,kj->ij`, with the extent of each index."""
    operands, result = formula.split("->")
    left, right = operands.split(",")
    a, b = (
        integers(*(sizes[index] for index in side), low=0, dtype=dtype, seed=seed)
        for seed, side in enumerate([left, right])
    )

    def extents(indices):
        return ", ".join(f"n{index}" for index in indices)

    element = type_name(a.dtype)
    terms = ", ".join(f"{index} < n{index}" for index in left if index not in result)
    program = Program(f"""
        fn f(a: {element}[{extents(left)}], b: {element}[{extents(right)}])
            -> (out: {out_type}[{extents(result)}]) {{
          out[{", ".join(result)}] = sum(a[{", ".join(left)}] * b[{", ".join(right)}] for {terms});
        }}""")
    return program.on(a=a, b=b), np.einsum(formula, f64(a), f64(b), optimize=True)


class ContractionTest(unittest.TestCase):
    def check(self, workload, *plan_lines):
        call, out = workload
        call.planned(*plan_lines).only_for_these_sizes().gives(out=out)


class Products(ContractionTest):
    TRANSPOSITIONS = ("ik,kj->ij", "ik,jk->ij", "ki,kj->ij", "ki,jk->ij")

    def test_each_transposition_aligned_and_not(self):
        for formula in self.TRANSPOSITIONS:
            with self.subTest(formula):
                self.check(einsum(formula, i=68, j=72, k=52), CONTRACTION, BUFFERED)
                self.check(einsum(formula, i=65, j=63, k=49), CONTRACTION, BUFFERED)

    def test_counts_of_terms_around_the_buffers(self):
        for k in [1, 15, 16, 17, 32, 33, 48, 49, 65]:
            call, out = einsum("ik,kj->ij", i=5, j=131, k=k)
            call = call.scheduled("launch out block(j: 16, i: 4) items(j: 4, i: 2, k: 16);")
            call.planned(CONTRACTION, BUFFERED).only_for_any_sizes().gives(out=out)

    def test_parts_take_each_term_once(self):
        # From fewer steps than parts to every remainder, with a last step that is full or not.
        for k in [16, 17, 32, 33, 48, 50, 64, 87]:
            call, out = einsum("ik,kj->ij", i=5, j=35, k=k)
            launch = "launch out block(j: 8, i: 4) items(j: 4, i: 2, k: 8) grid(k: 4);"
            call.scheduled(launch).planned(IN_PARTS).gives(out=out)

    def test_no_terms(self):
        call, out = einsum("ik,kj->ij", i=5, j=7, k=0)
        call.planned("strategy: contraction").only_for_any_sizes().gives(out=out)

    def test_a_block_that_takes_many_tiles(self):
        call, out = einsum("ik,kj->ij", i=40, j=72, k=40)
        launch = "launch out block(j: 8, i: 4) items(j: 4, i: 2, k: 8) grid(j: 2, i: 1);"
        self.check((call.scheduled(launch), out), CONTRACTION, BUFFERED)

    def test_batches(self):
        self.check(einsum("sik,skj->sij", s=3, i=33, j=36, k=20), CONTRACTION)
        self.check(einsum("sik,kj->sij", s=3, i=21, j=35, k=20), CONTRACTION)
        self.check(einsum("sitk,sjtk->stij", s=2, t=3, i=19, j=35, k=20), CONTRACTION)
        self.check(einsum("isk,ksj->isj", s=3, i=19, j=35, k=20), CONTRACTION)

    def test_terms_over_two_indices(self):
        self.check(einsum("ikl,lkj->ij", i=33, j=35, k=5, l=7), CONTRACTION)

    def test_thin_shapes(self):
        self.check(einsum("ik,kj->ij", i=3, j=301, k=50), CONTRACTION)
        self.check(einsum("ik,kj->ij", i=301, j=5, k=50), CONTRACTION)
        self.check(einsum("ik,jk->ij", i=16, j=2, k=70), CONTRACTION)

    def test_a_matrix_and_a_vector(self):
        self.check(einsum("ik,k->i", i=37, k=1001), "strategy: row reduction")
        self.check(einsum("k,kj->j", j=37, k=1001), "strategy: column reduction")

    def test_split_terms(self):
        self.check(einsum("ik,kj->ij", i=19, j=21, k=301), IN_PARTS)
        self.check(einsum("ki,kj->ij", i=4, j=36, k=1028), IN_PARTS)

    def test_other_types(self):
        self.check(einsum("ik,kj->ij", f64, "f64", i=33, j=34, k=35), CONTRACTION, BUFFERED)
        self.check(einsum("ik,kj->ij", u8, "i64", i=33, j=48, k=48), CONTRACTION)
        self.check(einsum("ik,jk->ij", u8, "i64", i=33, j=35, k=37), CONTRACTION)

    @gpu_only
    def test_large_shapes(self):
        for formula in self.TRANSPOSITIONS:
            with self.subTest(formula):
                self.check(einsum(formula, i=2048, j=1536, k=256), CONTRACTION, BUFFERED)
                self.check(einsum(formula, i=1535, j=2049, k=259), CONTRACTION, BUFFERED)
        self.check(einsum("sik,skj->sij", s=200, i=128, j=128, k=128), CONTRACTION)
        self.check(einsum("ik,kj->ij", i=130, j=100, k=50_001), IN_PARTS)
        self.check(einsum("ik,kj->ij", i=8, j=4096, k=4096), IN_PARTS)


class OtherElements(ContractionTest):
    def test_min_plus_on_partial_tiles(self):
        # All terms are positive, so a zero from beyond the arrays would win.
        program = Program("""
            fn f(a: f32[m, p], b: f32[p, n]) -> (out: f32[m, n]) {
              out[i, j] = min(a[i, k] + b[k, j] for k < p);
            }""")
        for m, p, n, strategy in [(65, 17, 67, CONTRACTION), (20, 300, 36, IN_PARTS)]:
            a, b = whole(m, p, low=1, high=999), whole(p, n, low=1, high=999)
            a[3, p - 1] = np.nan
            self.check((program.on(a=a, b=b), (a[:, :, None] + b).min(axis=1)), strategy)

    def test_the_first_of_equal_terms_wins(self):
        program = Program("""
            fn f(a: i32[m, p], b: i32[p, n]) -> (out: i64[m, n]) {
              out[i, j] = argmax(a[i, k] / b[k, j] for k < p);
            }""")
        for p, strategy in [(37, CONTRACTION), (301, IN_PARTS)]:
            a, b = integers(21, p, high=0), integers(p, 35, low=1)
            self.check((program.on(a=a, b=b), (a[:, :, None] // b).argmax(axis=1)), strategy)

    def test_maps_before_and_after(self):
        program = Program("""
            fn f(x: f32[m, p], scale: f32[p], w: f32[n, p], bias: f32[n]) -> (out: f32[m, n]) {
              let scaled[i < m, k < p] = max(x[i, k], 0) * scale[k] + 1;
              let product[i < m, j < n] = sum(scaled[i] * w[j]);
              out[i, j] = max(product[i, j] + bias[j], i);
            }""")
        x, scale, w, bias = whole(35, 41), whole(41), whole(37, 41), whole(37)
        out = np.maximum((x.clip(0) * scale + 1) @ w.T + bias, np.arange(35)[:, None])
        self.check((program.on(x=x, scale=scale, w=w, bias=bias), out), CONTRACTION)

    def test_terms_from_an_offset(self):
        program = Program("""
            fn f(a: f32[m, p], b: f32[p, n]) -> (out: f32[m, n]) {
              out[i, j] = sum(a[i, k - 2] * b[k, j] for k in 3..p - 1);
            }""")
        a, b = whole(33, 44), whole(44, 36)
        self.check((program.on(a=a, b=b), a[:, 1:-3] @ b[3:-1]), CONTRACTION)

    def test_gathered_rows_and_their_faults(self):
        program = Program("""
            fn f(table: f32[v, p], key: i32[m], b: f32[p, n]) -> (out: f32[m, n]) {
              out[i, j] = sum(table[key[i], k] * b[k, j] for k < p);
            }""")
        table, key, b = whole(9, 37), integers(35, low=0, high=9), whole(37, 33)
        self.check((program.on(table=table, key=key, b=b), table[key] @ b), CONTRACTION)
        stray = program.on(table=table, key=i32([*key[:-1], 9]), b=b).only_for_these_sizes()
        stray.faults(r".*9.*'table'.*", at="out[i, j]")


class ConvolutionLayers(ContractionTest):
    def channels_first(self, images, inputs, outputs, h, w):
        program = Program("""
            fn f(x: f32[n, ci, h, w], weight: f32[co, ci, 3, 3]) -> (out: f32[n, co, h, w]) {
              out[s, o, i, j] = sum(weight[o, c, a, b] * x.zero[s, c, i + a - 1, j + b - 1]
                                    for c < ci, a < 3, b < 3);
            }""")
        x, weight = whole(images, inputs, h, w), whole(outputs, inputs, 3, 3)
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
        out = np.einsum("ocab,scijab->soij", weight, windows, optimize=True)
        return program.on(x=x, weight=weight), out

    def test_channels_first(self):
        self.check(self.channels_first(2, 5, 19, 7, 9), CONTRACTION, COMPUTED)

    def test_channels_last_with_a_stride(self):
        program = Program("""
            fn f(x: f32[n, h, w, ci], weight: f32[3, 3, ci, co])
                -> (out: f32[n, (h - 1) / 2, (w - 1) / 2, co]) {
              out[s, i, j, o] = sum(x[s, 2 * i + a, 2 * j + b, c] * weight[a, b, c, o]
                                    for a < 3, b < 3, c < ci);
            }""")
        x, weight = whole(2, 9, 12, 5), whole(3, 3, 5, 21)
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), axis=(1, 2))[:, ::2, ::2]
        out = np.einsum("sijcab,abco->sijo", windows, weight)
        self.check((program.on(x=x, weight=weight), out), CONTRACTION, COMPUTED)

    @gpu_only
    def test_a_large_layer(self):
        self.check(self.channels_first(8, 64, 96, 56, 57), CONTRACTION, COMPUTED)


if __name__ == "__main__":
    unittest.main()
