"""The benchmark's data sets and cases, and the options that choose among them."""

import argparse
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SETS = {
    "manhattan3500": "pose2/manhattan3500.g2o",
    "m3500": "pose2/m3500.g2o",
    "manhattan_sesync": "pose2/manhattan_sesync.g2o",
    "intel": "pose2/intel.g2o",
    "city10000": "pose2/city10000.g2o",
    "w10000": "pose2/w10000.graph",
    "victoria_park": "landmarks/victoria_park.txt",
    "sphere2500": "pose3/sphere2500.g2o",
    "garage": "pose3/garage.g2o",
    "torus3D": "pose3/torus3D.g2o",
}


@dataclass(frozen=True)
class Settings:
    """The defaults here are GTSAM's."""

    threshold: float = 0.1
    skip: int = 10
    wildfire: float = 0.001
    frontend: bool = False
    weak_anchor: bool = False
    gtsam_qr: bool = False  # Bonsam picks its factorization by itself.

    def bonsam_options(self) -> list[str]:
        return [
            f"--relinearize-threshold={self.threshold}",
            f"--relinearize-skip={self.skip}",
            f"--wildfire={self.wildfire}",
            f"--pattern={'frontend' if self.frontend else 'plain'}",
            *(["--weak-anchor"] if self.weak_anchor else []),
        ]


@dataclass(frozen=True)
class Case:
    title: str
    gtsam: Settings
    bonsam_defaults: bool = False  # Otherwise Bonsam gets GTSAM's settings.


CASES = {
    "stock": Case("GTSAM's default settings on both sides", Settings()),
    "defaults": Case("each library at its own defaults", Settings(), bonsam_defaults=True),
    "frontend": Case("a front end's calls at each step", Settings(skip=1, frontend=True)),
    "weak-anchor": Case("a front end's calls, with a weak anchor", Settings(skip=1, frontend=True, weak_anchor=True)),
    "weak-anchor-qr": Case(
        "the weak anchor, with GTSAM set to QR",
        Settings(skip=1, frontend=True, weak_anchor=True, gtsam_qr=True),
    ),
}


class RunError(Exception):
    """A solver gave up; the text is what it said."""


def positive(text: str) -> int:
    """An option's type."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_input_options(parser: argparse.ArgumentParser) -> None:
    program = Path(__file__).resolve().parents[1] / "build/release/bonsam"
    parser.add_argument("files", nargs="*", type=Path, help="graph files of your own")
    parser.add_argument("--dialect", help="of your own files (default: what each shows)")
    parser.add_argument("--sets", nargs="+", choices=SETS, help="default: all, unless files are given")
    parser.add_argument("--datasets", type=Path, default=os.environ.get("BONSAM_DATASETS"), help="the sets' folder")
    parser.add_argument("--bonsam", type=Path, default=program, help="the program (default: build/release/bonsam)")


@dataclass(frozen=True)
class Input:
    name: str
    path: Path
    dialect: str


def chosen_inputs(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Input]:
    """Checks up front that Bonsam reads every file, and learns its dialect."""
    sets = options.sets or ([] if options.files else list(SETS))
    if sets and not options.datasets:
        parser.error("name the data sets' folder with --datasets or BONSAM_DATASETS, or give files")
    given = [f"--dialect={options.dialect}"] if options.dialect else []
    wanted = [(name, options.datasets / SETS[name], list[str]()) for name in sets]
    wanted += [(str(path), path, given) for path in options.files]
    try:
        return [
            Input(name, path, replay(options.bonsam, path, ["--steps=1", *extra])["dialect"])
            for name, path, extra in wanted
        ]
    except (RunError, OSError) as error:
        parser.exit(1, f"{error}\n")


def replay(program: Path, path: Path, options: list[str]) -> dict[str, Any]:
    """What `bonsam replay --json` prints."""
    return printed_json([str(program.resolve()), "replay", str(path), "--json", *options])


def printed_json(command: list[str]) -> dict[str, Any]:
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode != 0:
        raise RunError(process.stderr.strip() or f"{Path(command[0]).name} ended with status {process.returncode}")
    return dict(json.loads(process.stdout))
