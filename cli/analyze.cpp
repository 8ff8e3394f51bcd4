#include <algorithm>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/study_options.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

Json json_of(const View& view, const Findings& findings) {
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
  for (const auto& [parameter, share] : findings.influences)
    json["importance"].push_back({{"parameter", parameter}, {"share", share}});
  return json;
}

/// Without the rows and columns in which nothing is defined. `undefined` learns their names.
std::string table_of(const Findings& findings, std::string title, double Correlation::* which,
                     std::vector<std::string>& undefined) {
  const auto& all = findings.correlations;
  const auto defined = [](const Correlation& r) { return !std::isnan(r.pearson); };
  const std::size_t n = findings.settings.back().column.values.size();
  std::vector<std::vector<std::string>> rows{{std::move(title)}};
  std::vector<std::size_t> columns;
  undefined.clear();
  for (std::size_t j = 0; j < findings.settings.size(); ++j) {
    const bool shown = std::ranges::any_of(all, defined, [&](const auto& line) { return line[j]; });
    (shown ? rows[0] : undefined).push_back(findings.settings[j].name);
    if (shown) columns.push_back(j);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::none_of(all[i], defined)) {
      undefined.push_back(findings.measures[i].name);
      continue;
    }
    auto& row = rows.emplace_back(1, findings.measures[i].name);
    for (const std::size_t j : columns) {
      const Correlation& r = all[i][j];
      row.push_back(defined(r) ? fmt::format("{:.3f}{}", r.*which,
                                             r.n == n ? "" : fmt::format(" (n = {})", r.n))
                               : "not defined");
    }
  }
  return columns.empty() ? "" : format_table(rows) + "\n";
}

std::string text_of(const View& view, const Findings& findings, const Keep& keep) {
  std::string text =
      fmt::format("{}\n  {} of {}; kept {}: {}; n = {}\n\n", view.title(),
                  counted(view.trials, "timed trial"), counted(view.problems.size(), "problem"),
                  findings.kept, keep.describe(), findings.settings.back().column.values.size());
  std::vector<std::string> undefined;
  text += table_of(findings, "Pearson", &Correlation::pearson, undefined);
  text += table_of(findings, "Spearman", &Correlation::spearman, undefined);
  if (!undefined.empty())
    text += fmt::format("  Correlations are not defined for: {}\n", join(undefined, ", "));
  return fmt::format("{}  {}\n", text, findings.describe_influences());
}

int analyze(const Arguments& arguments) {
  const Keep keep = keep_of(arguments, {});
  const Results results = load_results(arguments.operands.front());
  Study study = study_of(results, arguments, true);
  Json json = Json::array();
  std::vector<std::string> texts;
  for (const View& view : study.views()) {
    const Findings findings = study.analyze(view, keep);
    json.push_back(json_of(view, findings));
    texts.push_back(text_of(view, findings, keep));
  }
  fmt::print("{}", arguments.has("json") ? json_text(json) + "\n" : join(texts, "\n"));
  return kExitDone;
}

}  // namespace

Command analyze_command() {
  return {"analyze",
          "OUT.h5",
          1,
          1,
          "Correlate the best configs' metrics and sizes with their parameters and speed.",
          with_keep_rules({{"json", "", "print JSON"}}),
          analyze};
}

}  // namespace ksweep::cli
