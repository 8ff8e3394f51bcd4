#include "cli/arguments.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "common/sweep/run_options.hpp"

namespace ksweep::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

po::options_description description_of(const std::vector<Option>& options) {
  po::options_description description("Options", kHelpWidth);
  for (const Option& option : options) {
    if (option.argument.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
    } else {
      description.add_options()(option.name.c_str(),
                                po::value<std::string>()->value_name(option.argument),
                                option.help.c_str());
    }
  }
  description.add_options()("help,h", "show this text");
  return description;
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view name) const {
  const NamedText* found = find_named(options, name);
  return found == nullptr ? std::nullopt : std::optional(found->text);
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  std::vector<std::string> all;
  for (const NamedText& option : only({name})) all.push_back(option.text);
  return all;
}

std::vector<NamedText> Arguments::only(const std::set<std::string_view>& names) const {
  std::vector<NamedText> kept = options;
  std::erase_if(kept, [&](const NamedText& option) { return !names.contains(option.name); });
  return kept;
}

std::vector<NamedText> Arguments::except(const std::set<std::string_view>& names) const {
  std::vector<NamedText> kept = options;
  std::erase_if(kept, [&](const NamedText& option) { return names.contains(option.name); });
  return kept;
}

double Arguments::real(std::string_view name, double otherwise, double least, double most) const {
  const auto text = value(name);
  if (!text) return otherwise;
  const double number =
      parse_real(std::string_view(*text).substr(0, text->size() - (text->ends_with('%') ? 1 : 0)))
          .value_or(NAN);
  if (std::isnan(number) || number < least || number > most)
    fail("--{} {}: expected a number from {} to {}", name, *text, least, most);
  return number;
}

std::size_t Arguments::count(std::string_view name, std::size_t otherwise,
                             std::int64_t least) const {
  const auto text = value(name);
  if (!text) return otherwise;
  const std::int64_t number = parse_integer(*text).value_or(-1);
  if (number < least) fail("--{} {}: expected a whole number from {} up", name, *text, least);
  return static_cast<std::size_t>(number);
}

std::string Arguments::output() const {
  std::string name = value("output").value_or("");
  if (name.empty()) fail("name the output with -o");
  return name;
}

Option run_option(std::string_view name) {
  const RunOption& option = *find_named(run_options(), name);
  return {std::string(name), std::string(option.argument), std::string(option.help),
          option.repeats};
}

Arguments parse_arguments(const std::vector<std::string>& words,
                          const std::vector<Option>& options) {
  const po::options_description description = description_of(options);
  // Options cannot be abbreviated, since a later release may add one that starts alike.
  constexpr int kStyle =
      po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  Arguments arguments;
  try {
    for (const po::option& given :
         po::command_line_parser(words).options(description).style(kStyle).run().options) {
      const std::string value = given.value.empty() ? "true" : given.value.front();
      if (given.position_key >= 0) {
        arguments.operands.push_back(value);
        continue;
      }
      // As in most tools, an option that is given again overrides the first.
      const Option* known = find_named(options, given.string_key);
      if (known == nullptr || !known->repeats) {
        std::erase_if(arguments.options,
                      [&](const NamedText& earlier) { return earlier.name == given.string_key; });
      }
      arguments.options.push_back({given.string_key, value});
    }
  } catch (const po::error& error) {
    throw Error(error.what());
  }
  return arguments;
}

std::string describe_options(const std::vector<Option>& options) {
  std::ostringstream text;
  text << description_of(options);
  return text.str();
}

}  // namespace ksweep::cli
