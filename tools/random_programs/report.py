"""Says what a run covered, and saves its failures."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .program import Program
from .trial import SOURCE, Failure, Outcome, Setup, run_arguments, write_inputs


@dataclass
class Coverage:
    constructs: Counter[str] = field(default_factory=Counter)
    obeyed: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    strategies: Counter[str] = field(default_factory=Counter)
    comparisons: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        program = outcome.program
        self.constructs.update(program.constructs)
        self.refusals.update(outcome.refusals)
        self.strategies.update(outcome.strategies)
        if outcome.failure:
            return
        self.obeyed.update(option for line in program.schedule for option in line.options)
        if program.faults:
            self.comparisons["faults"] += 1
        else:
            exact = (result.facts.exact for result in program.results())
            self.comparisons.update("exactly" if e else "within a tolerance" for e in exact)

    def __str__(self) -> str:
        sections = {
            "Constructs (programs)": self.constructs,
            "Schedule options obeyed (lines)": self.obeyed,
            "Schedule lines refused": self.refusals,
            "Strategies reached (programs)": self.strategies,
            "Compared (results)": self.comparisons,
        }
        lines = []
        for title, counts in sections.items():
            rows = [f"{count:7}  {name}" for name, count in sorted(counts.items())]
            lines += ["", title, *(rows or ["   none"])]
        return "\n".join(lines)


def save_failure(setup: Setup, program: Program, failure: Failure, folder: Path) -> Path:
    """Writes the program beside its inputs, under comments that say how to run it."""
    folder.mkdir(parents=True, exist_ok=True)
    write_inputs(program, folder)
    run = [str(setup.heddle), "run", SOURCE, *run_arguments(program), "--device"]
    settings = [f"{name}={shlex.quote(value)}" for name, value in failure.environment.items()]
    comments = [
        "In this folder, compare",
        "  " + " ".join([*settings, shlex.join([*setup.wrapper, *run, setup.device])]),
        "  " + shlex.join([*run, "cpu"]),
        f"Seed {program.seed}: {failure.kind}",
        *failure.detail.strip().splitlines()[:12],
    ]
    path = folder / SOURCE
    path.write_text("".join(f"// {line}\n" for line in comments) + program.text())
    return path
