"""Checks the generated kernels against the interpreter, on random programs."""

import argparse
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import plant
from .batches import run_batch
from .generate import BY_NAME, generate
from .program import Program
from .report import Coverage, save_failure
from .shrink import shrink
from .trial import Failure, Outcome, Setup, run_trial

BUILD = Path(__file__).resolve().parents[2] / "build"
GPU_BATCH = 16
IMPORTER = "heddle-import"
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
    add("--no-headers", action="store_true", help="import no C++ header, as without the importer")
    add(
        "--only",
        action="append",
        choices=list(BY_NAME),
        default=[],
        metavar="NAME",
        help="make each program of just this function of STEPS or PIPELINES; may repeat",
    )
    add("--wrapper", default="", metavar="WORDS", help="a command to run heddle under")
    add("--sanitize", action="store_true", help="build the simulated kernels with ASan and UBSan")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for each run (300)")
    add("--shrink", type=float, default=120, metavar="SECONDS", help="for each kind of failure")
    add(
        "--batch", type=int, metavar="N", help=f"programs in a process ({GPU_BATCH} on a GPU, or 1)"
    )
    add("--plant", choices=list(plant.DEFECTS), help="a defect for the simulated kernels")
    add("--plan", action="store_true", help="only plan the programs, to see what they reach")
    add("--print", action="store_true", help="only print the programs")
    options = parser.parse_args()
    options.headers = not options.no_headers and has_importer(options.heddle)
    if options.batch is None:
        options.batch = GPU_BATCH if options.device.startswith("gpu") else 1
    if options.seed < 0 or min(options.count, options.jobs, options.batch) < 1:
        parser.error("--count, --jobs and --batch start at 1, and --seed at 0")
    if options.device not in ("sim", "cpu") and options.device.split(":")[0] != "gpu":
        parser.error("--device is sim, gpu, gpu:N or cpu")
    if options.sanitize and options.device != "sim":
        parser.error("--sanitize is for --device sim; on a GPU, use --wrapper")
    if options.plant and options.device != "sim":
        parser.error("--plant is for --device sim")
    return options


def has_importer(heddle: str) -> bool:
    """Looks where `heddle` does."""
    if chosen := os.environ.get("HEDDLE_IMPORTER"):
        return shutil.which(chosen) is not None
    beside = Path(shutil.which(heddle) or heddle).resolve().parent / IMPORTER
    return any(map(shutil.which, (str(beside), IMPORTER)))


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


def planting_environment(defect: str, environment: dict[str, str]) -> dict[str, str]:
    given = {**os.environ, **environment}
    compiler = find_program(given.get("HEDDLE_SIM_CXX", "c++"))
    flags = f"{given.get('HEDDLE_SIM_FLAGS', '')} {defect} {compiler}".strip()
    return {"HEDDLE_SIM_CXX": plant.__file__, "HEDDLE_SIM_FLAGS": flags}


def gpu_architecture(heddle: Path, device: str) -> str:
    gpus = json.loads(subprocess.check_output([heddle, "devices", "--json"]))
    capabilities = {str(gpu["ordinal"]): gpu["capability"] for gpu in gpus}
    ordinal = device.partition(":")[2] or "0"
    if ordinal not in capabilities:
        sys.exit(f"tools/fuzz: there is no GPU {ordinal}; see `heddle devices`")
    return f"sm_{capabilities[ordinal]}"


def make_setup(options: argparse.Namespace) -> Setup:
    heddle = find_program(options.heddle)
    wrapper = shlex.split(options.wrapper)
    if wrapper:
        wrapper[0] = str(find_program(wrapper[0]))
    environment = sanitizer_environment(heddle) if options.sanitize else {}
    if options.plant:
        environment |= planting_environment(options.plant, environment)
    is_gpu = options.device.startswith("gpu")
    setup = Setup(
        heddle,
        options.device,
        tuple(wrapper),
        environment,
        options.timeout,
        architecture=gpu_architecture(heddle, options.device) if is_gpu else None,
        only_plans=options.plan,
    )
    if not setup.runner.is_file():
        sys.exit(f"tools/fuzz: there is no {setup.runner}; build the target {setup.runner.name}")
    return setup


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
    return "".join(
        f"\n{file}\n{file.read_text()}" for file in map(path.parent.joinpath, small.texts())
    )


def fuzz(options: argparse.Namespace, setup: Setup, pool: ThreadPoolExecutor) -> bool:
    def attempt(batch: range) -> list[Outcome]:
        programs = [draw(options, seed) for seed in batch]
        return run_batch(setup, programs) if len(batch) > 1 else [run_trial(setup, *programs)]

    size = min(options.batch, -(-options.count // options.jobs))  # So that no job stays idle.
    batches = [seeds(options)[at : at + size] for at in range(0, options.count, size)]
    coverage = Coverage(
        allows_managed=options.device == "sim",
        allows_headers=options.headers,
        has_run=not options.plan,
    )
    failures: dict[str, list[tuple[Program, Failure]]] = {}
    for outcome in itertools.chain.from_iterable(pool.map(attempt, batches)):
        coverage.add(outcome)
        if outcome.failure:
            print(f"FAIL seed {outcome.program.seed}: {outcome.failure.kind}")
            failures.setdefault(outcome.failure.kind, []).append((outcome.program, outcome.failure))

    # Failures of one kind often have one cause, so only the shortest program of each is shrunk.
    reports = []
    for alike in failures.values():
        shortest, *others = sorted(alike, key=lambda case: len(case[0].listing()))
        reports.append(pool.submit(shrink_and_save, setup, *shortest, options))
        for program, failure in others:
            save_failure(setup, program, failure, options.keep / str(program.seed))
    for report in reports:
        print(report.result())

    failed = sum(map(len, failures.values()))
    print(coverage)
    verdict = "were planned, and none was run" if options.plan else f"agree on {setup.device}"
    print(f"\n{options.count - failed} of {options.count} programs {verdict}")
    return failed == 0


def seeds(options: argparse.Namespace) -> range:
    return range(options.seed, options.seed + options.count)


def draw(options: argparse.Namespace, seed: int) -> Program:
    # Managed memory can exhaust a GPU's host, so it is drawn only for the simulator.
    return generate(
        seed,
        schedules=not options.no_schedules,
        allow_managed=options.device == "sim",
        allow_headers=options.headers,
        only=options.only,
    )


def main() -> int:
    options = parse_options()
    if options.print:
        for seed in seeds(options):
            program = draw(options, seed)
            print(f"// Seed {seed}, sizes {program.used_sizes()}\n{program.listing()}")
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
