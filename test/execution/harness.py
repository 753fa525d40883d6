"""Runs Heddle programs on each device under test, and compares their results with expected ones.

    Program("fn twice(x: f32[n]) = 2 * x;").on(x=[1, 2]).gives(result=[2, 4])

HEDDLE                The binary.
HEDDLE_TEST_DEVICES   Such as `cpu,sim`. The simulator runs twice: the kernels for the sizes at
                      hand, then those for any sizes, with its threads in reverse order.
HEDDLE_TEST_WRAPPER   Words to put before each command: `compute-sanitizer --error-exitcode 9`.
"""

import atexit
import json
import os
import re
import shlex
import subprocess
import tempfile
import textwrap
import unittest
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest import mock

import numpy as np

from gpu_runner import GpuRunner
from values import Bits, Close, mismatch, type_name

ROOT = Path(__file__).resolve().parents[2]
HEDDLE = Path(os.environ.get("HEDDLE", ROOT / "build" / "bin" / "heddle")).resolve()
WRAPPER = shlex.split(os.environ.get("HEDDLE_TEST_WRAPPER", ""))
DEVICES = os.environ.get("HEDDLE_TEST_DEVICES", "cpu,sim").split(",")

# Stops a run that would never end. No case comes near it.
PATIENCE_SECONDS = 120

# Kernels for any sizes may give a whole block to each short row, which takes minutes to simulate.
LONGEST_SYMBOLIC_AXIS = 512

GPU_RUNNER = GpuRunner([*WRAPPER, HEDDLE.with_name("heddle-fuzz"), "serve"], PATIENCE_SECONDS)
atexit.register(GPU_RUNNER.close)

__unittest = True  # Tracebacks end at the failing case, not in this file.


def gpu_only(test):
    """Marks a case that is too large for the interpreter and the simulator."""
    gpus = [device for device in DEVICES if device.startswith("gpu")]
    return unittest.skipUnless(gpus, "needs a GPU")(mock.patch(f"{__name__}.DEVICES", gpus)(test))


class Program:
    """A source, the files that it imports, and the warning that it deserves, if any."""

    def __init__(self, source, *, options=(), files=None, warning=None):
        self.source = textwrap.dedent(source).strip() + "\n"
        self.options = options
        self.files = {"case.hd": self.source, **(files or {})}
        self.warning = warning

    def on(self, /, **inputs):
        """Arrays and lists go through .npy files; Python's numbers are typed out."""
        return Call(self, inputs)

    def gives(self, /, **expected):
        self.on().gives(**expected)

    def place_of(self, code):
        """`FILE:LINE` of the one line that holds `code`."""
        (place,) = [
            f"{name}:{number}"
            for name, text in self.files.items()
            for number, line in enumerate(text.splitlines(), start=1)
            if code in line
        ]
        return place


@dataclass(frozen=True)
class Call:
    """A program with its inputs. Nothing runs before an outcome is expected of it."""

    program: Program
    inputs: dict
    sizes: dict = field(default_factory=dict)
    lines: tuple = ()
    options: tuple = ()
    schedule: str = ""
    tries_symbolic: bool = True
    plan_lines: tuple = ()

    def sized(self, /, **sizes):
        """Gives a shape to inputs that are one number."""
        return replace(self, sizes=sizes)

    def with_options(self, *words):
        """Adds words to the command line."""
        return replace(self, options=(*self.options, *words))

    def scheduled(self, lines):
        """Gives these lines, through `--schedule`, to the source's last function."""
        function = re.findall(r"^fn (\w+)", self.program.source, re.MULTILINE)[-1]
        return replace(self, schedule=f"schedule {function} {{ {lines} }}\n")

    def only_for_these_sizes(self):
        """For a schedule that kernels for any sizes cannot obey, or a plan that they lack."""
        return replace(self, tries_symbolic=False)

    def only_for_any_sizes(self):
        """Runs only the kernels for any sizes, so that a sweep over sizes compiles once."""
        return self.with_options("--symbolic").only_for_these_sizes()

    def planned(self, *patterns):
        """Expects each pattern in the plan that `emit` makes for sm_90, the simulator's GPU."""
        return replace(self, plan_lines=(*self.plan_lines, *patterns))

    def printing(self, lines):
        """Expects these lines from `print`, in any order and perhaps repeated."""
        return replace(self, lines=tuple(lines))

    def gives(self, /, **expected):
        """Expects exactly these results, unless one is a `Close`, `Between` or `Bits`."""

        def problems(run, folder):
            if run.returncode != 0:
                yield f"exit status {run.returncode}\n{run.stdout}{run.stderr}"
                return
            yield from self._problems_with_text(run)
            for number, (name, value) in enumerate(expected.items()):
                if problem := mismatch(np.load(folder / f"result{number}.npy"), value):
                    yield f"{name}: {problem}"

        self._check(list(expected), problems)

    def faults(self, message, *, at):
        """Expects an error that matches the pattern `message`, on the line that holds `at`."""
        place = re.escape(self.program.place_of(at))
        pattern = rf"^\S*{place}:\d+: error: {message}$"

        def problems(run, _folder):
            if run.returncode != 1 or not re.search(pattern, run.stderr, re.MULTILINE):
                yield f"wanted status 1 and {pattern}\ngot status {run.returncode}\n{run.stderr}"
            if printed_lines(run):
                yield f"a run that failed printed results:\n{run.stdout}"

        self._check([], problems)

    def is_repeatable(self, result):
        """Expects the same bits from each run on one device, whatever the order of its threads."""
        first = {}

        def problems(run, folder):
            if run.returncode != 0:
                yield f"exit status {run.returncode}\n{run.stderr}"
                return
            device, value = run.args[-1], np.load(folder / "result0.npy")
            if problem := mismatch(value, first.setdefault(device, Bits(value))):
                yield f"{result} changed between runs: {problem}"

        # The kernels for any sizes may group a sum differently.
        for _ in range(2):
            self.only_for_these_sizes()._check([result], problems)

    def launched_kernels(self):
        """Their names. Unlike the plan from `emit`, a run knows that its arrays are aligned."""
        device = next((device for device in DEVICES if device != "cpu"), "sim")
        with tempfile.TemporaryDirectory(prefix="heddle-") as name:
            command = self._prepare(Path(name), [])[len(WRAPPER) :]
            command[1] = "profile"
            run = execute([*command, "--json", "--device", device], name, {})
        if run.returncode != 0:
            raise AssertionError(f"exit status {run.returncode}\n{run.stderr}")
        return {kernel["name"].split()[0] for kernel in json.loads(run.stdout)["kernels"]}

    def _suits_symbolic(self):
        shapes = [shape for shape in map(np.shape, self.inputs.values()) if len(shape) > 1]
        return self.tries_symbolic and all(max(shape) <= LONGEST_SYMBOLIC_AXIS for shape in shapes)

    def _problems_with_text(self, run):
        # A result that the case forgot is printed, so this finds those too.
        if printed_lines(run) != set(self.lines):
            yield f"wanted the lines {list(self.lines)}, got:\n{run.stdout}"
        warning = self.program.warning
        if (warning not in run.stderr) if warning else run.stderr:
            yield f"wanted the warning {warning!r}, got:\n{run.stderr}"

    def _problems_with_plan(self, folder):
        if not self.plan_lines:
            return
        command = [str(HEDDLE), "emit", "case.hd", "--stage=plan", "--arch=sm_90"]
        command += [*self.program.options, *(word for word in self.options if word != "--symbolic")]
        if self.schedule:
            command.append("--schedule=schedule.hd")
        if "--symbolic" not in self.options:
            command += [f"--size={name}={size}" for name, size in self._all_sizes().items()]
        run = execute(command, folder, {})
        kernels = run.stdout.partition("\n\n")[0]
        for pattern in self.plan_lines:
            if not re.search(pattern, kernels, re.MULTILINE):
                yield f"the plan lacks {pattern!r}:\n{kernels}{run.stderr}"

    def _all_sizes(self):
        """Those of the source's last function."""
        header = re.split(r"^fn ", self.program.source, flags=re.MULTILINE)[-1]
        parameters = header.partition(")")[0]
        return self.sizes | {
            size.strip(): extent
            for name, shape in re.findall(r"(\w+): \w+\[(.*?)\]", parameters)
            for size, extent in zip(shape.split(","), np.shape(self.inputs[name]), strict=False)
            if size.strip().isidentifier()
        }

    def _check(self, results, problems):
        report = []
        with tempfile.TemporaryDirectory(prefix="heddle-") as name:
            folder = Path(name)
            command = self._prepare(folder, results)
            report += self._problems_with_plan(folder)
            for label, words, environment in targets(self._suits_symbolic()):
                run = execute([*command, *words], folder, environment)
                report += [f"[{label}] {problem}" for problem in problems(run, folder)]
                for file in folder.glob("result*.npy"):
                    file.unlink()
        if report:
            shapes = {name: np.shape(value) or value for name, value in self.inputs.items()}
            case = " ".join([f"with {shapes}", *self.options, "in"])
            raise AssertionError(
                "\n".join(["", *report, case, self.program.source + self.schedule])
            )

    def _prepare(self, folder, results):
        """Writes the sources and inputs into `folder`, and gives the command that runs them."""
        for name, text in self.program.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        command = [*WRAPPER, str(HEDDLE), "run", "case.hd", *self.program.options, *self.options]
        if self.schedule:
            (folder / "schedule.hd").write_text(self.schedule, encoding="utf-8")
            command.append("--schedule=schedule.hd")
        for number, (name, value) in enumerate(self.inputs.items()):
            if type(value) in (bool, int, float):
                command.append(f"{name}={str(value).lower()}")
            else:
                np.save(folder / f"input{number}.npy", value)
                command.append(f"{name}=input{number}.npy")
        for name, size in self.sizes.items():
            command += ["--size", f"{name}={size}"]
        for number, name in enumerate(results):
            command += ["-o", f"{name}=result{number}.npy"]
        return command


class Expressions:
    """Checks a table of expressions in one run. Each result is declared like its expected value.

    Expressions("x: i32[n]", x=x).equal({"x + 1": x + 1, "sum(x)": x.sum()})
    """

    def __init__(self, parameters="", /, **inputs):
        self.parameters = parameters
        self.inputs = inputs

    def equal(self, table):
        results = {f"r{number}": value for number, value in enumerate(table.values())}
        declared = ",\n  ".join(f"{name}: {self._type(value)}" for name, value in results.items())
        body = "".join(f"  r{number} = {text};\n" for number, text in enumerate(table))
        source = f"fn table({self.parameters}) -> (\n  {declared}) {{\n{body}}}"
        Program(source).on(**self.inputs).gives(**results)

    def _type(self, expected):
        value = np.asarray(getattr(expected, "value", expected))
        element = expected.declared if isinstance(expected, Close) else type_name(value.dtype)
        names = self._size_names()
        extents = [names.get(extent, str(extent)) for extent in value.shape]
        return f"{element}[{', '.join(extents)}]" if extents else element

    def _size_names(self):
        return {
            extent: size.strip()
            for name, shape in re.findall(r"(\w+): \w+\[(.*?)\]", self.parameters)
            for size, extent in zip(shape.split(","), np.shape(self.inputs[name]), strict=True)
        }


class ScheduleTest(unittest.TestCase):
    def check(self, workload, *schedules):
        """A workload is a call and its result `out`, which no schedule may change."""
        call, out = workload
        for lines in schedules:
            with self.subTest(lines):
                call.scheduled(lines).gives(out=out)


def targets(tries_symbolic):
    """Each way to run a program: its label, its last words and what it adds to the environment."""
    for device in DEVICES:
        words = ["--device", device]
        if device != "sim":
            yield device, words, {}
            continue
        yield "sim, forward", words, {"HEDDLE_SIM_ORDER": "forward"}
        if tries_symbolic:
            # These kernels fill the GPU whatever the sizes, so a small one is quicker to simulate.
            small_gpu = {"HEDDLE_SIM_ORDER": "reverse", "HEDDLE_SIM_ARCH": "sm_87"}
            yield "sim, reverse, symbolic, sm_87", ["--symbolic", *words], small_gpu
        else:
            yield "sim, reverse", words, {"HEDDLE_SIM_ORDER": "reverse"}


def execute(command, folder, environment):
    if "run" in command and command[-2] == "--device" and command[-1].startswith("gpu"):
        return GPU_RUNNER.run(command[len(WRAPPER) :], folder)
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE_SECONDS,
        check=False,
    )


def output_of(*command):
    """Of a command that must succeed."""
    run = execute(command, None, {})
    if run.returncode != 0:
        raise AssertionError(f"{command} gave status {run.returncode}:\n{run.stderr}")
    return run.stdout


def printed_lines(run):
    """Standard output, without compute-sanitizer's own lines."""
    return {line for line in run.stdout.splitlines() if not line.startswith("=========")}
