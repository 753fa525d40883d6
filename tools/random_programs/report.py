"""Says what a run covered, and saves its failures."""

import itertools
import shlex
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from . import goals, plans
from .files import SOURCE
from .program import Program
from .trial import Failure, Outcome, Setup, run_arguments, write_inputs, write_sources

MOST_GAPS = 60  # That the report names, of each kind.


@dataclass
class Coverage:
    """Of the programs that agreed."""

    allows_managed: bool
    allows_headers: bool
    has_run: bool
    constructs: Counter[str] = field(default_factory=Counter)
    obeyed: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    strategies: Counter[str] = field(default_factory=Counter)
    mixtures: set[str] = field(default_factory=set)
    comparisons: Counter[str] = field(default_factory=Counter)

    def add(self, outcome: Outcome) -> None:
        program, kernels = outcome.program, outcome.kernels
        self.refusals.update(outcome.refusals)
        if outcome.failure:
            return
        self.constructs.update(program.constructs)
        self.obeyed.update(option for line in program.schedule for option in line.options)
        self.strategies.update({name for kernel in kernels for name in plans.strategies(kernel)})
        pairs = [*itertools.combinations(sorted({kernel.family for kernel in kernels}), 2)]
        pairs += [(k.family, setting) for k in kernels for setting in plans.settings(k, program)]
        self.mixtures.update(itertools.starmap(goals.mixture, pairs))
        if not self.has_run:
            return
        if program.faults:
            self.comparisons["faults"] += 1
        else:
            exact = (result.facts.exact for result in program.results())
            self.comparisons.update("exactly" if e else "within a tolerance" for e in exact)

    def _allows(self, goal: str) -> bool:
        if goal.startswith("header:"):
            return self.allows_headers
        return self.allows_managed or "managed" not in goal

    def _gaps(self) -> list[str]:
        lines = []
        for title, wanted, reached in (
            ("Constructs", goals.CONSTRUCTS, set(self.constructs)),
            ("Schedule options", goals.OPTIONS, set(self.obeyed)),
            ("Strategies", goals.STRATEGIES, set(self.strategies)),
            ("Mixtures", goals.MIXTURES, self.mixtures),
        ):
            allowed = {goal for goal in wanted if self._allows(goal)}
            missed = sorted(allowed - reached)
            lines += ["", f"{title} NOT reached: {len(missed)} of {len(allowed)}"]
            lines += [f"         {goal}" for goal in missed[:MOST_GAPS]]
            lines += ["         ..."] * (len(missed) > MOST_GAPS)
        return lines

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
        return "\n".join(lines + self._gaps())


def save_failure(setup: Setup, program: Program, failure: Failure, folder: Path) -> Path:
    """Writes the program beside its imports and inputs, under comments that say how to run it."""
    folder.mkdir(parents=True, exist_ok=True)
    write_sources(program, folder)
    write_inputs(program, folder)
    run = [str(setup.heddle), "run", *run_arguments(program), "--device"]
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
