#include "analysis/failures.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "analysis/families.hpp"
#include "analysis/known_failures.hpp"
#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "common/sweep/strategies.hpp"

namespace ksweep {
namespace {

/// The first line, with `#` in place of each number but an exit status.
std::string pattern_of(std::string_view message) {
  std::string pattern;
  bool in_address = false;
  for (const char c : message.substr(0, message.find('\n'))) {
    const bool in_number = pattern.ends_with('#');
    in_address = (in_address || pattern.ends_with("#x")) &&
                 std::isxdigit(static_cast<unsigned char>(c)) != 0;
    if (in_address || std::isdigit(static_cast<unsigned char>(c)) != 0) {
      if (pattern.ends_with('-')) pattern.pop_back();
      if (!pattern.ends_with('#')) pattern += '#';
    } else if (!in_number || std::string_view(".e+").find(c) == std::string_view::npos) {
      pattern += c;
    }
  }
  static const Regex exit_status(R"(exited with status \d+)");
  if (const auto exit = exit_status.find(message.substr(0, message.find('\n'))))
    pattern += exit->whole;
  return pattern;
}

constexpr std::size_t kMaxPassesCompared = 5000;
constexpr std::size_t kMaxTerms = 4;
constexpr std::size_t kMaxValuesListed = 3;
/// The accepted chance that any candidate term holds for all the failures by accident.
constexpr double kSignificance = 0.1;

using Points = std::vector<Point>;

struct Term {
  std::string text;
  std::vector<std::size_t> parameters;
  std::function<bool(const Point&)> holds;
};

/// Lists the terms that all the failures meet and some pass does not, the simplest first.
class CandidateTerms {
 public:
  CandidateTerms(std::vector<std::string> names, const Points& failures, const Points& passes)
      : names_(std::move(names)), failures_(&failures), passes_(&passes) {
    std::vector<std::size_t> sizes;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const auto is_size = [&](const Point& p) { return p[i].is_integer() && !p[i].is_bool(); };
      // A parameter that is only 0 or 1 is a switch, and comparing it with a size means nothing.
      const auto is_switch = [&](const Point& p) { return p[i] == 0 || p[i] == 1; };
      const auto always = [&](const auto& holds) {
        return std::ranges::all_of(failures, holds) && std::ranges::all_of(passes, holds);
      };
      if (always(is_size) && !always(is_switch)) sizes.push_back(i);
      add_values(i);
    }
    for (const std::size_t i : sizes) add_bounds(i);
    for (const std::size_t i : sizes) {
      for (const std::size_t j : sizes) {
        if (i != j) add_relations(i, j);
      }
    }
    for (const std::size_t i : sizes) add_remainders(i);
  }

  std::vector<Term> terms;

 private:
  void add_if_separating(std::string text, std::vector<std::size_t> parameters,
                         const std::function<bool(const Point&)>& holds) {
    if (std::ranges::all_of(*failures_, holds) && !std::ranges::all_of(*passes_, holds))
      terms.push_back({std::move(text), std::move(parameters), holds});
  }

  void add_values(std::size_t i) {
    Value::List values;
    for (const Point& point : *failures_) {
      if (std::ranges::count(values, point[i]) == 0) values.push_back(point[i]);
      if (values.size() > kMaxValuesListed) return;
    }
    const Value& first = values.front();
    if (values.size() > 1 && !first.is_text()) return;
    std::string text = names_[i] + (values.size() == 1 ? " == " + first.repr()
                                                       : " in " + Value::list(values).repr());
    if (first.is_bool()) text = (first.truthy() ? "" : "not ") + names_[i];
    add_if_separating(text, {i},
                      [=](const Point& p) { return std::ranges::count(values, p[i]) > 0; });
  }

  /// A bound is stated by the nearest value that only passes have.
  void add_bounds(std::size_t i) {
    const auto value = [i](const Point& p) { return p[i].integer(); };
    const std::int64_t least = value(*std::ranges::min_element(*failures_, {}, value));
    const std::int64_t most = value(*std::ranges::max_element(*failures_, {}, value));
    std::int64_t below = INT64_MIN;
    std::int64_t above = INT64_MAX;
    for (const Point& point : *passes_) {
      if (value(point) < least) below = std::max(below, value(point));
      if (value(point) > most) above = std::min(above, value(point));
    }
    add_if_separating(fmt::format("{} > {}", names_[i], below), {i},
                      [=](const Point& p) { return value(p) > below; });
    add_if_separating(fmt::format("{} < {}", names_[i], above), {i},
                      [=](const Point& p) { return value(p) < above; });
  }

  void add_relations(std::size_t i, std::size_t j) {
    const auto relate = [&](std::string_view form, bool (*holds)(std::int64_t, std::int64_t)) {
      add_if_separating(fmt::format(fmt::runtime(form), names_[i], names_[j]), {i, j},
                        [=](const Point& p) { return holds(p[i].integer(), p[j].integer()); });
    };
    using Int = std::int64_t;
    if (i < j) relate("{} != {}", [](Int a, Int b) { return a != b; });
    relate("{} > {}", [](Int a, Int b) { return a > b; });
    relate("{} % {} != 0", [](Int a, Int b) { return b > 0 && a % b != 0; });
    relate("{} % {} == 0", [](Int a, Int b) { return b > 0 && a % b == 0; });
    relate("{} % {} == 1", [](Int a, Int b) { return b > 0 && a % b == 1; });
    relate("({} + 1) % {} == 0", [](Int a, Int b) { return b > 0 && a % b == b - 1; });
  }

  void add_remainders(std::size_t i) {
    for (std::int64_t unit = 2; unit <= 256; unit *= 2) {
      const std::int64_t rest = failures_->front()[i].integer() % unit;
      add_if_separating(fmt::format("{} % {} != 0", names_[i], unit), {i},
                        [=](const Point& p) { return p[i].integer() % unit != 0; });
      add_if_separating(fmt::format("{} % {} == {}", names_[i], unit, rest), {i},
                        [=](const Point& p) { return p[i].integer() % unit == rest; });
    }
  }

  std::vector<std::string> names_;
  const Points* failures_;
  const Points* passes_;
};

/// Fisher's exact test: the chance that all failures meet a term that has no bearing on failing.
double p_value(double failures, std::size_t matching, std::size_t passes) {
  double p = 1;
  for (std::size_t count = matching + 1; count <= passes; ++count)
    p *= static_cast<double>(count) / (static_cast<double>(count) + failures);
  return p;
}

StrategyTraits strategy_of(const Results& results, const MessageGroup& group) {
  return strategy_traits(results.runs().at(static_cast<std::size_t>(group.example.run)).strategy);
}

/// Counts the independent failures behind a term. A hunt reuses a binary for many trials, so if all
/// parameters of the term are compiled in, each binary counts only once.
class IndependentFailures {
 public:
  IndependentFailures(const Results& results, const MessageGroup& group)
      : trials_(group.rows.size()) {
    if (!strategy_of(results, group).hunts_bugs) return;
    const Family family = parse_family(results.family(group.example).files);
    for (const std::size_t slot : family.implementation.compiled_in)
      std::ranges::copy(family.parameters_of(slot),
                        std::inserter(compiled_in_, compiled_in_.end()));
    Planner planner(family, results.worker(group.example).device);
    for (const std::size_t row : group.rows) {
      const Record record = results.at(row);
      // A trial that was never planned may have no binary.
      binaries_.insert(std::isnan(record.build_s) ? record.trial.id
                                                  : planner.binary_key(record.trial));
    }
  }

  [[nodiscard]] double count(const Term& term) const {
    const bool shared = std::ranges::all_of(
        term.parameters, [&](std::size_t i) { return compiled_in_.contains(i); });
    return static_cast<double>(shared ? binaries_.size() : trials_);
  }

 private:
  std::size_t trials_;
  std::set<std::size_t> compiled_in_;
  std::set<std::uint64_t> binaries_;
};

}  // namespace

std::string message_kind(const Outcome& outcome) {
  std::string pattern = pattern_of(outcome.message);
  if (outcome.status == Status::wrong) {
    pattern = pattern.substr(0, pattern.find(';'));
    constexpr std::string_view kSingular = "# element ";
    if (const std::size_t at = pattern.find(kSingular); at != std::string::npos)
      pattern.insert(at + kSingular.size() - 1, "s");
  }
  return std::string(name_of(outcome.status)) + ": " + pattern;
}

std::vector<MessageGroup> group_messages(const Results& results) {
  KnownFailures known(results);
  std::vector<MessageGroup> groups;
  std::map<std::string, std::map<std::string, std::size_t>> positions;  // By kind, then by line.
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results.has_message(row)) continue;
    const Record record = results.at(row);
    const KnownFailure* line = known.accepting(record);
    const auto [position, is_new] =
        positions[record.family + " " + message_kind(record.outcome)].try_emplace(
            line == nullptr ? "" : line->origin, groups.size());
    if (is_new) groups.push_back({.example = record, .known = position->first});
    MessageGroup& group = groups[position->second];
    if (group.example.outcome.flaky && !record.outcome.flaky) group.example = record;
    group.rows.push_back(row);
    if (record.outcome.flaky) ++group.flaky;
  }
  for (const auto& [kind, by_line] : positions) {
    if (by_line.contains("")) groups[by_line.at("")].known_alike = by_line.rbegin()->first;
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const MessageGroup& group) {
    return std::tuple(is_failure(group.example.outcome.status), group.known.empty(),
                      group.rows.size());
  });
  return groups;
}

std::vector<MessageGroup> new_failure_groups(const Results& results) {
  if (results.failures() == 0) return {};
  std::vector<MessageGroup> groups = group_messages(results);
  std::erase_if(groups, [](const MessageGroup& group) {
    return !is_failure(group.example.outcome.status) || !group.known.empty();
  });
  return groups;
}

std::string FailurePredicate::describe() const {
  if (terms.empty()) return {};
  return "only when " + join(terms, " and ") +
         (matching == 0 ? "" : fmt::format(", like {} of {} passes", matching, passes));
}

PredicateFinder::PredicateFinder(const Results& results) : results_(&results) {
  if (results.failures() == 0) return;
  const auto passed = [](Status status) { return counts_as_trial(status) && !is_failure(status); };
  const std::size_t stride =
      1 + ((results.count(Status::pass) + results.count(Status::built)) / kMaxPassesCompared);
  for (std::size_t row = 0, seen = 0; row < results.size(); ++row) {
    if (passed(results.status_at(row)) && seen++ % stride == 0) passes_.push_back(results.at(row));
  }
}

FailurePredicate PredicateFinder::find(const MessageGroup& group) const {
  Points failures;
  Points passes;
  for (const std::size_t row : group.rows) failures.push_back(all_values(results_->at(row).trial));
  for (const Record& record : passes_) {
    if (record.family == group.example.family) passes.push_back(all_values(record.trial));
  }
  const FamilyInfo& family = results_->family(group.example);
  std::vector<std::string> names = family.problem_names;
  names.insert(names.end(), family.config_names.begin(), family.config_names.end());
  const std::vector<Term> terms = CandidateTerms(names, failures, passes).terms;

  const IndependentFailures independent(*results_, group);
  const bool exhaustive = strategy_of(*results_, group).exhaustive;
  FailurePredicate found{{}, passes.size()};
  while (found.terms.size() < kMaxTerms && !passes.empty()) {
    const Term* best = nullptr;
    std::size_t fewest = passes.size();
    for (const Term& term : terms) {
      const auto left = static_cast<std::size_t>(std::ranges::count_if(passes, term.holds));
      if (left >= fewest) continue;
      const double p = p_value(independent.count(term), left, passes.size());
      // A term on one parameter that excludes all passes needs no test, unless only a pass or two
      // of a sample remain: some bound always excludes those.
      const bool excludes_all = left == 0 && term.parameters.size() == 1 &&
                                (found.terms.empty() || exhaustive || passes.size() > 2);
      if (!excludes_all && p * static_cast<double>(terms.size()) > kSignificance) continue;
      best = &term;
      fewest = left;
    }
    if (best == nullptr) break;
    found.terms.push_back(best->text);
    std::erase_if(passes, std::not_fn(best->holds));
  }
  found.matching = passes.size();
  return found;
}

}  // namespace ksweep
