#include "cli/commands.hpp"
#include "common/support/format.hpp"

namespace ksweep::cli {
namespace {

Json json_of(const TrialGroup& group, const CorrelationReport& report) {
  Json json{{"family", group.family->name},  {"type", group.type},
            {"device", group.device},        {"problems", group.problems.size()},
            {"trials", group.trials},        {"kept", report.kept},
            {"correlations", Json::array()}, {"importance", Json::array()}};
  for (std::size_t i = 0; i < report.measures.size(); ++i) {
    for (std::size_t j = 0; j < report.settings.size(); ++j) {
      const auto& [pearson, spearman, n] = report.correlations[i][j];
      json["correlations"].push_back({{"x", report.measures[i].name},
                                      {"y", report.settings[j].name},
                                      {"pearson", pearson},
                                      {"spearman", spearman},
                                      {"n", n}});
    }
  }
  for (const auto& [parameter, share, varies] : report.importances)
    json["importance"].push_back({{"parameter", parameter}, {"share", share}});
  return json;
}

std::string table_of(const CorrelationReport& report, const CorrelationReport::Defined& defined,
                     std::string title, double Correlation::* which) {
  if (defined.measures.empty()) return {};
  std::vector<std::vector<std::string>> rows{{std::move(title)}};
  for (const std::size_t j : defined.settings) rows[0].push_back(report.settings[j].name);
  for (const std::size_t i : defined.measures) {
    auto& row = rows.emplace_back(1, report.measures[i].name);
    for (const std::size_t j : defined.settings) {
      const Correlation& r = report.correlations[i][j];
      const std::string fewer = r.n == report.sampled ? "" : fmt::format(" (n = {})", r.n);
      row.push_back(std::isnan(r.*which)
                        ? "not defined"
                        : fmt::format("{:.3f}{}", std::abs(r.*which) < 5e-4 ? 0 : r.*which, fewer));
    }
  }
  return format_table(rows) + "\n";
}

std::string text_of(const TrialGroup& group, const CorrelationReport& report,
                    const TopTrialFilter& filter) {
  std::string text = fmt::format("{}\n  {} of {}; kept {}: {}; n = {}\n\n", group.title(),
                                 pluralize(group.trials, "timed trial"),
                                 pluralize(group.problems.size(), "problem"), report.kept,
                                 filter.describe(), report.sampled);
  const CorrelationReport::Defined defined = report.defined();
  text += table_of(report, defined, "Pearson", &Correlation::pearson);
  text += table_of(report, defined, "Spearman", &Correlation::spearman);
  if (!defined.others.empty())
    text += fmt::format("  Correlations are not defined for: {}\n", join(defined.others, ", "));
  return fmt::format("{}  {}\n", text, report.describe_importances());
}

int analyze(const Arguments& arguments) {
  const TopTrialFilter filter = top_trial_filter(arguments, {});
  const std::vector<Results> all = load_all_results(arguments.operands, arguments);
  if (all.size() > 1)
    fail(
        "give one result file, or any number of other tools' files; 'ksweep report' takes a "
        "series");
  TimedTrials timed = timed_trials_of(all.front(), arguments, true);
  Json json = Json::array();
  std::vector<std::string> texts;
  for (const TrialGroup& group : timed.groups) {
    const CorrelationReport report = analyze_group(timed, group, filter);
    json.push_back(json_of(group, report));
    texts.push_back(text_of(group, report, filter));
  }
  fmt::print("{}", arguments.has("json") ? json_text(json) + "\n" : join(texts, "\n"));
  return kExitDone;
}

}  // namespace

Command analyze_command() {
  return {"analyze", "FILE...",
          "Correlate the best configs' metrics and sizes with their parameters and speed.",
          with_top_trial_options({kComputeUnitsOption, kJsonOption}), analyze};
}

}  // namespace ksweep::cli
