"""Runs test programs in parallel, and counts the cases in each."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from devtools.process import CORES


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    count: Callable[[str], Tally]
    """Reads the program's output."""


@dataclass(frozen=True)
class Outcome:
    name: str
    tally: Tally
    seconds: float


def total(outcomes: Iterable[Outcome]) -> Tally:
    tallies = [outcome.tally for outcome in outcomes]
    return Tally(
        passed=sum(tally.passed for tally in tallies),
        failed=sum(tally.failed for tally in tallies),
        skipped=sum(tally.skipped for tally in tallies),
    )


def last_number(pattern: str, output: str) -> int:
    numbers = re.findall(pattern, output, re.MULTILINE)
    return int(numbers[-1]) if numbers else 0


def count_googletest(output: str) -> Tally:
    return Tally(
        passed=last_number(r"^\[  PASSED  \] (\d+) test", output),
        failed=last_number(r"^\[  FAILED  \] (\d+) test", output),
        skipped=last_number(r"^\[  SKIPPED \] (\d+) test", output),
    )


def count_unittest(output: str) -> Tally:
    def stated(kind: str) -> int:
        return last_number(rf"^(?:OK|FAILED) \((?:.*, )?{kind}=(\d+)", output)

    ran = last_number(r"^Ran (\d+) tests? in ", output)
    failed, skipped = stated("failures") + stated("errors"), stated("skipped")
    # Subtests count towards failures and skips, but not towards the number run.
    return Tally(max(ran - failed - skipped, 0), failed, skipped)


def run_job(job: Job, timeout: float) -> Outcome:
    start = time.monotonic()
    # Unlike Python's own timeout, this also ends whatever the test started, such as a hung kernel.
    process = subprocess.run(
        ["timeout", "--verbose", "--kill-after=5", str(timeout), *job.command],
        cwd=job.folder,
        env={**os.environ, **job.environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    output = process.stdout
    tally = job.count(output)
    # A program that crashed, or ran nothing, has failed whatever it counted.
    if process.returncode != 0 or tally == Tally():
        tally = replace(tally, failed=max(tally.failed, 1))
    if tally.failed:
        print(f"\n===== {job.name} failed (exit status {process.returncode}) =====\n{output}")
    seconds = time.monotonic() - start
    # As each ends, so that a run that is cut short still shows how far it came.
    print(f"{job.name}: {'failed' if tally.failed else 'done'} in {seconds:.0f} s", flush=True)
    return Outcome(job.name, tally, seconds)


def run_jobs(jobs: Sequence[Job], timeout: float) -> list[Outcome]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda job: run_job(job, timeout), jobs))


def print_summary(outcomes: Sequence[Outcome]) -> None:
    width = max(len(outcome.name) for outcome in outcomes)
    print(f"\n{'':{width}}  passed  failed  skipped  seconds")
    for outcome in outcomes:
        tally = outcome.tally
        counts = f"{tally.passed:6}  {tally.failed:6}  {tally.skipped:7}"
        print(f"{outcome.name:{width}}  {counts}  {outcome.seconds:7.1f}")
    print(total(outcomes))
