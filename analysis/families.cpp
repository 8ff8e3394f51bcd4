#include "analysis/families.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/protocol/measured.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Whether the manifest computes the parameter from others, in each of these problems.
bool is_computed(const Family& family, std::size_t index, std::span<const Point> problems) {
  const Parameter& parameter = family.parameters[index];
  const auto* expression = std::get_if<Expression>(&parameter.domain);
  if (expression == nullptr || family.parameters_of(*expression).empty()) return false;
  Scope scope(family, {});
  try {
    return std::ranges::all_of(problems, [&](const Point& problem) {
      scope.set(problem, {});
      const DomainValues values(parameter, parameter.domain, scope);
      return values.size() == 1 && values.at(0) == problem[index];
    });
  } catch (const Error&) {
    return false;  // It needs a fact of the device.
  }
}

}  // namespace

std::map<std::string, Family> families_of(const Results& results) {
  std::map<std::string, Family> families;
  for (const RunInfo& run : std::views::reverse(results.runs())) {
    for (const FamilyInfo& family : run.families) {
      if (!families.contains(family.name))
        families.emplace(family.name, parse_family(family.files));
    }
  }
  return families;
}

std::string describe_checks(std::span<const Family> families) {
  static const std::map<std::string_view, std::string_view> meanings{
      {"reference", "a reference kernel"},
      {"python", "a Python reference"},
      {"file", "files of expected values"},
      {"given", "the answers that a Python program gave"},
      {"caller", "the verdict of a Python program"},
      {"nothing", "nothing, since no buffer is an output"},
      {"command", "nothing but the command's own verdict"},
      {"default", "the default config, which passes a bug that all configs share"}};
  std::set<std::string> parts;
  for (const Family& family : families) {
    const std::string kinds = family.checked_against();
    for (const std::string_view kind : split(kinds, '+')) {
      if (meanings.contains(kind)) parts.emplace(meanings.at(kind));
    }
  }
  return parts.empty() ? "" : fmt::format("checked against {}", fmt::join(parts, ", and against "));
}

std::string describe_checks(const Results& results) {
  const std::string& mode = results.runs().back().mode;
  if (mode == "build-only" || mode == "imported") return {};
  std::vector<Family> families;
  for (auto& [name, family] : families_of(results)) families.push_back(std::move(family));
  return describe_checks(families);
}

Results ranked_by(const Results& results, const std::string& objective) {
  const std::map<std::string, Family> families = families_of(results);
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Objective> objectives;
  const auto complete = [&](Record& record) {
    objectives
        .try_emplace({record.family, record.run, record.rank}, families.at(record.family),
                     results.worker(record).device, objective)
        .first->second.complete(record);
  };
  Results ranked;
  for (RunInfo run : results.runs()) {
    run.objective = objective;
    ranked.add(std::move(run));
  }
  for (std::size_t row = 0; row < results.size(); ++row) {
    Record record = results.at(row);
    complete(record);
    ranked.add(record);
  }
  for (Retiming final : results.finals()) {
    std::erase_if(final.entries,
                  [&](const Retiming::Entry& entry) { return !results.status(entry.id); });
    for (Retiming::Entry& entry : final.entries) {
      Record record = results.get(entry.id);
      record.time_us = entry.time_us;
      complete(record);
      entry.objective = record.measured(kObjective);
    }
    ranked.add(final);
  }
  return ranked;
}

FamilyInfo choose_family(const Results& results, const std::optional<std::string>& name) {
  std::map<std::string, Family> families = families_of(results);
  if (name && families.contains(*name)) return info_of(families.at(*name));
  std::vector<std::string> names;
  std::vector<std::string> baselines;
  for (const auto& [each, family] : families) {
    names.push_back(each);
    baselines.insert(baselines.end(), family.operation.baselines.begin(),
                     family.operation.baselines.end());
  }
  if (name) fail("the file has no family '{}'; it has {}", *name, join(names, ", "));
  for (const std::string& baseline : baselines) families.erase(baseline);
  if (families.size() != 1)
    fail("the file has the families {}; choose one with --family", join(names, ", "));
  return info_of(families.begin()->second);
}

std::string type_of(const Family& family, const Point& problem) {
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    if (family.parameters[i].name == "type") return problem[i].str();
  }
  return {};
}

Point all_values(const Trial& trial) {
  Point point = trial.problem;
  point.insert(point.end(), trial.config.begin(), trial.config.end());
  return point;
}

std::string short_form(const Family& family, const Point& problem) {
  Scope scope(family, DeviceFacts{});
  scope.set(problem, {});
  std::string text = family.name;
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    const Parameter& parameter = family.parameters[i];
    const DomainValues usual(parameter, parameter.domain, scope);
    const bool size =
        std::ranges::count(family.operation.sizes, family.slot_of(parameter.name)) > 0;
    if (size || parameter.name == "type" || usual.size() != 1 || usual.at(0) != problem[i])
      text += fmt::format(" {}={}", parameter.name, problem[i].str());
  }
  return text;
}

bool is_perf_config(const Parameter& parameter) { return parameter.name == "perfConfig"; }

ProblemParameters::ProblemParameters(const Family& family, std::span<const Point> problems) {
  for (std::size_t i = 0; i < family.problem_size && !problems.empty(); ++i) {
    if (is_computed(family, i, problems)) continue;
    const auto differs = [&](const Point& problem) { return problem[i] != problems[0][i]; };
    (std::ranges::any_of(problems, differs) ? varying : constant).push_back(i);
  }
}

Scope& Metrics::scope_at(const Record& record) {
  Scope& scope = scopes_
                     .try_emplace({record.family, record.run, record.rank}, family(record.family),
                                  results_->worker(record).device)
                     .first->second;
  scope.set(record.trial.problem, record.trial.config);
  return scope;
}

std::vector<double> Metrics::of(const Record& record, std::span<const std::size_t> slots) {
  Scope& scope = scope_at(record);
  std::vector<double> values;
  const Family& own = family(record.family);
  for (const Derived& metric : own.metrics)
    values.push_back(evaluate_measured(metric.expression, own, scope, record));
  for (const std::size_t slot : slots) {
    try {
      values.push_back(scope.lookup(slot).is_number() ? scope.lookup(slot).real() : NAN);
    } catch (const Error&) {
      values.push_back(NAN);
    }
  }
  return values;
}

}  // namespace ksweep
