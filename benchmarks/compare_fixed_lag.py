#!/usr/bin/env python3
"""Replays pose graphs in a sliding window, on Bonsam and on the gtsam wheel's IncrementalFixedLagSmoother.

Needs Linux, and the packages in benchmarks/requirements.txt.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gtsam
import numpy as np

from compare_gtsam import in_fresh_process, processor_name, repeated
from graphs import Graph, read_graph
from gtsam_replay import GtsamReplay, isam2_params, refusal, to_coordinates
from report import Outcome
from runs import Run, run_bonsam
from suite import Input, Settings, add_input_options, chosen_inputs, positive

SPATIAL_SETS = ["sphere2500", "garage", "torus3D"]
DRIVE_POSES = 1000


def write_drive(folder: Path, reach: int) -> Input:
    """Odometry in space, with each pose also matched to all those up to `reach` steps before it."""
    sigmas = np.array([0.01] * 3 + [0.02] * 3)  # Rotation first.
    matrix = np.diag(np.roll(sigmas, 3) ** -2.0)[np.triu_indices(6)]
    random = np.random.default_rng(0)
    path = [gtsam.Pose3()]
    lines = []
    for pose in range(1, DRIVE_POSES):
        path.append(path[-1].compose(gtsam.Pose3.Expmap(np.array([*random.normal(0, 0.1, 3), 1, 0, 0]))))
        for earlier in range(max(pose - reach, 0), pose):
            measured = path[earlier].between(path[pose]).compose(gtsam.Pose3.Expmap(random.normal(0, sigmas)))
            lines.append(" ".join(map(str, ["EDGE_SE3:QUAT", earlier, pose, *to_coordinates(measured), *matrix])))
    file = folder / f"drive{reach}.g2o"
    file.write_text("\n".join(lines) + "\n")
    return Input(f"drive, reach {reach}", file, "gtsam")


def timely_part(graph: Graph, lag: int) -> Graph:
    """Leaves out the edges that arrive after their earlier pose has departed."""
    place = {pose: index for index, pose in enumerate(graph.steps(None))}
    timely = [m for m in graph.measurements if abs(place[m.source] - place[m.target]) <= lag]
    return replace(graph, measurements=timely)


class GtsamWindowReplay(GtsamReplay):
    """A pose's time stamp is its place in the replay."""

    def __init__(self, graph: Graph, lag: int, limit: int | None) -> None:
        super().__init__(graph, Settings(), limit, subtract_walk=False)
        params = isam2_params(self.settings)
        params.findUnusedFactorSlots = True  # As the smoother's own defaults have it.
        self.isam = gtsam.IncrementalFixedLagSmoother(lag - 1, params)
        self.read_pose = self.isam.calculateEstimatePose3 if self.spatial else self.isam.calculateEstimatePose2
        self.lag = lag
        self.departed: list[Any] = []

    def update(self, factors: Any, values: Any) -> None:
        key = values.keys()[0]
        if key >= self.lag:  # The smoother does not hand out what departs. This read is not timed.
            self.departed.append(self.read_pose(key - self.lag))
        self.timed(self.isam.update, factors, values, {key: float(key)})

    def estimated_graph(self) -> Graph:
        poses = self.departed + [self.read_pose(key) for key in range(len(self.departed), len(self.steps))]
        return Graph(poses=dict(zip(self.steps, map(to_coordinates, poses), strict=True)))


def run_gtsam_window(graph: Graph, lag: int, steps: int | None) -> Run:
    try:
        return GtsamWindowReplay(graph, lag, steps).run()
    except (RuntimeError, IndexError) as error:
        raise refusal(error) from error


def cells(outcome: Outcome, theirs: Outcome) -> list[str]:
    if isinstance(outcome, str):
        return [f"failed: {outcome}", "", "", ""]
    ratio = "" if isinstance(theirs, str) else f"{theirs.seconds / outcome.seconds:.1f}"
    return [
        f"{1e3 * outcome.seconds / len(outcome.step_ms):.3g}",
        f"{outcome.p99_ms:.3g}",
        f"{outcome.chi2:.6g}",
        ratio,
    ]


def compare(source: Input, options: argparse.Namespace) -> bool:
    """Prints a set's rows, and returns whether Bonsam got through."""
    graph = read_graph(source.path, source.dialect)
    if any(measurement.is_sighting for measurement in graph.measurements):
        sys.exit(f"{source.name} has landmarks; this comparison takes pose graphs only")
    graph = timely_part(graph, options.lag)
    window = [f"--lag={options.lag}", *([f"--steps={options.steps}"] if options.steps else [])]

    def bonsam(settings: list[str]) -> Outcome:
        return repeated(partial(run_bonsam, options.bonsam, source, graph, window + settings), options.repeats)

    work = partial(run_gtsam_window, graph, options.lag, options.steps)
    theirs = repeated(partial(in_fresh_process, work), options.repeats)
    ours = {"Bonsam, GTSAM's settings": bonsam(Settings().bonsam_options()), "Bonsam, its defaults": bonsam([])}
    for solver, outcome in {"GTSAM": theirs, **ours}.items():
        print("|", " | ".join([source.name, solver, *cells(outcome, theirs)]), "|", flush=True)
    return not any(isinstance(outcome, str) for outcome in ours.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_input_options(parser)
    parser.add_argument("--lag", type=positive, default=100, help="poses in the window (default: 100)")
    parser.add_argument("--repeats", type=positive, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--steps", type=positive, help="stop after this many poses")
    parser.add_argument("--drives", nargs="+", type=positive, default=[], metavar="REACH", help="simulated drives")
    parser.epilog = "With no graph named, it takes drives of reach 1, 3 and 10, and the spatial sets if it has them."
    options = parser.parse_args()
    if not (options.sets or options.files or options.drives):
        options.drives = [1, 3, 10]
        options.sets = SPATIAL_SETS if options.datasets else []
    sources = chosen_inputs(parser, options) if options.sets or options.files else []

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Every run inherits this.
    print(
        f"A window of {options.lag} poses, against the gtsam {version('gtsam')} wheel on one core of "
        f"{processor_name()}; medians of {options.repeats}. chi2 is that of the edges that came in time, with each "
        "pose at its last estimate.\n\n"
        "| set | solver | mean step, ms | p99, ms | chi2 | speed-up |\n| --- | --- | --- | --- | --- | --- |"
    )
    with tempfile.TemporaryDirectory() as folder:
        drives = [write_drive(Path(folder), reach) for reach in options.drives]
        successes = [compare(source, options) for source in drives + sources]
    return int(not all(successes))


if __name__ == "__main__":
    sys.exit(main())
