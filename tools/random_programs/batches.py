"""Runs several programs on the device in one process, since a GPU is slow to start."""

import tempfile
from collections import defaultdict
from pathlib import Path

from .program import Program
from .trial import Exit, Failure, Outcome, Setup, Trial, start


def _run_together(setup: Setup, trials: list[Trial], environment: dict[str, str]) -> list[Exit]:
    for trial in trials:
        (trial.folder / "command").write_text("\n".join(trial.device_command()))
    folders = [trial.folder for trial in trials]
    command = [*setup.wrapper, str(setup.runner), "batch", *map(str, folders)]
    ended = start(command, folders[0], environment, setup.timeout, "a batch")
    exits = []
    for folder in folders:
        status, errors = (
            path.read_text() if path.exists() else ""
            for path in (folder / "status", folder / "stderr")
        )
        if ended.status != 0 or status not in ("0", "1"):
            raise Failure("a batch failed", errors + ended.errors, environment)
        exits.append(Exit(int(status), "", errors))
    return exits


def _judge_together(setup: Setup, trials: list[Trial], environment: dict[str, str]) -> None:
    try:
        exits = _run_together(setup, trials, environment)
    except Failure as failure:
        # A crash or a sanitizer's report does not say whose it is, so each program runs alone.
        for trial in trials:
            trial.judge()
        if not any(trial.outcome.failure for trial in trials):
            seeds = " ".join(str(trial.program.seed) for trial in trials)
            kind = f"only together: {failure.kind}"
            trials[0].outcome.failure = Failure(kind, f"Seeds {seeds}\n{failure.detail}")
        return
    for trial, ended in zip(trials, exits, strict=True):
        trial.judge(ended)


def run_batch(setup: Setup, programs: list[Program]) -> list[Outcome]:
    with tempfile.TemporaryDirectory(prefix="heddle-fuzz-") as root:
        trials = [Trial(setup, program, Path(root) / str(program.seed)) for program in programs]
        by_environment: defaultdict[str, list[Trial]] = defaultdict(list)
        for trial in trials:
            trial.folder.mkdir()
            if trial.prepare():
                by_environment[str(setup.variants(trial.program))].append(trial)
        for alike in by_environment.values():
            _judge_together(setup, alike, setup.variants(alike[0].program)[0])
        return [trial.outcome for trial in trials]
