"""Scans and filters whose lines span many threads and tiles."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import f32, i32, i64, integers, u8, u32, whole

LOOKS_BACK = "strategy: scan, looking back"
CARRIES = "strategy: scan$"

# Composing maps `v -> a * v + b` does not commute. With odd slopes, no term is ever forgotten.
THEN = """
    fn then(first: (u32, u32), second: (u32, u32)) = {
      let (a, b) = first;
      let (c, d) = second;
      (a * c, b * c + d)
    };"""


def recurrence(shape, axis, backwards=False):
    """The composition of the maps up to each point, or from it on, applied to 0."""
    indices = list("ijkl"[: len(shape)])
    sizes = ", ".join(f"n{index}" for index in indices)
    own = indices[axis]
    term = ", ".join("p" if index == own else index for index in indices)
    terms = f"p in {own}..n{own}" if backwards else f"p <= {own}"
    program = Program(f"""{THEN}
    fn f(a: u32[{sizes}], b: u32[{sizes}]) -> (out: u32[{sizes}]) {{
      out[{", ".join(indices)}] = {{
        let (slope, value) = reduce(then, (1, 0), (a[{term}], b[{term}]) for {terms});
        value
      }};
    }}""")
    a = 2 * integers(*shape, low=0, high=99, dtype=u32) + 1
    b = integers(*shape, low=0, high=99, dtype=u32, seed=1)
    return program.on(a=a, b=b), composed(a, b, axis, backwards)


def composed(a, b, axis, backwards):
    """Doubles the length of each composition until it spans the axis."""
    a, b = np.moveaxis(a, axis, 0).copy(), np.moveaxis(b, axis, 0).copy()
    for distance in (2**power for power in range(len(a).bit_length())):
        earlier, later = slice(None, -distance), slice(distance, None)
        target = earlier if backwards else later
        b[target], a[target] = b[earlier] * a[later] + b[later], a[earlier] * a[later]
    return np.moveaxis(b, 0, axis)


class OrderOfTerms(unittest.TestCase):
    def check(self, workload, launch, strategy):
        call, out = workload
        with self.subTest(launch):
            scheduled = call.scheduled(f"launch out {launch};") if launch else call
            scheduled.planned(strategy).only_for_these_sizes().gives(out=out)

    def test_lengths_around_a_tile_and_past_a_warp_of_tiles(self):
        for backwards in [False, True]:
            for n in [0, 1, 127, 128, 129, 33 * 128, 70 * 128 + 1]:
                call, out = recurrence((n,), 0, backwards)
                call = call.scheduled("launch out block(64) items(2);").planned(LOOKS_BACK)
                call.only_for_any_sizes().gives(out=out)

    def test_odd_launches_of_a_vector(self):
        vector = recurrence((2001,), 0)
        for launch in [
            "block(1) items(7)",
            "block(48) items(3) run(3)",
            "block(96) items(6) run(2)",
        ]:
            self.check(vector, launch, LOOKS_BACK)
        self.check(vector, "block(96) items(5) grid(1)", CARRIES)
        self.check(vector, "block(32) grid(3)", "strategy: map")

    def test_odd_launches_along_rows(self):
        rows = recurrence((11, 301), 1)
        for launch in [
            "block(4, 8) items(2, 3)",
            "block(64, 3) items(1, 2)",
            "block(5, 7) items(3)",
        ]:
            self.check(rows, launch, LOOKS_BACK)
        self.check(rows, "block(8, 4) items(4, 2) run(2) grid(j: 1)", CARRIES)
        self.check(recurrence((11, 301), 1, backwards=True), "block(16, 2) items(3)", LOOKS_BACK)

    def test_odd_launches_down_columns(self):
        columns = recurrence((301, 11), 0)
        for launch in [
            "block(4, 16) items(2, 2)",
            "block(32, 3) items(1, 2)",
            "block(3, 5) items(1)",
        ]:
            self.check(columns, launch, LOOKS_BACK)
        self.check(columns, "block(2, 32) items(3, 2) grid(i: 1)", CARRIES)
        self.check(recurrence((301, 11), 0, backwards=True), "block(8, 4) items(1, 2)", LOOKS_BACK)

    def test_each_axis_of_three(self):
        for axis in range(3):
            self.check(recurrence((9, 10, 301), axis), "block(4, 2, 4) items(1, 2, 1)", LOOKS_BACK)

    def test_unscheduled(self):
        self.check(recurrence((20_001,), 0), "", LOOKS_BACK)
        self.check(recurrence((3, 9001), 1, backwards=True), "", LOOKS_BACK)
        self.check(recurrence((9001, 3), 0), "", LOOKS_BACK)
        self.check(recurrence((2, 700, 3, 11), 1, backwards=True), "", LOOKS_BACK)
        self.check(recurrence((1001, 3), 1), "", CARRIES)
        self.check(recurrence((3, 5, 7, 100), 3), "", CARRIES)

    @gpu_only
    def test_more_tiles_than_a_gpu_holds(self):
        for backwards in [False, True]:
            self.check(recurrence((2**23 + 5,), 0, backwards), "", LOOKS_BACK)
            self.check(recurrence((7, 2**20 + 1), 1, backwards), "", LOOKS_BACK)
            self.check(recurrence((100_003, 70), 0, backwards), "", LOOKS_BACK)
        self.check(recurrence((2**20,), 0), "block(48) items(1)", LOOKS_BACK)
        self.check(recurrence((2**20, 3), 0), "block(4, 8) items(1, 1)", LOOKS_BACK)
        self.check(recurrence((20_000, 300), 1), "", CARRIES)


class Mixtures(unittest.TestCase):
    def test_totals_of_each_width_in_one_kernel(self):
        program = Program("""
            fn f(x: i32[n], tag: u8[n]) -> (out: i64[n], mean: f64[n], high: u8[n], at: i64[n]) {
              let (a, b, c, d)[i < n] = {
                let (total, count) = sum((i64(x[j]) << 31, x[j] > 0) for j <= i);
                (total + count, sum(f64(x[j]) for j <= i) / 4, max(tag[j] for j <= i),
                 argmax(tag[j] for j <= i))
              };
              (out, mean, high, at) = (a, b, c, d);
            }""")
        x = integers(9001)
        tag = u8(np.arange(9001) // 50 + integers(9001, low=0, high=50))
        high = np.maximum.accumulate(tag)
        program.on(x=x, tag=tag).planned(LOOKS_BACK).gives(
            out=(i64(x) << 31).cumsum() + (x > 0).cumsum(),
            mean=x.cumsum() / 4,
            high=high,
            at=high.searchsorted(high),
        )

    def test_a_gather_before_and_a_map_after(self):
        program = Program("""
            fn f(table: f32[m], key: i32[n]) -> (out: f32[n]) {
              out[i] = 2 * sum(table[key[j]] for j < i) - table[key[i]];
            }""")
        table, key = whole(50), integers(20_001, low=0, high=50)
        terms = table[key]
        program.on(table=table, key=key).planned(LOOKS_BACK).gives(
            out=2 * (terms.cumsum() - terms) - terms
        )
        key[12_345] = 50
        program.on(table=table, key=key).faults(r".*50.*'table'.*", at="out[i]")

    def test_records_are_cleared_at_each_turn_of_a_loop(self):
        program = Program("""
            fn f(x: i32[n], turns: i32) -> (out: i32[n]) {
              out = x;
              for t < turns { out[i] = i32(sum(out[j] for j <= i)); }
            }""")
        x = integers(20_001)
        out = x.cumsum(dtype=i32).cumsum(dtype=i32).cumsum(dtype=i32)
        program.on(x=x, turns=3).planned(LOOKS_BACK).gives(out=out)

    def test_both_directions_and_both_axes_in_one_expression(self):
        program = Program("""
            fn f(x: f32[h, w]) -> (out: f32[h, w]) {
              out[i, j] = sum(x[i, k] for k <= j) - 2 * sum(x[i, k] for k in j..w)
                  + 3 * sum(x[k, j] for k < i);
            }""")
        x = whole(301, 45)
        rest = x[:, ::-1].cumsum(axis=1)[:, ::-1]
        out = x.cumsum(axis=1) - 2 * rest + 3 * (x.cumsum(axis=0) - x)
        program.on(x=x).planned("strategy: scan").gives(out=out)


class ShrunkTiles(unittest.TestCase):
    """A line fits one tile, until that has to shrink to make room for a stage."""

    def test_columns(self):
        x = i32(whole(40, 50, 32))
        Program("""
            fn f(x: i32[d, h, w]) -> (y: i64[d, h, w]) {
              let t = x + 1;
              y[k, i, j] = sum(t[k, p, j] - t[d - 1 - k, p, j] for p <= i);
            }
            schedule f { place t shared; }
        """).on(x=x).only_for_these_sizes().planned(CARRIES).gives(y=(x - x[::-1]).cumsum(1))

    def test_rows(self):
        x = i32(whole(60, 2000))
        Program("""
            fn f(x: i32[h, w]) -> (y: i64[h, w]) {
              let t = x + 1;
              y[i, j] = sum(t[i, p] - t[h - 1 - i, p] for p <= j);
            }
            schedule f { place t shared; }
        """).on(x=x).only_for_these_sizes().planned(CARRIES).gives(y=(x - x[::-1]).cumsum(1))


class Filters(unittest.TestCase):
    PROGRAM = Program("""
        fn f(x: f32[n], least: f32) -> (kept: f32[?]) {
          kept = [2 * x[i] + i % 5 for i < n if x[i] >= least];
        }""")

    def check(self, n, launch=""):
        x = whole(n)
        for least in [-9.0, 0.0, 9.0, 10.0]:
            call = self.PROGRAM.on(x=x, least=least).planned(LOOKS_BACK).only_for_these_sizes()
            call = call.scheduled(f"launch kept {launch};") if launch else call
            call.gives(kept=f32(2 * x + np.arange(n) % 5)[x >= least])

    def test_all_some_and_none_are_kept(self):
        self.check(12_001)

    def test_odd_launches(self):
        self.check(2500, "block(32) items(2)")
        self.check(2500, "block(40) items(4) run(2)")

    @gpu_only
    def test_more_tiles_than_a_gpu_holds(self):
        self.check(2**24 + 3)


if __name__ == "__main__":
    unittest.main()
