#include <algorithm>

#include "analysis/comparison.hpp"
#include "analysis/failure_kinds.hpp"
#include "analysis/summary.hpp"
#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"

namespace ksweep::cli {
namespace {

constexpr std::size_t kFailuresShown = 20;

using Kinds = std::vector<FailureKind>;

struct TrialList {
  const char* key;
  const char* title;
  std::vector<Record> records;
};

/// A failure is new if its trial passed in A, or if A has none of its kind, unless it is known.
std::vector<TrialList> trial_lists(const Comparison& comparison, const Kinds& kinds,
                                   const Results& after) {
  std::vector<Record> fresh = comparison.broken;
  std::set<TrialId> listed;
  for (const Record& record : fresh) listed.insert(record.trial.id);
  for (const FailureKind& kind : kinds) {
    if (kind.first == 0 || kind.known) continue;
    for (const std::size_t row : kind.rows[1]) {
      if (Record record = after.at(row); !listed.contains(record.trial.id))
        fresh.push_back(std::move(record));
    }
  }
  return {{"lost", "Problems that lost their winner", comparison.lost},
          {"new_failures", "New failures", std::move(fresh)},
          {"fixed_failures", "Fixed failures", comparison.fixed}};
}

std::string first_line_of(const Record& record) {
  return record.outcome.message.substr(0, record.outcome.message.find('\n'));
}

Json kinds_json(const Kinds& kinds) {
  Json all = Json::array();
  for (const FailureKind& kind : kinds) {
    all.push_back({{"state", name_of(kind.state)},
                   {"known", kind.known},
                   {"family", kind.example.family},
                   {"status", name_of(kind.example.outcome.status)},
                   {"when", kind.terms},
                   {"a_count", kind.rows[0].size()},
                   {"b_count", kind.rows[1].size()},
                   {"id", to_hex(kind.example.trial.id)},
                   {"message", first_line_of(kind.example)}});
  }
  return all;
}

std::string kinds_text(const Kinds& kinds) {
  using enum FailureKind::State;
  if (kinds.empty()) return {};
  std::string text = fmt::format("Kinds of failure: {}{}\n", kinds.size(),
                                 kinds.size() > kFailuresShown ? " (--json lists all)" : "");
  for (const FailureKind& kind : std::span(kinds).first(std::min(kinds.size(), kFailuresShown))) {
    const std::string_view doubt = kind.state == first_seen ? " (A has too few such trials to tell)"
                                   : kind.state == not_seen ? " (B has too few such trials to tell)"
                                                            : "";
    text +=
        fmt::format("  {}{}{}: {} {}, {} in A and {} in B\n", name_of(kind.state), doubt,
                    kind.known && kind.last == 1 ? ", known" : "", kind.example.family,
                    name_of(kind.example.outcome.status), kind.rows[0].size(), kind.rows[1].size());
    if (!kind.terms.empty()) text += fmt::format("    {}\n", kind.condition());
    text += fmt::format("    | {}\n", first_line_of(kind.example));
  }
  return text;
}

Json json_of(const Comparison& comparison, const Kinds& kinds, const Results& after) {
  Json json{{"problems", Json::array()},
            {"geometric_means", comparison.geometric_means()},
            {"only_in_a", comparison.only_before},
            {"only_in_b", comparison.only_after},
            {"failure_kinds", kinds_json(kinds)}};
  for (const Comparison::Pair& pair : comparison.pairs) {
    json["problems"].push_back(
        {{"family", pair.family->name},
         {"problem", to_json(info_of(*pair.family).problem_names, pair.problem)},
         {"device", pair.device},
         {"a_us", pair.before_us},
         {"b_us", pair.after_us},
         {"a_score", pair.before_score},
         {"b_score", pair.after_score},
         {"speedup", pair.gain()},
         {"verdict", name_of(pair.verdict)},
         {"regression", pair.regression},
         {"same_config", pair.same_config}});
  }
  for (const auto& [key, title, records] : trial_lists(comparison, kinds, after)) {
    json[key] = Json::array();
    for (const Record& record : records)
      json[key].push_back({{"id", to_hex(record.trial.id)},
                           {"status", name_of(record.outcome.status)},
                           {"trial", describe_trial(after, record)}});
  }
  return json;
}

/// For each family, the parameters that tell its problems apart, or all of them if it has only one.
std::map<const Family*, std::vector<std::size_t>> parameters_shown(const Comparison& comparison) {
  std::map<const Family*, std::vector<Point>> problems;
  for (const Comparison::Pair& pair : comparison.pairs)
    problems[pair.family].push_back(pair.problem);
  std::map<const Family*, std::vector<std::size_t>> shown;
  for (const auto& [family, own] : problems) {
    const ProblemParameters parameters(*family, own);
    shown[family] = parameters.varying.empty() ? parameters.constant : parameters.varying;
  }
  return shown;
}

std::string text_of(const Comparison& comparison, const Kinds& kinds, const Results& after) {
  const std::string& objective = after.runs().back().objective;
  const auto cell = [&](double score) {
    return objective.empty() ? number_cell(score) : fmt::format("{:.4g}", score);
  };
  std::vector<std::vector<std::string>> rows{{objective.empty() ? "a_us" : "a",
                                              objective.empty() ? "b_us" : "b", "speedup",
                                              "verdict", "config", "problem"}};
  std::array<std::size_t, 3> counts{};
  const auto shown = parameters_shown(comparison);
  const bool one_device =
      std::ranges::adjacent_find(comparison.pairs, std::not_equal_to{},
                                 &Comparison::Pair::device) == comparison.pairs.end();
  for (const Comparison::Pair& pair : comparison.pairs) {
    std::string problem = pair.family->name;
    for (const std::size_t i : shown.at(pair.family))
      problem += fmt::format(" {}={}", pair.family->parameters[i].name, pair.problem[i].str());
    if (!one_device) problem += " on " + pair.device;
    ++counts.at(static_cast<std::size_t>(pair.verdict));
    rows.push_back({cell(pair.before_score), cell(pair.after_score),
                    fmt::format("{:.3f}", pair.gain()),
                    std::string(name_of(pair.verdict)) + (pair.regression ? ": regression" : ""),
                    pair.same_config ? "same" : "other", problem});
  }
  std::string text =
      fmt::format("{}\n{} faster, {} slower, {} undecided; {} only in A, {} only in B\n",
                  comparison.pairs.empty() ? "" : format_table(rows), counts[0], counts[1],
                  counts[2], comparison.only_before, comparison.only_after);
  if (!objective.empty()) text.insert(0, fmt::format("By {}; faster means lower\n", objective));
  for (const auto& [key, mean] : comparison.geometric_means())
    text += fmt::format("Geometric mean speedup, {}: {:.3f}\n", key, mean);
  text += kinds_text(kinds);
  for (const TrialList& list : trial_lists(comparison, kinds, after)) {
    const std::span records = list.records;
    text += fmt::format("{}: {}{}\n", list.title, records.size(),
                        records.size() > kFailuresShown ? " (--json lists all)" : "");
    for (const Record& record : records.first(std::min(records.size(), kFailuresShown)))
      text += fmt::format("  {} {} {}\n", to_hex(record.trial.id), name_of(record.outcome.status),
                          describe_trial(after, record));
  }
  return text;
}

int compare(const Arguments& arguments) {
  const double threshold = arguments.real("threshold", 100 * Comparison::kThreshold, 0, 1e6);
  const double noise =
      arguments.real("noise", std::min(100 * Comparison::kNoise, threshold), 0, 1e6);
  const auto load = [&](const std::string& file) {
    Results results = load_results(file, arguments);
    const std::optional<std::string> given = arguments.value("objective");
    if (given && parse_objective(*given) != results.runs().back().objective)
      results = ranked_by(results, parse_objective(*given));
    if (objective_has_no_value(results))
      fail("{}: no trial has a value for the objective {}; was it measured?", file,
           results.runs().back().objective);
    return results;
  };
  const Results before = load(arguments.operands[0]);
  const Results after = load(arguments.operands[1]);
  const RunInfo& a = before.runs().back();
  const RunInfo& b = after.runs().back();
  if (a.objective != b.objective)
    fail("A and B were ranked by different objectives; choose one with --objective");
  if (a.mode != b.mode)
    print_warning(fmt::format("A's results are {}, and B's are {}", a.mode, b.mode));
  if (a.workers.front().device.model() != b.workers.front().device.model())
    print_warning(fmt::format("A ran on {}, and B on {}", a.workers.front().device.model(),
                              b.workers.front().device.model()));
  const Comparison comparison(before, after, noise / 100, threshold / 100);
  const Kinds kinds = follow_failures(std::array{&before, &after});
  // Samples of one family can be compared by their failures alone.
  const bool samples = find_named(a.families, b.families.front().name) != nullptr &&
                       (!kinds.empty() || is_hunt(before) || is_hunt(after));
  if (comparison.pairs.empty() && comparison.lost.empty() && comparison.common_trials == 0 &&
      !samples)
    fail("the files have no timed problem and no trial in common");
  fmt::print("{}", arguments.has("json") ? json_text(json_of(comparison, kinds, after)) + "\n"
                                         : text_of(comparison, kinds, after));
  const auto regressions = static_cast<std::size_t>(
      std::ranges::count_if(comparison.pairs, &Comparison::Pair::regression));
  const auto appeared =
      static_cast<std::size_t>(std::ranges::count_if(kinds, [&](const FailureKind& kind) {
        // A hunt may meet a bug only once. Another sweep may just have been widened.
        const bool excused = kind.state == FailureKind::State::first_seen && !is_hunt(after);
        return kind.is_fresh() && !kind.known && !excused;
      }));
  if (regressions + comparison.lost.size() + comparison.broken.size() + appeared == 0)
    return kExitDone;
  print_note(fmt::format(
      "{} slower by over {}%, {} left without a winner, {} that passed in A and failed in B, and "
      "{} of failure",
      pluralize(regressions, "problem"), threshold, comparison.lost.size(),
      pluralize(comparison.broken.size(), "trial"), pluralize(appeared, "new kind")));
  return kExitFailed;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "A.h5 B.h5",
          "Compare B's speed and kinds of failure with A's; exit 1 on a regression.",
          {{"threshold", "PERCENT",
            "a problem that takes this much longer is a regression (default: 3)"},
           {"noise", "PERCENT", "a smaller difference is undecided (default: 2)"},
           {"objective", "EXPRESSION", "what to compare (default: what the files were ranked by)"},
           kKnownOption,
           kJsonOption},
          compare};
}

}  // namespace ksweep::cli
