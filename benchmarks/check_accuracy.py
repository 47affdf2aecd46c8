#!/usr/bin/env python3
"""Checks that Bonsam's defaults stay at the optimum throughout a replay, not only at its end.

For evenly spaced prefixes of each graph, compares chi2 after the prefix's last step with chi2 after `--converge`.
Exits with status 1 if any excess is over the limit.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from suite import Input, RunError, add_input_options, chosen_inputs, positive, replay

# A prefix with no loop has an optimum of zero, and only rounding errors to compare with it.
NEGLIGIBLE_CHI2 = 1e-9


@dataclass(frozen=True)
class Sample:
    steps: int
    chi2: float
    optimum: float
    converged: bool

    @property
    def excess_percent(self) -> float:
        return 100 * (self.chi2 - self.optimum) / max(self.optimum, NEGLIGIBLE_CHI2)


def sample(program: Path, source: Input, options: list[str]) -> Sample:
    report = replay(program, source.path, [f"--dialect={source.dialect}", "--converge", *options])
    return Sample(report["steps"], report["chi2_before_converge"], report["chi2"], report["converged"])


def sample_prefixes(program: Path, source: Input, count: int) -> list[Sample]:
    whole = sample(program, source, [])
    lengths = sorted({whole.steps * index // count for index in range(1, count)} - {0})
    return [*(sample(program, source, [f"--steps={length}"]) for length in lengths), whole]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_input_options(parser)
    parser.add_argument("--samples", type=positive, default=50, help="prefixes of each graph (default: 50)")
    parser.add_argument("--limit", type=float, default=1.0, help="the excess allowed, in percent (default: 1)")
    options = parser.parse_args()
    sources = chosen_inputs(parser, options)

    print("| set | worst excess | at step | chi2 there | optimum there | median excess | final excess | unconverged |")
    print("| --- |" + " ---: |" * 7)
    passed = True
    for source in sources:
        try:
            samples = sample_prefixes(options.bonsam, source, options.samples)
        except RunError as error:
            parser.exit(1, f"{source.name}: {error}\n")
        worst = max(samples, key=lambda each: each.excess_percent)
        unconverged = sum(not each.converged for each in samples)
        print(
            f"| {source.name} | {worst.excess_percent:.3f}% | {worst.steps} | {worst.chi2:.7g} | {worst.optimum:.7g} "
            f"| {median(each.excess_percent for each in samples):.3f}% | {samples[-1].excess_percent:.3f}% "
            f"| {unconverged} |",
            flush=True,
        )
        passed = passed and worst.excess_percent <= options.limit and unconverged == 0
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
