#include "results/results.hpp"

#include <algorithm>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxFinalists = 4;
constexpr double kFinalistMargin = 1.15;

std::uint64_t contest_key(const std::string& family, const Point& problem,
                          const std::string& model) {
  return hash_bytes(wire::encode(family, hash_point(problem), model));
}

bool decisive(const Retiming& final) {
  return std::ranges::none_of(final.entries, &Retiming::Entry::refused);
}

}  // namespace

std::vector<ProblemRanking::TimedTrial> ProblemRanking::finalists() const {
  std::vector<TimedTrial> close = fastest;
  std::erase_if(close, [&](const TimedTrial& e) {
    return e.score > kFinalistMargin * fastest.front().score;
  });
  return close;
}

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
  if (!is_news(record)) return;
  for (const Measurement& measurement : record.outcome.measurements)
    measurement_names_[record.family].insert(measurement.name);
  // The list names trials of earlier runs, and this one has run again since.
  if (record.run + 1 == std::ssize(runs_) && outside_.erase(record.trial.id) > 0 &&
      status(record.trial.id))
    recount(rows_[find_row(record.trial.id)].ranking);
  place(record);
}

bool Results::is_news(const Record& record) const {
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

void Results::place(const Record& record) {
  if (!outdated_origins_.empty() &&
      outdated_origins_.contains({record.run, record.rank, record.family})) {
    if (!status(record.trial.id))
      (outdated_[record.trial.id] = wire::encode(record)).shrink_to_fit();
    return;
  }
  outdated_.erase(record.trial.id);
  const auto run = static_cast<std::uint32_t>(record.run);
  const Status status = record.outcome.status;
  const auto [position, fresh] = row_of_.insert(record.trial.id);
  const std::string& model = models_[run][static_cast<std::size_t>(record.rank)];
  const auto [ranking, first] =
      ranking_of_.try_emplace(contest_key(record.family, record.trial.problem, model),
                              static_cast<std::uint32_t>(rankings_.size()));
  if (first) rankings_.emplace_back();
  Row row{wire::encode(record),
          record.trial.id,
          record.score(),
          static_cast<float>(record.run_s),
          ranking->second,
          run,
          static_cast<std::uint32_t>(record.outcome.samples_us.size()),
          status,
          !record.outcome.message.empty()};
  row.bytes.shrink_to_fit();
  ++counts_.at(static_cast<std::size_t>(status));
  runs_[run].elapsed_s = std::max(runs_[run].elapsed_s, record.finished_s);
  if (fresh) {
    enter(rows_.emplace_back(std::move(row)));
    return;
  }
  const Row old = std::exchange(rows_[position], std::move(row));
  --counts_.at(static_cast<std::size_t>(old.status));
  if (old.ranking == ranking->second && std::isnan(old.score) && !is_outside_sweep(old.id)) {
    --rankings_[old.ranking].trials;
    enter(rows_[position]);
    return;
  }
  recount(old.ranking);
  if (old.ranking != ranking->second) enter(rows_[position]);
}

void Results::enter(const Row& row) {
  if (is_outside_sweep(row.id)) return;
  ProblemRanking& ranking = rankings_[row.ranking];
  if (ranking.trials++ == 0) ranking.first = row.id;
  if (std::isnan(row.score)) return;
  const ProblemRanking::TimedTrial timed_trial{row.id, row.score, row.run_s,
                                               row.status == Status::unchecked};
  if (!ranking.fastest.empty() && ranking.fastest.front().unchecked != timed_trial.unchecked) {
    if (timed_trial.unchecked) return;
    ranking.fastest.clear();
    ranking.timed = 0;
  }
  ++ranking.timed;
  const auto order = [](const ProblemRanking::TimedTrial& e) { return std::pair(e.score, e.id); };
  ranking.fastest.insert(std::ranges::upper_bound(ranking.fastest, order(timed_trial), {}, order),
                         timed_trial);
  if (ranking.fastest.size() > kMaxFinalists) ranking.fastest.pop_back();
}

void Results::recount(std::uint32_t index) {
  rankings_[index] = {};
  for (const Row& row : rows_) {
    if (row.ranking == index) enter(row);
  }
}

void Results::set_outside_sweep(std::unordered_set<TrialId> ids) {
  if (ids == outside_) return;
  outside_ = std::move(ids);
  std::ranges::fill(rankings_, ProblemRanking{});
  for (const Row& row : rows_) enter(row);
}

void Results::set_outdated(std::set<Origin> origins) {
  if (origins == outdated_origins_) return;
  outdated_origins_ = std::move(origins);
  std::deque<Row> rows = std::exchange(rows_, {});
  row_of_ = {};
  counts_ = {};
  rankings_.clear();
  ranking_of_.clear();
  for (const auto& [id, bytes] : std::exchange(outdated_, {})) place(wire::decode<Record>(bytes));
  for (; !rows.empty(); rows.pop_front()) place(wire::decode<Record>(rows.front().bytes));
}

bool Results::competes(std::size_t row) const {
  const Row& own = rows_[row];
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

void Results::add(const Retiming& final) {
  static_cast<void>(worker(final.run, final.rank));
  const auto when = [](const Retiming& f) { return std::pair(f.run, f.finished_s); };
  const auto is_later = [&](const Retiming::Entry& entry) {
    const auto known = final_of_.find(entry.id);
    return known == final_of_.end() || when(*known->second) < when(final);
  };
  if (std::ranges::none_of(final.entries, is_later)) return;
  const Retiming& kept = finals_.emplace_back(final);
  for (const Retiming::Entry& entry : kept.entries) {
    if (is_later(entry)) final_of_[entry.id] = &kept;
  }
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
  // What an older source did to a job says nothing about the present one.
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
  for (const Row& row : rows_) last = std::max<std::int64_t>(last, row.run);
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

Record Results::at(std::size_t row) const { return wire::decode<Record>(rows_[row].bytes); }

void Results::read(std::size_t row, Record& record) const {
  wire::Reader(rows_[row].bytes).get(record);
}

std::size_t Results::samples() const {
  std::size_t count = 0;
  for (const Row& row : rows_) count += row.samples;
  for (const TrialId id : outdated()) count += get(id).outcome.samples_us.size();
  for (const Retiming& final : finals_) {
    for (const Retiming::Entry& entry : final.entries) count += entry.samples_us.size();
  }
  return count;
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
  const auto found = ranking_of_.find(contest_key(family, problem, model));
  if (found == ranking_of_.end() || rankings_[found->second].fastest.empty()) return NAN;
  return rankings_[found->second].fastest.front().score;
}

const Retiming* Results::final_of(TrialId id) const {
  const auto found = final_of_.find(id);
  if (found == final_of_.end() || !status(id)) return nullptr;
  const Retiming* final = found->second;
  if (final->run < run_of(id)) return nullptr;
  const bool outdated = final->run > run_of(id) && !outdated_origins_.empty() &&
                        outdated_origins_.contains({final->run, final->rank, get(id).family});
  return outdated ? nullptr : final;
}

const Retiming::Entry* Results::retimed(TrialId id) const {
  const Retiming* final = final_of(id);
  return final == nullptr ? nullptr : &*std::ranges::find(final->entries, id, &Retiming::Entry::id);
}

const Retiming* Results::common_final(
    const std::vector<ProblemRanking::TimedTrial>& finalists) const {
  const Retiming* first = final_of(finalists.front().id);
  const bool common = std::ranges::all_of(
      finalists, [&](const ProblemRanking::TimedTrial& e) { return final_of(e.id) == first; });
  return common ? first : nullptr;
}

bool Results::needs_final(const ProblemRanking& ranking) const {
  if (ranking.timed < 2) return false;
  const Retiming* final = common_final(ranking.finalists());
  return final == nullptr || (!decisive(*final) && final->run < runs_.back().index);
}

std::optional<Winner> Results::winner(const ProblemRanking& ranking) const {
  const auto finalists = ranking.finalists();
  if (finalists.empty()) return std::nullopt;
  if (const Retiming* final = common_final(finalists); final == nullptr || !decisive(*final))
    return Winner{finalists.front().id, nullptr};
  std::optional<Winner> best;
  for (const ProblemRanking::TimedTrial& timed_trial : finalists) {
    const Retiming::Entry* entry = retimed(timed_trial.id);
    if (!std::isnan(entry->score()) && (!best || entry->score() < best->retimed->score()))
      best = {timed_trial.id, entry};
  }
  return best;
}

std::string describe_points(const SpaceSize& space_size) {
  if (std::isnan(space_size.valid)) return "an unknown number of points";
  return space_size.exact ? fmt::format("{:.9g} points", space_size.valid)
                          : fmt::format("about {:.2g} points", space_size.valid);
}

}  // namespace ksweep
