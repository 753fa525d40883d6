"""Checks the generated kernels against the interpreter, on random programs."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .generate import generate
from .program import Program
from .report import Coverage, save_failure
from .shrink import shrink
from .trial import Failure, Outcome, Setup, run_trial

BUILD = Path(__file__).resolve().parents[2] / "build"
SANITIZER_STATUS = 86  # Their default, 1, is also that of a fault in the program.


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/fuzz", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="of the first program; the others count up (0)")
    add("--count", type=int, default=100, help="how many programs (100)")
    add("--device", default="sim", help="sim (the default), gpu, gpu:N or cpu")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="programs at once")
    add("--heddle", default=str(BUILD / "bin" / "heddle"), metavar="PATH", help="the binary")
    add("--keep", type=Path, default=BUILD / "fuzz", metavar="FOLDER", help="for failures")
    add("--no-schedules", action="store_true", help="leave every choice to the compiler")
    add("--wrapper", default="", metavar="WORDS", help="a command to run heddle under")
    add("--sanitize", action="store_true", help="build the simulated kernels with ASan and UBSan")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for each run (300)")
    add("--shrink", type=float, default=120, metavar="SECONDS", help="for each kind of failure")
    add("--print", action="store_true", help="only print the programs")
    options = parser.parse_args()
    if options.seed < 0 or options.count < 1 or options.jobs < 1:
        parser.error("--count and --jobs start at 1, and --seed at 0")
    if options.device not in ("sim", "cpu") and options.device.split(":")[0] != "gpu":
        parser.error("--device is sim, gpu, gpu:N or cpu")
    if options.sanitize and options.device != "sim":
        parser.error("--sanitize is for --device sim; on a GPU, use --wrapper")
    return options


def find_program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        sys.exit(f"tools/fuzz: '{name}' is not a program")
    return Path(found).absolute()


def sanitizer_environment(heddle: Path) -> dict[str, str]:
    """A `heddle` without ASan can still load kernels with it, if the runtime is loaded first."""
    flags = "-g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
    environment = {
        "HEDDLE_SIM_FLAGS": f"{os.environ.get('HEDDLE_SIM_FLAGS', '')} {flags}".strip(),
        "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:detect_leaks=0",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
    }
    if b"__asan_init" in heddle.read_bytes():
        return environment
    compiler = find_program(os.environ.get("HEDDLE_SIM_CXX", "c++"))
    query = [str(compiler), "-print-file-name=libasan.so"]
    runtime = subprocess.check_output(query, text=True).strip()
    if not Path(runtime).is_file():
        sys.exit(f"tools/fuzz: {compiler} has no libasan.so, which --sanitize needs")
    return {**environment, "HEDDLE_SIM_CXX": str(compiler), "LD_PRELOAD": runtime}


def make_setup(options: argparse.Namespace) -> Setup:
    heddle = find_program(options.heddle)
    wrapper = shlex.split(options.wrapper)
    if wrapper:
        wrapper[0] = str(find_program(wrapper[0]))
    environment = sanitizer_environment(heddle) if options.sanitize else {}
    return Setup(heddle, options.device, tuple(wrapper), environment, options.timeout)


def shrink_and_save(
    setup: Setup, program: Program, failure: Failure, options: argparse.Namespace
) -> str:
    def still_fails(candidate: Program) -> bool:
        nonlocal failure
        outcome = run_trial(setup, candidate)
        if not outcome.failure or outcome.failure.kind != failure.kind or outcome.refusals:
            return False
        failure = outcome.failure
        return True

    small = shrink(program, still_fails, options.shrink)
    path = save_failure(setup, small, failure, options.keep / str(program.seed))
    return f"\n{path}\n{path.read_text()}"


def fuzz(options: argparse.Namespace, setup: Setup, pool: ThreadPoolExecutor) -> bool:
    def attempt(seed: int) -> Outcome:
        return run_trial(setup, draw(options, seed))

    coverage = Coverage()
    failures: dict[str, list[tuple[Program, Failure]]] = {}
    for outcome in pool.map(attempt, seeds(options)):
        coverage.add(outcome)
        if outcome.failure:
            print(f"FAIL seed {outcome.program.seed}: {outcome.failure.kind}")
            failures.setdefault(outcome.failure.kind, []).append((outcome.program, outcome.failure))

    # Failures of one kind often have one cause, so only the shortest program of each is shrunk.
    reports = []
    for alike in failures.values():
        shortest, *others = sorted(alike, key=lambda case: len(case[0].text()))
        reports.append(pool.submit(shrink_and_save, setup, *shortest, options))
        for program, failure in others:
            save_failure(setup, program, failure, options.keep / str(program.seed))
    for report in reports:
        print(report.result())

    failed = sum(map(len, failures.values()))
    print(coverage)
    print(f"\n{options.count - failed} of {options.count} programs agree on {setup.device}")
    return failed == 0


def seeds(options: argparse.Namespace) -> range:
    return range(options.seed, options.seed + options.count)


def draw(options: argparse.Namespace, seed: int) -> Program:
    # Managed memory can exhaust a GPU's host, so it is drawn only for the simulator.
    return generate(seed, schedules=not options.no_schedules, allow_managed=options.device == "sim")


def main() -> int:
    options = parse_options()
    if options.print:
        for seed in seeds(options):
            program = draw(options, seed)
            print(f"// Seed {seed}, sizes {program.used_sizes()}\n{program.text()}")
        return 0
    setup = make_setup(options)
    with tempfile.TemporaryDirectory(prefix="heddle-fuzz-cache-") as cache:
        os.environ.setdefault("HEDDLE_CACHE_DIR", cache)  # Nobody needs these kernels again.
        pool = ThreadPoolExecutor(options.jobs)
        try:
            return 0 if fuzz(options, setup, pool) else 1
        finally:
            pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    sys.exit(main())
