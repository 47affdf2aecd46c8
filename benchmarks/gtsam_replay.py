"""The replay protocol on the gtsam wheel. Only the solver's own calls are timed, so Python does not count against it.

The wheel's `update`, whenever it has work to do, also walks the whole tree to feed a statistic. A native build can do
without that, so the same walk (`treeNnz`) is timed by itself after each such update, and subtracted.
"""

import ctypes
import gc
import re
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import gtsam
import gtsam_unstable
import numpy as np

from graphs import Array, Graph, Measurement, chi2, read_graph
from runs import Run
from suite import Input, RunError, Settings

EMPTY_UPDATES_AT_LOOP = 6
WARM_UP_STEPS = 20


def to_geometry(value: Array) -> Any:
    if len(value) == 7:
        return gtsam.Pose3(gtsam.Rot3.Quaternion(value[6], *value[3:6]), value[:3])
    return gtsam.Pose2(*value) if len(value) == 3 else value


def to_coordinates(pose: Any) -> Array:
    if isinstance(pose, gtsam.Pose2):
        return np.array([pose.x(), pose.y(), pose.theta()])
    return np.concatenate([pose.translation(), pose.rotation().toQuaternion().coeffs()])


def anchor_noise(spatial: bool, weak: bool) -> Any:
    if not weak:
        return gtsam.noiseModel.Isotropic.Sigma(6 if spatial else 3, 1e-3)
    variances = [1e-2, 1e-2, np.pi**2, 1e8, 1e8, 1e8] if spatial else [1e8, 1e8, np.pi**2]
    return gtsam.noiseModel.Diagonal.Variances(np.array(variances))


def isam2_params(settings: Settings) -> Any:
    params = gtsam.ISAM2Params()
    params.setRelinearizeThreshold(settings.threshold)
    params.relinearizeSkip = settings.skip
    params.setOptimizationParams(gtsam.ISAM2GaussNewtonParams(settings.wildfire))
    params.setFactorization("QR" if settings.gtsam_qr else "CHOLESKY")
    return params


def refusal(error: Exception) -> RunError:
    """The first paragraph of what GTSAM threw, on one line."""
    return RunError(" ".join(str(error).strip().split("\n\n")[0].split()))


def status_bytes(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak_memory() -> int:
    """Returns the resident size, once freed memory has gone back to the system."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


class GtsamReplay:
    def __init__(self, graph: Graph, settings: Settings, limit: int | None, subtract_walk: bool) -> None:
        self.graph, self.settings, self.subtract_walk = graph, settings, subtract_walk
        self.spatial = graph.is_spatial
        self.steps = graph.steps(limit)
        self.models: dict[bytes, Any] = {}
        for measurement in graph.measurements:
            self.noise(measurement)
        # Dense keys, since a file's poses and points may share ids.
        self.pose_keys = {pose: index for index, pose in enumerate(self.steps)}
        self.point_keys: dict[int, int] = {}

        self.isam = gtsam.ISAM2(isam2_params(settings))
        self.read_pose = self.isam.calculateEstimatePose3 if self.spatial else self.isam.calculateEstimatePose2
        self.newest_pose = gtsam.Pose3() if self.spatial else gtsam.Pose2()
        self.estimate = gtsam.Values()
        self.covariance: Array | None = None
        self.seconds = 0.0
        self.walk_seconds = 0.0

    def run(self) -> Run:
        clock = np.full(len(self.steps) + 1, 0.0)
        memory_before = reset_peak_memory()
        for index, (pose, measurements) in enumerate(self.steps.items()):
            self.take_step(pose, measurements)
            clock[index + 1] = self.seconds
        self.estimate = self.timed(self.isam.calculateEstimate)
        memory_growth = status_bytes("VmHWM") - memory_before

        step_ms = 1e3 * np.diff(clock)
        return Run(
            seconds=self.seconds,
            p99_ms=float(np.percentile(step_ms, 99, method="inverted_cdf")),
            max_ms=float(step_ms.max()),
            chi2=chi2(self.graph, self.estimated_graph()),
            memory_growth_bytes=memory_growth,
            step_ms=step_ms.tolist(),
            subtracted_seconds=self.walk_seconds,
            newest_pose_covariance=None if self.covariance is None else self.covariance.tolist(),
        )

    def take_step(self, pose: int, measurements: list[Measurement]) -> None:
        key = self.pose_keys[pose]
        edges = [m for m in measurements if not m.is_sighting]
        guess = self.guess(pose, edges)
        factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        values.insert(key, guess)
        if key == 0:
            prior = gtsam.PriorFactorPose3 if self.spatial else gtsam.PriorFactorPose2
            factors.add(prior(key, guess, anchor_noise(self.spatial, self.settings.weak_anchor)))
        for m in measurements:
            if m.is_sighting and m.target not in self.point_keys:
                self.point_keys[m.target] = gtsam.symbol("l", len(self.point_keys))
                # Without the keyword, the wheel stores a slower vector of run-time size.
                values.insert(self.point_keys[m.target], point2=guess.transformFrom(m.value))
            factors.add(self.factor(m))

        self.update(factors, values)
        if self.settings.frontend:
            self.act_as_front_end(key, closes_loop=any(self.pose_keys[m.other_end] != key - 1 for m in edges))
        else:
            self.newest_pose = self.timed(self.read_pose, key)

    def guess(self, pose: int, edges: list[Measurement]) -> Any:
        if not edges:
            return to_geometry(self.graph.poses[pose]) if pose in self.graph.poses else self.newest_pose
        link = edges[-1]
        earlier = self.pose_keys[link.other_end]
        base = self.newest_pose if earlier == self.pose_keys[pose] - 1 else self.timed(self.read_pose, earlier)
        motion = to_geometry(link.value)
        return base.compose(motion if link.target == pose else motion.inverse())

    def act_as_front_end(self, key: int, closes_loop: bool) -> None:
        for _ in range(EMPTY_UPDATES_AT_LOOP if closes_loop else 1):
            self.update(gtsam.NonlinearFactorGraph(), gtsam.Values())
        self.timed(self.replace_estimate)
        self.newest_pose = self.estimate.atPose3(key) if self.spatial else self.estimate.atPose2(key)
        self.covariance = self.timed(self.isam.marginalCovariance, key)

    def replace_estimate(self) -> None:
        self.estimate = self.isam.calculateEstimate()

    def update(self, factors: Any, values: Any) -> None:
        before = self.seconds
        result = self.timed(self.isam.update, factors, values)
        if self.subtract_walk and result.getVariablesReeliminated() > 0:
            walk = min(seconds_of(self.isam.treeNnz), self.seconds - before)
            self.seconds -= walk
            self.walk_seconds += walk

    def timed(self, call: Callable[..., Any], *arguments: Any) -> Any:
        start = perf_counter()
        result = call(*arguments)
        self.seconds += perf_counter() - start
        return result

    def factor(self, m: Measurement) -> Any:
        source = self.pose_keys[m.source]
        if m.is_sighting:  # DeltaFactor's error is the point in the pose's frame, minus the measurement.
            return gtsam_unstable.DeltaFactor(source, self.point_keys[m.target], m.value, self.noise(m))
        between = gtsam.BetweenFactorPose3 if self.spatial else gtsam.BetweenFactorPose2
        return between(source, self.pose_keys[m.target], to_geometry(m.value), self.noise(m))

    def noise(self, m: Measurement) -> Any:
        name = m.information.tobytes()
        if name not in self.models:
            rotation_first = np.roll(m.information, 3, axis=(0, 1)) if self.spatial else m.information
            self.models[name] = gtsam.noiseModel.Gaussian.Information(rotation_first)
        return self.models[name]

    def estimated_graph(self) -> Graph:
        pose_at = self.estimate.atPose3 if self.spatial else self.estimate.atPose2
        return Graph(
            poses={pose: to_coordinates(pose_at(key)) for pose, key in self.pose_keys.items()},
            points={point: self.estimate.atPoint2(key) for point, key in self.point_keys.items()},
        )


def seconds_of(call: Callable[..., Any], *arguments: Any) -> float:
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


def update_walks_the_tree() -> bool:
    """Whether an update of constant size slows down, as the map grows, by about what the walk takes."""
    isam, model, times = gtsam.ISAM2(), gtsam.noiseModel.Unit.Create(3), []
    for key in range(3000):
        factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        values.insert(key, gtsam.Pose2())
        factors.add(gtsam.PriorFactorPose2(key, gtsam.Pose2(), model))
        if key > 0:
            factors.add(gtsam.BetweenFactorPose2(key - 1, key, gtsam.Pose2(), model))
        times.append(seconds_of(isam.update, factors, values))
    growth = np.median(times[-100:]) - np.median(times[:100])
    return bool(growth > np.median([seconds_of(isam.treeNnz) for _ in range(100)]) / 2)


def run_gtsam(source: Input, settings: Settings, steps: int, subtract_walk: bool) -> Run:
    graph = read_graph(source.path, source.dialect)
    try:
        # A short run first pages in the wheel's code, which would otherwise count as growth.
        GtsamReplay(graph, settings, min(steps, WARM_UP_STEPS), subtract_walk).run()
        return GtsamReplay(graph, settings, steps, subtract_walk).run()
    except RuntimeError as error:
        raise refusal(error) from error
