"""Parameters, results, calls, imports, names and print."""

import unittest

import numpy as np

from harness import Program
from values import Bits, i32, i64, integers, u8, whole


class Signatures(unittest.TestCase):
    def test_a_short_function_infers_its_result(self):
        bytes_ = u8([200, 100])
        Program("fn f(x: u8[n]) = x + x;").on(x=bytes_).gives(result=Bits(i32([400, 200])))
        Program("fn f(x: u8[n]) = max(x);").on(x=bytes_).gives(result=Bits(u8(200)))
        Program("fn f(x: u8[n]) = sum(x);").on(x=bytes_).gives(result=Bits(i64(300)))

    def test_defaults(self):
        program = Program("""
            fn scaled(v: f32, by: f32 = 10) = v * by;
            fn f(x: f32, gain: f32 = 0.5, n: size = 2, on: bool = true) -> (y: f32[n]) {
              y[i] = on ? scaled(x) + scaled(i, gain) : -1;
            }
        """)
        program.on(x=3).gives(y=[30, 30.5])
        program.on(x=3, gain=2, n=3).gives(y=[30, 32, 34])

    def test_extents_are_expressions_of_sizes_and_constants(self):
        x, taps, pairs = whole(11), whole(4), whole(22)
        Program("""
            const two = 2;
            fn f(x: f32[n], taps: f32[k], pairs: f32[two * n])
                -> (valid: f32[n - k + 1], evens: f32[(n + 1) / two], odds: f32[n], sizes: i64[2]) {
              valid[i] = sum(x[i + p] * taps[p] for p < k);
              evens[i] = x[2 * i];
              odds[i] = pairs[2 * i + 1];
              sizes = [n, k];
            }
        """).on(x=x, taps=taps, pairs=pairs).gives(
            valid=np.correlate(x, taps), evens=x[::2], odds=pairs[1::2], sizes=[11, 4]
        )

    def test_results_may_be_parameters_or_each_other(self):
        x = whole(9)
        Program("""
            fn f(x: f32[n], a: f32) -> (
                same: f32[n], again: f32[n], twice: f32[n], twin: f32[n], edited: f32[n],
                scalar: f32, first: f32, first_again: f32) {
              same = x;
              again = same;
              twice = 2 * x;
              twin = twice;
              edited = twin;
              edited[0] = 99;
              scalar = a;
              first = x[0];
              first_again = first;
            }
        """).on(x=x, a=1.5).gives(
            same=x,
            again=x,
            twice=2 * x,
            twin=2 * x,
            edited=[99, *2 * x[1:]],
            scalar=1.5,
            first=x[0],
            first_again=x[0],
        )

    def test_any_function_can_be_named_as_the_entry(self):
        source = "fn inner(x: i32) = x + 1;  fn outer(x: i32) = 10 * inner(x);"
        Program(source).on(x=1).gives(result=20)
        Program(source, options=["--entry", "inner"]).on(x=1).gives(result=2)


class Calls(unittest.TestCase):
    def test_sizes_are_bound_anew_at_each_call(self):
        a, b = whole(5), whole(8)
        Program("""
            fn f(a: f32[n], b: f32[m]) -> (p: f32[n], q: f32[m], span: f32, ramp: i64[n + m]) {
              p = reversed(a);
              q = reversed(reversed(b) + 1);
              let (low, high) = extremes(b);
              span = high - low;
              ramp = iota(n + m);
            }
            fn reversed(x: f32[n]) -> (y: f32[n]) { y[i] = x[n - 1 - i]; }
            fn extremes(x: f32[n]) -> (low: f32, high: f32) { (low, high) = (min(x), max(x)); }
            fn iota(n: size) -> (y: i64[n]) { y[i] = i; }
        """).on(a=a, b=b).gives(p=a[::-1], q=b + 1, span=np.ptp(b), ramp=range(13))

    def test_a_callee_does_not_change_its_argument(self):
        x = whole(6)
        Program("""
            fn with_first(x: f32[n], v: f32) -> (y: f32[n]) { y = x; y[0] = v; }
            fn f(x: f32[n]) -> (a: f32[n], b: f32[n], c: f32[n]) {
              c = x + 1;
              a = with_first(c, 50);
              b = with_first(c, 60);
            }
        """).on(x=x).gives(a=[50, *x[1:] + 1], b=[60, *x[1:] + 1], c=x + 1)

    def test_calls_per_element_take_rows_tuples_and_whole_arrays(self):
        points, table = whole(7, 5), integers(4)
        Program("""
            fn squared_length(p: f32[d]) = sum(p * p);
            fn ordered(pair: (f32, f32)) = { let (a, b) = pair; (min(a, b), max(a, b)) };
            fn look_up(table: i32[k], key: i64) = table.wrap[key];
            fn f(points: f32[n, d], table: i32[k])
                -> (length: f32[n], step: f32[n], low: f32[n], high: f32[n], found: i32[n]) {
              length[i] = squared_length(points[i]);
              step[i] = squared_length(points[i] - points[0]);
              (low, high)[i] = ordered((points[i, 0], points[i, 1]));
              found[i] = look_up(table, i);
            }
        """).on(points=points, table=table).gives(
            length=(points**2).sum(1),
            step=((points - points[0]) ** 2).sum(1),
            low=points[:, :2].min(1),
            high=points[:, :2].max(1),
            found=np.resize(table, 7),
        )

    def test_imports_are_found_beside_the_importer_and_then_in_include_folders(self):
        files = {
            "lib/filters.hd": 'import "gain.hd";  fn amplified(x: f32[n]) = gain * x;',
            "lib/gain.hd": "const gain = 3;",
            "include/gain.hd": "const gain = 1000;",
            "include/shape.hd": "const channels = 2;",
        }
        source = """
            import "lib/filters.hd";
            import "shape.hd";
            const width = channels;
            fn f(x: f32[width]) = amplified(x) + channels;
        """
        Program(source, files=files, options=["-I", "include"]).on(x=[1, 2]).gives(result=[5, 8])


class Names(unittest.TestCase):
    def test_names_that_mean_something_in_cuda(self):
        x = whole(6)
        Program("""
            /* Any name is legal, and a comment may hold anything: é, π, "quotes", \\ */
            fn norm(float: f32) = float * float;  // ends in a backslash \\
            fn y1(NAN: f32) = NAN + 1;
            fn main(new: f32[int], linux: f32[int], blockDim: f32, heddle: f32)
                -> (EOF: f32[int], threadIdx: f32[int], errno: f32, __syncthreads: f32[int]) {
              let class[this < int] = norm(new[this]) + y1(linux[this]);
              EOF[gridDim] = class[gridDim] * blockDim;
              threadIdx[blockIdx] = sum(class[std] for std <= blockIdx);
              errno = sum(class) + heddle;
              __syncthreads[sqrtf] = sqrt(norm(new[sqrtf]));
            }
        """).on(new=x, linux=x, blockDim=2, heddle=5).gives(
            EOF=2 * (x * x + x + 1),
            threadIdx=(x * x + x + 1).cumsum(),
            errno=(x * x + x + 1).sum() + 5,
            **{"__syncthreads": abs(x)},
        )

    def test_names_that_generated_code_might_use(self):
        x = whole(3, 4)
        Program("""
            fn kernel(x: f32[fault, stream], x_pitch: f32, tid: f32, X: f32)
                -> (x_1: f32[fault, stream], acc: f32[fault]) {
              x_1[lane, block] = x[lane, block] * x_pitch + tid - X;
              acc[index] = sum(x_1[index, value] for value < stream);
            }
        """).on(x=x, x_pitch=2, tid=7, X=3).gives(x_1=2 * x + 4, acc=(2 * x + 4).sum(1))

    def test_the_users_names_win_over_built_ins(self):
        Program("""
            fn exp(v: f32) = v + 100;
            fn twice(v: f32) = 2 * v;
            fn f(x: f32[n], pi: f32) -> (y: f32[n]) {
              let sum = sum(x);
              let twice = twice(sum);
              y[i] = exp(x[i]) + twice + pi;
            }
        """).on(x=[1, 2], pi=3).gives(y=[110, 111])


class Print(unittest.TestCase):
    def test_gives_its_value_and_shows_the_current_indices(self):
        lines = ["x[0, 0] = 0.5", "x[0, 1] = -1.5", "100% {n} = 2"]
        Program("""
            fn f(x: f32[h, w]) -> (y: f32[h, w], width: i64) {
              y[i, j] = 2 * print("x", x[i, j]);
              width = print("100% {n}", w);
            }
        """).on(x=[[0.5, -1.5]]).printing(lines).gives(y=[[1, -3]], width=2)


if __name__ == "__main__":
    unittest.main()
