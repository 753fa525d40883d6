"""Runs one program on the interpreter and on the device under test, and judges the outcome."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from . import arrays, plans
from .files import SOURCE
from .program import Program

DIAGNOSTIC = re.compile(rf"{re.escape(SOURCE)}:(\d+)(?::\d+)?: error: (.*)")


@dataclass(frozen=True)
class Setup:
    heddle: Path
    device: str
    wrapper: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)  # For the device under test.
    timeout: float = 300
    architecture: str | None = None  # Of a GPU. The simulator takes each program's.
    only_plans: bool = False

    @property
    def runner(self) -> Path:
        """Built from runner.cpp."""
        return self.heddle.with_name("heddle-fuzz")

    def variants(self, program: Program) -> list[dict[str, str]]:
        """A missing barrier may show in only one of the simulator's thread orders."""
        if self.device != "sim":
            return [dict(self.environment)]
        common = {**self.environment, "HEDDLE_SIM_ARCH": program.architecture}
        return [{**common, "HEDDLE_SIM_ORDER": order} for order in ("forward", "reverse")]


class Failure(Exception):  # noqa: N818
    def __init__(self, kind: str, detail: str, environment: Mapping[str, str] | None = None):
        super().__init__(kind)
        self.kind = kind  # Stays the same while the program is shrunk.
        self.detail = detail
        self.environment = environment or {}


@dataclass
class Outcome:
    program: Program  # Without the schedule lines that were refused.
    failure: Failure | None = None
    refusals: list[str] = field(default_factory=list)
    kernels: list[plans.Kernel] = field(default_factory=list)


@dataclass(frozen=True)
class Exit:
    status: int
    output: str
    errors: str

    def diagnostics(self) -> list[tuple[int, str]]:
        return [(int(line), text) for line, text in DIAGNOSTIC.findall(self.errors)]

    def summary(self) -> str:
        lines = self.errors.strip().splitlines() or [""]
        telling = next((line for line in lines if "error" in line.lower()), lines[0])
        return gist(telling.split("error: ", 1)[-1])


def gist(message: str) -> str:
    """A message without the names and numbers that differ from one program to the next."""
    return re.sub(r"\b0x\w+|(?<!\w)-?\d+(,\d{3})*", "N", re.sub(r"'[^']*'", "'_'", message))[:120]


def source_arguments(program: Program) -> list[str]:
    """They name the files that `write_sources` makes."""
    entry = ["--entry", program.name] if program.layout.has_other_entry else []
    return [SOURCE, *entry, *program.files().search_arguments()]


def size_arguments(sizes: Mapping[str, int]) -> list[str]:
    return [word for name, value in sizes.items() for word in ("--size", f"{name}={value}")]


def run_arguments(program: Program) -> list[str]:
    """They name the files that `write_sources` and `write_inputs` make."""
    inputs = [f"{given.name}={given.name}.npy" for given in program.given_parameters()]
    arguments = [*source_arguments(program), *inputs, *size_arguments(program.given_sizes())]
    return arguments + (["--symbolic"] if program.is_symbolic else [])


def write_sources(program: Program, folder: Path) -> None:
    for path, text in program.texts().items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)


def write_inputs(program: Program, folder: Path) -> None:
    for parameter in program.given_parameters():
        np.save(folder / f"{parameter.name}.npy", arrays.make_input(program, parameter))


def start(
    command: list[str], folder: Path, environment: Mapping[str, str], timeout: float, where: str
) -> Exit:
    """Gives status 0, or 1 with a message; all else is a failure."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,  # So that a wrapper's children can be stopped with it.
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise Failure(f"{where} timed out", f"after {timeout} s") from None
    # compute-sanitizer hides the status of a program that stops before its first CUDA call.
    is_masked = (
        command[0].endswith("compute-sanitizer")
        and process.returncode in (0, 255)
        and re.search(r"\.hd:\d+:\d+: error: ", errors)
    )
    ended = Exit(1 if is_masked else process.returncode, output, errors)
    if ended.status == 0 or (ended.status == 1 and "error: " in errors):
        return ended
    raise Failure(f"{where} ended with status {ended.status}: {ended.summary()}", errors + output)


class Trial:
    """Its two steps leave a failure in the outcome."""

    def __init__(self, setup: Setup, program: Program, folder: Path) -> None:
        self.setup = setup
        self.folder = folder
        self.outcome = Outcome(program)
        self.oracle = Exit(0, "", "")

    @property
    def program(self) -> Program:
        return self.outcome.program

    def prepare(self) -> bool:
        """Does all that needs no device. Says whether the device is to run the program."""
        try:
            if not self.setup.only_plans:
                write_inputs(self.program, self.folder)
                self.oracle = self._run_oracle()
            if self.setup.device != "cpu":
                self._plan()
        except Failure as failure:
            self.outcome.failure = failure
        return not self.outcome.failure and not self.setup.only_plans

    def judge(self, first: Exit | None = None) -> None:
        """`first` is how the run of the first variant ended, if that has been done."""
        for environment in self.setup.variants(self.program):
            try:
                if first is None or self._drop_refused_lines(first):
                    first = self._run_device(environment)
                self._compare(self.oracle, first)
                first = None
            except Failure as failure:
                failure.environment = environment
                self.outcome.failure = failure
                return

    def device_command(self) -> list[str]:
        write_sources(self.program, self.folder)
        return self._run_command(self.setup.device, "actual")

    def _start(self, command: list[str], environment: Mapping[str, str], where: str) -> Exit:
        return start(command, self.folder, environment, self.setup.timeout, where)

    def _run_command(self, device: str, prefix: str) -> list[str]:
        command = [str(self.setup.heddle), "run", *run_arguments(self.program)]
        for result in self.program.results():
            path = f"{prefix}.{result.name}.npy"
            (self.folder / path).unlink(missing_ok=True)
            command += ["-o", f"{self.program.outer_name(result)}={path}"]
        return [*command, "--device", device]

    def _load(self, prefix: str, name: str) -> arrays.Array:
        try:
            loaded: arrays.Array = np.load(self.folder / f"{prefix}.{name}.npy")
        except (OSError, ValueError, EOFError) as error:
            raise Failure("a result is missing", f"'{name}': {error}") from None
        return loaded

    def _run_oracle(self) -> Exit:
        write_sources(replace(self.program, schedule=()), self.folder)
        oracle = self._start(self._run_command("cpu", "expected"), {}, "the interpreter")
        if oracle.status != 0:
            command = [str(self.setup.heddle), "check", *source_arguments(self.program)]
            check = self._start(command, {}, "check")
            if check.status != 0:
                raise Failure(f"the program was rejected: {check.summary()}", check.errors)
            if not self.program.faults:
                raise Failure(f"the interpreter faulted: {oracle.summary()}", oracle.errors)
            return oracle
        if self.program.faults:
            raise Failure("the interpreter missed the fault", "")
        for result in self.program.results():
            if wrong := arrays.contradiction(result.facts, self._load("expected", result.name)):
                raise Failure(
                    "the interpreter gave an impossible value", f"'{result.name}' {wrong}"
                )
        return oracle

    def _run_device(self, environment: Mapping[str, str]) -> Exit:
        while True:
            command = [*self.setup.wrapper, *self.device_command()]
            ended = self._start(command, environment, "the device")
            if ended.status == 0 or not self._drop_refused_lines(ended):
                return ended

    def _drop_refused_lines(self, ended: Exit) -> bool:
        head = self.program.functions_text().count("\n") + 1
        refused = {line - head: text for line, text in ended.diagnostics() if line >= head}
        schedule = self.program.schedule
        kept = [line for at, line in enumerate(schedule, 1) if not refused.keys() & {0, at}]
        self.outcome.refusals += [gist(text) for text in refused.values()]
        self.outcome.program = replace(self.program, schedule=tuple(kept))
        return len(kept) < len(schedule)

    def _compare(self, oracle: Exit, device: Exit) -> None:
        if oracle.status != 0:
            if device.status == 0:
                raise Failure("the device missed the fault", oracle.errors)
            lines = [[line for line, _ in ended.diagnostics()] for ended in (oracle, device)]
            if lines[0] != lines[1]:
                raise Failure("the device reported another error", oracle.errors + device.errors)
            return
        if device.status != 0:
            raise Failure(f"only the device failed: {device.summary()}", device.errors)
        for result in self.program.results():
            expected, actual = (
                self._load("expected", result.name),
                self._load("actual", result.name),
            )
            if wrong := arrays.difference(result.facts, expected, actual):
                raise Failure("wrong result", f"'{result.name}' {wrong}")

    def _plan(self) -> None:
        """Also drops the lines that are refused, which would each cost a start of the device."""
        planner = self.setup.heddle if self.program.is_symbolic else self.setup.runner
        command = [str(planner), "emit", *source_arguments(self.program), "--stage", "plan"]
        command += ["--arch", self.setup.architecture or self.program.architecture]
        if not self.program.is_symbolic:
            command += size_arguments(self.program.used_sizes())
        while True:
            write_sources(self.program, self.folder)
            plan = self._start(command, {}, "the planner")
            if plan.status == 0 or not self._drop_refused_lines(plan):
                break
        if plan.status != 0 and not self.program.faults:
            raise Failure(f"the planner failed: {plan.summary()}", plan.errors)
        self.outcome.kernels = plans.kernels_of(plan.output)


def run_trial(setup: Setup, program: Program) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="heddle-fuzz-") as folder:
        trial = Trial(setup, program, Path(folder))
        if trial.prepare():
            trial.judge()
        return trial.outcome
