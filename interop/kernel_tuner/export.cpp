#include "interop/export.hpp"
#include "common/json/json.hpp"

namespace ksweep::interop {
namespace {

/// T4's `invalidity` for each status. T4 has none for a trial that was only built.
constexpr std::array<std::string_view, kStatusCount> kInvalidity{
    "correct", "",        "constraints", "constraints", "compile",
    "runtime", "timeout", "correctness", "correct"};

/// The schema has no place for a problem or a device, but allows further keys.
Json result_of(const Results& results, const Record& record, std::string_view invalidity) {
  const FamilyInfo& family = results.family(record);
  Json result{{"configuration", to_json(family.config_names, record.trial.config)},
              {"times", Json::object()},
              {"invalidity", invalidity},
              {"correctness", record.outcome.status == Status::pass ? 1 : 0},
              {"objectives", {"time"}},
              {"measurements", Json::array()},
              {"family", record.family},
              {"problem", to_json(family.problem_names, record.trial.problem)},
              {"device", results.worker(record).device.model()}};
  if (std::isfinite(record.build_s)) result["times"]["compilation_time"] = record.build_s * 1e3;
  for (const float sample_us : record.outcome.samples_us)
    result["times"]["runtimes"].push_back(sample_us / 1e3);
  if (record.time_us > 0)
    result["measurements"].push_back(
        {{"name", "time"}, {"value", record.time_us / 1e3}, {"unit", "ms"}});
  return result;
}

}  // namespace

void export_t4(ExportRequest& request) {
  const Results& results = *request.results;
  if (request.family) choose_family(results, request.family);
  if (results.count(Status::built) > 0)
    request.warnings.emplace_back("trials that were only built are left out");
  request.write(
      R"({"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": [)");
  std::unordered_set<const ProblemRanking*> rankings;
  for (std::size_t row = 0; row < results.size(); ++row) {
    const Record record = results.at(row);
    const std::string_view invalidity =
        kInvalidity.at(static_cast<std::size_t>(record.outcome.status));
    // A reader of T4 takes the fastest result as the winner, so it must be in the sweep.
    if (results.is_outside_sweep(record.trial.id)) continue;
    if (invalidity.empty() || (request.family && record.family != *request.family)) continue;
    request.write(rankings.empty() ? "\n" : ",\n");
    rankings.insert(&results.ranking_at(row));
    request.write(json_text(result_of(results, record, invalidity), -1));
  }
  request.write("\n]}\n");
  if (rankings.size() > 1) {
    request.warnings.emplace_back(
        "the results are of several problems or devices, which other readers of T4 take for one");
  }
}

}  // namespace ksweep::interop
