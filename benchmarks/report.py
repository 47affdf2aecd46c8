"""The comparison's results as JSON, Markdown and a plot."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from runs import Run
from suite import CASES

Outcome = Run | str  # A failed run leaves its message.


@dataclass(frozen=True)
class Row:
    case: str
    name: str
    spatial: bool
    steps: int
    bonsam: Outcome
    gtsam: Outcome
    gtsam_reused: bool


RATIOS: dict[str, Callable[[Run], float]] = {
    "seconds": lambda run: run.seconds,
    "p99": lambda run: run.p99_ms,
    "worst": lambda run: run.max_ms,
}


def ratios(row: Row) -> dict[str, float]:
    """GTSAM's times over Bonsam's; empty if either failed."""
    if isinstance(row.bonsam, str) or isinstance(row.gtsam, str):
        return {}
    return {name: figure(row.gtsam) / figure(row.bonsam) for name, figure in RATIOS.items()}


def mean_ratios(rows: list[Row]) -> dict[str, dict[str, float]]:
    means = {}
    for label, spatial in (("planar", False), ("spatial", True)):
        if group := [ratios(row) for row in rows if row.spatial == spatial and ratios(row)]:
            means[label] = {name: geometric_mean(each[name] for each in group) for name in RATIOS}
    return means


def by_case(rows: list[Row]) -> dict[str, list[Row]]:
    return {case: group for case in CASES if (group := [row for row in rows if row.case == case])}


def write_json(path: Path, method: str, rows: list[Row]) -> None:
    means = {case: mean_ratios(group) for case, group in by_case(rows).items()}
    results = [{**asdict(row), "ratios": ratios(row)} for row in rows]
    path.write_text(json.dumps({"method": method, "geometric_means": means, "rows": results}) + "\n")


def read_json(path: Path) -> list[Row]:
    rows = []
    for row in json.loads(path.read_text())["rows"]:
        del row["ratios"]
        outcomes = {side: Run(**row[side]) for side in ("bonsam", "gtsam") if not isinstance(row[side], str)}
        rows.append(Row(**{**row, **outcomes}))
    return rows


def cells(row: Row) -> dict[str, str]:
    result = {"set": row.name + (" (*)" if row.gtsam_reused else ""), **ratio_cells(ratios(row))}
    for side, run in (("Bonsam", row.bonsam), ("GTSAM", row.gtsam)):
        if isinstance(run, str):
            result[f"{side} s"] = "failed"
            continue
        result[f"{side} s"] = f"{run.seconds:.3g}"
        result[f"{side} s with walk"] = f"{run.seconds + run.subtracted_seconds:.3g}"
        result[f"{side} chi2"] = f"{run.chi2:.7g}"
        result[f"{side} MB"] = f"{run.memory_growth_bytes / 1e6:.1f}"
    return result


def ratio_cells(figures: dict[str, float]) -> dict[str, str]:
    return {"ratio" if name == "seconds" else f"{name} ratio": f"{value:.1f}" for name, value in figures.items()}


def table(rows: list[Row]) -> list[str]:
    columns = ["set", "Bonsam s", "GTSAM s", "ratio", "p99 ratio", "worst ratio"]
    columns += ["Bonsam chi2", "GTSAM chi2", "Bonsam MB", "GTSAM MB", "GTSAM s with walk"]
    body = [cells(row) for row in rows]
    body += [{"set": f"**{label}, geometric mean**", **ratio_cells(mean)} for label, mean in mean_ratios(rows).items()]
    return markdown_rows(columns, [[entry.get(column, "") for column in columns] for entry in body])


def markdown_rows(columns: list[str], rows: list[list[str]]) -> list[str]:
    lines = [columns, ["---", *["---:"] * (len(columns) - 1)], *rows]
    return ["| " + " | ".join(line) + " |" for line in lines]


def markdown(method: str, rows: list[Row]) -> str:
    lines = [method]
    for case, group in by_case(rows).items():
        lines += ["", f"### `{case}`: {CASES[case].title}", "", *table(group)]
        for row in group:
            for side, outcome in (("Bonsam", row.bonsam), ("GTSAM", row.gtsam)):
                if isinstance(outcome, str):
                    lines += ["", f"{side} failed on {row.name}, which the means leave out: {outcome}"]
    if any(row.gtsam_reused for row in rows):
        lines += ["", "(*) GTSAM's side comes from an earlier run, so these ratios were not measured side by side."]
    return "\n".join(lines) + "\n"


def plot(path: Path, rows: list[Row]) -> None:
    """One panel for each row: every step's time as a dot, and their running mean as a line."""
    from matplotlib.figure import Figure  # Only a plot needs it.

    columns = min(len(rows), 3)
    lines = -(-len(rows) // columns)
    figure = Figure(figsize=(4.5 * columns, 3 * lines), layout="constrained")
    for index, row in enumerate(rows):
        axes = figure.add_subplot(lines, columns, index + 1)
        axes.set(title=f"{row.name}, {row.case}", xlabel="step", ylabel="milliseconds", yscale="log")
        for side, run, colour in (("GTSAM", row.gtsam, "tab:orange"), ("Bonsam", row.bonsam, "tab:blue")):
            if isinstance(run, Run):
                window = max(1, row.steps // 50)
                means = np.convolve(run.step_ms, np.ones(window) / window, mode="valid")
                axes.plot(run.step_ms, ".", color=colour, markersize=1, alpha=0.25, rasterized=True)
                axes.plot(np.arange(len(means)) + window // 2, means, color=colour, label=side)
        axes.legend(loc="upper left")
    figure.savefig(path, dpi=120)
