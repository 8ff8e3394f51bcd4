#include "cli/arguments.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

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
  if (found == nullptr) return std::nullopt;
  return found->text;
}

Arguments parse_arguments(const std::vector<std::string>& words,
                          const std::vector<Option>& options) {
  const po::options_description description = description_of(options);
  // An abbreviation would stop working when a later release adds an option.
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
