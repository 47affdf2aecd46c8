#!/usr/bin/env python3
"""Times every variable's marginal covariance on Bonsam and on the gtsam wheel, and prints the two as Markdown.

Both start from the same factors and the same converged estimate, so linearizing, ordering and factorizing count.
Needs Linux, the packages in benchmarks/requirements.txt, and a build with -DBONSAM_BUILD_BENCHMARKS=ON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import gtsam
import numpy as np

from compare_gtsam import in_fresh_process, processor_name
from graphs import read_graph
from gtsam_replay import GtsamReplay, anchor_noise, to_geometry
from suite import RunError, Settings, add_input_options, chosen_inputs, positive, replay


@dataclass(frozen=True)
class Timing:
    seconds: float
    factorization_seconds: float
    pose_covariances: list[float]  # Their entries, by ascending id.


def time_gtsam(solved: Path) -> Timing:
    graph = read_graph(solved, "g2o")
    builder = GtsamReplay(graph, Settings(), None, subtract_walk=False)
    factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    for pose, key in builder.pose_keys.items():
        values.insert(key, to_geometry(graph.poses[pose]))
    for index, (point, position) in enumerate(graph.points.items()):
        builder.point_keys[point] = gtsam.symbol("l", index)
        values.insert(builder.point_keys[point], point2=position)
    prior = gtsam.PriorFactorPose3 if graph.is_spatial else gtsam.PriorFactorPose2
    factors.add(prior(0, to_geometry(graph.poses[min(graph.poses)]), anchor_noise(graph.is_spatial, weak=False)))
    for measurement in graph.measurements:
        factors.add(builder.factor(measurement))
    keys = list(values.keys())

    start = perf_counter()
    marginals = gtsam.Marginals(factors, values)
    factorized = perf_counter()
    covariances = [marginals.marginalCovariance(key) for key in keys]
    end = perf_counter()
    return Timing(end - start, factorized - start, np.ravel(covariances[: len(graph.poses)]).tolist())


def time_bonsam(program: Path, solved: Path, mode: str) -> Timing:
    return Timing(**json.loads(subprocess.run([program, solved, mode], capture_output=True, check=True).stdout))


def median_timing(timings: list[Timing]) -> Timing:
    return replace(
        timings[0],
        seconds=median(timing.seconds for timing in timings),
        factorization_seconds=median(timing.factorization_seconds for timing in timings),
    )


def largest_difference(ours: Timing, theirs: Timing, dim: int) -> float:
    """Over all entries, each relative to the sigmas of its row and column."""
    actual, expected = (np.reshape(timing.pose_covariances, (-1, dim, dim)) for timing in (ours, theirs))
    sigmas = np.sqrt(np.einsum("nii->ni", expected))
    return float(np.max(np.abs(actual - expected) / np.einsum("ni,nj->nij", sigmas, sigmas)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_input_options(parser)
    parser.add_argument("--repeats", type=positive, default=5, help="Bonsam's runs, for a median (default: 5)")
    parser.add_argument("--gtsam-repeats", type=positive, default=1, help="GTSAM's (default: 1)")
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core that both run on")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the estimates and GTSAM's side, and reuse them"
    )
    options = parser.parse_args()
    sources = chosen_inputs(parser, options)
    program = options.bonsam.resolve().parent / "benchmarks/bonsam_marginals"
    if not program.exists():
        parser.error(f"there is no {program}; build with -DBONSAM_BUILD_BENCHMARKS=ON")
    os.sched_setaffinity(0, {options.core})  # Every run inherits this.

    print(f"Bonsam against the gtsam {version('gtsam')} wheel on one core of {processor_name()}.\n")
    print("| set | GTSAM ms | Bonsam ms | of which factorizing | ratio | ratio, key by key | largest difference |")
    print("| --- |" + " ---: |" * 6)
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            solved, kept = (folder / f"{Path(source.name).name}.{suffix}" for suffix in ("g2o", "json"))
            try:
                if not solved.exists():
                    replay(
                        options.bonsam, source.path, [f"--dialect={source.dialect}", "--converge", f"--output={solved}"]
                    )
                if not kept.exists():
                    runs = [in_fresh_process(partial(time_gtsam, solved)) for _ in range(options.gtsam_repeats)]
                    kept.write_text(json.dumps(asdict(median_timing(runs))))
            except (RunError, RuntimeError) as error:
                parser.exit(1, f"{source.name}: {error}\n")
            theirs = Timing(**json.loads(kept.read_text()))
            ours, each = (
                median_timing([time_bonsam(program, solved, mode) for _ in range(options.repeats)])
                for mode in ("all", "each")
            )
            ratios.append((theirs.seconds / ours.seconds, theirs.seconds / each.seconds))
            dim = 6 if "SE3" in solved.read_text() else 3
            print(
                f"| {source.name} | {1e3 * theirs.seconds:.0f} | {1e3 * ours.seconds:.1f} "
                f"| {1e3 * ours.factorization_seconds:.1f} | {ratios[-1][0]:.1f} | {ratios[-1][1]:.1f} "
                f"| {max(largest_difference(timing, theirs, dim) for timing in (ours, each)):.0e} |",
                flush=True,
            )
    at_once, key_by_key = (geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"| geometric mean | | | | {at_once:.1f} | {key_by_key:.1f} | |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
