"""Compiles everything on all cores before anything is timed.

Heddle's kernels go into its cache on disk. What torch.compile makes stays in the process that made
it, so each workload is later measured in the process that warmed it up. No compiled kernel runs
here, since torch.compile picks its launch configs by timing them at the first call.
"""

import contextlib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.checks import difference
from benchmarks.measure import release_memory
from benchmarks.session import HeddleError, Session
from benchmarks.settings import Settings
from benchmarks.worker import Worker, WorkerError
from benchmarks.workload import Random, Workload
from benchmarks.workloads import WORKLOADS
from devtools.process import CORES

COMPILE_SECONDS = 180


def compile_heddle(names: Sequence[str], settings: Settings) -> None:
    def compile_one(workload: Workload) -> None:
        with contextlib.suppress(HeddleError):  # Its row will say so.
            Session(workload, {}, settings).close()

    workloads = [WORKLOADS[name] for name in names]
    with ThreadPoolExecutor(CORES) as pool:
        # The last ones take longest.
        list(pool.map(compile_one, reversed(workloads)))


def compile_peers(name: str, settings: Settings) -> None:
    workload = WORKLOADS[name]
    inputs = list(workload.inputs(Random(settings.rehearsal)).values())
    for peer in settings.peers_of(workload):
        if peer.compile:
            with contextlib.suppress(Exception):  # As above.
                peer.compile(inputs)
    # Loads the kernels that check a result, which is slow once in each process.
    with contextlib.suppress(Exception):
        sample = inputs[0].reshape(-1)[:32].clone()
        difference(workload.check, inputs, sample, sample)
    del inputs
    release_memory()


def needs_compiling(name: str, settings: Settings) -> bool:
    return any(peer.compile for peer in settings.peers_of(WORKLOADS[name]))


def warm_up(
    names: Sequence[str], settings: Settings, main: Worker, others: Sequence[Worker]
) -> dict[str, Worker]:
    """Gives the worker that should measure each workload."""
    waiting = deque(name for name in reversed(names) if needs_compiling(name, settings))
    chosen = dict.fromkeys(names, main)

    def serve(worker: Worker) -> None:
        # What a failure leaves uncompiled is compiled when it is measured.
        with contextlib.suppress(IndexError, WorkerError):
            if worker is main:
                worker.call(COMPILE_SECONDS, compile_heddle, names, settings)
            while True:
                name = waiting.popleft()
                worker.call(COMPILE_SECONDS, compile_peers, name, settings)
                chosen[name] = worker

    workers = [main, *others]
    for worker in workers:
        worker.start()  # Forking is not safe once the threads run.
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(serve, workers))
    return chosen
