"""Draws each workload's ratio to its best peer, and its share of the copy's bandwidth."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.report import conclusion
from benchmarks.results import Machine, Row

MET, MISSED, NEUTRAL = "#2b7bba", "#e08a2e", "#8a949e"
LABEL_ROOM = 1.15


def draw_ratios(axes: Axes, rows: Sequence[Row]) -> None:
    names, ratios = [row.name for row in rows], [row.ratio or 0 for row in rows]
    targets = [row.target for row in rows]
    axes.barh(names, ratios, color=[MET if row.verdict == "met" else MISSED for row in rows])
    axes.scatter(targets, names, marker="|", s=180, color="black", zorder=3)
    for position, row in enumerate(rows):
        label = f"{row.ratio:.2f}" if row.ratio else row.verdict
        axes.text(max(row.ratio or 0, row.target, 1), position, f"  {label}", va="center")
    axes.set_xlim(0, LABEL_ROOM * max(1, *ratios, *targets))
    axes.set_xlabel("Best peer's time / Heddle's (black mark: target; orange: missed)")


def draw_bandwidth(axes: Axes, rows: Sequence[Row], machine: Machine) -> None:
    shares = [row.copy_share(machine) or 0 for row in rows]
    bars = axes.barh([row.name for row in rows], shares, color=NEUTRAL)
    axes.bar_label(bars, [f"{share:.0%}" if share else "" for share in shares], padding=3)
    axes.set_xlim(0, LABEL_ROOM * max(1, *shares))
    axes.set_xlabel("Heddle's bandwidth / a device copy's")


def write_chart(rows: Sequence[Row], machine: Machine, path: Path) -> None:
    figure = Figure(figsize=(11, 1.5 + 0.3 * len(rows)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    draw_ratios(left, rows)
    draw_bandwidth(right, rows, machine)
    for axes in (left, right):
        axes.axvline(1, color=NEUTRAL, linewidth=0.8, linestyle="--", zorder=0)
        axes.spines[["top", "right"]].set_visible(False)
    left.set_ylim(len(rows) - 0.4, -0.6)
    figure.suptitle(f"Heddle on {machine.gpu}\n{conclusion(rows)}")
    figure.savefig(path, dpi=110)
