#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace bonsam::io {

/// Walks through a text file's records: lines of fields, without blank lines and `#` comments.
/// Every failure is a FileError that names the current line.
class RecordScanner {
 public:
  explicit RecordScanner(const std::filesystem::path& file);

  /// Moves to the next record; false at the end of the file.
  bool next();

  [[nodiscard]] std::size_t line() const { return line_; }
  /// The tag is field 0.
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  [[nodiscard]] std::uint64_t id(std::size_t field) const;
  [[nodiscard]] double finiteNumber(std::size_t field) const;

  /// A field in quotes, cut short and safe to print.
  [[nodiscard]] std::string quoted(std::size_t field) const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  bool readLine();
  void split(std::string_view text);

  std::filesystem::path file_;
  std::ifstream stream_;
  std::string buffer_;
  std::string_view unread_;  ///< Of `buffer_`, which holds several lines if they end in a lone carriage return.
  std::size_t line_ = 0;
  std::vector<std::string_view> fields_;
};

}  // namespace bonsam::io
