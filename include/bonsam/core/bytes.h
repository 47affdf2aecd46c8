#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "bonsam/core/errors.h"
#include "bonsam/core/export.h"

namespace bonsam {

/// Bytes that are cut off, damaged, or not what their reader expects.
class BONSAM_EXPORT FormatError : public Error {
 public:
  using Error::Error;
};

/// Specialize this to write and read a type of your own. An item must take at least one byte.
///
///     template <>
///     struct bonsam::Codec<Scale> {
///       static void write(ByteWriter& out, const Scale& scale) { out.write(scale.factor); }
///       static Scale read(ByteReader& in) { return {in.read<double>()}; }
///     };
///
/// Numbers, enumerations, std::string, std::vector, std::optional, std::pair and std::map have one already.
template <class T, class = void>
struct Codec;

/// Appends items to a string of bytes, which is the same on every platform.
class BONSAM_EXPORT ByteWriter {
 public:
  template <class... Items>
  void write(const Items&... items) {
    (Codec<Items>::write(*this, items), ...);
  }

  /// Seven bits to a byte, the lowest first. The top bit of a byte says that another follows.
  void writeNumber(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) bytes_.push_back(static_cast<char>(number | 0x80U));
    bytes_.push_back(static_cast<char>(number));
  }
  /// All the bytes of an unsigned integer, the lowest first.
  template <class Word>
  void writeWord(Word word) {
    char bytes[sizeof(Word)];
    for (std::size_t i = 0; i < sizeof(Word); ++i) bytes[i] = static_cast<char>(word >> 8 * i);
    bytes_.append(bytes, sizeof(Word));
  }
  void writeBytes(std::string_view bytes) { bytes_.append(bytes); }
  /// What `fill()` writes, behind its length.
  template <class Fill>
  void writeBlock(Fill&& fill) {
    const std::size_t start = bytes_.size();
    fill();
    ByteWriter length;
    length.writeNumber(bytes_.size() - start);
    bytes_.insert(start, length.bytes_);
  }

  [[nodiscard]] const std::string& bytes() const& { return bytes_; }
  [[nodiscard]] std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Takes items from the front of bytes that the caller keeps alive. Every failure is a FormatError.
///
/// C++ evaluates a call's arguments in any order, so give each `read` a statement of its own, or use braces.
class BONSAM_EXPORT ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  [[nodiscard]] T read() {
    return Codec<T>::read(*this);
  }
  template <class... Items>
  void readInto(Items&... items) {
    ((items = read<Items>()), ...);
  }

  [[nodiscard]] std::uint64_t readNumber(std::uint64_t most = UINT64_MAX) {
    std::uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = readWord<std::uint8_t>();
      require(shift < 63 || byte <= 1, "a number has more than 64 bits");
      number |= (byte & 0x7fU) << shift;
      if (byte < 0x80) break;
    }
    require(number <= most, "a number is out of its range");
    return number;
  }
  /// The number of items that follow, each of at least `itemBytes`. They are there, so it is safe to allocate for them.
  [[nodiscard]] std::size_t readCount(std::size_t itemBytes = 1) {
    const std::uint64_t count = readNumber();
    require(count <= rest_.size() / itemBytes, "a list is longer than the bytes that hold it");
    return static_cast<std::size_t>(count);
  }
  template <class Word>
  [[nodiscard]] Word readWord() {
    const std::string_view bytes = readBytes(sizeof(Word));
    Word word = 0;
    for (std::size_t i = 0; i < sizeof(Word); ++i) word |= Word{static_cast<std::uint8_t>(bytes[i])} << 8 * i;
    return word;
  }
  [[nodiscard]] std::string_view readBytes(std::size_t count) {
    require(count <= rest_.size(), "an item is cut short");
    const std::string_view bytes(rest_.data(), count);
    rest_.remove_prefix(count);
    return bytes;
  }
  /// Confines `drain()` to the next block, all of which it must read.
  template <class Drain>
  void readBlock(Drain&& drain) {
    const std::string_view block = readBytes(readCount());
    const std::string_view after = std::exchange(rest_, block);
    drain();
    requireEnd();
    rest_ = after;
  }

  [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
  void requireEnd() const { require(rest_.empty(), "bytes are left unread"); }
  static void require(bool holds, const char* fault) {
    if (!holds) refuse(fault);
  }

 private:
  [[noreturn]] [[gnu::noinline]] static void refuse(const char* fault) { throw FormatError(fault); }

  std::string_view rest_;
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_unsigned_v<T> && !std::is_same_v<T, char>>> {
  static void write(ByteWriter& out, T number) { out.writeNumber(number); }
  static T read(ByteReader& in) { return static_cast<T>(in.readNumber(std::numeric_limits<T>::max())); }
};

/// 0, -1, 1, -2 and so on count up from 0. A plain char has no codec, since its sign depends on the platform.
template <class T>
struct Codec<T, std::enable_if_t<std::is_integral_v<T> && std::is_signed_v<T> && !std::is_same_v<T, char>>> {
  static void write(ByteWriter& out, std::int64_t number) {
    const std::uint64_t doubled = static_cast<std::uint64_t>(number) << 1U;
    out.writeNumber(number < 0 ? ~doubled : doubled);
  }
  static T read(ByteReader& in) {
    const auto code = in.read<std::make_unsigned_t<T>>();
    const auto half = static_cast<T>(code / 2);
    return code % 2 == 0 ? half : static_cast<T>(-half - 1);
  }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_enum_v<T>>> {
  static void write(ByteWriter& out, T item) { out.write(static_cast<std::underlying_type_t<T>>(item)); }
  static T read(ByteReader& in) { return static_cast<T>(in.read<std::underlying_type_t<T>>()); }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_same_v<T, double> || std::is_same_v<T, float>>> {
  static_assert(std::numeric_limits<T>::is_iec559);
  using Word = std::conditional_t<std::is_same_v<T, double>, std::uint64_t, std::uint32_t>;

  static void write(ByteWriter& out, T number) {
    Word word = 0;
    std::memcpy(&word, &number, sizeof(word));
    out.writeWord(word);
  }
  static T read(ByteReader& in) {
    const auto word = in.readWord<Word>();
    T number = 0;
    std::memcpy(&number, &word, sizeof(word));
    return number;
  }
};

template <>
struct Codec<std::string> {
  static void write(ByteWriter& out, std::string_view text) {
    out.writeNumber(text.size());
    out.writeBytes(text);
  }
  static std::string read(ByteReader& in) { return std::string(in.readBytes(in.readCount())); }
};

template <class T>
struct Codec<std::vector<T>> {
  static void write(ByteWriter& out, const std::vector<T>& items) {
    out.writeNumber(items.size());
    for (const T& item : items) out.write(item);
  }
  static std::vector<T> read(ByteReader& in) {
    std::vector<T> items;
    for (std::size_t count = in.readCount(); count > 0; --count) items.push_back(in.read<T>());
    return items;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static void write(ByteWriter& out, const std::optional<T>& item) {
    out.write(item.has_value());
    if (item) out.write(*item);
  }
  static std::optional<T> read(ByteReader& in) { return in.read<bool>() ? std::optional(in.read<T>()) : std::nullopt; }
};

template <class First, class Second>
struct Codec<std::pair<First, Second>> {
  static void write(ByteWriter& out, const std::pair<First, Second>& pair) { out.write(pair.first, pair.second); }
  static std::pair<First, Second> read(ByteReader& in) { return {in.read<First>(), in.read<Second>()}; }
};

template <class Name, class T>
struct Codec<std::map<Name, T>> {
  static void write(ByteWriter& out, const std::map<Name, T>& items) {
    out.writeNumber(items.size());
    for (const auto& [name, item] : items) out.write(name, item);
  }
  static std::map<Name, T> read(ByteReader& in) {
    std::map<Name, T> items;
    for (std::size_t count = in.readCount(); count > 0; --count) {
      ByteReader::require(items.insert(in.read<std::pair<Name, T>>()).second, "a map has a key twice");
    }
    return items;
  }
};

}  // namespace bonsam
