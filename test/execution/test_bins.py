"""Scatters into private bins: for each row, column or image, and of symbolic size."""

import unittest

import numpy as np

from harness import Program, gpu_only
from values import i32, i64, integers, u8, whole

BY_TILE = "bins: .* for the block's tile"
IF_ENOUGH = "bins: .* if they are enough"

BY_ROW = """
    fn f(key: i32[rows, n], bins: size) -> (count: i64[rows, {}]) {{
      count = 0;
      count[i, key[i, j]] += 1 for i < rows, j < n;
    }}"""

HISTOGRAM = Program("""
    fn f(key: i32[n], weight: f32[n], bins: size) -> (total: f32[bins]) {
      total = 1;
      total[key[i]] += weight[i] for i < n;
    }""")


def counts_by_row(key, bins):
    return np.stack([np.bincount(row, minlength=bins) for row in key])


class ForEachRow(unittest.TestCase):
    def by_row(self, rows, n, bins, extent=None):
        key = integers(rows, n, low=0, high=bins)
        return Program(BY_ROW.format(extent or bins)).on(key=key, bins=bins), counts_by_row(
            key, bins
        )

    def test_long_and_short_rows(self):
        for sizes in [(70, 1001, 130), (900, 40, 11)]:
            call, count = self.by_row(*sizes)
            call.planned(BY_TILE).gives(count=count)

    def test_any_number_of_bins(self):
        for bins in [1, 300, 4096, 4097, 8192, 8193]:
            call, count = self.by_row(3, 500, bins, "bins")
            call.only_for_any_sizes().planned(BY_TILE, IF_ENOUGH).gives(count=count)

    def test_launches(self):
        call, count = self.by_row(70, 600, 130)
        for launch in ["block(32, 4) items(2, 3) grid(2, 2)", "block(5, 1) grid(j: 3)"]:
            with self.subTest(launch):
                call.scheduled(f"launch count {launch};").planned(BY_TILE).gives(count=count)

    def test_a_tile_of_too_many_rows_goes_without_bins(self):
        call, count = self.by_row(70, 600, 130)
        call = call.scheduled("launch count block(4, 64) items(1, 2);").only_for_these_sizes()
        call.planned("strategy: scatter$").gives(count=count)

    def test_a_schedule_asks_for_them(self):
        call, count = self.by_row(500, 9, 300)
        call.scheduled("place count shared;").planned(BY_TILE).gives(count=count)

    def test_a_key_outside_its_row_is_a_fault(self):
        key = integers(70, 1001, low=0, high=130)
        key[69, 1000] = 130
        call = Program(BY_ROW.format("bins")).on(key=key, bins=130)
        call.planned(BY_TILE).faults(".*130.*", at="+= 1")

    def test_shifted_rows_along_the_last_axis(self):
        program = Program("""
            fn f(key: u8[rows, n], x: i32[rows, n]) -> (least: i32[256, rows + 2]) {
              least = 5;
              least[key[i, j], i + 2] min= x[i, j] for i in 1..rows, j < n if x[i, j] != -9;
            }""")
        key, x = integers(70, 700, low=0, high=256, dtype=u8), integers(70, 700)
        least = np.full((256, 72), 5, i32)
        i, j = np.nonzero(x[1:] != -9)
        np.minimum.at(least, (key[i + 1, j], i + 3), x[i + 1, j])
        program.on(key=key, x=x).planned(BY_TILE).gives(least=least)

    def test_rows_shifted_by_a_parameter(self):
        program = Program("""
            fn f(key: u8[rows, n], first: i32) -> (count: i32[rows + 3, 256]) {
              count = 0;
              count[i + first, key[i, j]] += 1 for i < rows, j < n;
            }""")
        key = integers(70, 700, low=0, high=256, dtype=u8)
        count = np.pad(counts_by_row(key, 256), [(2, 1), (0, 0)])
        program.on(key=key, first=2).planned(BY_TILE).gives(count=count)

    def test_bins_that_are_asked_for_fit_if_the_whole_target_does(self):
        for sizes, launch in [((3, 500, 3000), ""), ((9, 500, 256), "items(1, 32)")]:
            call, count = self.by_row(*sizes)
            call = call.scheduled(f"place count shared; launch count block(32, 16) {launch};")
            call.only_for_these_sizes().gives(count=count)
        call.only_for_any_sizes().gives(count=count)

    def test_bins_that_are_asked_for_leave_their_room_to_a_symbolic_count(self):
        program = Program("""
            fn f(key: i32[n, columns], bins: size) -> (count: i32[bins, columns]) {
              count = 0;
              count[key[i, j], j] += 1 for i < n, j < columns;
            }""")
        key = integers(100, 3, low=0, high=8192)
        call = program.on(key=key, bins=8192).scheduled("place count shared;")
        call.only_for_any_sizes().gives(count=counts_by_row(key.T, 8192).T)

    def test_each_column(self):
        program = Program("""
            fn f(key: u8[n, columns]) -> (count: i32[columns, 256]) {
              count = 0;
              count[j, key[i, j]] += 1 for i < n, j < columns;
            }""")
        key = integers(600, 75, low=0, high=256, dtype=u8)
        program.on(key=key).planned(BY_TILE).gives(count=counts_by_row(key.T, 256))

    def test_each_channel_of_each_image(self):
        program = Program("""
            fn f(img: u8[n, h, w, 3]) -> (count: i32[n, 3, 256]) {
              count = 0;
              count[p, c, img[p, i, j, c]] += 1 for p < n, i < h, j < w, c < 3;
            }""")
        img = integers(13, 30, 31, 3, low=0, high=256, dtype=u8)
        channels = img.transpose(0, 3, 1, 2).reshape(39, -1)
        count = counts_by_row(channels, 256).reshape(13, 3, 256)
        program.on(img=img).planned(BY_TILE).gives(count=count)

    @gpu_only
    def test_large_arrays(self):
        for sizes in [(40, 300_001, 1000), (70_000, 200, 50)]:
            call, count = self.by_row(*sizes)
            call.planned(BY_TILE).gives(count=i64(count))


class OfSymbolicSize(unittest.TestCase):
    def test_counts_around_the_capacity(self):
        for bins in [1, 100, 8192, 8193]:
            key, weight = integers(3000, low=0, high=bins), whole(3000)
            key[0] = bins - 1
            call = HISTOGRAM.on(key=key, weight=weight, bins=bins).only_for_any_sizes()
            call.planned(IF_ENOUGH).gives(total=1 + np.bincount(key, weight, bins))

    def test_no_bins(self):
        call = HISTOGRAM.on(key=integers(0), weight=whole(0), bins=0)
        call.only_for_any_sizes().gives(total=whole(0))


if __name__ == "__main__":
    unittest.main()
