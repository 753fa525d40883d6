"""Moving an array to global, shared, constant or pinned memory, or to registers, keeps results."""

import unittest

import workloads
from harness import Program, ScheduleTest
from values import whole
from workloads import BORDERS


class Stencils(ScheduleTest):
    def test_every_border_in_a_tile(self):
        for border in BORDERS:
            with self.subTest(border):
                self.check(
                    workloads.convolution(border), "place img shared;", "place img register;"
                )

    def test_halo_wider_than_the_image(self):
        for border in ("wrap", "mirror", "reflect"):
            with self.subTest(border):
                self.check(workloads.convolution(border, (3, 2)), "place img shared;")

    def test_convolution(self):
        self.check(
            workloads.convolution(),
            "place img global; place weights global; place out global;",
            "place img shared; place weights constant;",
            "place img constant; place weights shared;",
            "place weights register;",
            "place img pinned, shared; place weights pinned, constant; place out pinned;",
        )

    def test_tile_past_48_kib(self):
        # 98 x 132 floats are 50.5 KiB, which every GPU allows on request.
        self.check(
            workloads.convolution(shape=(101, 131)),
            "place img shared; launch out block(32, 8) items(4, 12);",
        )

    def test_weights_of_symbolic_size(self):
        self.check(
            workloads.filter_1d(), "place taps constant;", "place taps shared; place x shared;"
        )

    def test_three_dimensions(self):
        self.check(workloads.stencil_3d(), "place u shared;")

    def test_intermediate(self):
        self.check(
            workloads.pipeline(),
            "place rows global;",
            "place rows shared;",
            "place rows register;",
            "place rows inline;",
            "place rows constant;",
            "place rows shared; place img shared;",
            "place rows inline; place img shared;",
            "place rows global, shared;",
        )

    def test_values_of_a_callee(self):
        self.check(workloads.box_twice(), "place box3.s shared;", "place box3.s inline;")

    def test_schedule_of_a_callee(self):
        workload = workloads.box_twice("place s shared; launch b block(16, 4) items(1, 2);")
        self.check(workload, "", "place box3.s global;")


class OtherAccesses(ScheduleTest):
    def test_transpose(self):
        self.check(workloads.transpose(), "place a global;", "place a shared;", "place a constant;")

    def test_lookup_table(self):
        self.check(workloads.lookup(), "place lut shared;", "place lut constant; place img shared;")

    def test_matrix_product(self):
        self.check(
            workloads.matmul(),
            "place a global; place b global;",
            "place a shared; place b shared;",
            "place a constant; place b shared;",
        )

    def test_all_pairs(self):
        self.check(
            workloads.forces(),
            "place pos global;",
            "place pos shared; place mass shared;",
            "place pos constant; place mass constant;",
        )

    def test_softmax(self):
        self.check(
            workloads.softmax(),
            "place e global;",
            "place e shared; launch out block(256);",
            "place e inline;",
            "place x shared;",
            "place peak constant; place total global;",
        )

    def test_stage_that_needs_a_whole_reduction(self):
        program = Program("""
            fn spread(x: f32[n]) -> (out: f32) {
              let below[i < n] = x[i] - max(x);
              out = sum(below);
            }""")
        for n in (40, 65):
            x = whole(n)
            call = program.on(x=x).only_for_these_sizes()
            self.check(
                (call, (x - x.max()).sum()),
                "place below shared;",
                "place below register;",
                "place below shared; launch out block(i: 32);",
            )

    def test_histogram(self):
        self.check(workloads.histogram(), "place out global;", "place out shared;")

    def test_constant_that_changes_in_a_loop(self):
        program = Program("""
            fn turn(x: f32[n]) -> (out: f32[n]) {
              out = x;
              for t < 3 {
                let old[i < n] = out[i] + t;
                out[i] = old.wrap[i + 1];
              }
            }""")
        x = whole(5)
        self.check((program.on(x=x), x[[3, 4, 0, 1, 2]] + 3), "place old constant;")

    def test_place_option(self):
        call, out = workloads.convolution()
        call.with_options("--place", "img=shared", "--place", "weights=constant").gives(out=out)


if __name__ == "__main__":
    unittest.main()
