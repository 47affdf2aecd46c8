#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "bonsam/core/bytes.h"
#include "bonsam/core/export.h"
#include "bonsam/io/factor_codecs.h"

namespace bonsam {

/// A solver or a checkpoint holds a type that the `CheckpointTypes` lack. The message names it.
class BONSAM_EXPORT UnregisteredTypeError : public Error {
 public:
  using Error::Error;
};

/// The types that a checkpoint can hold: at first the library's own. A file knows each by its name.
///
/// Adding a type again replaces its entry. Adding another type under a name that is taken throws InvalidArgumentError.
class BONSAM_EXPORT CheckpointTypes {
 public:
  struct VariableEntry {
    std::string name;
    const std::type_info* id;
    std::function<void(ByteWriter&, const Value&)> write;
    std::function<void(ByteReader&, Key, Values&)> read;
  };
  struct FactorEntry {
    std::string name;
    const std::type_info* id;
    std::function<void(FactorWriter&, const NonlinearFactor&)> write;
    std::function<NonlinearFactor::shared_ptr(FactorReader&)> read;
  };
  struct LossEntry {
    std::string name;
    const std::type_info* id;
    std::function<void(ByteWriter&, const noiseModel::mEstimator::Base&)> write;
    std::function<noiseModel::mEstimator::Base::shared_ptr(ByteReader&)> read;
  };

  /// A template only so that it is compiled where it is used.
  template <class Scalar = double>
  CheckpointTypes() {
    addLibraryTypes();
    // Compiler flags decide how Eigen aligns and allocates these, so only the caller's own code may handle them.
    addGroups<Eigen::Matrix<Scalar, 4, 1>, Eigen::Matrix<Scalar, 8, 1>, Eigen::Matrix<Scalar, Eigen::Dynamic, 1>>();
  }

  /// A variable type with a `Codec<T>`, under the name in its `traits`.
  template <class T>
  CheckpointTypes& addVariable() {
    return add(VariableEntry{variableType<T>().name, &typeid(T),
                             [](ByteWriter& out, const Value& value) { out.write(value.cast<T>()); },
                             [](ByteReader& in, Key key, Values& into) { into.insert(key, in.read<T>()); }});
  }

  /// A factor class of your own. `write(FactorWriter&, const Factor&)` writes all but its keys and noise model, and
  /// `read(FactorReader&)` returns the factor or a shared pointer to it.
  template <class Factor, class Write, class Read>
  CheckpointTypes& addFactor(std::string name, Write write, Read read) {
    return add(FactorEntry{
        std::move(name), &typeid(Factor),
        [write](FactorWriter& out, const NonlinearFactor& factor) { write(out, static_cast<const Factor&>(factor)); },
        [read](FactorReader& in) -> NonlinearFactor::shared_ptr {
          if constexpr (std::is_same_v<decltype(read(in)), Factor>) {
            return std::make_shared<Factor>(read(in));
          } else {
            return read(in);
          }
        }});
  }

  /// One of the library's factor templates on any variable types: `addFactor<PriorFactor<Scale>>()`.
  template <class Factor>
  CheckpointTypes& addFactor() {
    using Own = detail::FactorCodec<Factor>;
    return addFactor<Factor>(Own::name(), &Own::write, &Own::read);
  }

  /// A robust loss of your own: `write(ByteWriter&, const Loss&)`, and `read(ByteReader&)`, which returns the loss.
  template <class Loss, class Write, class Read>
  CheckpointTypes& addLoss(std::string name, Write write, Read read) {
    using AnyLoss = noiseModel::mEstimator::Base;
    return add(LossEntry{std::move(name), &typeid(Loss),
                         [write](ByteWriter& out, const AnyLoss& loss) { write(out, static_cast<const Loss&>(loss)); },
                         [read](ByteReader& in) { return std::make_shared<Loss>(read(in)); }});
  }

  /// Each of these variable types, with its `PriorFactor` and its `BetweenFactor`.
  template <class... Types>
  CheckpointTypes& addGroups() {
    ((addVariable<Types>(), addFactor<PriorFactor<Types>>(), addFactor<BetweenFactor<Types>>()), ...);
    return *this;
  }

  CheckpointTypes& add(VariableEntry entry);
  CheckpointTypes& add(FactorEntry entry);
  CheckpointTypes& add(LossEntry entry);

  [[nodiscard]] const std::vector<VariableEntry>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<FactorEntry>& factors() const { return factors_; }
  [[nodiscard]] const std::vector<LossEntry>& losses() const { return losses_; }

 private:
  void addLibraryTypes();

  std::vector<VariableEntry> variables_;
  std::vector<FactorEntry> factors_;
  std::vector<LossEntry> losses_;
};

}  // namespace bonsam
