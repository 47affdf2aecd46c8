"""What is kept of a replay, and how Bonsam's is made."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from graphs import Graph, chi2, read_graph
from suite import Input, replay


@dataclass(frozen=True)
class Run:
    seconds: float
    p99_ms: float
    max_ms: float
    chi2: float
    memory_growth_bytes: float
    step_ms: list[float]
    subtracted_seconds: float = 0.0  # Measured, but left out of all the times above.
    newest_pose_covariance: list[list[float]] | None = None


def median_run(runs: list[Run]) -> Run:
    return Run(
        seconds=median(run.seconds for run in runs),
        p99_ms=median(run.p99_ms for run in runs),
        max_ms=median(run.max_ms for run in runs),
        chi2=median(run.chi2 for run in runs),
        memory_growth_bytes=median(run.memory_growth_bytes for run in runs),
        step_ms=np.median([run.step_ms for run in runs], axis=0).round(5).tolist(),
        subtracted_seconds=median(run.subtracted_seconds for run in runs),
        newest_pose_covariance=runs[0].newest_pose_covariance,
    )


def run_bonsam(program: Path, source: Input, graph: Graph, options: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        estimate, times = Path(folder, "estimate.g2o"), Path(folder, "times.csv")
        outputs = [f"--output={estimate}", f"--step-times={times}"]
        report = replay(program, source.path, [f"--dialect={source.dialect}", "--threads=1", *outputs, *options])
        return Run(
            seconds=report["seconds"],
            p99_ms=report["p99_ms"],
            max_ms=report["max_ms"],
            chi2=chi2(graph, read_graph(estimate, "g2o")),
            memory_growth_bytes=report["memory_growth_bytes"],
            step_ms=np.loadtxt(times, delimiter=",", skiprows=1, usecols=1, ndmin=1).tolist(),
            newest_pose_covariance=report.get("newest_pose_covariance"),
        )
