#!/usr/bin/env python3
"""Times batch iterations of Bonsam, the gtsam wheel and Ceres from one start, and prints them as Markdown.

Needs Linux, and the packages in benchmarks/requirements.txt. Ceres's side needs the target bonsam_ceres_batch.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

import gtsam

from compare_gtsam import in_fresh_process, processor_name
from graphs import Graph, chi2, read_graph
from gtsam_replay import GtsamReplay, anchor_noise, seconds_of, to_geometry
from report import markdown_rows
from suite import Input, RunError, Settings, add_input_options, chosen_inputs, positive, printed_json

METHODS = {"GN": "gauss-newton", "LM": "levenberg-marquardt"}
RATIOS = {"GTSAM/Bonsam GN": ("GTSAM GN", "Bonsam GN"), "GTSAM/Bonsam LM": ("GTSAM LM", "Bonsam LM")}
RATIOS |= {"Ceres/Bonsam GN": ("Ceres LM", "Bonsam GN"), "Ceres/Bonsam LM": ("Ceres LM", "Bonsam LM")}


@dataclass(frozen=True)
class Solve:
    iteration_ms: float
    total_ms: float
    chi2: float


def solve_from(iteration_ms: list[float], seconds: float, graph: Graph, estimate: Graph) -> Solve:
    """The first iteration is left out: each solver moves a different share of its setup into it, or out of it."""
    if len(iteration_ms) < 2:
        raise RunError("a solver stopped after one iteration, so there is none to time")
    return Solve(median(iteration_ms[1:]), 1e3 * seconds, chi2(graph, estimate))


def solve_by_program(command: list[str], estimate: Path, graph: Graph) -> Solve:
    printed = printed_json([*command, str(estimate)])
    return solve_from(printed["iteration_ms"], printed["seconds"], graph, read_graph(estimate, "g2o"))


def solve_by_gtsam(graph: Graph, method: str, iterations: int) -> Solve:
    model = GtsamReplay(graph, Settings(), None, subtract_walk=False)
    model.point_keys = {point: gtsam.symbol("l", index) for index, point in enumerate(graph.points)}
    factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    for pose, key in model.pose_keys.items():
        values.insert(key, to_geometry(graph.poses[pose]))
    for point, key in model.point_keys.items():
        values.insert(key, point2=graph.points[point])
    prior = gtsam.PriorFactorPose3 if model.spatial else gtsam.PriorFactorPose2
    factors.add(prior(0, to_geometry(graph.poses[min(graph.poses)]), anchor_noise(model.spatial, weak=False)))
    for measurement in graph.measurements:
        factors.add(model.factor(measurement))

    start = perf_counter()
    optimizer = (gtsam.GaussNewtonOptimizer if method == "GN" else gtsam.LevenbergMarquardtOptimizer)(factors, values)
    times = [1e3 * seconds_of(optimizer.iterate) for _ in range(iterations)]
    seconds = perf_counter() - start
    model.estimate = optimizer.values()
    return solve_from(times, seconds, graph, model.estimated_graph())


def compare(source: Input, options: argparse.Namespace, folder: Path) -> dict[str, Solve]:
    start, estimate = folder / "start.g2o", folder / "estimate.g2o"
    optimize = [str(options.bonsam.resolve()), "optimize", "--json", "--threads=1"]
    printed_json(
        [*optimize, str(source.path), f"--dialect={source.dialect}", "--max-iterations=0", f"--output={start}"]
    )
    graph = read_graph(start, "g2o")

    optimize += [str(start), "--start=vertices", "--tolerance=0", f"--max-iterations={options.iterations}"]
    solvers: dict[str, Callable[[], Solve]] = {}
    for method, name in METHODS.items():
        command = [*optimize, f"--method={name}", "--output"]
        solvers[f"Bonsam {method}"] = partial(solve_by_program, command, estimate, graph)
    for method in METHODS if "gtsam" in options.against else ():
        solvers[f"GTSAM {method}"] = partial(
            in_fresh_process, partial(solve_by_gtsam, graph, method, options.iterations)
        )
    if "ceres" in options.against:
        command = [str(options.ceres.resolve()), str(start), str(options.iterations)]
        solvers["Ceres LM"] = partial(solve_by_program, command, estimate, graph)

    # In turns, so that a slow spell of the machine falls on all.
    rounds = [{name: solve() for name, solve in solvers.items()} for _ in range(options.repeats)]
    return {
        name: Solve(*map(median, zip(*(asdict(each[name]).values() for each in rounds), strict=True)))
        for name in solvers
    }


def time_table(results: dict[str, dict[str, Solve]], figure: Callable[[Solve], float]) -> list[str]:
    solvers = list(next(iter(results.values())))
    pairs = {title: pair for title, pair in RATIOS.items() if pair[0] in solvers}
    ratios = {name: [figure(row[a]) / figure(row[b]) for a, b in pairs.values()] for name, row in results.items()}
    rows = [
        [name, *(f"{figure(solve):.1f}" for solve in row.values()), *(f"{ratio:.1f}" for ratio in ratios[name])]
        for name, row in results.items()
    ]
    for label, summarize in (("geometric mean", geometric_mean), ("least", min)):
        summary = [f"{summarize(column):.1f}" for column in zip(*ratios.values(), strict=True)]
        rows.append([f"**{label}**", *[""] * len(solvers), *summary])
    return markdown_rows(["set", *solvers, *pairs], rows)


def markdown(method: str, results: dict[str, dict[str, Solve]]) -> str:
    errors = [[name, *(f"{solve.chi2:.7g}" for solve in row.values())] for name, row in results.items()]
    lines = [method, "", "### Milliseconds for an iteration", "", *time_table(results, lambda s: s.iteration_ms)]
    lines += ["", "### Milliseconds in all, with setup", "", *time_table(results, lambda s: s.total_ms)]
    lines += ["", "### chi2 at the end", "", *markdown_rows(["set", *next(iter(results.values()))], errors)]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_input_options(parser)
    rivals = ["gtsam", "ceres"]
    parser.add_argument("--against", nargs="+", choices=rivals, default=rivals, help="default: both")
    parser.add_argument("--ceres", type=Path, help="the program bonsam_ceres_batch (default: beside bonsam)")
    parser.add_argument("--iterations", type=positive, default=3, help="of each run; 2 or more (default: 3)")
    parser.add_argument("--repeats", type=positive, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core that all run on")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all the figures")
    options = parser.parse_args()
    options.ceres = options.ceres or options.bonsam.with_name("bonsam_ceres_batch")
    if "ceres" in options.against and not options.ceres.exists():
        parser.error(f"{options.ceres} is missing: configure with -DBONSAM_BUILD_CERES_BENCHMARK=ON and build it")
    sources = chosen_inputs(parser, options)

    os.sched_setaffinity(0, {options.core})  # Every run inherits these.
    os.environ.update(OMP_NUM_THREADS="1", OMP_THREAD_LIMIT="1", OPENBLAS_NUM_THREADS="1")
    results = {}
    for source in sources:
        print(source.name, file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as folder:
                results[source.name] = compare(source, options, Path(folder))
        except (RunError, RuntimeError) as error:
            parser.exit(1, f"{source.name}: {error}\n")

    method = (
        f"One core of {processor_name()}, the gtsam {version('gtsam')} wheel. All start from Bonsam's chordal "
        f"relaxation and run {options.iterations} iterations of Gauss-Newton (GN) or Levenberg-Marquardt (LM). An "
        f"iteration's time is the median of those after the first. Medians of {options.repeats} fresh processes."
    )
    print(markdown(method, results), end="")
    if options.json:
        options.json.write_text(json.dumps({"method": method, "sets": results}, default=asdict) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
