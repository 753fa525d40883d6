"""Times Heddle beside its fastest peers on this machine's GPU, and checks its results."""

import argparse
import contextlib
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from fnmatch import fnmatchcase
from pathlib import Path

from devtools.build import Build
from devtools.process import CORES, DevError

try:
    from benchmarks import cub, libraries, measure, report
    from benchmarks.chart import write_chart
    from benchmarks.results import MAIN_GROUP, Machine, Row, add_baseline
    from benchmarks.settings import Choices, Settings
    from benchmarks.warm_up import needs_compiling, warm_up
    from benchmarks.worker import Worker, WorkerError
    from benchmarks.workloads import GROUPS, WORKLOADS
except ModuleNotFoundError as missing:
    sys.exit(f"tools/bench needs PyTorch, JAX, NumPy and Matplotlib: {missing}")

PEER_SECONDS = 120
"""For compiling and timing one of the peers that time their own variants."""
WORKER_BYTES = 4 * 2**30
"""The GPU memory of a process that compiles peers."""


def parse_choices(text: str) -> Choices:
    parser = argparse.ArgumentParser(prog="tools/bench --with", add_help=False)
    parser.add_argument("--schedule", action="append", default=[])
    parser.add_argument("--place", action="append", default=[])
    parser.add_argument("--symbolic", action="store_true")
    words = shlex.split(text)
    given = parser.parse_args(words)
    placements = [placement.partition("=")[::2] for placement in given.place]
    return Choices(words, given.schedule, placements, given.symbolic)


def select(pattern: str) -> set[str]:
    """The workloads that a word stands for, with those that they are measured against."""
    workloads = [
        workload
        for name, workload in WORKLOADS.items()
        if pattern in ("all", workload.group) or fnmatchcase(name, pattern)
    ]
    return {name for w in workloads for name in (w.name, w.baseline) if name in WORKLOADS}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="WORKLOAD",
        default=[MAIN_GROUP],
        help=f"a name, a pattern such as 'row_*', all, or a group: {', '.join(GROUPS)} "
        f"(default: {MAIN_GROUP})",
    )
    add("--list", action="store_true", help="only print the names of each group's workloads")
    add("--out", type=Path, default=Build.folder / "bench", help="the report's folder")
    add("--heddle", type=Path, help="bin/heddle of a finished build; default: build one")
    add(
        "--peers",
        choices=["none", "best", "quick", "all"],
        default="quick",
        help="none; the one known to be fastest; also those quick to compile (default); "
        "also torch.compile's max-autotune",
    )
    add(
        "--skip",
        action="append",
        default=[],
        choices=["torch.compile", "jax", "cub"],
        help="leave out this library's peers",
    )
    add(
        "--with",
        dest="choices",
        action="append",
        default=[],
        metavar="WORKLOAD=ARGUMENTS",
        help="--schedule, --place or --symbolic for heddle, which the report will mention",
    )
    add("--timeout", type=float, default=30, help="seconds for measuring each workload (30)")
    add("--tune", type=float, default=0, metavar="SECONDS", help="also tune each workload so long")
    add("--offline", action="store_true", help="also time `heddle build`, with and without --size")
    add("--rehearse", action="store_true", help="only check results: tiny sizes, no GPU")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    arguments = parser.parse_args()
    choices = [text.partition("=") for text in arguments.choices]
    arguments.choices = {name: parse_choices(text) for name, _, text in choices}
    unknown = [word for word in arguments.names if not select(word)]
    unknown += [name for name in arguments.choices if name not in WORKLOADS]
    if unknown:
        parser.error(f"no workload is called {unknown[0]}; see --list")
    selected = {name for word in arguments.names for name in select(word)}
    arguments.names = [name for name in WORKLOADS if name in selected]
    if arguments.offline and arguments.rehearse:
        parser.error("--offline needs a GPU, so it cannot be rehearsed")
    if arguments.heddle and not arguments.heddle.is_file():
        parser.error(f"{arguments.heddle} does not exist")
    return arguments


def measure_apart(worker: Worker, name: str, settings: Settings, is_last: bool) -> Row:
    peers = settings.peers_of(WORKLOADS[name])
    timeout = settings.timeout + settings.tune_seconds
    timeout += PEER_SECONDS * sum(peer.slow_to_compile for peer in peers)
    row = measure.empty_row(WORKLOADS[name])
    try:
        row = worker.call(timeout, measure.measure_workload, name, settings)
        free_bytes = worker.call(timeout, measure.release_memory)
        if is_last and free_bytes < 2 * measure.WORKLOAD_BYTES:
            worker.close()  # JAX keeps its memory until then.
    except WorkerError as error:
        row.failure = row.failure or str(error)
    return row


def start_offline_builds(
    pool: ThreadPoolExecutor, names: Sequence[str], settings: Settings
) -> dict[str, Future[None]]:
    if not (folder := settings.offline_folder):
        return {}

    def build(name: str) -> None:
        workload, arguments = WORKLOADS[name], settings.choices.get(name, Choices()).arguments
        libraries.build(settings.heddle, workload.file, workload.extents, arguments, folder / name)

    built = [name for name in names if settings.builds_offline(WORKLOADS[name])]
    return {name: pool.submit(build, name) for name in built}


def count_extra_workers(names: Sequence[str], settings: Settings, machine: Machine) -> int:
    wanted = sum(needs_compiling(name, settings) for name in names)
    room = (machine.free_bytes - measure.WORKLOAD_BYTES) // WORKER_BYTES
    return max(min(wanted, CORES - 1, 1 if settings.rehearsal else room), 0)


def measure_all(names: Sequence[str], settings: Settings) -> Iterator[tuple[Machine, Row]]:
    start = time.monotonic()
    peers = [peer for name in names for peer in settings.peers_of(WORKLOADS[name])]
    with contextlib.ExitStack() as stack:
        cub_folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cub_build = cub.start_build(cub_folder) if any(p.library == "cub" for p in peers) else None
        workers = [stack.enter_context(Worker())]
        machine = workers[0].call(PEER_SECONDS, measure.measure_machine, settings)
        print(report.describe(machine))
        for _ in range(count_extra_workers(names, settings, machine)):
            workers.append(stack.enter_context(Worker()))
        for worker in workers:
            stack.callback(worker.kill)
        worker_of = warm_up(names, settings, workers[0], workers[1:])
        builds = start_offline_builds(
            stack.enter_context(ThreadPoolExecutor(CORES)), names, settings
        )
        wait(builds.values())
        if cub_build:
            cub_build.wait()
        print(f"Compiled after {time.monotonic() - start:.0f} s.\n\n{report.table_header()}")

        for name in names:
            worker = worker_of.pop(name)
            row = measure_apart(worker, name, settings, is_last=worker not in worker_of.values())
            if name in builds and (error := builds[name].exception()):
                row.failure = f"an offline build failed: {error}"
            yield machine, row


def run_benchmarks(names: Sequence[str], settings: Settings, out: Path) -> list[Row]:
    command = shlex.join(["tools/bench", *sys.argv[1:]])
    rows: list[Row] = []
    start = time.monotonic()
    for machine, row in measure_all(names, settings):
        add_baseline(row, WORKLOADS[row.name].baseline, rows, machine)
        rows.append(row)
        line = f"{report.table_row(row, machine)} (at {time.monotonic() - start:.1f} s)"
        print(line, *report.remarks(row), sep="\n")
        # Written after every row, so that an interrupted run keeps what it measured.
        report.write_report(rows, machine, command, out)
    charted = [row for row in rows if row.group == rows[0].group]
    write_chart(charted, machine, out / "results.png")
    return rows


def main() -> None:
    arguments = parse_arguments()
    if arguments.list:
        for group, workloads in GROUPS.items():
            print(f"{group}: {' '.join(workload.name for workload in workloads)}")
        return
    offline_folder = tempfile.TemporaryDirectory(prefix="heddle-offline-")
    settings = Settings(
        heddle=(arguments.heddle or Build().heddle).resolve(),
        choices=arguments.choices,
        timeout=arguments.timeout,
        peers=arguments.peers,
        skipped_libraries=arguments.skip + (["cub"] if arguments.rehearse else []),
        rehearsal=arguments.rehearse,
        tune_seconds=arguments.tune,
        offline_folder=Path(offline_folder.name) if arguments.offline else None,
    )
    try:
        if not arguments.heddle:
            Build().compile_heddle()
            Build().compile("heddle_bench")
        if not settings.library.is_file():
            raise DevError(f"{settings.library} does not exist; build the target heddle_bench")
        arguments.out.mkdir(parents=True, exist_ok=True)
        rows = run_benchmarks(arguments.names, settings, arguments.out)
    except (DevError, WorkerError) as error:
        sys.exit(f"tools/bench: {error}")
    finally:
        offline_folder.cleanup()
    print(f"\n{report.summary(rows)}\nThe tables, their JSON and the chart are in {arguments.out}")
    sys.exit(1 if any(row.failure for row in rows) else 0)


if __name__ == "__main__":
    main()
