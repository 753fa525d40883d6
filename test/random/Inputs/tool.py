"""Tests of tools/fuzz itself. They need only the interpreter."""

import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[2] / "tools"
sys.path.insert(0, str(TOOLS))

from random_programs import arrays, facts, goals  # noqa: E402
from random_programs.dtypes import F32, I32, I64  # noqa: E402
from random_programs.facts import Facts  # noqa: E402
from random_programs.generate import BY_NAME, generate  # noqa: E402


def first_program(is_wanted):
    return next(filter(is_wanted, map(generate, itertools.count())))


def agree(known, expected, actual):
    values = [np.array(side, known.dtype.numpy) for side in (expected, actual)]
    return arrays.difference(known, *values) is None


class Comparison(unittest.TestCase):
    def test_exact_results_must_be_equal(self):
        exact = Facts(F32, -4, 4)
        self.assertTrue(agree(exact, [0.0, np.nan, np.inf], [-0.0, np.nan, np.inf]))
        self.assertFalse(agree(exact, [1], [1 + 2**-23]))
        self.assertFalse(agree(exact, [np.inf], [-np.inf]))
        self.assertFalse(agree(exact, [1, 1], [1]))
        self.assertFalse(agree(facts.any_integer(I64), [2**60], [2**60 + 1]))

    def test_inexact_results_may_differ_by_both_errors(self):
        inexact = Facts(F32, -4, 4, error=0.25)
        self.assertTrue(agree(inexact, 1, 1.5))
        self.assertFalse(agree(inexact, 1, 1.51))
        self.assertFalse(agree(inexact, 1, np.nan))

    def test_a_sum_is_exact_while_every_partial_sum_fits(self):
        quarters = Facts(F32, 0, 8, fraction=2)
        self.assertTrue(facts.summed(quarters, 2**19 - 1).exact)
        self.assertFalse(facts.summed(quarters, 2**19 + 1).exact)

    def test_impossible_values_are_noticed(self):
        halves = Facts(F32, 0, 2, fraction=1)
        self.assertIsNone(arrays.contradiction(halves, np.array([0, 1.5])))
        for wrong in (0.25, 2.5, np.nan):
            self.assertIsNotNone(arrays.contradiction(halves, np.array([wrong])))
        self.assertIsNotNone(arrays.contradiction(Facts(I32, 0, 2), np.array([-1])))


class Generator(unittest.TestCase):
    def test_a_seed_gives_one_program(self):
        command = [TOOLS / "fuzz", "--print", "--count", "50"]
        first, second = (
            subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": salt})
            for salt in "12"
        )
        self.assertEqual(first, second)

    def test_the_saved_command_repeats_the_architecture_and_symbolic_sizes(self):
        program = first_program(lambda p: p.is_symbolic and p.architecture == "sm_87")
        with tempfile.TemporaryDirectory() as keep:
            command = [TOOLS / "fuzz", "--heddle", os.environ["HEDDLE"], "--wrapper", "false"]
            command += ["--seed", str(program.seed), "--count", "1"]
            command += ["--shrink", "0", "--keep", keep]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertRegex(run.stdout, "HEDDLE_SIM_ARCH=sm_87 .* --symbolic --device sim")

    def test_every_construct_is_a_goal(self):
        programs = (generate(seed, allow_headers=True) for seed in range(500))
        drawn = set().union(*(program.constructs for program in programs))
        self.assertEqual(drawn - goals.CONSTRUCTS, set())

    def test_managed_memory_is_only_for_the_simulator(self):
        for device in ("sim", "gpu", "gpu:1"):
            command = [TOOLS / "fuzz", "--print", "--count", "100", "--device", device]
            self.assertEqual(b"managed" in subprocess.check_output(command), device == "sim")

    def test_the_header_changes_nothing_else(self):
        def without_header(program):
            body = re.sub(r"drawn(::|_)([a-z_]+?)(_[if]\d\d)?\b", r"\2", program.body())
            twins = {"kStride": "7", "kQuarter": "0.25", "Level::kHigh": "5"}
            for name, twin in {**twins, "kWindow": "(i32(-2), i32(9))"}.items():
                body = body.replace(f"drawn::{name}", twin)
            body = body.replace("0.5 * (", "scaled(")
            return body, program.variables, program.sizes, program.schedule, program.layout

        for seed in range(100):
            program, twin = (
                generate(seed, allow_headers=allowed, only=["header_steps"])
                for allowed in (True, False)
            )
            self.assertIn('import "drawn.cuh";', program.listing())
            self.assertNotIn(".cuh", twin.listing())
            self.assertEqual(without_header(program), without_header(twin))

    def test_the_header_is_only_for_hosts_with_the_importer(self):
        command = [TOOLS / "fuzz", "--print", "--count", "1", "--only", "header_steps"]
        for importer, is_there in (("/nowhere", False), (sys.executable, True)):
            text = subprocess.check_output(command, env={**os.environ, "HEDDLE_IMPORTER": importer})
            self.assertEqual(b"drawn.cuh" in text, is_there)

    def test_each_step_can_be_drawn_alone(self):
        for name in BY_NAME:
            with self.subTest(name):
                self.assertTrue(generate(0, only=[name]).results())


class Runs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.keep = Path(folder.name)

    def fuzz(self, mode, program, status, shrink=0):
        wrapper = shlex.join([sys.executable, "-B", str(HERE / "saboteur.py"), mode])
        command = [TOOLS / "fuzz", "--heddle", os.environ["HEDDLE"], "--device", "cpu"]
        command += ["--seed", str(program.seed), "--count", "1", "--shrink", str(shrink)]
        command += ["--wrapper", wrapper, "--keep", self.keep, "--no-headers"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout

    def test_failures_of_the_device(self):
        sound, faulty = first_program(lambda p: not p.faults), first_program(lambda p: p.faults)
        for mode, program, kind in [
            ("crash", sound, "the device ended with status -6"),
            ("internal", faulty, "the device ended with status 3: the device is lost"),
            ("reject", sound, "only the device failed: not today"),
            ("reject", faulty, "the device reported another error"),
            ("overlook", faulty, "the device missed the fault"),
        ]:
            with self.subTest(kind):
                self.assertIn(f"FAIL seed {program.seed}: {kind}", self.fuzz(mode, program, 1))

    def test_a_shared_fault_is_no_failure(self):
        self.assertIn("1  faults", self.fuzz("honest", first_program(lambda p: p.faults), 0))

    def test_refused_lines_are_dropped_and_counted(self):
        program = first_program(
            lambda p: p.text().count("  launch ") == 2 and "  place " in p.text()
        )
        report = self.fuzz("refuse", program, 0)
        self.assertIn("2  N threads are too many", report)
        self.assertRegex(report, r"\d  place ")
        self.assertNotRegex(report, r"\d  launch ")
        self.assertRegex(report, r"Schedule options NOT reached: .*\n +launch block")

    def fuzz_batch(self, script, status):
        """The script runs the command in "$@"."""
        command = [TOOLS / "fuzz", "--heddle", os.environ["HEDDLE"], "--device", "cpu"]
        command += ["--seed", str(first_program(lambda p: p.faults).seed), "--count", "3"]
        command += ["--batch", "3", "--jobs", "1", "--shrink", "0", "--keep", self.keep]
        command += ["--no-schedules"]  # A refused line would make its program run again, alone.
        command += ["--wrapper", shlex.join(["sh", "-c", script, "wrapper"])]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout

    def test_a_batch_takes_one_process(self):
        log = self.keep / "starts"
        self.assertIn("3 of 3 programs", self.fuzz_batch(f'echo "$2" >> "{log}"; "$@"', 0))
        self.assertEqual(log.read_text(), "batch\n")

    def test_the_results_of_a_batch_are_compared(self):
        self.assertIn("a result is missing", self.fuzz_batch('"$@"; rm -f ../*/actual.*', 1))

    def test_a_failed_batch_is_run_again_one_by_one(self):
        self.assertIn("0 of 3 programs", self.fuzz_batch('"$@"; exit 9', 1))
        report = self.fuzz_batch('[ "$2" = batch ] && exit 9; "$@"', 1)
        self.assertIn("only together: a batch ended with status 9", report)

    def test_a_wrong_result_is_shrunk(self):
        def is_large(program):
            if "function: on arrays" in program.constructs:  # The shrinker keeps such calls.
                return False
            sizes = program.used_sizes().values()
            has_scan = " <= i" in program.text() and program.schedule and not program.faults
            return has_scan and len(program.steps) >= 5 and min(sizes) > 5 and max(sizes) < 200

        program = first_program(is_large)
        self.assertIn("wrong result", self.fuzz("corrupt", program, 1, shrink=600))
        folder = self.keep / str(program.seed)
        lines = (folder / "program.hd").read_text().splitlines()
        small = [line for line in lines if not line.startswith("//")]
        self.assertLessEqual(len(small), 6, small)
        self.assertLess(len("".join(small)), len(program.text()) / 4, small)
        self.assertNotIn("schedule", "".join(small))
        self.assertIn(" <= i", "".join(small))
        self.assertLessEqual(np.prod([1, *self.sizes_in(lines[2])]), 10)

        # The saved commands run as they stand.
        commands = [shlex.split(line.removeprefix("//")) for line in lines[1:3]]
        for command in commands:
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

    def test_imported_files_are_saved_and_shrunk_away(self):
        program = first_program(lambda p: len(p.texts()) == 3 and not p.faults)
        folder = self.keep / str(program.seed)
        self.assertIn("searched/found.hd", self.fuzz("reject", program, 1))
        command = (folder / "program.hd").read_text().splitlines()[2].removeprefix("//")
        subprocess.run(shlex.split(command), cwd=folder, check=True, capture_output=True)
        self.assertNotIn("import", self.fuzz("reject", program, 1, shrink=600).split("\nConstr")[0])

    @staticmethod
    def sizes_in(command):
        pairs = itertools.pairwise(command.split())
        return [int(word.split("=")[1]) for option, word in pairs if option == "--size"]


if __name__ == "__main__":
    unittest.main()
