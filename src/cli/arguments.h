#pragma once

#include <boost/program_options.hpp>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bonsam/io/graph_file.h"

namespace bonsam::cli {

namespace po = boost::program_options;

/// Wrong usage, which ends the program with status 2.
using UsageError = po::error;

/// What follows a command's name: one file, and options. Every failure is a UsageError.
class Arguments {
 public:
  /// Adds --help to the options.
  Arguments(const std::vector<std::string>& words, po::options_description& options);

  [[nodiscard]] std::string file() const;
  [[nodiscard]] bool has(const std::string& option) const { return values_.count(option) > 0; }

  [[nodiscard]] std::optional<std::string> text(const std::string& option) const;
  [[nodiscard]] std::optional<double> number(const std::string& option, double least,
                                             double most = std::numeric_limits<double>::max()) const;
  [[nodiscard]] std::optional<std::uint64_t> whole(const std::string& option, std::uint64_t least,
                                                   std::uint64_t most = std::numeric_limits<int>::max()) const;

  template <class T>
  [[nodiscard]] std::optional<T> choice(const std::string& option,
                                        std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::optional<std::string> given = text(option);
    if (!given) return std::nullopt;
    std::string names;
    for (const auto& [name, value] : choices) {
      if (name == *given) return value;
      names.append(names.empty() ? "" : ", ").append(name);
    }
    refuse(option, "one of " + names);
  }

  [[noreturn]] void refuse(const std::string& option, const std::string& expected) const;

 private:
  po::variables_map values_;
  std::vector<std::string> files_;
};

/// What --dialect names.
std::optional<Dialect> dialectOption(const Arguments& arguments);

/// Declares that an option takes a value, which the help calls `name`.
inline po::value_semantic* takes(const std::string& name) { return po::value<std::string>()->value_name(name); }

inline constexpr unsigned kHelpWidth = 100;

}  // namespace bonsam::cli
