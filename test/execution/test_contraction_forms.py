"""Contractions inside other reductions, under conditions, beside each other, and as windows."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import Close, f16, f32, f64, i32, integers, whole

CONTRACTION = "strategy: contraction$"
TENSOR_CORES = "strategy: contraction on tensor cores"
FOLDED = r"grid\(c: 1\b"

NEAREST = Program("""
    fn f(a: f32[n, dim], b: f32[k, dim]) -> (out: i64[n]) {
      out[i] = argmin(sum(abs(a[i, d] - b[c, d]) for d < dim) for c < k);
    }""")


def distances(a, b):
    return np.stack([abs(a - row).sum(-1) for row in b], -1)


class Folds(unittest.TestCase):
    def nearest(self, n, k, dim):
        a, b = whole(n, dim, low=0, high=2), whole(k, dim, low=0, high=2, seed=1)
        return NEAREST.on(a=a, b=b), distances(a, b).argmin(-1)

    def test_the_first_of_equals_wins_across_threads_and_tiles(self):
        for k in [1, 17, 131]:
            call, out = self.nearest(67, k, 65)
            call.only_for_any_sizes().planned("strategy: contraction", FOLDED).gives(out=out)

    def test_launches(self):
        call, out = self.nearest(37, 45, 70)
        for launch in [
            "block(c: 16, i: 4) items(c: 2, i: 3, d: 8)",
            "block(c: 64, i: 2) items(d: 16) grid(i: 3)",
            "block(c: 5, i: 3, d: 2) items(c: 2, d: 4)",
        ]:
            with self.subTest(launch):
                call.scheduled(f"launch out {launch};").planned(FOLDED).gives(out=out)

    def test_no_columns(self):
        call = NEAREST.on(a=whole(5, 70), b=whole(0, 70))
        call.only_for_any_sizes().gives(out=np.full(5, -1))

    def test_code_after_the_fold_sees_an_empty_range(self):
        program = Program("""
            fn f(a: f32[h, w, dim], b: f32[k, dim], shift: f32[k]) -> (out: f32[h, w]) {
              out[i, j] = sum(abs(sum(a[i, j, d] * b[c, d] for d < dim) + shift[c]) for c < k)
                          + (k > 0 ? j : -7);
            }""")
        a = whole(3, 11, 66)
        for k in [0, 21]:
            b, shift = whole(k, 66, seed=1), whole(k)
            out = abs(a @ b.T + shift).sum(-1) + (np.arange(11) if k else -7)
            program.on(a=a, b=b, shift=shift).only_for_any_sizes().planned(FOLDED).gives(out=out)

    def test_code_after_the_fold_reads_a_staged_array(self):
        program = Program("""
            fn f(a: f32[n, dim], b: f32[20, dim], s: f32[n]) -> (out: f32[n]) {
              out[i] = s[i] + max(sum(a[i, d] * b[c, d] for d < dim) * s[i] for c < 20);
            }""")
        a, b, s = whole(70, 37), whole(20, 37), whole(70)
        for space in ["shared", "register"]:
            call = program.on(a=a, b=b, s=s).scheduled(f"place s {space};").only_for_any_sizes()
            call.planned(FOLDED).gives(out=s + (a @ b.T * s[:, None]).max(-1))

    def test_a_long_float_sum_of_the_columns_stays_accurate(self):
        program = Program("""
            fn f(a: f32[n, dim], b: f32[k, dim]) -> (out: f32[n]) {
              out[i] = sum(sum(a[i, d] * b[c, d] for d < dim) for c < k);
            }""")
        call = program.on(a=1, b=0.1).sized(n=1, k=200_000, dim=1).only_for_any_sizes()
        call = call.scheduled("launch out block(c: 2, i: 1) items(c: 4, d: 1);").planned(FOLDED)
        call.gives(out=Close([200_000 * f64(f32(0.1))], 2e-5))

    def test_few_sums_are_stored(self):
        call, out = self.nearest(40, 33, 70)
        call.planned("writes inner_totals", CONTRACTION).only_for_these_sizes().gives(out=out)

    def test_a_total_over_both_axes(self):
        program = Program("""
            fn f(a: f32[m, k], b: f32[k, n]) -> (out: f32) {
              out = sum(abs(sum(a[i, p] * b[p, j] for p < k)) for i < m, j < n);
            }""")
        a, b = whole(33, 70), whole(70, 35)
        program.on(a=a, b=b).planned(CONTRACTION).gives(out=abs(a @ b).sum())

    @gpu_only
    def test_many_rows(self):
        for n, k, dim in [(20_001, 300, 100), (40_000, 8, 128), (16_384, 256, 128)]:
            call, out = self.nearest(n, k, dim)
            call.planned(CONTRACTION, FOLDED).gives(out=out)


class FoldsInParts(unittest.TestCase):
    """With few rows, several blocks share a row's columns."""

    IN_PARTS = "strategy: contraction, in parts"

    def test_parts_that_are_full_short_or_empty(self):
        a = whole(9, 70, low=0, high=2)
        for k in [0, 1, 16, 47, 49, 200]:
            b = whole(k, 70, low=0, high=2, seed=1)
            out = distances(a, b).argmin(-1) if k else np.full(9, -1)
            call = NEAREST.on(a=a, b=b).only_for_any_sizes()
            call = call.scheduled("launch out block(c: 8, i: 4) items(c: 2, d: 8) grid(c: 3);")
            call.planned(self.IN_PARTS).gives(out=out)

    def test_batches_and_code_after_the_fold(self):
        program = Program("""
            fn f(a: f32[p, n, 70], b: f32[p, k, 70], s: f32[n]) -> (out: f32[p, n]) {
              out[q, i] = s[i] - q + max(sum(a[q, i, d] * b[q, c, d] for d < 70) for c < k);
            }""")
        a, b, s = whole(3, 10, 70), whole(3, 75, 70, seed=1), whole(10)
        call = program.on(a=a, b=b, s=s).only_for_these_sizes()
        call = call.scheduled("launch out block(c: 8, i: 4) items(c: 2, d: 8) grid(c: 4);")
        out = s - np.arange(3)[:, None] + np.einsum("qid,qcd->qic", a, b).max(-1)
        call.planned(self.IN_PARTS).gives(out=out)

    @gpu_only
    def test_many_columns(self):
        for n, k in [(5, 200_003), (200, 30_000)]:
            a, b = whole(n, 80, low=0, high=2), whole(k, 80, low=0, high=2, seed=1)
            out = (a.sum(-1)[:, None] + b.sum(-1) - 2 * a @ b.T).argmin(-1)
            NEAREST.on(a=a, b=b).planned(self.IN_PARTS).gives(out=out)


class FoldsOnTensorCores(unittest.TestCase):
    BEST = Program("""
        fn f(a: f16[p, n, dim], b: f16[p, k, dim], bias: f32[k]) -> (out: i64[p, n]) {
          out[q, i] = argmax(sum(a[q, i, d] * b[q, c, d] for d < dim) + bias[c] for c < k);
        }""")

    def best(self, p, n, k, dim):
        a, b = whole(p, n, dim, low=-1, high=2), whole(p, k, dim, low=-1, high=2, seed=1)
        bias = whole(k, low=0, high=2)
        out = (a @ b.transpose(0, 2, 1) + bias).argmax(-1) if k else np.full((p, n), -1)
        return self.BEST.on(a=f16(a), b=f16(b), bias=bias), out

    def test_any_sizes(self):
        for sizes in [(1, 1, 1, 1), (2, 130, 300, 20), (1, 5, 0, 16), (2, 5, 7, 0)]:
            call, out = self.best(*sizes)
            call.only_for_any_sizes().planned(TENSOR_CORES, FOLDED).gives(out=out)

    @gpu_only
    def test_many_rows_and_many_columns(self):
        for sizes, step in [
            ((1, 33_700, 700, 72), "$"),
            ((1, 100, 50_001, 128), ", in parts"),
            ((3, 130, 9_000, 67), ", in parts"),
        ]:
            call, out = self.best(*sizes)
            call.planned(TENSOR_CORES + step, FOLDED).gives(out=out)


class Respellings(unittest.TestCase):
    def test_under_a_condition(self):
        program = Program("""
            fn f(a: f32[n, n], b: f32[n, n]) -> (out: f32[n, n]) {
              out[i, j] = j <= i ? sum(a[i, p] * b[j, p] for p < n) : 0;
            }""")
        a, b = whole(67, 67), whole(67, 67, seed=1)
        program.on(a=a, b=b).planned(CONTRACTION).gives(out=np.tril(a @ b.T))

    def test_a_condition_that_protects_a_read_stays(self):
        program = Program("""
            fn f(a: f32[m, k], b: f32[n, k]) -> (out: f32[n, n]) {
              out[i, j] = i < m ? sum(a[i, p] * b[j, p] for p < k) : -1;
            }""")
        a, b = whole(3, 70), whole(40, 70, seed=1)
        program.on(a=a, b=b).gives(out=np.vstack([a @ b.T, np.full((37, 40), -1)]))

    def test_conditions_in_the_terms(self):
        a, b = whole(35, 70), whole(33, 70, seed=1)
        products = a[:, None] * b
        i, j, p = np.indices(products.shape)
        for condition, holds in {
            "i < j": i < j,
            "a[i, p] > 0 && b[j, p] < 0": (a[:, None] > 0) & (b < 0),
            "p <= i && a[i, p] > 0": (p <= i) & (a[:, None] > 0),
            "a[i, p] > 0 && p <= i": (p <= i) & (a[:, None] > 0),
        }.items():
            Program(f"""
                fn f(a: f32[m, k], b: f32[n, k]) -> (out: f32[m, n]) {{
                  out[i, j] = sum(a[i, p] * b[j, p] for p < k if {condition});
                }}
            """).on(a=a, b=b).planned(CONTRACTION).gives(out=(products * holds).sum(-1))

    def test_a_condition_in_the_terms_that_protects_a_read_stays(self):
        program = Program("""
            fn f(a: f32[m, k], b: f32[n, k]) -> (out: f32[m, n]) {
              out[i, j] = sum(a[i + 9, p] * b[j, p] for p < k if i + 9 < m);
            }""")
        a, b = whole(35, 70), whole(33, 70, seed=1)
        for lines in ["", "place a global;"]:
            call = program.on(a=a, b=b).scheduled(lines)
            call.gives(out=np.vstack([a[9:] @ b.T, np.zeros((9, 33))]))

    def test_nested_sums(self):
        program = Program("""
            fn f(a: f32[m, u, v], b: f32[n, u, v]) -> (out: f32[m, n]) {
              out[i, j] = sum(sum(a[i, p, q] * b[j, p, q] for q < v) for p < u);
            }""")
        a, b = whole(35, 17, 3), whole(33, 17, 3, seed=1)
        call = program.on(a=a, b=b).planned(CONTRACTION, "at each step")
        call.gives(out=np.einsum("ipq,jpq->ij", a, b))

    def test_a_range_that_follows_a_loop(self):
        program = Program("""
            fn f(a: f32[m, k], b: f32[n, k]) -> (out: f32[m, n]) {
              out = 0;
              for t < k / 80 { out[i, j] += sum(a[i, p] * b[j, p] for p in 80 * t..80 * t + 80); }
            }""")
        a, b = whole(35, 160), whole(33, 160, seed=1)
        program.on(a=a, b=b).planned(CONTRACTION).gives(out=a @ b.T)

    def test_a_batch_with_many_terms_is_split(self):
        program = Program("""
            fn f(x: f32[b, n, d]) -> (out: f32[b, d, d]) {
              out[q, i, j] = sum(x[q, l, i] * x[q, l, j] for l < n);
            }""")
        x = whole(3, 1100, 18)
        call = program.on(x=x).planned("strategy: contraction, in parts")
        call.gives(out=np.einsum("qli,qlj->qij", x, x))


class TensorCores(unittest.TestCase):
    X, U, V = (f16(whole(n, 72, low=-3, high=4, seed=n)) for n in (33, 40, 40))
    V = V[::-1]

    def check(self, body, **expected):
        results = ", ".join(f"{name}: f32[m, n]" for name in expected)
        program = Program(
            f"fn f(x: f16[m, k], u: f16[n, k], v: f16[n, k]) -> ({results}) {{ {body} }}"
        )
        twice = f"{TENSOR_CORES}(.|\n)*{TENSOR_CORES}"
        call = program.on(x=self.X, u=self.U, v=self.V).planned(twice)
        call.only_for_these_sizes().gives(**expected)

    def test_two_products_of_one_shape(self):
        x, u, v = f64(self.X), f64(self.U), f64(self.V)
        body = "y[i, j] = sum(x[i] * u[j]); z[i, j] = sum(x[i] * v[j]);"
        self.check(body, y=x @ u.T, z=x @ v.T)

    def test_a_gated_layer(self):
        x, u, v = f64(self.X), f64(self.U), f64(self.V)
        body = "y[i, j] = max(sum(x[i] * u[j]), 0) * sum(x[i] * v[j]);"
        self.check(body, y=(x @ u.T).clip(0) * (x @ v.T))

    def test_a_gathered_operand_is_checked_as_it_is_packed(self):
        program = Program("""
            fn f(x: f16[m, k], u: f16[n, k], row: i32[r]) -> (out: f32[r, n]) {
              out[i, j] = sum(x[row[i], p] * u[j, p] for p < k);
            }""")
        row = integers(35, low=0, high=33)
        call = program.on(x=self.X, u=self.U, row=row).planned(TENSOR_CORES)
        call.gives(out=f64(self.X)[row] @ f64(self.U).T)
        stray = program.on(x=self.X, u=self.U, row=i32([*row[:-1], 33]))
        stray.only_for_these_sizes().faults(r".*33.*'x'.*", at="out[i, j]")


class Windows(unittest.TestCase):
    def filter_signal(self, n, taps):
        program = Program(f"""
            fn f(x: f32[n], taps: f32[{taps}]) -> (out: f32[n]) {{
              out[i] = sum(x.zero[i - k] * taps[k] for k < {taps});
            }}""")
        x, weights = whole(n), whole(taps)
        return program.on(x=x, taps=weights), np.convolve(x, weights)[:n]

    def filter_image(self, h, w, side):
        program = Program(f"""
            fn f(x: f32[h, w], taps: f32[{side}, {side}]) -> (out: f32[h, w]) {{
              out[i, j] = sum(x.clamp[i + a - {side // 2}, j + b - {side // 2}] * taps[a, b]
                              for a < {side}, b < {side});
            }}""")
        x, weights = whole(h, w), whole(side, side)
        padded = np.pad(x, side // 2, mode="edge")
        out = sum(weights[a, b] * padded[a : a + h, b : b + w] for a, b in np.ndindex(side, side))
        return program.on(x=x, taps=weights), f32(out)

    def test_a_long_filter(self):
        call, out = self.filter_signal(2001, 67)
        call.only_for_any_sizes().planned(CONTRACTION, "of 'x' copied").gives(out=out)

    def test_a_large_box(self):
        call, out = self.filter_image(35, 67, 17)
        call.only_for_any_sizes().planned(CONTRACTION, "of 'x' copied").gives(out=out)

    @gpu_only
    def test_large_arrays(self):
        for call, out in [self.filter_signal(1_000_003, 257), self.filter_image(801, 1003, 21)]:
            call.planned(CONTRACTION).gives(out=out)


if __name__ == "__main__":
    unittest.main()
