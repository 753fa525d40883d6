"""Programs in which two mechanisms of the compiler meet."""

import unittest

import numpy as np

from harness import Program


class Tables(unittest.TestCase):
    def test_a_guard_protects_a_subscript_that_is_the_same_everywhere(self):
        Program("""
            fn f(k: i32, x: i32[n]) -> (y: i32[n]) {
              y[i] = k >= 0 && k < 3 ? [10, 20, 35][k] + x[i] : -1;
            }
        """).on(k=10**9, x=np.int32([1, 2])).gives(y=[-1, -1])

    def test_a_guard_protects_a_subscript_beside_a_long_reduction(self):
        Program("""
            fn f(k: i32[n], x: f32[n, m]) -> (y: f32[n]) {
              y[i] = k[i] >= 0 && k[i] < 3 ? [1.5, 2.5, 4.0][k[i]] + sum(x[i]) : 0.0;
            }
        """).on(k=np.int32([10**9, 1]), x=np.ones((2, 100), np.float32)).gives(y=[0, 102.5])


class Variables(unittest.TestCase):
    def test_each_element_gets_its_own_copy_of_a_shared_array(self):
        Program("""
            fn with_first(p: f32[3], a: f32) -> (q: f32[3]) { q = p; q[0] = a; }
            fn f(w: f32[3], v: f32[3], x: f32[n])
                -> (updated: f32[n], carried: f32[n], chosen: f32[n], called: f32[n]) {
              updated[i] = { var p = w; p[0] = x[i]; sum(p) };
              carried[i] = { var p = w; for t < 3 { p = p * x[i]; } p[1] };
              chosen[i] = { var p = w; if x[i] > 1 { p = v; } p[1] };
              called[i] = sum(with_first(v, x[i]));
            }
        """).on(w=np.float32([1, 2, 3]), v=np.float32([4, 5, 6]), x=np.float32([1, 2])).gives(
            updated=[6, 7], carried=[2, 16], chosen=[2, 5], called=[12, 13]
        )


class Windows(unittest.TestCase):
    def test_a_batch_of_images_with_channels(self):
        x = np.arange(2 * 19 * 23 * 3, dtype=np.int32).reshape(2, 19, 23, 3) % 101
        padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], mode="edge")
        program = Program("""
            fn f(x: i32[n, h, w, 3]) -> (y: i32[n, h, w, 3]) {
              y[s, i, j, c] = x.clamp[s, i - 1, j, c] + 2 * x.clamp[s, i + 1, j + 1, c]
                              - x.clamp[s, i, j - 1, c];
            }""")
        y = padded[:, :-2, 1:-1] + 2 * padded[:, 2:, 2:] - padded[:, 1:-1, :-2]
        program.on(x=x).planned("strategy: stencil", "column: ").gives(y=y)

    def test_a_stride(self):
        x = np.arange(39 * 301, dtype=np.int32).reshape(39, 301) % 101
        padded = np.pad(x, 1)
        program = Program("""
            fn f(x: i32[h, w]) -> (y: i64[h / 2, w / 2]) {
              y[i, j] = sum(x.zero[2 * i + a - 1, 2 * j + b - 1] * (a + 3 * b) for a < 3, b < 3);
            }""")
        y = sum((a + 3 * b) * padded[a : a + 38 : 2, b : b + 300 : 2] for a, b in np.ndindex(3, 3))
        program.on(x=x).planned("strategy: stencil").gives(y=y)


class Bins(unittest.TestCase):
    def test_private_bins_of_ragged_sums(self):
        ends = np.arange(3000, dtype=np.int32) % 70
        program = Program("""
            fn f(ends: i32[n]) -> (bins: i64[4]) {
              bins = 0;
              bins[i % 4] += sum(j for j < ends[i]) for i < n;
            }""")
        bins = (ends * (ends - 1) // 2).reshape(-1, 4).sum(axis=0)
        program.on(ends=ends).planned("private bins").gives(bins=bins)


class UnusedArrays(unittest.TestCase):
    def test_a_definition_that_stays_only_for_its_assert(self):
        program = Program("""
            fn f(x: i32[n]) -> (y: i64[n / 3]) {
              let checked[i < n] = { assert x[i] <= 100; x[i] };
              y[i] = sum(checked[3 * k] for k < i);
            }""")
        program.on(x=[1, 2, 3]).gives(y=[0])
        program.on(x=[1, 101, 3]).faults(".*", at="assert")


class Hoisting(unittest.TestCase):
    def test_a_launch_line_meets_a_hoisted_test_that_has_no_index(self):
        program = Program("""
            fn f(x: f32[h], n: size, m: size) -> (total: f32) {
              let each[i < m] = sum(f32(argmin(x)) for j < n);
              total = sum(each);
            }""")
        call = program.on(x=np.float32([2, 1]), n=1, m=6)
        call.scheduled("launch total block(32) items(8);").gives(total=6)


class RowTotals(unittest.TestCase):
    def test_a_total_that_is_also_a_result_and_is_read_later(self):
        x = np.arange(140 * 70, dtype=np.int32).reshape(140, 70) % 101
        program = Program("""
            fn f(x: i32[h, w]) -> (y: i32[h, w], peak: i32[h], flipped: i32[h]) {
              peak[i] = max(x[i]);
              y[i, j] = x[i, j] - peak[i];
              flipped[i] = peak[h - 1 - i] + y[i, 0];
            }""")
        peak = x.max(axis=1)
        y = x - peak[:, None]
        program.on(x=x).planned("writes peak, y").gives(
            y=y, peak=peak, flipped=peak[::-1] + y[:, 0]
        )


class Copies(unittest.TestCase):
    """A plain copy needs no kernel, unless it does something on the way."""

    def test_a_copy_still_prints(self):
        Program("""
            fn f(x: i32[n]) -> (y: i32[n]) { y[i] = print("x", x[i]); }
        """).on(x=np.int32([7])).printing(["x[0] = 7"]).gives(y=[7])

    def test_a_copy_still_asserts(self):
        Program("""
            fn f(x: i32[n]) -> (y: i32[n]) {
              y[i] = { assert x[i] > 0; x[i] };
            }
        """).on(x=np.int32([7, 0])).faults("assertion failed", at="assert")


class Stages(unittest.TestCase):
    def test_a_computed_stage_reads_a_scalar_that_its_kernel_reads_too(self):
        program = Program("""
            fn f(n: size, m: size) -> (out: f64[?]) {
              let count = sum(true for i < m, j < 4, k < n);
              let grid[a < n, b < n] = count;
              let line[a < n] = f32(grid[a, 1] % 201 - 5);
              out = [f64(1) for i < m if all(line[k] >= 0 for j < 4, k < n)];
            }""")
        program.on(n=2, m=3).scheduled("place line shared;").gives(out=[1, 1, 1])

    def test_a_folded_read_beside_a_farther_one(self):
        k = np.full(33, 1001, np.int32)
        Program("""
            fn f(k: i32[n], lut: f32[m]) -> (y: f32[n]) {
              let t[i < n] = lut[k[i] - 1000];
              y[i] = t.mirror[i - 1] + t.zero[i + 20];
            }
            schedule f { place t shared; place k shared; launch y block(32) items(1); }
        """).on(k=k, lut=np.float32([0, 1, 2, 3])).gives(y=[2] * 13 + [1] * 20)


class Rows(unittest.TestCase):
    """With this many rows, the threads that reduce a row also write it."""

    def test_rows_that_are_reduced_twice_and_then_mapped(self):
        for columns in (65, 256, 1031):
            x = np.random.default_rng(columns).integers(-9, 9, (140, columns)).astype(np.int32)
            centred = x - x.max(axis=1, keepdims=True)
            Program("""
                fn f(x: i32[h, w]) -> (y: i64[h, w], z: i32[h, w]) {
                  let peak[i < h] = max(x[i, j] for j < w);
                  let total[i < h] = sum(x[i, j] - peak[i] for j < w);
                  (y, z)[i, j] = (total[i] + j, x[i, w - 1 - j] - peak[i]);
                }
            """).on(x=x).gives(
                y=centred.sum(axis=1, keepdims=True) + np.arange(columns), z=centred[:, ::-1]
            )

    def test_empty_rows_whose_index_a_launch_names(self):
        call = Program("""
            fn f(x: f32[h, w]) -> (y: f32[h]) { y[i] = sum(x[i, j] for j < w) + i; }
        """).on(x=np.zeros((5000, 0), np.float32))
        for option in ("block(i: 4, j: 32)", "grid(j: 2)", "items(j: 2)", "run(j: 2)"):
            with self.subTest(option):
                call.scheduled(f"launch y {option};").gives(y=np.arange(5000))


if __name__ == "__main__":
    unittest.main()
