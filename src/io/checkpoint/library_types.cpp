#include <algorithm>

#include "bonsam/factors/marginal_factor.h"
#include "bonsam/factors/robust_factor.h"
#include "bonsam/io/checkpoint_types.h"

namespace bonsam {
namespace {

template <class Entry>
void enter(std::vector<Entry>& entries, Entry entry) {
  for (const Entry& other : entries) {
    if (other.name != entry.name || *other.id == *entry.id) continue;
    throw InvalidArgumentError("CheckpointTypes: the name \"" + entry.name + "\" belongs to " +
                               detail::demangledName(*other.id) + ". Give " + detail::demangledName(*entry.id) +
                               " another.");
  }
  const auto isReplaced = [&](const Entry& other) { return *other.id == *entry.id; };
  entries.erase(std::remove_if(entries.begin(), entries.end(), isReplaced), entries.end());
  entries.push_back(std::move(entry));
}

template <class Pose>
void addSensors(CheckpointTypes& types) {
  using Point = typename Pose::Translation;
  types.addFactor<ChordalBetweenFactor<Pose>>();
  types.addFactor<PositionFactor<Pose>>();
  types.addFactor<LandmarkPositionFactor<Pose>>();
  types.addFactor<RangeFactor<Point>>();
  types.addFactor<RangeFactor<Pose>>();
  types.addFactor<RangeFactor<Pose, Point>>();
  types.addFactor<BearingFactor<Pose, Pose>>();
  types.addFactor<BearingFactor<Pose, Point>>();
  types.addFactor<BearingRangeFactor<Pose, Pose>>();
  types.addFactor<BearingRangeFactor<Pose, Point>>();
}

template <class Loss>
void addScaledLoss(CheckpointTypes& types, const char* name) {
  types.addLoss<Loss>(
      name, [](ByteWriter& out, const Loss& loss) { out.write(loss.modelParameter()); },
      [](ByteReader& in) { return Loss(in.read<double>()); });
}

void writeMarginal(FactorWriter& out, const MarginalFactor& factor) {
  const Values point = factor.linearizationPoint();
  for (const Key key : factor.keys()) out.writeValue(point.at(key));
  out.write(factor.rows(), factor.exactRows(), factor.isAnchor());
}

MarginalFactor readMarginal(FactorReader& in) {
  Values point;
  for (const Key key : in.keys()) in.readValue(key, point);
  auto rows = in.read<std::vector<double>>();
  const auto exactRows = in.read<std::size_t>();
  return {in.keys(), std::move(point), std::move(rows), exactRows, in.read<bool>()};
}

void writeRobust(FactorWriter& out, const RobustFactor& factor) {
  out.writeLoss(*factor.robust());
  out.writeFactor(*factor.factor());
}

NonlinearFactor::shared_ptr readRobust(FactorReader& in) {
  const RobustFactor factor{in.readLoss(), in.readFactor()};
  return factor.rekey(KeyVector(in.keys().begin(), in.keys().end()));  // It may have been rekeyed before it was saved.
}

}  // namespace

CheckpointTypes& CheckpointTypes::add(VariableEntry entry) {
  enter(variables_, std::move(entry));
  return *this;
}

CheckpointTypes& CheckpointTypes::add(FactorEntry entry) {
  enter(factors_, std::move(entry));
  return *this;
}

CheckpointTypes& CheckpointTypes::add(LossEntry entry) {
  enter(losses_, std::move(entry));
  return *this;
}

void CheckpointTypes::addLibraryTypes() {
  addGroups<double, Vector1, Vector2, Vector3, Vector5, Vector6, Vector7, Vector9, Vector10>();
  addGroups<Rot2, Rot3, Pose2, Pose3>();
  addVariable<Unit3>().addFactor<PriorFactor<Unit3>>();
  addSensors<Pose2>(*this);
  addSensors<Pose3>(*this);
  addFactor<MarginalFactor>("MarginalFactor", writeMarginal, readMarginal);
  addFactor<RobustFactor>("RobustFactor", writeRobust, readRobust);
  addScaledLoss<noiseModel::mEstimator::Huber>(*this, "Huber");
  addScaledLoss<noiseModel::mEstimator::Cauchy>(*this, "Cauchy");
  addScaledLoss<noiseModel::mEstimator::GemanMcClure>(*this, "GemanMcClure");
  addScaledLoss<noiseModel::mEstimator::Tukey>(*this, "Tukey");
  addScaledLoss<noiseModel::mEstimator::Welsch>(*this, "Welsch");
  addScaledLoss<noiseModel::mEstimator::DCS>(*this, "DCS");
}

}  // namespace bonsam
