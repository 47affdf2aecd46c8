#include "src/io/checkpoint/solver_section.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "src/io/checkpoint/noise_models.h"

namespace bonsam::io {
namespace {

using nonlinear::SolverImage;
using VariableEntry = CheckpointTypes::VariableEntry;
using FactorEntry = CheckpointTypes::FactorEntry;
using LossEntry = CheckpointTypes::LossEntry;

/// Calls `visit(name, field)` for each setting. A new field of ISAM2Params fails to compile here until it is listed.
template <class Params, class Visit>
void forEachSetting(Params& params, const Visit& visit) {
  auto& [threshold, thresholdByType, skip, budget, wildfire, radius, factorization, strict, listMovedKeys, threads] =
      params;
  visit("relinearizeThreshold", threshold);
  visit("relinearizeThresholdByType", thresholdByType);
  visit("relinearizeSkip", skip);
  visit("relinearizeBudget", budget);
  visit("wildfireThreshold", wildfire);
  visit("doglegRadius", radius);
  visit("factorization", factorization);
  visit("strict", strict);
  visit("listMovedKeys", listMovedKeys);
  visit("threads", threads);
}

void writeSettings(ByteWriter& out, const ISAM2Params& params) {
  std::map<std::string, std::string> settings;
  forEachSetting(params, [&](const char* name, const auto& field) {
    ByteWriter setting;
    setting.write(field);
    settings[name] = setting.bytes();
  });
  out.write(settings);
}

ISAM2Params readSettings(ByteReader& in) {
  auto settings = in.read<std::map<std::string, std::string>>();
  ISAM2Params params;
  forEachSetting(params, [&](const char* name, auto& field) {
    const auto saved = settings.extract(name);
    if (!saved) return;
    ByteReader setting(saved.mapped());
    setting.readInto(field);
    setting.requireEnd();
  });
  if (!settings.empty()) {
    throw UnregisteredTypeError("The checkpoint holds the setting \"" + settings.begin()->first +
                                "\", which this Bonsam does not know. Load it with a newer one.");
  }
  ByteReader::require(params.factorization == Factorization::Automatic || params.factorization == Factorization::QR,
                      "the factorization is unknown");
  return params;
}

/// Counts the factors that are inside one another, so that no file can exhaust the stack.
class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(&depth) {
    constexpr int kDeepest = 16;
    ByteReader::require(++depth <= kDeepest, "factors are nested more than 16 deep");
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --*depth_; }

 private:
  int* depth_;
};

// Types and noise models are numbered as they first appear, and are spelled out only there.

class SectionWriter final : public FactorWriter {
 public:
  explicit SectionWriter(const CheckpointTypes& types) : types_(&types) {}

  void writeValue(const Value& value) override {
    const VariableType& type = value.type();
    const VariableEntry& entry = writeType(*type.id, types_->variables(), variableTypes_, [&] {
      return std::string("the variable type ") + type.name + ". Register it with CheckpointTypes::addVariable.";
    });
    writeBlock([&] { entry.write(*this, value); });
  }

  void writeLoss(const noiseModel::mEstimator::Base& loss) override {
    const LossEntry& entry = writeType(typeid(loss), types_->losses(), lossTypes_, [&] {
      return "the robust loss " + detail::demangledName(typeid(loss)) + ". Register it with CheckpointTypes::addLoss.";
    });
    writeBlock([&] { entry.write(*this, loss); });
  }

  void writeVariable(const SolverImage::Variable& variable, const SolverImage& image) {
    if (!std::all_of(variable.step.begin(), variable.step.end(), [](double x) { return std::isfinite(x); })) {
      throw NotFiniteError(variable.key, "The estimate of " + formatKey(variable.key) +
                                             " is not finite, so its checkpoint could not be loaded.");
    }
    const Value* frozen = image.frozenPoints.find(variable.key);
    write(variable.key);
    writeValue(image.points.at(variable.key));
    write(variable.step, variable.fixedAxes, frozen != nullptr);
    if (frozen != nullptr) writeValue(*frozen);
  }

  void writeFactor(const NonlinearFactor& factor) override {
    const Nesting nesting(depth_);
    const FactorEntry& entry = writeType(typeid(factor), types_->factors(), factorTypes_, [&] {
      return "the factor " + factor.describe() + ". Register its class with CheckpointTypes::addFactor.";
    });
    writeNumber(factor.size());
    for (const Key key : factor.keys()) write(key);
    const auto* noisy = dynamic_cast<const NoiseModelFactor*>(&factor);
    write(noisy != nullptr);
    if (noisy != nullptr) {
      const auto [known, isNew] = noiseModels_.try_emplace(noisy->noiseModel().get(), noiseModels_.size());
      write(known->second);
      if (isNew) writeNoiseModel(*this, *known->first);
    }
    writeBlock([&] { entry.write(*this, factor); });
  }

 private:
  template <class Entry, class Describe>
  const Entry& writeType(const std::type_info& id, const std::vector<Entry>& registered,
                         std::vector<const Entry*>& seen, const Describe& describe) {
    const auto known = std::find_if(seen.begin(), seen.end(), [&](const Entry* entry) { return *entry->id == id; });
    writeNumber(known - seen.begin());
    if (known != seen.end()) return **known;
    for (const Entry& entry : registered) {
      if (*entry.id != id) continue;
      write(entry.name);
      return *seen.emplace_back(&entry);
    }
    throw UnregisteredTypeError("A checkpoint cannot hold " + describe());
  }

  const CheckpointTypes* types_;
  std::vector<const VariableEntry*> variableTypes_;
  std::vector<const FactorEntry*> factorTypes_;
  std::vector<const LossEntry*> lossTypes_;
  std::unordered_map<const noiseModel::Base*, std::size_t> noiseModels_;
  int depth_ = 0;
};

class SectionReader final : public FactorReader {
 public:
  SectionReader(std::string_view bytes, const CheckpointTypes& types) : FactorReader(bytes), types_(&types) {}

  void readValue(Key key, Values& into) override {
    const VariableEntry& entry = readType(types_->variables(), variableTypes_, "variable", "addVariable");
    readBlock([&] { entry.read(*this, key, into); });
  }

  noiseModel::mEstimator::Base::shared_ptr readLoss() override {
    const LossEntry& entry = readType(types_->losses(), lossTypes_, "loss", "addLoss");
    noiseModel::mEstimator::Base::shared_ptr loss;
    readBlock([&] { loss = entry.read(*this); });
    return loss;
  }

  void readVariable(SolverImage& image) {
    SolverImage::Variable& variable = image.variables.emplace_back();
    readInto(variable.key);
    readValue(variable.key, image.points);
    readInto(variable.step, variable.fixedAxes);
    if (read<bool>()) readValue(variable.key, image.frozenPoints);
  }

  NonlinearFactor::shared_ptr readFactor() override {
    const Nesting nesting(depth_);
    NonlinearFactor::Keys outerKeys = std::exchange(factorKeys, {});
    SharedNoiseModel outerNoise = std::move(factorNoise);
    const FactorEntry& entry = readType(types_->factors(), factorTypes_, "factor", "addFactor");
    for (std::size_t count = readCount(); count > 0; --count) factorKeys.push_back(read<Key>());
    require(!factorKeys.empty(), "a factor has no keys");
    factorNoise = read<bool>() ? readShared(noiseModels_, [&] { return readNoiseModel(*this); }) : nullptr;
    NonlinearFactor::shared_ptr factor;
    readBlock([&] { factor = entry.read(*this); });
    require(factor && std::equal(keys().begin(), keys().end(), factor->keys().begin(), factor->keys().end()),
            "a factor was read with other keys than it was saved with");
    factorKeys = std::move(outerKeys);
    factorNoise = std::move(outerNoise);
    return factor;
  }

 private:
  template <class Item, class ReadNew>
  Item readShared(std::vector<Item>& seen, const ReadNew& readNew) {
    const std::size_t number = readNumber(seen.size());
    if (number == seen.size()) seen.push_back(readNew());
    return seen[number];
  }

  template <class Entry>
  const Entry& readType(const std::vector<Entry>& registered, std::vector<const Entry*>& seen, const char* kind,
                        const char* remedy) {
    return *readShared(seen, [&] {
      const auto name = read<std::string>();
      for (const Entry& entry : registered) {
        if (entry.name == name) return &entry;
      }
      throw UnregisteredTypeError(std::string("The checkpoint holds the ") + kind + " type \"" + name +
                                  "\", which is not registered. Register it with CheckpointTypes::" + remedy + ".");
    });
  }

  const CheckpointTypes* types_;
  std::vector<const VariableEntry*> variableTypes_;
  std::vector<const FactorEntry*> factorTypes_;
  std::vector<const LossEntry*> lossTypes_;
  std::vector<SharedNoiseModel> noiseModels_;
  int depth_ = 0;
};

}  // namespace

std::string writeSolverSection(const SolverImage& image, const CheckpointTypes& types) {
  SectionWriter out(types);
  writeSettings(out, image.params);
  out.write(image.updates, image.radius, image.lastSerial, image.freeSlots);
  out.writeNumber(image.variables.size());
  for (const SolverImage::Variable& variable : image.variables) out.writeVariable(variable, image);
  out.writeNumber(image.factors.size());
  for (const auto& [handle, factor, weight] : image.factors) {
    out.write(handle);
    out.writeFactor(*factor);
    out.write(weight);
  }
  return std::move(out).bytes();
}

SolverImage readSolverSection(std::string_view bytes, const CheckpointTypes& types) {
  SectionReader in(bytes, types);
  SolverImage image;
  image.params = readSettings(in);
  in.readInto(image.updates, image.radius, image.lastSerial, image.freeSlots);
  for (std::size_t count = in.readCount(); count > 0; --count) in.readVariable(image);
  for (std::size_t count = in.readCount(); count > 0; --count) {
    const auto handle = in.read<FactorHandle>();
    image.factors.push_back({handle, in.readFactor(), in.read<std::optional<double>>()});
  }
  in.requireEnd();
  return image;
}

}  // namespace bonsam::io
