#include "cli/analysis_options.hpp"
#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

Json json_of(const TrialGroup& view, const CorrelationReport& findings) {
  Json json{{"family", view.family->name},   {"type", view.type},
            {"device", view.device},         {"problems", view.problems.size()},
            {"trials", view.trials},         {"kept", findings.kept},
            {"correlations", Json::array()}, {"importance", Json::array()}};
  for (std::size_t i = 0; i < findings.measures.size(); ++i) {
    for (std::size_t j = 0; j < findings.settings.size(); ++j) {
      const auto& [pearson, spearman, n] = findings.correlations[i][j];
      json["correlations"].push_back({{"x", findings.measures[i].name},
                                      {"y", findings.settings[j].name},
                                      {"pearson", pearson},
                                      {"spearman", spearman},
                                      {"n", n}});
    }
  }
  for (const auto& [parameter, share, varies] : findings.influences)
    json["importance"].push_back({{"parameter", parameter}, {"share", share}});
  return json;
}

std::string table_of(const CorrelationReport& findings, const CorrelationReport::Defined& defined,
                     std::string title, double Correlation::* which) {
  if (defined.measures.empty()) return {};
  std::vector<std::vector<std::string>> rows{{std::move(title)}};
  for (const std::size_t j : defined.settings) rows[0].push_back(findings.settings[j].name);
  for (const std::size_t i : defined.measures) {
    auto& row = rows.emplace_back(1, findings.measures[i].name);
    for (const std::size_t j : defined.settings) {
      const Correlation& r = findings.correlations[i][j];
      const std::string fewer = r.n == findings.sampled ? "" : fmt::format(" (n = {})", r.n);
      row.push_back(std::isnan(r.*which)
                        ? "not defined"
                        : fmt::format("{:.3f}{}", std::abs(r.*which) < 5e-4 ? 0 : r.*which, fewer));
    }
  }
  return format_table(rows) + "\n";
}

std::string text_of(const TrialGroup& view, const CorrelationReport& findings,
                    const TopTrialFilter& keep) {
  std::string text =
      fmt::format("{}\n  {} of {}; kept {}: {}; n = {}\n\n", view.title(),
                  pluralize(view.trials, "timed trial"), pluralize(view.problems.size(), "problem"),
                  findings.kept, keep.describe(), findings.sampled);
  const CorrelationReport::Defined defined = findings.defined();
  text += table_of(findings, defined, "Pearson", &Correlation::pearson);
  text += table_of(findings, defined, "Spearman", &Correlation::spearman);
  if (!defined.others.empty())
    text += fmt::format("  Correlations are not defined for: {}\n", join(defined.others, ", "));
  return fmt::format("{}  {}\n", text, findings.describe_influences());
}

int analyze(const Arguments& arguments) {
  const TopTrialFilter keep = keep_of(arguments, {});
  const Results results = load_results(arguments.operands.front());
  TimedTrials study = study_of(results, arguments, true);
  Json json = Json::array();
  std::vector<std::string> texts;
  for (const TrialGroup& view : study.views()) {
    const CorrelationReport findings = study.analyze(view, keep);
    json.push_back(json_of(view, findings));
    texts.push_back(text_of(view, findings, keep));
  }
  fmt::print("{}", arguments.has("json") ? json_text(json) + "\n" : join(texts, "\n"));
  return kExitDone;
}

}  // namespace

Command analyze_command() {
  return {"analyze", "OUT.h5",
          "Correlate the best configs' metrics and sizes with their parameters and speed.",
          with_keep_rules({kJsonOption}), analyze};
}

}  // namespace ksweep::cli
