"""Managed memory. Every array here is a few KiB, and must stay so on a real GPU."""

import unittest

import workloads
from harness import ScheduleTest


class Managed(ScheduleTest):
    def test_parameters_and_results(self):
        self.check(
            workloads.convolution(),
            "place img managed;",
            "place out managed;",
            "place img managed, shared; place weights managed, constant; place out managed;",
            "place img managed, texture; place out pinned;",
        )

    def test_intermediate(self):
        self.check(workloads.pipeline(), "place rows managed;")

    def test_target_of_a_scatter(self):
        self.check(workloads.histogram(), "place out managed, shared;")


if __name__ == "__main__":
    unittest.main()
