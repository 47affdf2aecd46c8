#include "tests/bayestree/small_stack.h"
#include "tests/src/checkpoint_samples.h"

namespace bonsam {

/// A variable that owns memory.
struct Scale {
  double logarithm;
  std::string label;
};

template <>
struct traits<Scale> {
  static constexpr int dimension = 1;
  static constexpr const char* name = "Scale";
  static Scale Retract(const Scale& scale, const Vector1& step) { return {scale.logarithm + step[0], scale.label}; }
  static Vector1 Local(const Scale& from, const Scale& to) { return Vector1(to.logarithm - from.logarithm); }
};

template <>
struct Codec<Scale> {
  static void write(ByteWriter& out, const Scale& scale) { out.write(scale.logarithm, scale.label); }
  static Scale read(ByteReader& in) { return {in.read<double>(), in.read<std::string>()}; }
};

namespace scenes {
namespace {

struct ScaleReading : ResidualFactor<ScaleReading, 1, Scale> {
  ScaleReading(Key key, double reading, const SharedNoiseModel& noise) : ResidualFactor(noise, key), reading(reading) {}
  Vector1 evaluateError(const Scale& scale, OptionalJacobian<1, 1> h) const {
    if (h) (*h)(0, 0) = std::exp(scale.logarithm);
    return Vector1(std::exp(scale.logarithm) - reading);
  }
  double reading;
};

CheckpointTypes& addScaleReading(CheckpointTypes& types) {
  return types.addFactor<ScaleReading>(
      "ScaleReading", [](FactorWriter& out, const ScaleReading& factor) { out.write(factor.reading); },
      [](FactorReader& in) { return ScaleReading(in.key(0), in.read<double>(), in.noiseModel()); });
}

TEST(Bytes, AreThoseOfTheFormat) {
  ByteWriter out;
  out.write(300U, -3, true, 1.0, std::string("ab"), std::optional<int>(), std::vector<int>{1});
  EXPECT_EQ(out.bytes(), std::string("\xac\x02\x05\x01\0\0\0\0\0\0\xf0\x3f\2ab\0\x01\x02", 18));

  ByteWriter extremes;
  extremes.write(UINT64_MAX, INT64_MIN);
  ByteReader in(extremes.bytes());
  EXPECT_EQ(in.read<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(in.read<std::int64_t>(), INT64_MIN);
}

TEST(Bytes, NoLengthIsTrusted) {
  ByteWriter out;
  out.write(std::uint64_t{INT32_MAX}, std::uint64_t{INT32_MAX}, 0.0);
  EXPECT_THROW(static_cast<void>(ByteReader(out.bytes()).read<std::string>()), FormatError);
  EXPECT_THROW(static_cast<void>(ByteReader(out.bytes()).read<std::vector<double>>()), FormatError);
  EXPECT_THROW(static_cast<void>(ByteReader(out.bytes()).read<Matrix>()), FormatError);
  EXPECT_THROW(static_cast<void>(ByteReader(std::string(11, '\xff')).readNumber()), FormatError);
}

TEST(Checkpoint, HoldsRobustLosses) {
  using namespace noiseModel::mEstimator;
  ISAM2 saved = chain();
  for (const Base::shared_ptr& loss : {Base::shared_ptr(Huber::Create(2)),
                                       {Cauchy::Create(2)},
                                       {GemanMcClure::Create(3)},
                                       {Tukey::Create(9)},
                                       {Welsch::Create(4)},
                                       {DCS::Create(5)}}) {
    const auto plain = std::make_shared<PriorFactor<double>>(X(1), -2.0, sigma(0.7));
    Step()
        .between(X(0), X(3), 8.0, noiseModel::Robust::Create(loss, sigma(0.5)))
        .add<RobustFactor>(loss, plain)
        .into(saved);
  }
  Step rekeyed;
  rekeyed.newFactors.push_back(saved.factor(saved.factorHandles().back())->rekey(KeyVector{X(2)}));
  rekeyed.into(saved);
  ISAM2 loaded = withoutEngineSection(encodeCheckpoint(saved)).solver;
  const Values point = chain().calculateEstimate();
  for (const FactorHandle handle : saved.factorHandles()) {
    EXPECT_EQ(loaded.factor(handle)->error(point), saved.factor(handle)->error(point));
  }
  saved.converge();
  loaded.converge();
  expectNear(loaded.calculateEstimate(), saved.calculateEstimate(), 1e-6);

  struct Square : Base {
    [[nodiscard]] double loss(double distance) const override { return distance * distance / 2; }
    [[nodiscard]] double weight(double /*distance*/) const override { return 1; }
  };
  Step().prior(X(0), 0.0, noiseModel::Robust::Create(std::make_shared<Square>(), sigma(1))).into(saved);
  EXPECT_THAT([&] { static_cast<void>(encodeCheckpoint(saved)); }, refusesWith<UnregisteredTypeError>("Square"));
  CheckpointTypes types;
  types.addLoss<Square>(
      "Square", [](ByteWriter&, const Square&) {}, [](ByteReader&) { return Square(); });
  const std::string bytes = encodeCheckpoint(saved, types);
  EXPECT_EQ(decodeCheckpoint(bytes, types).solver.error(), saved.error());
  EXPECT_THAT([&] { return decodeCheckpoint(bytes); }, refusesWith<UnregisteredTypeError>("Square", "addLoss"));
}

TEST(Checkpoint, HoldsEachKindOfVariableFactorAndNoise) {
  ISAM2 saved = withOneOfEach(ISAM2());
  ISAM2 loaded = withoutEngineSection(encodeCheckpoint(saved)).solver;
  const Values estimate = saved.calculateEstimate();
  expectNear(loaded.calculateEstimate(), estimate, 1e-15);
  ASSERT_EQ(loaded.factorHandles(), saved.factorHandles());
  for (const FactorHandle handle : saved.factorHandles()) {
    EXPECT_EQ(loaded.factor(handle)->describe(), saved.factor(handle)->describe());
    EXPECT_NEAR(loaded.factor(handle)->error(estimate), saved.factor(handle)->error(estimate), 1e-14);
  }
  for (const Key key : estimate.keys()) {
    EXPECT_TRUE(loaded.marginalCovariance(key).isApprox(saved.marginalCovariance(key), 1e-9)) << key;
  }

  // These pull on the fixed axes, and turn the frozen pose.
  Step more;
  more.prior(1, Pose2(4, 2, -1.5), sigma(0.1, 3));
  more.prior(11, estimate.at<Pose3>(11).retract(Vector6::Constant(0.1)), sigma(0.1, 6));
  EXPECT_EQ(more.into(loaded).newFactorHandles[1], more.into(saved).newFactorHandles[1]);
  loaded.converge();
  saved.converge();
  expectNear(loaded.calculateEstimate(), saved.calculateEstimate(), 1e-6);
  EXPECT_TRUE(loaded.marginalCovariance(11).isApprox(saved.marginalCovariance(11), 1e-6));
}

TEST(Checkpoint, HoldsSettingsAndAttachments) {
  const Attachments attachments{{"map", std::string("a\0b", 3)}, {"empty", ""}};
  const std::string bytes = encodeCheckpoint(ISAM2(unusualParams()), {}, attachments);
  const Checkpoint loaded = decodeCheckpoint(bytes);
  EXPECT_EQ(fieldsOf(loaded.solver.params()), fieldsOf(unusualParams()));
  EXPECT_EQ(loaded.attachments, attachments);
  EXPECT_EQ(decodeCheckpoint(bytes, {}, 3).solver.params().threads, 3);
}

TEST(Checkpoint, StaleHandlesStayStale) {
  ISAM2 saved = chain();
  const FactorHandle loop = closeLoop(saved);
  Step().remove(loop).into(saved);
  ISAM2 loaded = withoutEngineSection(encodeCheckpoint(saved)).solver;
  expectChain(loaded);
  EXPECT_EQ(closeLoop(loaded), closeLoop(saved));
  EXPECT_FALSE(loaded.factorExists(loop));
  expectLoop(loaded);
}

TEST(Checkpoint, ARebuiltTreeConvergesToTheSameOptimum) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.1, 10, 0.001), unusualParams()}) {
    const std::vector<Step> steps = wander<Pose3>(1, 60);
    ISAM2 straight(params);
    ISAM2 resumed(params);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i].into(straight);
      steps[i].into(resumed);
      if (i % 20 != 10) continue;
      Checkpoint checkpoint = withoutEngineSection(encodeCheckpoint(resumed));
      EXPECT_FALSE(checkpoint.isBitIdentical);
      resumed = std::move(checkpoint.solver);
    }
    straight.converge();
    resumed.converge();
    expectNear(resumed.calculateEstimate(), straight.calculateEstimate(), 1e-6);
  }
}

TEST(Checkpoint, HoldsUsersTypesOnceTheyAreRegistered) {
  ISAM2 isam;
  Step().guess(X(0), Scale{0, "wheel"}).add<ScaleReading>(X(0), 2.0, sigma(1)).into(isam);
  CheckpointTypes types;
  const auto save = [&] { return encodeCheckpoint(isam, types); };
  EXPECT_THAT(save, refusesWith<UnregisteredTypeError>("Scale", "addVariable"));
  const CheckpointTypes variableOnly = types.addVariable<Scale>();
  EXPECT_THAT(save, refusesWith<UnregisteredTypeError>("ScaleReading", "x0", "addFactor"));
  addScaleReading(types);

  const std::string bytes = save();
  EXPECT_THAT([&] { return decodeCheckpoint(bytes); }, refusesWith<UnregisteredTypeError>("\"Scale\""));
  EXPECT_THAT([&] { return decodeCheckpoint(bytes, variableOnly); },
              refusesWith<UnregisteredTypeError>("\"ScaleReading\""));
  ISAM2 loaded = decodeCheckpoint(bytes, types).solver;
  Step().add<ScaleReading>(X(0), 4.0, sigma(1)).into(loaded);
  loaded.converge();
  EXPECT_NEAR(loaded.calculateEstimate<Scale>(X(0)).logarithm, std::log(3), 1e-9);
  EXPECT_EQ(loaded.calculateEstimate<Scale>(X(0)).label, "wheel");

  EXPECT_THAT(
      [&] {
        types.add(CheckpointTypes::FactorEntry{"ScaleReading", &typeid(int), {}, {}});
      },
      refusesWith<InvalidArgumentError>("ScaleReading"));
}

TEST(Checkpoint, S21DeepTree) {
  test::runOnSmallStack([] {
    constexpr int kLast = 200000;
    ISAM2 isam = chain();
    for (int i = 4; i <= kLast; ++i) Step().guess(X(i), 1.0 * i).between(X(i - 1), X(i), 1.0).into(isam);
    const std::string bytes = encodeCheckpoint(ISAM2(isam));
    for (const Checkpoint& loaded : {decodeCheckpoint(bytes), withoutEngineSection(bytes)}) {
      EXPECT_NEAR(loaded.solver.marginalCovariance(X(0))(0, 0), 1, 1e-6);
      EXPECT_NEAR(loaded.solver.marginalCovariance(X(kLast))(0, 0), kLast + 1, 1e-6 * kLast);
    }
  });
}

}  // namespace
}  // namespace scenes
}  // namespace bonsam
