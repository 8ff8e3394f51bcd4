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

std::string text_of(const View& view, const Findings& findings, const Keep& keep) {
  const std::size_t n = findings.settings.back().column.values.size();
  std::vector<std::vector<std::string>> rows{{"Pearson / Spearman"}};
  for (const NamedColumn& setting : findings.settings) rows[0].push_back(setting.name);
  for (std::size_t i = 0; i < findings.measures.size(); ++i) {
    auto& row = rows.emplace_back(1, findings.measures[i].name);
    for (const Correlation& r : findings.correlations[i]) {
      row.push_back(std::isnan(r.pearson)
                        ? "not defined"
                        : fmt::format("{:+.2f} / {:+.2f}{}", r.pearson, r.spearman,
                                      r.n == n ? "" : fmt::format(" (n = {})", r.n)));
    }
  }
  std::vector<std::string> shares;
  for (const auto& [parameter, share] : findings.influences) {
    if (share >= 0) shares.push_back(fmt::format("{} {:.0f}%", parameter, 100 * share));
  }
  return fmt::format(
      "{}\n  {} of {}; kept {}: {}; n = {}\n{}  What matters most, by its share of the variance in "
      "speed over all trials: {}\n",
      view.title(), counted(view.trials, "timed trial"), counted(view.problems.size(), "problem"),
      findings.kept, keep.describe(), n, rows.size() > 1 ? format_table(rows) : "",
      shares.empty() ? "not defined" : join(shares, ", "));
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
