"""Measures one workload: its peers, then Heddle, whose results are checked against theirs."""

import gc
import json
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks import libraries, offline
from benchmarks.checks import difference
from benchmarks.peers import Peer
from benchmarks.results import Machine, Row
from benchmarks.timing import median_ms, torch_timer
from benchmarks.workload import Random, Workload
from benchmarks.workloads import WORKLOADS
from devtools.process import ROOT

REFERENCE_GPU = "H100 80GB HBM3"
SLOW_PEER = 1.1
"""A best peer that takes this many times its known time gets a note."""


class HeddleError(Exception):
    """The heddle command failed, or took too long."""


@dataclass(frozen=True)
class Settings:
    heddle: Path
    heddle_arguments: Mapping[str, Sequence[str]]
    """Further arguments, by workload."""
    heddle_timeout: float
    peers: str
    """`none`, `best`, `quick` or `all`."""
    rehearsal: bool
    offline_folder: Path | None
    """Holds a folder of offline builds for each workload, if they are to be timed."""

    def peers_of(self, workload: Workload) -> Sequence[Peer]:
        if self.peers == "none":
            return []
        peers = [
            peer
            for peer in workload.peers
            if (self.peers == "all" or not peer.slow_to_compile)
            and not (self.rehearsal and peer.uses_cub)
        ]
        return peers[:1] if self.peers == "best" else peers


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
    source = Random(settings.rehearsal).uniform(2**28)
    destination = torch.empty_like(source)
    return Machine(
        gpu="no GPU (a rehearsal)" if settings.rehearsal else torch.cuda.get_device_name(),
        software=f"CUDA {torch.version.cuda}, PyTorch {torch.__version__}, JAX {version_of('jax')}",
        copy_ms=median_ms(lambda: destination.copy_(source), torch_timer(source)),
        copy_bytes=2 * source.nbytes,
    )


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
) -> Sequence[Tensor]:
    """Returns the results of the first peer that works."""
    expected: Sequence[Tensor] = ()
    for peer in settings.peers_of(workload):
        try:
            prepared = peer.prepare(inputs)
            expected = expected or prepared.results
            if text := differences(workload, inputs, prepared.results, expected):
                row.notes.append(f"{peer.name} disagrees with the first peer: {text}")
            row.peer_ms[peer.name] = median_ms(prepared.call, prepared.timer)
        except Exception as error:  # Any library may fail in any way; the others still count.
            row.notes.append(f"{peer.name} failed: {summarise(error)}")
    return expected


def save(tensor: Tensor, path: Path) -> None:
    """NumPy has no bf16, and Heddle reads it exactly from f32."""
    np.save(path, (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).cpu().numpy())


def run_heddle(
    workload: Workload, inputs: Mapping[str, Tensor], settings: Settings, folder: Path
) -> tuple[float | None, list[Tensor]]:
    """Returns Heddle's time and results. A rehearsal uses the simulator, which gives no time."""
    files = {name: folder / f"{name}.npy" for name in [*inputs, *workload.results]}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: save(inputs[name], files[name]), inputs))

    action = ["run", "--device", "sim"] if settings.rehearsal else ["bench", "--json"]
    command = [str(settings.heddle), *action, str(ROOT / "dsl_examples" / f"{workload.name}.hd")]
    command += [f"{name}={files[name]}" for name in inputs]
    command += workload.scalars
    for name in workload.results:
        command += ["-o", f"{name}={files[name]}"]
    command += settings.heddle_arguments.get(workload.name, ())
    try:
        run = subprocess.run(
            command, capture_output=True, text=True, timeout=settings.heddle_timeout, check=False
        )
    except subprocess.TimeoutExpired:
        raise HeddleError(f"heddle was stopped after {settings.heddle_timeout:g} s") from None
    if run.returncode != 0:
        raise HeddleError(f"heddle exited with status {run.returncode}: {run.stderr.strip()[:600]}")

    device = Random(settings.rehearsal).device
    results = [torch.from_numpy(np.load(files[name])).to(device) for name in workload.results]
    return None if settings.rehearsal else json.loads(run.stdout)["median_ms"], results


def time_offline_builds(
    workload: Workload, inputs: Mapping[str, Tensor], jit: Sequence[Tensor], folder: Path, row: Row
) -> None:
    for kind in libraries.KINDS:
        try:
            prepared = offline.prepare(workload, inputs, jit, folder, kind)
            if text := differences(workload, list(inputs.values()), prepared.results, jit):
                raise libraries.OfflineError(f"it disagrees with the JIT: {text}")
            row.offline_ms[kind] = median_ms(prepared.call, prepared.timer)
        except (libraries.OfflineError, OSError) as error:
            row.failure = f"the {kind} build failed: {error}"


def note_conditions(workload: Workload, settings: Settings, row: Row) -> None:
    if arguments := settings.heddle_arguments.get(workload.name):
        row.notes.append(f"Heddle ran with `{shlex.join(arguments)}`")
    on_reference_gpu = not settings.rehearsal and REFERENCE_GPU in torch.cuda.get_device_name()
    if on_reference_gpu and (row.best_peer_ms or 0) > SLOW_PEER * workload.h100_peer_ms:
        row.notes.append(
            f"the ratio flatters Heddle: a peer has taken {workload.h100_peer_ms} ms on this GPU"
        )


def measure_workload(name: str, settings: Settings, folder: Path) -> Row:
    workload = WORKLOADS[name]
    gc.collect()
    torch.cuda.empty_cache()
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")  # No TF32.
    row = Row(workload.name, workload.sizes, workload.target)
    inputs = workload.inputs(Random(settings.rehearsal))
    arrays = list(inputs.values())

    expected = time_peers(workload, arrays, settings, row)
    if settings.peers != "none" and not row.peer_ms:
        row.failure = "no peer ran"
        return row
    note_conditions(workload, settings, row)

    torch.cuda.empty_cache()
    try:
        row.heddle_ms, results = run_heddle(workload, inputs, settings, folder)
    except HeddleError as error:
        row.failure = str(error)
        return row
    row.least_bytes = sum(array.nbytes for array in [*arrays, *(expected or results)])
    if expected and (text := differences(workload, arrays, results, expected)):
        row.failure = f"wrong result: {text}"
    elif settings.offline_folder:
        time_offline_builds(workload, inputs, results, settings.offline_folder / name, row)
    return row
