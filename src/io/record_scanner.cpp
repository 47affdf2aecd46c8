#include "src/io/record_scanner.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <system_error>

#include "bonsam/io/graph_file.h"

namespace bonsam::io {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

template <class Number>
bool parseWhole(std::string_view text, Number& number) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

[[noreturn]] void failToRead(const std::filesystem::path& file) {
  const int cause = errno;
  throw FileError(file, 0, "cannot read: " + std::generic_category().message(cause));
}

}  // namespace

RecordScanner::RecordScanner(const std::filesystem::path& file) : file_(file), stream_(file, std::ios::binary) {
  if (!stream_) failToRead(file_);
}

bool RecordScanner::next() {
  while (readLine())
    if (!fields_.empty()) return true;
  return false;
}

bool RecordScanner::readLine() {
  if (unread_.empty()) {
    if (!std::getline(stream_, buffer_)) {
      if (stream_.bad()) failToRead(file_);
      return false;
    }
    unread_ = buffer_;
  }
  std::string_view text = unread_.substr(0, unread_.find('\r'));
  unread_.remove_prefix(std::min(text.size() + 1, unread_.size()));
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark) text.remove_prefix(kByteOrderMark.size());
  ++line_;
  split(text.substr(0, text.find('#')));
  return true;
}

void RecordScanner::split(std::string_view text) {
  const auto isBlank = [](char c) { return c == ' ' || c == '\t'; };
  fields_.clear();
  const char* end = text.data() + text.size();
  for (const char* start = std::find_if_not(text.data(), end, isBlank); start != end;) {
    const char* stop = std::find_if(start, end, isBlank);
    fields_.emplace_back(start, stop - start);
    start = std::find_if_not(stop, end, isBlank);
  }
}

std::uint64_t RecordScanner::id(std::size_t field) const {
  std::uint64_t value = 0;
  if (!parseWhole(fields_[field], value)) fail(quoted(field) + " is not an id. Use a whole number from 0 to 2^64 - 1.");
  return value;
}

double RecordScanner::finiteNumber(std::size_t field) const {
  double value = 0;
  if (parseWhole(fields_[field], value) && std::isfinite(value)) return value;
  if (fields_[field].find(',') != std::string_view::npos)
    fail(quoted(field) + " has a comma. Write numbers with a decimal point, and with blanks between them.");
  fail(quoted(field) + " is not a finite number in the range of a double. Correct or remove the line.");
}

std::string RecordScanner::quoted(std::size_t field) const {
  constexpr std::size_t kLongest = 40;
  std::string text(fields_[field].substr(0, kLongest));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + text + (fields_[field].size() > kLongest ? "...'" : "'");
}

void RecordScanner::fail(const std::string& cause) const { throw FileError(file_, line_, cause); }

}  // namespace bonsam::io
