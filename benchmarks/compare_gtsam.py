#!/usr/bin/env python3
"""Replays graphs on Bonsam and on the gtsam wheel, and prints the two side by side as Markdown.

Needs Linux, and the packages in benchmarks/requirements.txt.
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import report
from graphs import read_graph
from gtsam_replay import run_gtsam, update_walks_the_tree
from report import Outcome, Row
from runs import Run, median_run, run_bonsam
from suite import CASES, Input, RunError, Settings, add_input_options, chosen_inputs, positive

Result = TypeVar("Result")


def in_fresh_process(work: Callable[[], Result]) -> Result:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(work).result()
        except BrokenProcessPool as error:
            raise RunError("its process died") from error


def repeated(work: Callable[[], Run], repeats: int) -> Outcome:
    try:
        return median_run([work() for _ in range(repeats)])
    except RunError as error:
        return str(error)


def compare(source: Input, options: argparse.Namespace, subtract_walk: bool, earlier: list[Row]) -> list[Row]:
    graph = read_graph(source.path, source.dialect)
    steps = len(graph.steps(options.steps))
    reusable = {CASES[row.case].gtsam: row.gtsam for row in earlier if (row.name, row.steps) == (source.name, steps)}
    gtsam: dict[Settings, Outcome] = dict(reusable)  # Cases with the same settings share GTSAM's runs.
    rows = []
    for name in options.cases:
        print(f"{source.name}, {name}", file=sys.stderr)
        case = CASES[name]
        if case.gtsam not in gtsam:
            work = partial(run_gtsam, source, case.gtsam, steps, subtract_walk)
            gtsam[case.gtsam] = repeated(partial(in_fresh_process, work), options.gtsam_repeats)
        settings = [f"--steps={steps}", *([] if case.bonsam_defaults else case.gtsam.bonsam_options())]
        bonsam = repeated(partial(run_bonsam, options.bonsam, source, graph, settings), options.repeats)
        rows.append(Row(name, source.name, graph.is_spatial, steps, bonsam, gtsam[case.gtsam], case.gtsam in reusable))
    return rows


def processor_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), os.uname().machine)


def describe_method(options: argparse.Namespace, subtract_walk: bool) -> str:
    processor = processor_name()
    extent = f"the first {options.steps} steps" if options.steps else "whole replays"
    walk = "leave out" if subtract_walk else "show no sign of"
    return (
        f"Bonsam against the gtsam {version('gtsam')} wheel on one core of {processor}: {extent}, medians of "
        f"{options.repeats} for Bonsam and {options.gtsam_repeats} for GTSAM, "
        "each run in a fresh process. Ratios are GTSAM's time over Bonsam's, and MB is the growth "
        f"of resident memory. GTSAM's times {walk} a walk of the whole tree at each update, which only feeds a "
        "statistic; the last column has its time as measured."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_input_options(parser)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=["stock", "defaults"], help="default: %(default)s")
    parser.add_argument("--repeats", type=positive, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--gtsam-repeats", type=positive, help="the same for GTSAM, whose runs are long")
    parser.add_argument("--steps", type=positive, help="stop after this many poses")
    parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core that both run on")
    parser.add_argument("--reuse-gtsam", type=Path, metavar="FILE", help="take GTSAM's side from an earlier --json")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write all the figures, after each set")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the tables to a file")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the time of each step (.png, .svg or .pdf)")
    options = parser.parse_args()
    options.gtsam_repeats = options.gtsam_repeats or options.repeats
    sources = chosen_inputs(parser, options)
    earlier = report.read_json(options.reuse_gtsam) if options.reuse_gtsam else []

    os.sched_setaffinity(0, {options.core})  # Every run inherits this.
    subtract_walk = update_walks_the_tree()
    method = describe_method(options, subtract_walk)
    rows: list[Row] = []
    for source in sources:
        rows += compare(source, options, subtract_walk, earlier)
        if options.json:
            report.write_json(options.json, method, rows)

    tables = report.markdown(method, rows)
    print(tables, end="")
    if options.markdown:
        options.markdown.write_text(tables)
    if options.plot:
        report.plot(options.plot, rows)
    return int(any(isinstance(row.bonsam, str) for row in rows))


if __name__ == "__main__":
    sys.exit(main())
