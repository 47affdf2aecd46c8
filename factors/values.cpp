#include "bonsam/factors/values.h"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "bonsam/core/errors.h"
#include "factors/value_tree.h"

namespace bonsam {
namespace {

/// Applies an edit for each of `others` to a copy, so that one that throws leaves `values` as it was.
template <class Edit>
void editAll(Values& values, const Values& others, Edit edit) {
  Values edited = values;
  for (const auto [key, value] : others) edit(edited, key, value);
  values.swap(edited);
}

}  // namespace

std::string detail::demangledName(const std::type_info& type) { return boost::core::demangle(type.name()); }

Value::~Value() = default;

void Value::refuseCast(const VariableType& wanted) const {
  throw WrongTypeError(std::string("Value::cast: the value is a ") + type().name + ", not a " + wanted.name + ".");
}

void Values::refuseKey(const char* method, Key key) {
  throw UnknownKeyError(key, std::string("Values::") + method + ": there is no variable " + formatKey(key) +
                                 ". Insert it first, or ask exists().");
}

void Values::refuseType(const char* method, Key key, const VariableType& wanted) const {
  throw WrongTypeError(key, std::string("Values::") + method + ": " + formatKey(key) + " is a " + at(key).type().name +
                                ", not a " + wanted.name + ". Use the type that it was inserted with.");
}

std::size_t Values::dim() const {
  std::size_t sum = 0;
  for (const KeyValuePair item : *this) sum += item.value.dim();
  return sum;
}

KeyVector Values::keys() const {
  KeyVector result;
  result.reserve(size_);
  for (const KeyValuePair item : *this) result.push_back(item.key);
  return result;
}

void Values::insert(Key key, const VariableType& type, const void* payload) {
  if (!detail::insertEntry(root_, {key, &type, payload})) {
    throw DuplicateKeyError(key, "Values::insert: there is a variable " + formatKey(key) +
                                     " already. Use another key, or update() to overwrite it.");
  }
  ++size_;
}

void Values::update(Key key, const VariableType& type, const void* payload) {
  const Value* const value = find(key);
  if (value == nullptr) refuseKey("update", key);
  if (!isSameType(value->type(), type)) refuseType("update", key, type);
  detail::replaceEntry(root_, {key, &type, payload});
}

void Values::insert(const Values& others) {
  if (empty()) {
    *this = others;
  } else {
    editAll(*this, others, [](Values& values, Key key, const Value& value) { values.insert(key, value); });
  }
}

void Values::update(const Values& others) {
  editAll(*this, others, [](Values& values, Key key, const Value& value) { values.update(key, value); });
}

void Values::insert_or_assign(const Values& others) {
  editAll(*this, others, [](Values& values, Key key, const Value& value) { values.insert_or_assign(key, value); });
}

void Values::erase(Key key) {
  if (!exists(key)) refuseKey("erase", key);
  detail::eraseEntry(root_, key);
  --size_;
}

void Values::clear() noexcept {
  if (root_ != nullptr && root_->height == 0 && !root_->isShared()) {
    detail::clearItems(static_cast<detail::ValueLeaf&>(*root_));
    size_ = 0;
  } else {
    *this = Values();
  }
}

void Values::retractOne(Key key, const Value& origin, const double* step, std::size_t size) {
  if (size != origin.dim()) {
    throw DimensionError(key, "Values::retract: " + formatKey(key) + " has dimension " + std::to_string(origin.dim()) +
                                  ", and its step has " + std::to_string(size) + " entries.");
  }
  origin.type().retract(origin.payload(), step, Writer(*this).payload(key));
}

bool Values::equals(const Values& other, double tolerance) const {
  std::vector<double> step;
  return std::equal(begin(), end(), other.begin(), other.end(), [&](KeyValuePair a, KeyValuePair b) {
    if (a.key != b.key || !isSameType(a.value.type(), b.value.type()) || a.value.dim() != b.value.dim()) return false;
    step.resize(a.value.dim());
    a.value.type().localCoordinates(a.value.payload(), b.value.payload(), step.data());
    return std::all_of(step.begin(), step.end(), [&](double entry) { return std::abs(entry) <= tolerance; });
  });
}

const detail::ValueLeaf& Values::Writer::unshareLeaf(Values& values, Key key) {
  if (!values.exists(key)) refuseKey("Writer::payload", key);
  return detail::unshareLeafOf(values.root_, key);
}

}  // namespace bonsam
