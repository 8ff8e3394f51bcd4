#include "interop/import.hpp"

#include <algorithm>

#include "common/family/scope.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/statistics.hpp"

namespace ksweep::interop {
namespace {

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : object.items()) keys.push_back(key);
  return keys;
}

Point point_of(const Json& object, const std::vector<std::string>& names) {
  Point point;
  for (const std::string& name : names) {
    if (object.contains(name)) point.push_back(from_json(object[name]));
  }
  if (point.size() != names.size() || object.size() != names.size())
    fail("its parameters are {}, but those of earlier results are {}", join(keys_of(object), ", "),
         join(names, ", "));
  return point;
}

/// The distinct values of one parameter. A column has one type, so if any value is text, this turns
/// all of them into text in the records.
Json values_at(std::vector<Record>& records, Point Trial::* part, std::size_t index) {
  const auto value = [&](Record& record) -> Value& { return (record.trial.*part)[index]; };
  const bool text = std::ranges::any_of(records, &Value::is_text, value);
  Json values = Json::array();
  std::unordered_set<std::string> seen;
  for (Record& record : records) {
    if (text) {
      std::string plain = value(record).str();
      std::ranges::replace_if(
          plain, [](unsigned char c) { return c < ' ' || c == '\\' || c == 127; }, ' ');
      value(record) = plain;
    }
    if (seen.insert(value(record).str()).second) values.push_back(to_json(value(record)));
  }
  if (!text) std::ranges::sort(values.get_ref<Json::array_t&>(), std::less{});
  return values;
}

}  // namespace

void ImportedResults::describe(const std::string& family, const std::string& tool, Json manifest) {
  if (find_named(families_, family) != nullptr) return;
  manifest["name"] = family;
  manifest["recorded_by"] = tool;
  families_.push_back({family, std::move(manifest)});
}

void ImportedResults::add(Entry entry) {
  ImportedFamily& imported = *std::ranges::find(families_, entry.family, &ImportedFamily::name);
  if (imported.records.empty()) {
    imported.problem_names = keys_of(entry.problem);
    imported.config_names = keys_of(entry.config);
  }
  Record& record = entry.record;
  record.family = imported.name;
  record.trial = {0, point_of(entry.problem, imported.problem_names),
                  point_of(entry.config, imported.config_names)};
  record.spread = summarise(record.outcome.samples_us).spread;
  if (record.outcome.status != Status::pass || !(record.time_us > 0)) record.time_us = NAN;
  // One file may give a chip's target features and another not, so those are not compared.
  const auto model = [](const WorkerInfo& worker) {
    return std::pair(worker.device.name, worker.device.compute_units);
  };
  record.rank =
      std::ranges::find(workers_, std::pair(entry.device.name, entry.device.compute_units), model) -
      workers_.begin();
  if (record.rank == std::ssize(workers_)) workers_.push_back({"", entry.device, "", 0});
  imported.records.push_back(std::move(record));
  imported.tflops.push_back(entry.tflops);
}

Results ImportedResults::take(const std::string& version, const std::string& command) {
  RunInfo run;
  run.version = version;
  run.command = command;
  run.started = utc_now();
  run.strategy = run.mode = "imported";
  run.workers = workers_;
  run.complete = true;
  std::vector<Record> records;
  for (ImportedFamily& imported : families_) {
    if (imported.records.empty()) continue;
    for (std::size_t i = 0; i < imported.problem_names.size(); ++i)
      imported.manifest["problem"][imported.problem_names[i]] =
          values_at(imported.records, &Trial::problem, i);
    for (std::size_t i = 0; i < imported.config_names.size(); ++i)
      imported.manifest["tune"][imported.config_names[i]] =
          values_at(imported.records, &Trial::config, i);
    const Family family =
        parse_family({{imported.name + " as a manifest", manifest_text(imported.manifest)}, {}});
    run.families.push_back(info_of(family));
    Scope scope(family, {});
    for (std::size_t i = 0; i < imported.records.size(); ++i) {
      Record& record = imported.records[i];
      scope.set(record.trial.problem, record.trial.config);
      if (family.operation.flops) record.flops = scope.flops();
      if (imported.tflops[i] > 0) record.time_us = record.flops / imported.tflops[i] / 1e6;
      record.trial =
          make_trial(family, std::move(record.trial.problem), std::move(record.trial.config));
      // A sweep runs each trial on one device, but another tool may have run it on several.
      if (record.rank > 0)
        record.trial.id ^=
            hash_bytes(workers_[static_cast<std::size_t>(record.rank)].device.model());
      records.push_back(std::move(record));
    }
  }
  if (records.empty()) fail("there is no result to import");
  std::unordered_map<TrialId, const Record*> best;
  for (const Record& record : records) {
    const Record*& kept = best.try_emplace(record.trial.id, &record).first->second;
    if (record.time_us < kept->time_us || (record.time_us > 0 && std::isnan(kept->time_us)))
      kept = &record;
  }
  if (best.size() < records.size())
    warnings.push_back(fmt::format("left out {} of a trial that has a faster one",
                                   pluralize(records.size() - best.size(), "repeat")));
  run.space_size.valid = static_cast<double>(best.size());
  Results results;
  results.add(std::move(run));
  for (const Record& record : records) {
    if (best.at(record.trial.id) == &record) results.add(record);
  }
  return results;
}

}  // namespace ksweep::interop
