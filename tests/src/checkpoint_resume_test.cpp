#include "tests/nonlinear/user_factors.h"
#include "tests/src/checkpoint_samples.h"

namespace bonsam::scenes {
namespace {

/// Two solvers get the same updates. One of them is never saved; the other is replaced by its checkpoint each time.
class Twins {
 public:
  explicit Twins(const ISAM2Params& params) : straight_(params), resumed_(params) {}

  [[nodiscard]] const ISAM2& solver() const { return straight_; }

  /// `change(solver)` returns an `ISAM2Result`.
  template <class Change>
  ISAM2Result apply(const Change& change) {
    const auto counts = [](const ISAM2Result& r) {
      return std::tuple(r.iterations, r.variablesRelinearized, r.variablesReeliminated, r.usedQR, r.converged,
                        r.movedKeys, std::vector(r.newFactorHandles.begin(), r.newFactorHandles.end()));
    };
    const ISAM2Result result = change(straight_);
    EXPECT_EQ(counts(change(resumed_)), counts(result));
    Checkpoint checkpoint = decodeCheckpoint(encodeCheckpoint(resumed_, types_), types_);
    EXPECT_TRUE(checkpoint.isBitIdentical);
    resumed_ = std::move(checkpoint.solver);
    EXPECT_TRUE(fingerprint(resumed_) == fingerprint(straight_));
    return result;
  }

  /// An edit that only adds takes the short form, which the solver treats in a way of its own.
  ISAM2Result add(const Step& step) {
    return apply([&](ISAM2& isam) { return isam.update(step.newFactors, step.newValues); });
  }
  ISAM2Result edit(const Step& step) {
    return apply([&](ISAM2& isam) { return step.into(isam); });
  }

  void expectSameEngineState() const {
    const auto stateOf = [&](const ISAM2& isam) {
      return test::CheckpointParts(encodeCheckpoint(isam, types_)).engine;
    };
    EXPECT_TRUE(stateOf(resumed_) == stateOf(straight_));
  }

 private:
  CheckpointTypes types_ = typesOfThisProgram();
  ISAM2 straight_;
  ISAM2 resumed_;
};

std::vector<ISAM2Params> settingsToResume() {
  std::vector<ISAM2Params> all{{}, withThresholds(0.1, 10, 0.001), unusualParams(), {}, {}};
  all[2].strict = false;
  all[3].relinearizeBudget = 3;
  all[4].doglegRadius = 0.1;
  return all;
}

/// One of every kind of edit in turn, on poses that came before `newest`.
Step editBefore(int newest, const ISAM2& isam) {
  Step step;
  switch (newest / 5 % 8) {
    case 0:
      step.remove(isam.factorHandles(X(newest - 3)).front());
      break;
    case 1:
      step.fixVariables = {{X(newest - 2), {0, 2}}};
      break;
    case 2:
      step.freeVariables = {X(newest - 7)};
      break;
    case 3:
      step.freezeJacobians = {X(newest - 1)};
      break;
    case 4:
      step.guess(L(1000 + newest), Point2(1, 2));
      break;
    case 5:
      step.removeVariables = {L(1000 + newest - 5)};
      break;
    case 6:
      step.between(X(newest - 2), X(newest), Pose3(), cauchy(sigma(0.3, 6)));
      break;
    default:
      step.marginalize = {X(newest - 9), X(newest - 4)};
  }
  return step;
}

Step withoutLateFactors(const Step& step, const ISAM2& isam) {
  Step timely;
  timely.newValues = step.newValues;
  const auto isThere = [&](Key key) { return isam.valueExists(key) || step.newValues.exists(key); };
  for (const NonlinearFactor::shared_ptr& factor : step.newFactors) {
    if (std::all_of(factor->keys().begin(), factor->keys().end(), isThere)) timely.newFactors.push_back(factor);
  }
  return timely;
}

TEST(Resuming, AfterEveryUpdateChangesNoBit) {
  unsigned seed = 0;
  for (const ISAM2Params& params : settingsToResume()) {
    Twins twins(params);
    for (const Step& step : wander<Pose2>(++seed, 150, 0.1)) {
      twins.add(step);
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", " << twins.solver().variableCount() << " variables";
    }
    twins.expectSameEngineState();
  }
}

TEST(Resuming, AfterEveryKindOfEditChangesNoBit) {
  unsigned seed = 0;
  for (const ISAM2Params& params : settingsToResume()) {
    Twins twins(params);
    const std::vector<Step> steps = wander<Pose3>(++seed, 70, 0.05);
    for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
      twins.add(withoutLateFactors(steps[i], twins.solver()));
      if (i % 5 == 4) twins.edit(editBefore(i, twins.solver()));
      if (i % 30 == 20) twins.apply([](ISAM2& isam) { return isam.converge(2); });
      if (i % 10 == 3) {
        twins.apply([&](ISAM2& isam) {
          isam.beginTrial();
          const ISAM2Result result = Step().between(X(0), X(i), Pose3(), sigma(1, 6)).into(isam);
          isam.undoTrial();
          return result;
        });
      }
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << i;
    }
    twins.expectSameEngineState();
  }
}

TEST(Resuming, KeepsTheRowsOfAFactorWithStateOfItsOwn) {
  ScanMatch::Device device;
  const std::vector<std::vector<Point2>> scans{{{1, 0}, {0, 2}, {3, 3}}, {{0, 0}, {-1, 2}, {2, 3}}};
  const auto match = std::make_shared<ScanMatch>(KeyVector{X(0), X(1)}, scans, device);
  Step step;
  step.guess(X(0), Pose2()).guess(X(1), Pose2(1, 0.1, 0)).prior(X(0), Pose2(), sigma(1, 3));
  step.newFactors.push_back(match);
  ISAM2 saved;
  step.into(saved);

  match->isActive = false;
  CheckpointTypes types = typesOfThisProgram();
  types.addFactor<ScanMatch>(
      "ScanMatch", [](FactorWriter&, const ScanMatch&) {}, [&](FactorReader&) { return match; });
  EXPECT_TRUE(fingerprint(decodeCheckpoint(encodeCheckpoint(saved, types), types).solver) == fingerprint(saved));
}

TEST(Resuming, SavesThePresentStateOfATrial) {
  ISAM2 isam = chain();
  isam.beginTrial();
  closeLoop(isam);
  const Checkpoint checkpoint = decodeCheckpoint(encodeCheckpoint(isam));
  isam.undoTrial();
  EXPECT_TRUE(checkpoint.isBitIdentical);
  expectLoop(checkpoint.solver);
  expectChain(isam);
}

TEST(Resuming, NoticesWhenTheNumbersComeOutDifferently) {
  ISAM2 isam;
  Step().guess(X(0), 0.0).prior(X(0), 1.0).into(isam);
  CheckpointTypes types;
  types.addFactor<PriorFactor<double>>(
      "PriorFactor<double>", [](FactorWriter&, const PriorFactor<double>&) {},
      [](FactorReader& in) { return PriorFactor<double>(in.key(0), std::nextafter(1.0, 2.0), in.noiseModel()); });
  EXPECT_FALSE(decodeCheckpoint(encodeCheckpoint(isam, types), types).isBitIdentical);
}

TEST(Resuming, NoDamageToTheEngineSectionLosesTheProblem) {
  ISAM2 saved;
  for (const Step& step : wander<Pose2>(1, 12)) step.into(saved);
  const CheckpointTypes types;
  const test::CheckpointParts whole(encodeCheckpoint(saved, types));
  saved.converge();
  for (std::size_t i = 0; i < whole.engine.size(); ++i) {
    test::CheckpointParts parts = whole;
    parts.engine[i] ^= 1;
    SCOPED_TRACE(i);
    ISAM2 loaded = decodeCheckpoint(parts.joined(), types).solver;
    loaded.update();
    EXPECT_EQ(loaded.factorHandles(), saved.factorHandles());
    EXPECT_TRUE(loaded.marginalCovariance(X(0)).isApprox(saved.marginalCovariance(X(0)), 1e-6));
  }
}

}  // namespace
}  // namespace bonsam::scenes
