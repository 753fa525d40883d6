"""Measures one workload: its peers, then Heddle, whose results are checked against theirs."""

import contextlib
import gc
import shlex
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import torch
from torch import Tensor

from benchmarks import libraries, offline
from benchmarks.checks import difference
from benchmarks.peers import Prepared, as_tuple
from benchmarks.results import Machine, Row
from benchmarks.session import HeddleError, Session
from benchmarks.settings import Settings
from benchmarks.timing import median_ms, medians_ms, time_with_events, torch_timer
from benchmarks.workload import Random, Workload
from benchmarks.workloads import WORKLOADS

REFERENCE_GPU = "H100 80GB HBM3"
SLOW_PEER = 1.1
"""A best peer that takes this many times its known time gets a note."""
WORKLOAD_BYTES = 16 * 2**30
"""Ample for the arrays of any one workload, its peers and its checks."""


def summarise(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def measure_machine(settings: Settings) -> Machine:
    if not settings.rehearsal and not torch.cuda.is_available():
        raise RuntimeError("PyTorch finds no GPU")
    require_memory(settings)
    source = Random(settings.rehearsal).uniform(2**28)
    destination = torch.empty_like(source)
    return Machine(
        gpu="no GPU (a rehearsal)" if settings.rehearsal else torch.cuda.get_device_name(),
        software=f"CUDA {torch.version.cuda}, PyTorch {torch.__version__}, JAX {version_of('jax')}",
        copy_ms=median_ms(lambda: destination.copy_(source), torch_timer(source)),
        copy_bytes=2 * source.nbytes,
        free_bytes=release_memory(),
    )


def require_memory(settings: Settings) -> None:
    if not settings.rehearsal and (free := torch.cuda.mem_get_info()[0]) < WORKLOAD_BYTES:
        raise RuntimeError(f"only {free >> 30} GiB of the GPU is free, not {WORKLOAD_BYTES >> 30}")


def differences(
    workload: Workload,
    inputs: Sequence[Tensor],
    results: Sequence[Tensor],
    expected: Sequence[Tensor],
) -> str:
    found = [
        f"`{name}` {text}"
        for name, result, wanted in zip(workload.results, results, expected, strict=True)
        if (text := difference(workload.check, inputs, result, wanted))
    ]
    return "; ".join(found)


def time_peers(
    workload: Workload, inputs: Sequence[Tensor], settings: Settings, row: Row
) -> tuple[Sequence[Tensor], dict[str, Prepared]]:
    """Returns the results of the first peer that works, and the fastest peer by its name."""
    expected: Sequence[Tensor] = ()
    fastest: dict[str, Prepared] = {}
    for peer in settings.peers_of(workload):
        try:
            prepared = peer.prepare(inputs)
            if not expected:
                expected = prepared.results
            elif text := differences(workload, inputs, prepared.results, expected):
                row.notes.append(f"{peer.name} disagrees with the first peer: {text}")
            row.peer_ms[peer.name] = median_ms(prepared.call, prepared.timer)
            if row.peer_ms[peer.name] == row.best_peer_ms:
                fastest = {peer.name: prepared}
        except Exception as error:  # Any library may fail in any way; the others still count.
            row.notes.append(f"{peer.name} failed: {summarise(error)}")
    if settings.peers_of(workload) and not row.peer_ms:
        row.failure = "no peer ran"
    return expected, fastest


def prepare_offline_builds(
    workload: Workload, inputs: Mapping[str, Tensor], jit: Sequence[Tensor], folder: Path, row: Row
) -> dict[str, Prepared]:
    builds = {}
    for kind in libraries.KINDS:
        try:
            prepared = offline.prepare(workload, inputs, jit, folder, kind)
            if text := differences(workload, list(inputs.values()), prepared.results, jit):
                raise libraries.OfflineError(f"it disagrees with the JIT: {text}")
            builds[kind] = prepared
        except (libraries.OfflineError, OSError) as error:
            row.failure = f"the {kind} build failed: {error}"
    return builds


def time_in_turns(
    session: Session, peers: Mapping[str, Prepared], builds: Mapping[str, Prepared], row: Row
) -> None:
    others = {name: (one.call, one.timer) for name, one in {**peers, **builds}.items()}
    times = medians_ms({"Heddle": (session.launch, time_with_events), **others})
    row.heddle_ms = times["Heddle"]
    row.peer_ms |= {name: times[name] for name in peers}
    row.offline_ms |= {kind: times[kind] for kind in builds}


def note_conditions(workload: Workload, settings: Settings, row: Row) -> None:
    if choices := settings.choices.get(workload.name):
        row.notes.append(f"Heddle ran with `{shlex.join(choices.arguments)}`")
    on_reference_gpu = not settings.rehearsal and REFERENCE_GPU in torch.cuda.get_device_name()
    known_ms = workload.h100_peer_ms
    if on_reference_gpu and known_ms and (row.best_peer_ms or 0) > SLOW_PEER * known_ms:
        row.notes.append(f"the ratio flatters Heddle: a peer has taken {known_ms} ms on this GPU")


def measure_contenders(workload: Workload, settings: Settings, row: Row) -> None:
    torch.manual_seed(0)
    inputs = workload.inputs(Random(settings.rehearsal))
    arrays = list(inputs.values())
    expected, fastest = time_peers(workload, arrays, settings, row)
    expected = expected or as_tuple(workload.reference(*arrays))
    row.least_bytes = sum(array.nbytes for array in [*arrays, *expected])
    note_conditions(workload, settings, row)

    with contextlib.closing(Session(workload, inputs, settings)) as session:
        session.launch()
        results = session.results()
        builds = {}
        if settings.offline_folder and settings.builds_offline(workload):
            folder = settings.offline_folder / workload.name
            builds = prepare_offline_builds(workload, inputs, results, folder, row)
        if not settings.rehearsal:  # The simulator gives no time.
            time_in_turns(session, fastest, builds, row)
        if text := differences(workload, arrays, session.results(), expected):
            raise HeddleError(f"wrong result: {text}")
        if settings.tune_seconds:
            row.tuning = session.tune(settings.tune_seconds)
            if text := differences(workload, arrays, session.results(), expected):
                row.notes.append(f"the tuned plan's result is past the tolerance: {text}")


def empty_row(workload: Workload) -> Row:
    return Row(workload.name, workload.group, workload.sizes, workload.target)


def measure_workload(name: str, settings: Settings) -> Row:
    workload = WORKLOADS[name]
    require_memory(settings)
    torch.set_float32_matmul_precision("highest")  # No TF32.
    row = empty_row(workload)
    try:
        measure_contenders(workload, settings, row)
    except HeddleError as error:
        row.failure = str(error)
    return row


def release_memory() -> int:
    """Gives the GPU's free bytes. Raises if CUDA has failed for good, so that the process ends."""
    gc.collect()  # torch.compile leaves cycles that hold tensors.
    gc.freeze()  # The rest stays for good, and would make each collection slow.
    if not torch.cuda.is_initialized():
        return 0
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return int(torch.cuda.mem_get_info()[0])
