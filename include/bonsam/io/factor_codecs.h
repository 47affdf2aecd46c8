#pragma once

#include <cstddef>
#include <string>

#include "bonsam/core/bytes.h"
#include "bonsam/factors/bearing_factor.h"
#include "bonsam/factors/bearing_range_factor.h"
#include "bonsam/factors/between_factor.h"
#include "bonsam/factors/chordal_between_factor.h"
#include "bonsam/factors/landmark_position_factor.h"
#include "bonsam/factors/position_factor.h"
#include "bonsam/factors/prior_factor.h"
#include "bonsam/factors/range_factor.h"
#include "bonsam/factors/values.h"
#include "bonsam/io/geometry_codecs.h"

namespace bonsam {

/// Where a factor writes what it holds besides its keys and its noise model.
class BONSAM_EXPORT FactorWriter : public ByteWriter {
 public:
  /// A value of any registered type, with that type.
  virtual void writeValue(const Value& value) = 0;
  /// A factor of any registered class, for one that wraps another.
  virtual void writeFactor(const NonlinearFactor& factor) = 0;
  /// A robust loss of any registered class.
  virtual void writeLoss(const noiseModel::mEstimator::Base& loss) = 0;

 protected:
  ~FactorWriter() = default;
};

/// Gives a factor's keys and noise model, and then what the factor wrote.
class BONSAM_EXPORT FactorReader : public ByteReader {
 public:
  [[nodiscard]] const NonlinearFactor::Keys& keys() const { return factorKeys; }
  [[nodiscard]] Key key(std::size_t slot) const {
    require(slot < factorKeys.size(), "a factor has too few keys");
    return factorKeys[slot];
  }
  /// Null unless the factor is a `NoiseModelFactor`.
  [[nodiscard]] const SharedNoiseModel& noiseModel() const { return factorNoise; }
  /// Inserts what `writeValue` wrote.
  virtual void readValue(Key key, Values& into) = 0;
  /// What `writeFactor` wrote.
  virtual NonlinearFactor::shared_ptr readFactor() = 0;
  /// What `writeLoss` wrote.
  virtual noiseModel::mEstimator::Base::shared_ptr readLoss() = 0;

 protected:
  using ByteReader::ByteReader;
  ~FactorReader() = default;

  NonlinearFactor::Keys factorKeys;
  SharedNoiseModel factorNoise;
};

namespace detail {

/// The name, writer and reader of one of the library's factor classes.
template <class Factor>
struct FactorCodec;

/// "RangeFactor<Pose2,Vector2>"
template <class First, class... Rest>
std::string templateName(const char* name) {
  return ((std::string(name) + "<" + variableType<First>().name) + ... +
          (std::string(",") + variableType<Rest>().name)) +
         ">";
}

/// For a factor that is made from one or two keys, a measurement and a noise model.
template <class Factor, class Measurement, int KeyCount>
struct MeasurementCodec {
  static void write(FactorWriter& out, const Factor& factor) { out.write<Measurement>(factor.measured()); }
  static Factor read(FactorReader& in) {
    if constexpr (KeyCount == 1) {
      return Factor(in.key(0), in.read<Measurement>(), in.noiseModel());
    } else {
      return Factor(in.key(0), in.key(1), in.read<Measurement>(), in.noiseModel());
    }
  }
};

template <class T>
struct FactorCodec<PriorFactor<T>> : MeasurementCodec<PriorFactor<T>, T, 1> {
  static std::string name() { return templateName<T>("PriorFactor"); }
  static void write(FactorWriter& out, const PriorFactor<T>& factor) { out.write(factor.prior()); }
};

template <class T>
struct FactorCodec<BetweenFactor<T>> : MeasurementCodec<BetweenFactor<T>, T, 2> {
  static std::string name() { return templateName<T>("BetweenFactor"); }
};

template <class Pose>
struct FactorCodec<ChordalBetweenFactor<Pose>> : MeasurementCodec<ChordalBetweenFactor<Pose>, Pose, 2> {
  static std::string name() { return templateName<Pose>("ChordalBetweenFactor"); }
};

template <class Pose>
struct FactorCodec<PositionFactor<Pose>> : MeasurementCodec<PositionFactor<Pose>, typename Pose::Translation, 1> {
  static std::string name() { return templateName<Pose>("PositionFactor"); }
};

template <class Pose, class Point>
struct FactorCodec<LandmarkPositionFactor<Pose, Point>>
    : MeasurementCodec<LandmarkPositionFactor<Pose, Point>, Point, 2> {
  static std::string name() { return templateName<Pose, Point>("LandmarkPositionFactor"); }
};

template <class Origin, class Target>
struct FactorCodec<RangeFactor<Origin, Target>> : MeasurementCodec<RangeFactor<Origin, Target>, double, 2> {
  static std::string name() { return templateName<Origin, Target>("RangeFactor"); }
};

template <class Pose, class Target>
struct FactorCodec<BearingFactor<Pose, Target>>
    : MeasurementCodec<BearingFactor<Pose, Target>, typename Pose::Bearing, 2> {
  static std::string name() { return templateName<Pose, Target>("BearingFactor"); }
};

template <class Pose, class Target>
struct FactorCodec<BearingRangeFactor<Pose, Target>> {
  using Factor = BearingRangeFactor<Pose, Target>;

  static std::string name() { return templateName<Pose, Target>("BearingRangeFactor"); }
  static void write(FactorWriter& out, const Factor& factor) { out.write(factor.bearing(), factor.range()); }
  static Factor read(FactorReader& in) {
    const auto bearing = in.read<typename Pose::Bearing>();
    return Factor(in.key(0), in.key(1), bearing, in.read<double>(), in.noiseModel());
  }
};

}  // namespace detail
}  // namespace bonsam
