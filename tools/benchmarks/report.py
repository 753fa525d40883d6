"""Writes the results as Markdown and JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.libraries import KINDS
from benchmarks.results import MAIN_GROUP, Machine, Row, by_group, geometric_mean

COLUMNS = (
    "Workload",
    "Sizes",
    "Heddle ms",
    "Best peer",
    "Peer ms",
    "Ratio",
    "Target",
    "Verdict",
    "Share of copy",
)
OFFLINE_COLUMNS = ("Workload", "JIT ms", "Fixed ms", "Over JIT", "Symbolic ms", "Over JIT")
OFFLINE_TARGET = 1.05
"""The most that a build with fixed sizes should take, over the JIT's time."""
TUNING_COLUMNS = (
    "Workload",
    "Default ms",
    "Tuned ms",
    "Over tuned",
    "Timed / refused / wrong",
    "Schedule",
)
TUNING_TARGET = 1.1


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def table_header(columns: Sequence[str] = COLUMNS) -> str:
    return f"{table_line(columns)}\n{table_line('---' for _ in columns)}"


def table_row(row: Row, machine: Machine) -> str:
    cells = [
        row.name,
        row.sizes,
        figure(row.heddle_ms, ".3f"),
        row.best_peer or "-",
        figure(row.best_peer_ms, ".3f"),
        figure(row.ratio, ".3f"),
        figure(row.target or None, "g"),
        row.verdict,
        figure(row.copy_share(machine), ".0%"),
    ]
    return table_line(cells)


def remarks(row: Row) -> list[str]:
    return [f"- {row.name}: {' '.join(text.split())}" for text in (row.failure, *row.notes) if text]


def describe(machine: Machine) -> str:
    return (
        f"{machine.gpu}; {machine.software}. A device copy takes {machine.copy_ms:.3f} ms "
        f"({machine.copy_bytes_per_ms / 1e6:.0f} GB/s, read plus written)."
    )


def conclusion(rows: Sequence[Row]) -> str:
    verdicts = [row.verdict for row in rows]
    met, missed, failed = (verdicts.count(verdict) for verdict in ("met", "missed", "FAILED"))
    return (
        f"Targets: {met} met, {missed} missed, {failed} failed. Geometric mean of the "
        f"{met + missed} ratios: {figure(geometric_mean(rows), '.3f')}."
    )


def offline_table(rows: Sequence[Row]) -> str:
    """Empty if no offline build was timed."""
    timed = [row for row in rows if row.offline_ms]
    if not timed:
        return ""
    lines = [table_header(OFFLINE_COLUMNS)]
    for row in timed:
        pairs = [(row.offline_ms.get(kind), row.offline_over_jit(kind)) for kind in KINDS]
        figures = [row.heddle_ms, *(value for pair in pairs for value in pair)]
        lines.append(table_line([row.name, *(figure(value, ".3f") for value in figures)]))
    ratios = [ratio for row in timed if (ratio := row.offline_over_jit("fixed"))]
    met = sum(ratio <= OFFLINE_TARGET for ratio in ratios)
    verdict = f"Fixed builds within {OFFLINE_TARGET} x the JIT's time: {met} of {len(ratios)}."
    return "\n".join([*lines, "", verdict])


def tuning_table(rows: Sequence[Row]) -> str:
    """Empty if nothing was tuned."""
    tuned = {row.name: row.tuning for row in rows if row.tuning}
    if not tuned:
        return ""
    lines = [table_header(TUNING_COLUMNS)]
    for name, tuning in tuned.items():
        figures = [tuning.default_ms, tuning.best_ms, tuning.default_over_best]
        counts = f"{tuning.timed} / {tuning.refused} / {tuning.wrong}"
        schedule = [line.strip() for line in tuning.schedule.splitlines() if line.endswith(";")]
        cells = [name, *(figure(value, ".3f") for value in figures), counts, " ".join(schedule)]
        lines.append(table_line(cells))
    met = sum(tuning.default_over_best <= TUNING_TARGET for tuning in tuned.values())
    verdict = f"Default plans within {TUNING_TARGET} x the tuned time: {met} of {len(tuned)}."
    return "\n".join([*lines, "", verdict])


def summary(rows: Sequence[Row]) -> str:
    conclusions = [f"- {name}: {conclusion(group)}" for name, group in by_group(rows).items()]
    return "\n\n".join(
        filter(None, [offline_table(rows), tuning_table(rows), "\n".join(conclusions)])
    )


def table(rows: Sequence[Row], machine: Machine) -> str:
    return "\n".join([table_header(), *(table_row(row, machine) for row in rows)])


def markdown(rows: Sequence[Row], machine: Machine, command: str) -> str:
    legend = (
        "Ratio is the best peer's time over Heddle's. Share of copy is Heddle's bandwidth over the "
        "copy's, counting each input and result once. Where the peer is the copy or another "
        "workload, its time is scaled to as many bytes."
    )
    paragraphs = [
        f"`{command}` on {describe(machine)}",
        *(f"## {name}\n\n{table(group, machine)}" for name, group in by_group(rows).items()),
        f"## Summary\n\n{summary(rows)}",
        legend,
        "\n".join(remark for row in rows for remark in remarks(row)),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def write_report(rows: Sequence[Row], machine: Machine, command: str, folder: Path) -> None:
    (folder / "results.md").write_text(markdown(rows, machine, command))
    workloads = [
        asdict(row)
        | {
            "best_peer": row.best_peer,
            "ratio": row.ratio,
            "verdict": row.verdict,
            "copy_share": row.copy_share(machine),
        }
        for row in rows
    ]
    document = {
        "command": command,
        "machine": asdict(machine),
        "geometric_mean": geometric_mean(by_group(rows).get(MAIN_GROUP, [])),
        "workloads": workloads,
    }
    (folder / "results.json").write_text(json.dumps(document, indent=2) + "\n")
