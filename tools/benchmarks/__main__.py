"""Times Heddle beside its fastest peers on this machine's GPU, and checks its results."""

import argparse
import contextlib
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from devtools.build import Build
from devtools.process import CORES, DevError

try:
    from benchmarks import cub, libraries, report
    from benchmarks.chart import write_chart
    from benchmarks.measure import Settings, measure_machine, measure_workload
    from benchmarks.results import Row
    from benchmarks.worker import Worker, WorkerError
    from benchmarks.workloads import WORKLOADS
except ModuleNotFoundError as missing:
    sys.exit(f"tools/bench needs PyTorch, JAX, NumPy and Matplotlib: {missing}")

PEER_SECONDS = 120
"""For compiling and timing the peers of one workload."""
SCRATCH_BYTES = 8 * 2**30
"""Ample for the files of any one workload."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(WORKLOADS)}")
    add("--out", type=Path, default=Build.folder / "bench", help="the report's folder")
    add("--heddle", type=Path, help="the binary to time; default: build build/bin/heddle")
    add(
        "--peers",
        choices=["none", "best", "quick", "all"],
        default="quick",
        help="none; the one known to be fastest; also those quick to compile (default); "
        "also torch.compile's max-autotune",
    )
    add(
        "--with",
        dest="extras",
        action="append",
        default=[],
        metavar="WORKLOAD=ARGUMENTS",
        help="further arguments for heddle, which the report will mention",
    )
    add("--timeout", type=float, default=30, help="seconds for each run of heddle (30)")
    add("--offline", action="store_true", help="also time `heddle build`, with and without --size")
    add("--rehearse", action="store_true", help="only check results: tiny sizes, no GPU")

    arguments = parser.parse_args()
    extras = [extra.partition("=") for extra in arguments.extras]
    arguments.extras = {name: shlex.split(text) for name, _, text in extras}
    if unknown := [name for name in [*arguments.names, *arguments.extras] if name not in WORKLOADS]:
        parser.error(f"no workload is called {unknown[0]}; there are {', '.join(WORKLOADS)}")
    if arguments.offline and arguments.rehearse:
        parser.error("--offline needs a GPU, so it cannot be rehearsed")
    if arguments.heddle and not arguments.heddle.is_file():
        parser.error(f"{arguments.heddle} does not exist")
    return arguments


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    memory = Path("/dev/shm")
    roomy = memory.is_dir() and shutil.disk_usage(memory).free >= SCRATCH_BYTES
    return tempfile.TemporaryDirectory(prefix="heddle-bench-", dir=memory if roomy else None)


def measure_apart(worker: Worker, name: str, settings: Settings) -> Row:
    workload = WORKLOADS[name]
    with scratch_folder() as folder:
        try:
            timeout = PEER_SECONDS + settings.heddle_timeout
            return worker.call(timeout, measure_workload, name, settings, Path(folder))
        except WorkerError as error:
            return Row(name, workload.sizes, workload.target, failure=str(error))


def start_offline_builds(
    pool: ThreadPoolExecutor, names: Sequence[str], settings: Settings
) -> dict[str, Future[None]]:
    if not (folder := settings.offline_folder):
        return {}

    def build(name: str) -> None:
        arguments = settings.heddle_arguments.get(name, ())
        libraries.build(settings.heddle, name, WORKLOADS[name].extents, arguments, folder / name)

    return {name: pool.submit(build, name) for name in names}


def run_benchmarks(names: Sequence[str], settings: Settings, out: Path) -> list[Row]:
    command = shlex.join(["tools/bench", *sys.argv[1:]])
    with_cub = [
        name for name in names if any(peer.uses_cub for peer in settings.peers_of(WORKLOADS[name]))
    ]
    rows = []
    # The library is not put in /dev/shm, from where code often may not be loaded.
    with (
        tempfile.TemporaryDirectory() as cub_folder,
        contextlib.closing(Worker()) as worker,
        # Two cores stay free, so that the builds do not hold up the launches that are timed.
        ThreadPoolExecutor(max(CORES - 2, 1)) as pool,
    ):
        cub_build = cub.start_build(Path(cub_folder)) if with_cub else None
        machine = worker.call(PEER_SECONDS, measure_machine, settings)
        builds = start_offline_builds(pool, names, settings)
        print(f"{report.describe(machine)}\n\n{report.table_header()}")
        for name in names:
            start = time.monotonic()
            if cub_build and name in with_cub:
                cub_build.wait()
            build_error = builds[name].exception() if builds else None
            row = measure_apart(worker, name, settings)
            if build_error:
                row.failure = f"an offline build failed: {build_error}"
            rows.append(row)
            line = f"{report.table_row(row, machine)} ({time.monotonic() - start:.0f} s)"
            print(line, *report.remarks(row), sep="\n")
            # Written after every row, so that an interrupted run keeps what it measured.
            report.write_report(rows, machine, command, out)
    write_chart(rows, machine, out / "results.png")
    return rows


def main() -> None:
    arguments = parse_arguments()
    offline_folder = tempfile.TemporaryDirectory(prefix="heddle-offline-")
    try:
        if not arguments.heddle:
            Build().compile_heddle()
        settings = Settings(
            heddle=(arguments.heddle or Build().heddle).resolve(),
            heddle_arguments=arguments.extras,
            heddle_timeout=arguments.timeout,
            peers=arguments.peers,
            rehearsal=arguments.rehearse,
            offline_folder=Path(offline_folder.name) if arguments.offline else None,
        )
        arguments.out.mkdir(parents=True, exist_ok=True)
        rows = run_benchmarks(arguments.names or list(WORKLOADS), settings, arguments.out)
    except (DevError, WorkerError) as error:
        sys.exit(f"tools/bench: {error}")
    finally:
        offline_folder.cleanup()
    if table := report.offline_table(rows):
        print(f"\n{table}")
    print(f"\n{report.conclusion(rows)}\nThe table, its JSON and the chart are in {arguments.out}")
    sys.exit(1 if any(row.failure for row in rows) else 0)


if __name__ == "__main__":
    main()
