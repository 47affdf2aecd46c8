"""Reads graph files and scores estimates, with no code in common with Bonsam or GTSAM.

A pose is (x, y, theta) or (x, y, z, qx, qy, qz, qw). docs/file-formats.md defines the records and the dialects.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]

# For each tag: the count of coordinates, and the size of the matrix.
EDGE_LAYOUTS = {
    "EDGE_SE2": (3, 3),
    "EDGE2": (3, 3),
    "EDGE": (3, 3),
    "ODOMETRY": (3, 3),
    "EDGE_SE2_XY": (2, 2),
    "LANDMARK": (2, 2),
    "EDGE_SE3:QUAT": (7, 6),
    "EDGE3": (6, 6),
}


@dataclass(frozen=True)
class Measurement:
    source: int
    target: int
    value: Array
    information: Array  # Translation first, over full angles.

    @property
    def is_sighting(self) -> bool:
        return len(self.value) == 2

    @property
    def latest_pose(self) -> int:
        return self.source if self.is_sighting else max(self.source, self.target)

    @property
    def other_end(self) -> int:
        return self.target if self.is_sighting else min(self.source, self.target)


@dataclass
class Graph:
    poses: dict[int, Array] = field(default_factory=dict)
    points: dict[int, Array] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def is_spatial(self) -> bool:
        return any(len(measurement.value) == 7 for measurement in self.measurements)

    def steps(self, limit: int | None) -> dict[int, list[Measurement]]:
        """The first `limit` poses by ascending id, each with the measurements that it completes."""
        ids = {m.source for m in self.measurements} | {m.target for m in self.measurements if not m.is_sighting}
        steps: dict[int, list[Measurement]] = {pose: [] for pose in sorted(ids | set(self.poses))[:limit]}
        for m in sorted(self.measurements, key=lambda m: (m.is_sighting, m.other_end, m.source, *m.value)):
            if m.latest_pose in steps:
                steps[m.latest_pose].append(m)
        return steps


def records(path: Path) -> Iterator[list[str]]:
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        if fields := line.partition("#")[0].split():
            yield fields


def coordinates(fields: list[str]) -> Array:
    numbers = np.array(fields, dtype=np.float64)
    if len(numbers) < 6:
        return numbers
    rotation = Rotation.from_euler("xyz", numbers[3:]) if len(numbers) == 6 else Rotation.from_quat(numbers[3:])
    return np.concatenate([numbers[:3], rotation.as_quat()])


def information_matrix(tag: str, entries: Array, dialect: str) -> Array:
    size = EDGE_LAYOUTS[tag][1]
    triangle = np.zeros((size, size))
    triangle[np.triu_indices(size)] = entries[[0, 1, 4, 2, 5, 3]] if (dialect, size) == ("toro", 3) else entries
    matrix: Array = triangle.T @ triangle if dialect == "isam" else triangle + np.tril(triangle.T, -1)
    if dialect == "gtsam" and tag in ("ODOMETRY", "LANDMARK"):
        matrix = np.linalg.inv(matrix).astype(np.float64)
    if dialect == "g2o" and tag == "EDGE_SE3:QUAT":
        matrix[3:, :] /= 2
        matrix[:, 3:] /= 2
    return matrix


def read_graph(path: Path, dialect: str) -> Graph:
    """Expects a file that Bonsam accepts, and so checks nothing."""
    graph = Graph()
    for tag, *fields in records(path):
        if tag.startswith("VERTEX"):
            (graph.points if tag == "VERTEX_XY" else graph.poses)[int(fields[0])] = coordinates(fields[1:])
        else:
            end = 2 + EDGE_LAYOUTS[tag][0]
            matrix = information_matrix(tag, np.array(fields[end:], dtype=np.float64), dialect)
            graph.measurements.append(Measurement(int(fields[0]), int(fields[1]), coordinates(fields[2:end]), matrix))
    return graph


def planar_errors(origins: Array, targets: Array, measured: Array) -> Array:
    """One row for each edge or sighting. Positions are taken as complex numbers."""
    origin, target, expected = (rows[:, 0] + 1j * rows[:, 1] for rows in (origins, targets, measured))
    shift = (target - origin) * np.exp(-1j * origins[:, 2]) - expected
    if measured.shape[1] == 2:
        return np.column_stack([shift.real, shift.imag])
    shift *= np.exp(-1j * measured[:, 2])
    turn = (targets[:, 2] - origins[:, 2] - measured[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return np.column_stack([shift.real, shift.imag, turn])


def spatial_errors(origins: Array, targets: Array, measured: Array) -> Array:
    """The SE(3) logarithm of each edge's discrepancy, translation first."""
    origin_rotation = Rotation.from_quat(origins[:, 3:])
    to_expected = (origin_rotation * Rotation.from_quat(measured[:, 3:])).inv()
    shift = to_expected.apply(targets[:, :3] - origins[:, :3] - origin_rotation.apply(measured[:, :3]))
    turn = (to_expected * Rotation.from_quat(targets[:, 3:])).as_rotvec()

    # The exponential takes a velocity v to V v, where V is the sum over n of skew(turn)^n / (n + 1)!.
    skew = np.cross(np.eye(3), turn[:, np.newaxis, :])
    term = np.broadcast_to(np.eye(3), skew.shape)
    series = term
    for n in range(2, 32):
        term = term @ skew / n
        series = series + term
    return np.column_stack([np.linalg.solve(series, shift[:, :, np.newaxis])[:, :, 0], turn])


def chi2(graph: Graph, estimate: Graph) -> float:
    """The sum of squared whitened errors over the measurements whose poses the estimate has reached."""
    total = 0.0
    for sightings, targets in ((False, estimate.poses), (True, estimate.points)):
        group = [m for m in graph.measurements if m.is_sighting == sightings and m.latest_pose in estimate.poses]
        if group:
            errors = (spatial_errors if graph.is_spatial else planar_errors)(
                np.array([estimate.poses[m.source] for m in group]),
                np.array([targets[m.target] for m in group]),
                np.array([m.value for m in group]),
            )
            total += float(np.einsum("ni,nij,nj->", errors, np.array([m.information for m in group]), errors))
    return total
