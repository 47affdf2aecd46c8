#include "src/cli/arguments.h"

#include <charconv>
#include <sstream>

namespace bonsam::cli {
namespace {

template <class Number>
std::optional<Number> inRange(const Arguments& arguments, const std::string& option, Number least, Number most) {
  const std::optional<std::string> text = arguments.text(option);
  if (!text) return std::nullopt;
  Number value{};
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  if (error == std::errc() && stop == end && value >= least && value <= most) return value;

  std::ostringstream expected;
  expected << (std::is_integral_v<Number> ? "a whole number from " : "a number from ") << least;
  if (most < std::numeric_limits<Number>::max())
    expected << " to " << most;
  else
    expected << " upward";
  arguments.refuse(option, expected.str());
}

}  // namespace

Arguments::Arguments(const std::vector<std::string>& words, po::options_description& options) {
  options.add_options()("help,h", "print this help");
  // An abbreviation that works today would stop working when an option is added.
  constexpr int kStyle = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  const po::parsed_options parsed = po::command_line_parser(words).options(options).style(kStyle).run();
  po::store(parsed, values_);
  files_ = po::collect_unrecognized(parsed.options, po::include_positional);
}

std::string Arguments::file() const {
  if (files_.size() != 1) throw UsageError("name one file, not " + std::to_string(files_.size()));
  return files_.front();
}

std::optional<std::string> Arguments::text(const std::string& option) const {
  if (!has(option)) return std::nullopt;
  return values_[option].as<std::string>();
}

std::optional<double> Arguments::number(const std::string& option, double least, double most) const {
  return inRange(*this, option, least, most);
}

std::optional<std::uint64_t> Arguments::whole(const std::string& option, std::uint64_t least,
                                              std::uint64_t most) const {
  return inRange(*this, option, least, most);
}

void Arguments::refuse(const std::string& option, const std::string& expected) const {
  throw UsageError("--" + option + " is '" + text(option).value_or("") + "'; use " + expected);
}

std::optional<Dialect> dialectOption(const Arguments& arguments) {
  const std::optional<std::string> name = arguments.text("dialect");
  if (!name) return std::nullopt;
  const std::optional<Dialect> dialect = dialectNamed(*name);
  if (!dialect) arguments.refuse("dialect", "one of g2o, gtsam, isam, toro");
  return dialect;
}

}  // namespace bonsam::cli
