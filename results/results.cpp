#include "results/results.hpp"

#include <algorithm>

#include "common/support/hash.hpp"
#include "common/support/random.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

std::uint64_t ranking_key(const std::string& family, const Point& problem,
                          const std::string& model) {
  return Random::mix(hash_point(problem) + hash_bytes(family)) + hash_bytes(model);
}

}  // namespace

void Results::add(RunInfo run) {
  std::unordered_set<TrialId> outside;
  if (const NamedText* list = find_named(run.inputs, kOutsideSweep)) {
    for (const std::string_view id : words(list->text)) outside.insert(from_hex(id).value_or(0));
  }
  set_outside_sweep(std::move(outside));
  if (!runs_.empty())
    std::erase_if(runs_.back().inputs, [](const NamedText& i) { return i.name == kOutsideSweep; });
  auto& models = models_.emplace_back();
  for (const WorkerInfo& worker : run.workers) models.push_back(worker.device.model());
  runs_.push_back(std::move(run));
}

void Results::add(const Record& record) {
  static_cast<void>(worker(record));
  if (!supersedes(record)) return;
  for (const Measurement& measurement : record.outcome.measurements)
    measurement_names_[record.family].insert(measurement.name);
  // A trial that the last run has run again is inside its sweep after all.
  if (record.run + 1 == std::ssize(runs_) && outside_.erase(record.trial.id) > 0 &&
      status(record.trial.id))
    rebuild_ranking(rows_[find_row(record.trial.id)].ranking);
  store(record);
}

bool Results::supersedes(const Record& record) const {
  const auto order = [](std::int64_t run, Status status) {
    return std::pair(run, is_failure(status));
  };
  const auto own = order(record.run, record.outcome.status);
  if (const auto row = row_of_.find(record.trial.id))
    return own > order(rows_[*row].run, rows_[*row].status);
  if (!is_outdated(record.trial.id)) return true;
  const Record old = get(record.trial.id);
  return own > order(old.run, old.outcome.status);
}

void Results::store(const Record& record) {
  if (!outdated_origins_.empty() &&
      outdated_origins_.contains({record.run, record.rank, record.family})) {
    if (!status(record.trial.id))
      (outdated_[record.trial.id] = wire::encode(record)).shrink_to_fit();
    return;
  }
  outdated_.erase(record.trial.id);
  const auto run = static_cast<std::size_t>(record.run);
  const std::string& model = models_[run][static_cast<std::size_t>(record.rank)];
  const auto [ranking, is_new_ranking] =
      ranking_of_.insert(ranking_key(record.family, record.trial.problem, model));
  if (is_new_ranking) rankings_.emplace_back();
  const auto [row, is_new_trial] = row_of_.insert(record.trial.id);
  const auto old = is_new_trial ? std::nullopt : std::optional(rows_[row]);
  rows_.set(row, record, static_cast<std::uint32_t>(ranking));
  ++counts_.at(static_cast<std::size_t>(record.outcome.status));
  runs_[run].elapsed_s = std::max(runs_[run].elapsed_s, record.finished_s);
  if (old) {
    --counts_.at(static_cast<std::size_t>(old->status));
    if (old->ranking == ranking && std::isnan(old->score) && !is_outside_sweep(old->id)) {
      --rankings_[ranking].trials;  // The old record was only counted, so no rebuild is needed.
    } else {
      rebuild_ranking(old->ranking);
      if (old->ranking == ranking) return;
    }
  }
  add_to_ranking(rows_[row]);
}

void Results::add_to_ranking(const RecordTable::Row& row) {
  if (!is_outside_sweep(row.id))
    rankings_[row.ranking].add({row.id, row.score, row.status == Status::unchecked});
}

void Results::rebuild_ranking(std::uint32_t index) {
  rankings_[index] = {};
  for (std::size_t row = 0; row < size(); ++row) {
    if (rows_[row].ranking == index) add_to_ranking(rows_[row]);
  }
}

void Results::set_outside_sweep(std::unordered_set<TrialId> ids) {
  if (ids == outside_) return;
  outside_ = std::move(ids);
  std::ranges::fill(rankings_, ProblemRanking{});
  for (std::size_t row = 0; row < size(); ++row) add_to_ranking(rows_[row]);
}

void Results::set_outdated(std::set<Origin> origins) {
  if (origins == outdated_origins_) return;
  outdated_origins_ = std::move(origins);
  RecordTable rows = std::exchange(rows_, {});
  row_of_ = {};
  counts_ = {};
  rankings_.clear();
  ranking_of_ = {};
  for (const auto& [id, bytes] : std::exchange(outdated_, {})) store(wire::decode<Record>(bytes));
  std::move(rows).drain([this](const Record& record) { store(record); });
}

bool Results::competes(std::size_t row) const {
  const RecordTable::Row& own = rows_[row];
  return !std::isnan(own.score) && !is_outside_sweep(own.id) &&
         (own.status == Status::pass || ranking_at(row).fastest.front().unchecked);
}

Record Results::get(TrialId id) const {
  const auto old = outdated_.find(id);
  return old == outdated_.end() ? at(find_row(id)) : wire::decode<Record>(old->second);
}

std::vector<TrialId> Results::outdated() const {
  std::vector<TrialId> ids;
  ids.reserve(outdated_.size());
  for (const auto& [id, bytes] : outdated_) ids.push_back(id);
  return ids;
}

void Results::add(const TrialStarted& started) {
  static_cast<void>(worker(started.run, started.rank));
  last_started_[{started.run, started.rank}] = started;
}

void Results::add(const HeadersRead& read) {
  if (worker(read.run, read.rank).toolchain.find(read.lines) != std::string::npos) return;
  RunInfo& run = runs_[static_cast<std::size_t>(read.run)];
  run.workers[static_cast<std::size_t>(read.rank)].toolchain += read.lines;
}

Results Results::without(const std::function<bool(const Record&)>& unwanted) const {
  Results rest;
  for (const RunInfo& run : runs_) rest.add(run);
  rest.set_outdated(outdated_origins_);
  for (std::size_t row = 0; row < size(); ++row) {
    if (const Record record = at(row); !unwanted(record)) rest.add(record);
  }
  for (const TrialId id : outdated()) {
    if (const Record record = get(id); !unwanted(record)) rest.add(record);
  }
  for (const Retiming& final : finals_) {
    const TrialId id = final.entries.front().id;
    if (rest.status(id) || rest.is_outdated(id)) rest.add(final);
  }
  for (const TrialStarted& started : interruptions()) rest.add(started);
  return rest;
}

bool Results::has_ended(const TrialStarted& started) const {
  // A death that an outdated version of the kernel caused says nothing about the current one.
  if (std::ranges::any_of(outdated_origins_,
                          [&](const Origin& old) { return std::get<0>(old) == started.run; }))
    return true;
  if (!status(started.id)) return started.id == 0;
  if (!started.finalist) return run_of(started.id) >= started.run;
  const Retiming* final = final_of(started.id);
  return !is_timed(rows_[find_row(started.id)].status) || run_of(started.id) > started.run ||
         (final != nullptr && final->run >= started.run);
}

std::vector<TrialStarted> Results::interruptions() const {
  std::vector<TrialStarted> open;
  for (const auto& [who, started] : last_started_) {
    if (!has_ended(started)) open.push_back(started);
  }
  return open;
}

std::int64_t Results::last_active_run() const {
  std::int64_t last = -1;
  for (std::size_t row = 0; row < size(); ++row)
    last = std::max<std::int64_t>(last, rows_[row].run);
  for (const Retiming& final : finals_) last = std::max(last, final.run);
  return last;
}

std::size_t Results::failures() const {
  return count(Status::build_error) + count(Status::crash) + count(Status::timeout) +
         count(Status::wrong);
}

std::string Results::describe_counts() const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kStatusCount; ++i) {
    if (counts_.at(i) > 0)
      parts.push_back(fmt::format("{} {}", counts_.at(i), name_of(static_cast<Status>(i))));
  }
  if (!outdated_.empty()) parts.push_back(fmt::format("{} outdated", outdated_.size()));
  return parts.empty() ? "none finished" : join(parts, ", ");
}

Record Results::at(std::size_t row) const {
  Record record;
  read(row, record);
  return record;
}

std::optional<Status> Results::status(TrialId id) const {
  const auto found = row_of_.find(id);
  return found ? std::optional(rows_[*found].status) : std::nullopt;
}

std::size_t Results::find_row(TrialId id) const {
  const auto found = row_of_.find(id);
  if (!found) fail("there is no trial {}", to_hex(id));
  return *found;
}

const WorkerInfo& Results::worker(std::int64_t run, std::int64_t rank) const {
  const auto index = static_cast<std::size_t>(run);
  if (index >= runs_.size() || static_cast<std::size_t>(rank) >= runs_[index].workers.size()) {
    fail("a result comes from rank {} of run {}, which is not recorded", rank, run);
  }
  return runs_[index].workers[static_cast<std::size_t>(rank)];
}

const FamilyInfo& Results::family(const Record& record) const {
  const FamilyInfo* found =
      find_named(runs_.at(static_cast<std::size_t>(record.run)).families, record.family);
  if (found == nullptr)
    fail("a result is of the family '{}', which is not recorded", record.family);
  return *found;
}

std::set<std::string> Results::measurement_names(const std::string& family) const {
  const auto found = measurement_names_.find(family);
  return found == measurement_names_.end() ? std::set<std::string>() : found->second;
}

double Results::best_score(const std::string& family, const Point& problem,
                           const std::string& model) const {
  const auto found = ranking_of_.find(ranking_key(family, problem, model));
  if (!found || rankings_[*found].fastest.empty()) return NAN;
  return rankings_[*found].fastest.front().score;
}

std::string describe_points(const SpaceSize& space_size) {
  if (std::isnan(space_size.valid)) return "an unknown number of points";
  if (!space_size.exact) return fmt::format("about {:.2g} points", space_size.valid);
  return fmt::format("{:.9g} point{}", space_size.valid, space_size.valid == 1 ? "" : "s");
}

}  // namespace ksweep
