"""Times every contender alike: the median of batches of back-to-back launches."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

BATCHES = 7
BATCH_MS = 10
MOST_CALLS = 250
SHORTEST_MS = 1e-6

Call = Callable[[], object]
BatchTimer = Callable[[Call, int], float]
"""Gives the milliseconds that a number of calls take."""


def time_with_events(call: Call, count: int) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call()  # Keeps the GPU busy while the first timed call is being launched.
    start.record()
    for _ in range(count):
        call()
    stop.record()
    stop.synchronize()
    return max(float(start.elapsed_time(stop)), SHORTEST_MS)


def clock_timer(wait: Callable[[object], object]) -> BatchTimer:
    """For a library whose stream is private, so that no event can be recorded in it."""

    def elapsed_ms(call: Call, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count - 1):
            call()
        wait(call())
        return (time.perf_counter() - start) * 1e3

    def time_with_clock(call: Call, count: int) -> float:
        # A batch pays once for launching and for waking the host. So does a single call.
        return max(elapsed_ms(call, count + 1) - elapsed_ms(call, 1), SHORTEST_MS)

    return time_with_clock


def torch_timer(tensor: torch.Tensor) -> BatchTimer:
    return time_with_events if tensor.is_cuda else clock_timer(lambda result: None)


def calls_in_a_batch(call: Call, time_batch: BatchTimer) -> int:
    time_batch(call, 1)  # The allocator grows here, which would spoil the estimate.
    estimate = time_batch(call, 1)
    return min(max(round(BATCH_MS / estimate), 1), MOST_CALLS)


def medians_ms(contenders: Mapping[str, tuple[Call, BatchTimer]]) -> dict[str, float]:
    """They take turns, since a GPU under load lowers its clocks as it goes on."""
    counts = {name: calls_in_a_batch(*contender) for name, contender in contenders.items()}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + BATCHES):  # The first round lets the clocks settle.
        for name, (call, time_batch) in contenders.items():
            times[name].append(time_batch(call, counts[name]) / counts[name])
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def median_ms(call: Call, time_batch: BatchTimer) -> float:
    return medians_ms({"": (call, time_batch)})[""]
