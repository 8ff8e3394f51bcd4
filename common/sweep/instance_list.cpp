#include "common/sweep/instance_list.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "common/family/domain_values.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// How a list writes the only config of a family without tuning parameters.
constexpr std::string_view kEmptyConfig = "default";

std::span<const Parameter> tuned(const Family& family) {
  return std::span(family.parameters).subspan(family.problem_size);
}

bool is_raw(const Family& family) { return family.lists_instances() && tuned(family).size() == 1; }

bool is_content(std::string_view line) { return !line.empty() && !line.starts_with('#'); }

/// Gives values to the names that depend only on the config's first parameters, and not on the
/// problem or the device.
class ConfigSoFar final : public Bindings {
 public:
  ConfigSoFar(const Family& family, const Point& config) : family_(&family), config_(&config) {}

  const Value& lookup(std::size_t slot) override {
    const std::string_view name = family_->name_of(slot);
    if (const Derived* derived = find_named(family_->derived, name))
      return derived_.emplace_back(derived->expression.evaluate(*this));
    for (std::size_t i = 0; i < config_->size(); ++i) {
      if (tuned(*family_)[i].name == name) return (*config_)[i];
    }
    fail("{} has no value, and its values depend on {}", tuned(*family_)[config_->size()].name,
         name);
  }

 private:
  const Family* family_;
  const Point* config_;
  std::deque<Value> derived_;
};

/// The first value of the parameter that follows `config`. With it, a list still works after its
/// family gains a parameter.
Value first_value(const Family& family, const Point& config) {
  const Parameter& parameter = tuned(family)[config.size()];
  if (const auto* domain = std::get_if<Expression>(&parameter.domain)) {
    ConfigSoFar known(family, config);
    const Value values = domain->evaluate(known);
    if (!values.is_list()) return parameter.coerce(values);
    if (!values.items().empty()) return parameter.coerce(values.items().front());
  }
  fail("{} has no value", parameter.name);
}

/// The parameters that the line leaves out are added to `missing`.
Point parse_instance(const Family& family, std::string_view line,
                     std::vector<std::string>& missing) {
  if (is_raw(family)) return {tuned(family).front().parse(line)};
  if (tuned(family).empty() && line == kEmptyConfig) return {};
  const auto assignments = instance_words(line);
  if (!assignments) fail("a quote is not closed");
  PartialPoint given(family.parameters.size());
  for (const std::string_view word : *assignments) {
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos)
      fail("expected NAME=VALUE, not '{}'; 'ksweep instances' writes such lines",
           sanitize_output(word, 60));
    const std::string_view name = word.substr(0, equals);
    const std::size_t i = family.parameter_index(name);
    if (i < family.problem_size) fail("{} belongs to the problem; give it with --set", name);
    if (given[i]) fail("{} is given twice", name);
    given[i] = family.parameters[i].parse(word.substr(equals + 1));
  }
  Point config;
  for (std::size_t i = family.problem_size; i < given.size(); ++i) {
    const std::optional<Value>& value = given[i];
    config.push_back(value ? *value : first_value(family, config));
    if (!value) missing.push_back(family.parameters[i].name + "=" + config.back().str());
  }
  return config;
}

std::vector<Point> read_instances(Sweep& sweep, const std::vector<NamedText>& lists) {
  std::vector<Point> configs;
  std::map<std::string, std::string> defaults;  // Each with the first line that needs it.
  for (const NamedText& list : lists) {
    const std::size_t before = configs.size();
    std::size_t number = 0;
    for (const std::string_view line : split(list.text, '\n')) {
      const std::string origin = fmt::format("{}:{}", list.name, ++number);
      if (!is_content(trim(line))) continue;
      std::vector<std::string> missing;
      try {
        configs.push_back(parse_instance(sweep.family, trim(line), missing));
      } catch (const Error& error) {
        fail("{}: {}", origin, error.what());
      }
      for (const std::string& assignment : missing) defaults.try_emplace(assignment, origin);
    }
    if (configs.size() == before) fail("{}: holds no instance", list.name);
  }
  for (const auto& [assignment, origin] : defaults) {
    sweep.warnings.push_back(fmt::format(
        "{} and any other line that leaves the parameter out get {}", origin, assignment));
  }
  return configs;
}

/// The values that the configs have at one position, by a hash of those before it.
std::unordered_map<std::uint64_t, Value> successors(const std::vector<Point>& configs,
                                                    std::size_t position) {
  std::unordered_map<std::uint64_t, Value::List> lists;
  std::unordered_set<std::uint64_t> seen;
  for (Point start : configs) {
    start.resize(position + 1);
    if (!seen.insert(hash_point(start)).second) continue;
    Value value = std::move(start.back());
    start.pop_back();
    lists[hash_point(start)].push_back(std::move(value));
  }
  std::unordered_map<std::uint64_t, Value> result;
  for (auto& [key, values] : lists) result.emplace(key, Value::list(std::move(values)));
  return result;
}

}  // namespace

std::string instance_line(const Family& family, const Point& config) {
  if (is_raw(family)) return config.front().str();
  std::vector<std::string> parts;
  for (const Parameter& parameter : tuned(family))
    parts.push_back(parameter.name + "=" + shell_quote(config[parts.size()].str()));
  return parts.empty() ? std::string(kEmptyConfig) : join(parts, " ");
}

std::vector<std::string> instance_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (is_content(trim(line))) lines.emplace_back(trim(line));
  }
  return lines;
}

std::optional<std::vector<std::string>> instance_words(std::string_view line) {
  std::vector<std::string> found;
  for (line = trim(line); is_content(line); line = trim(line)) {
    std::string& word = found.emplace_back();
    while (!line.empty() && line.front() != ' ' && line.front() != '\t') {
      const char first = line.front();
      std::size_t length = first == '\\' && line.size() > 1 ? 2 : 1;
      if (first == '\'' || first == '"') {
        length = line.find(first, 1) + 1;
        if (length == 0) return std::nullopt;
        word += line.substr(1, length - 2);
      } else {
        word += line[length - 1];
      }
      line.remove_prefix(length);
    }
  }
  return found;
}

void keep_to_instances(Sweep& sweep, const std::vector<NamedText>& lists) {
  const std::vector<Point> configs = read_instances(sweep, lists);
  const Family& family = sweep.family;
  const std::size_t first = family.problem_size;
  std::vector<Expression> earlier;
  for (std::size_t i = first; i < family.parameters.size(); ++i) {
    const Parameter& parameter = family.parameters[i];
    const auto filter = sweep.narrowed[i] ? std::optional(sweep.domains[i]) : std::nullopt;
    ListedSpec listed{earlier};
    if (filter) std::ranges::move(expressions_of(*filter), std::back_inserter(listed.inputs));
    listed.values = [first, i, parameter, filter,
                     next = successors(configs, i - first)](Scope& at) {
      Point start;
      for (std::size_t before = first; before < i; ++before) start.push_back(at.parameter(before));
      const auto found = next.find(hash_point(start));
      if (found == next.end()) return Value::list({});
      if (!filter) return found->second;
      const DomainValues allowed(parameter, *filter, at);
      Value::List values = found->second.items();
      std::erase_if(values, [&](const Value& value) { return !allowed.contains(value); });
      return Value::list(std::move(values));
    };
    sweep.domains[i] = std::move(listed);
    earlier.emplace_back(parameter.name, lists.front().name,
                         [&](std::string_view name) { return family.slot_of(name); });
  }
}

}  // namespace ksweep
