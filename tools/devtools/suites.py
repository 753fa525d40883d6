"""Finds and runs the test suites: all of them, or those that a GPU host can run."""

import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from devtools.build import Build
from devtools.process import ROOT, DevError, output_of, succeeds
from devtools.runner import (
    Job,
    Outcome,
    Tally,
    count_googletest,
    count_unittest,
    print_summary,
    run_jobs,
    total,
)

TEST_DIR = ROOT / "test"


def ctest_entries(build: Build) -> dict[str, Any]:
    listing = json.loads(output_of("ctest", "--test-dir", build.folder, "--show-only=json-v1"))
    return {test["name"]: test for test in listing["tests"]}


def environment_for(build: Build) -> dict[str, str]:
    """Matches what test/lit.cfg.py sets."""
    return {
        "HEDDLE": str(build.heddle),
        "HEDDLE_CACHE_DIR": str(build.folder / "kernel-cache"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(TEST_DIR), os.environ.get("PYTHONPATH")])),
    }


def unit_jobs(build: Build) -> list[Job]:
    jobs = []
    for name, test in ctest_entries(build).items():
        if name == "lit":
            continue
        properties = {entry["name"]: entry["value"] for entry in test["properties"]}
        own_variables = dict(entry.split("=", 1) for entry in properties.get("ENVIRONMENT", []))
        environment = environment_for(build) | own_variables
        folder = Path(properties["WORKING_DIRECTORY"])
        jobs.append(Job(f"unit/{name}", test["command"], folder, environment, count_googletest))
    if not jobs:
        raise DevError("CMake left out the unit tests; its messages above say why")
    return jobs


def gpu_execution_jobs(build: Build) -> list[Job]:
    environment = environment_for(build) | {"HEDDLE_TEST_DEVICES": "gpu"}
    return [
        Job(
            f"execution/{module.name}",
            [sys.executable, str(module)],
            build.folder / "test",
            environment,
            count_unittest,
        )
        for module in sorted(TEST_DIR.glob("execution/test_*.py"))
    ]


def run_lit(build: Build, command: Sequence[str]) -> Outcome:
    report = build.folder / "test" / "lit-results.json"
    report.unlink(missing_ok=True)
    start = time.monotonic()
    succeeded = succeeds(*command, "--output", report)

    tests = json.loads(report.read_text())["tests"] if report.exists() else []
    passed = sum(test["code"] in ("PASS", "XFAIL") for test in tests)
    skipped = sum(test["code"] in ("UNSUPPORTED", "EXCLUDED") for test in tests)
    failed = max(len(tests) - passed - skipped, 0 if succeeded else 1)
    return Outcome("lit", Tally(passed, failed, skipped), time.monotonic() - start)


def run_all_tests(build: Build, timeout: float) -> bool:
    lit = ctest_entries(build).get("lit")
    if not lit:
        raise DevError("CMake left out the lit tests; its messages above say why")
    outcomes = [*run_jobs(unit_jobs(build), timeout), run_lit(build, lit["command"])]
    print_summary(outcomes)
    return total(outcomes).failed == 0


def run_gpu_tests(build: Build, words: Sequence[str], timeout: float) -> bool:
    if not json.loads(output_of(build.heddle, "devices", "--json") or "[]"):
        raise DevError("`heddle devices` lists no GPU")
    jobs = [*gpu_execution_jobs(build), *unit_jobs(build)]
    for word in words:
        if not any(word in job.name for job in jobs):
            raise DevError(f"no test program has '{word}' in its name")
    chosen = [job for job in jobs if not words or any(word in job.name for word in words)]
    outcomes = run_jobs(chosen, timeout)
    print_summary(outcomes)
    return total(outcomes).failed == 0
