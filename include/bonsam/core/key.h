#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bonsam {

/// Names a variable. Any 64-bit number will do; keys need not be dense or ordered in time.
using Key = std::uint64_t;
using KeyVector = std::vector<Key>;

/// A Symbol keeps its letter above this many bits of index.
inline constexpr int kSymbolIndexBits = 56;

/// "x12" for a key made from a Symbol, else the number.
inline std::string formatKey(Key key) {
  const auto letter = static_cast<char>(key >> kSymbolIndexBits);
  const bool isSymbol = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
  return isSymbol ? letter + std::to_string(key & ((Key{1} << kSymbolIndexBits) - 1)) : std::to_string(key);
}

}  // namespace bonsam
