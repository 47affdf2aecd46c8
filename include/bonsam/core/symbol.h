#pragma once

#include <cstdint>
#include <ostream>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/core/key.h"

namespace bonsam {

/// A key made of a letter and an index, such as x12. Keys sort by letter, then by index.
class Symbol {
 public:
  constexpr Symbol() = default;
  /// @throws InvalidArgumentError if `index` needs more than 56 bits.
  constexpr Symbol(unsigned char letter, std::uint64_t index) : key_((Key{letter} << kSymbolIndexBits) | index) {
    if (index > kIndexMask) refuseIndex(index);
  }
  constexpr Symbol(Key key) : key_(key) {}  // NOLINT(google-explicit-constructor): a Symbol is a Key.

  constexpr operator Key() const { return key_; }  // NOLINT(google-explicit-constructor)
  [[nodiscard]] constexpr Key key() const { return key_; }
  [[nodiscard]] constexpr unsigned char chr() const { return static_cast<unsigned char>(key_ >> kSymbolIndexBits); }
  [[nodiscard]] constexpr std::uint64_t index() const { return key_ & kIndexMask; }
  [[nodiscard]] std::string string() const { return formatKey(key_); }

  friend std::ostream& operator<<(std::ostream& out, const Symbol& symbol) { return out << symbol.string(); }

 private:
  static constexpr Key kIndexMask = (Key{1} << kSymbolIndexBits) - 1;

  [[noreturn]] static void refuseIndex(std::uint64_t index) {
    throw InvalidArgumentError("Symbol: the index " + std::to_string(index) +
                               " does not fit in 56 bits. Use a smaller one, or a plain Key.");
  }

  Key key_ = 0;
};

constexpr Key symbol(unsigned char letter, std::uint64_t index) { return Symbol(letter, index); }
constexpr unsigned char symbolChr(Key key) { return Symbol(key).chr(); }
constexpr std::uint64_t symbolIndex(Key key) { return Symbol(key).index(); }

/// X(12) is the key x12: the letter is in lower case.
namespace symbol_shorthand {
// NOLINTBEGIN(readability-identifier-naming)
constexpr Key A(std::uint64_t index) { return symbol('a', index); }
constexpr Key B(std::uint64_t index) { return symbol('b', index); }
constexpr Key C(std::uint64_t index) { return symbol('c', index); }
constexpr Key D(std::uint64_t index) { return symbol('d', index); }
constexpr Key E(std::uint64_t index) { return symbol('e', index); }
constexpr Key F(std::uint64_t index) { return symbol('f', index); }
constexpr Key G(std::uint64_t index) { return symbol('g', index); }
constexpr Key H(std::uint64_t index) { return symbol('h', index); }
constexpr Key I(std::uint64_t index) { return symbol('i', index); }
constexpr Key J(std::uint64_t index) { return symbol('j', index); }
constexpr Key K(std::uint64_t index) { return symbol('k', index); }
constexpr Key L(std::uint64_t index) { return symbol('l', index); }
constexpr Key M(std::uint64_t index) { return symbol('m', index); }
constexpr Key N(std::uint64_t index) { return symbol('n', index); }
constexpr Key O(std::uint64_t index) { return symbol('o', index); }
constexpr Key P(std::uint64_t index) { return symbol('p', index); }
constexpr Key Q(std::uint64_t index) { return symbol('q', index); }
constexpr Key R(std::uint64_t index) { return symbol('r', index); }
constexpr Key S(std::uint64_t index) { return symbol('s', index); }
constexpr Key T(std::uint64_t index) { return symbol('t', index); }
constexpr Key U(std::uint64_t index) { return symbol('u', index); }
constexpr Key V(std::uint64_t index) { return symbol('v', index); }
constexpr Key W(std::uint64_t index) { return symbol('w', index); }
constexpr Key X(std::uint64_t index) { return symbol('x', index); }
constexpr Key Y(std::uint64_t index) { return symbol('y', index); }
constexpr Key Z(std::uint64_t index) { return symbol('z', index); }
// NOLINTEND(readability-identifier-naming)
}  // namespace symbol_shorthand

}  // namespace bonsam
