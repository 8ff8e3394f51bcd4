#include "common/model/results.hpp"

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

bool decisive(const Final& final) {
  return std::ranges::none_of(final.entries, &Final::Entry::refused);
}

}  // namespace

std::vector<Contest::Entrant> Contest::finalists() const {
  std::vector<Entrant> close = leaders;
  std::erase_if(close, [&](const Entrant& e) {
    return e.time_us > kFinalistMargin * leaders.front().time_us;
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
  // The list names trials of earlier runs, and this one has run again since.
  if (record.run + 1 == std::ssize(runs_) && outside_.erase(record.trial.id) > 0 &&
      status(record.trial.id))
    recount(rows_[find_row(record.trial.id)].contest);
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
  const auto [contest, first] =
      contest_of_.try_emplace(contest_key(record.family, record.trial.problem, model),
                              static_cast<std::uint32_t>(contests_.size()));
  if (first) contests_.emplace_back();
  Row row{wire::encode(record),
          record.trial.id,
          is_timed(status) ? record.time_us : NAN,
          static_cast<float>(record.run_s),
          contest->second,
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
  if (old.contest == contest->second && !(old.time_us > 0) && !is_outside_sweep(old.id)) {
    --contests_[old.contest].trials;
    enter(rows_[position]);
    return;
  }
  recount(old.contest);
  if (old.contest != contest->second) enter(rows_[position]);
}

void Results::enter(const Row& row) {
  if (is_outside_sweep(row.id)) return;
  Contest& contest = contests_[row.contest];
  if (contest.trials++ == 0) contest.first = row.id;
  if (!(row.time_us > 0)) return;
  const Contest::Entrant entrant{row.id, row.time_us, row.run_s, row.status == Status::unchecked};
  if (!contest.leaders.empty() && contest.leaders.front().unchecked != entrant.unchecked) {
    if (entrant.unchecked) return;
    contest.leaders.clear();
    contest.timed = 0;
  }
  ++contest.timed;
  const auto order = [](const Contest::Entrant& e) { return std::pair(e.time_us, e.id); };
  contest.leaders.insert(std::ranges::upper_bound(contest.leaders, order(entrant), {}, order),
                         entrant);
  if (contest.leaders.size() > kMaxFinalists) contest.leaders.pop_back();
}

void Results::recount(std::uint32_t index) {
  contests_[index] = {};
  for (const Row& row : rows_) {
    if (row.contest == index) enter(row);
  }
}

void Results::set_outside_sweep(std::unordered_set<TrialId> ids) {
  if (ids == outside_) return;
  outside_ = std::move(ids);
  std::ranges::fill(contests_, Contest{});
  for (const Row& row : rows_) enter(row);
}

void Results::set_outdated(std::set<Origin> origins) {
  if (origins == outdated_origins_) return;
  outdated_origins_ = std::move(origins);
  std::deque<Row> rows = std::exchange(rows_, {});
  row_of_ = {};
  counts_ = {};
  contests_.clear();
  contest_of_.clear();
  for (const auto& [id, bytes] : std::exchange(outdated_, {})) place(wire::decode<Record>(bytes));
  for (; !rows.empty(); rows.pop_front()) place(wire::decode<Record>(rows.front().bytes));
}

bool Results::competes(std::size_t row) const {
  const Row& own = rows_[row];
  return own.time_us > 0 && !is_outside_sweep(own.id) &&
         (own.status == Status::pass || contest_at(row).leaders.front().unchecked);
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

void Results::add(const Final& final) {
  static_cast<void>(worker(final.run, final.rank));
  const auto when = [](const Final& f) { return std::pair(f.run, f.finished_s); };
  const auto is_later = [&](const Final::Entry& entry) {
    const auto known = final_of_.find(entry.id);
    return known == final_of_.end() || when(*known->second) < when(final);
  };
  if (std::ranges::none_of(final.entries, is_later)) return;
  const Final& kept = finals_.emplace_back(final);
  for (const Final::Entry& entry : kept.entries) {
    if (is_later(entry)) final_of_[entry.id] = &kept;
  }
}

void Results::add(const Started& started) {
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
  for (const Final& final : finals_) {
    const TrialId id = final.entries.front().id;
    if (rest.status(id) || rest.is_outdated(id)) rest.add(final);
  }
  for (const Started& started : interruptions()) rest.add(started);
  return rest;
}

bool Results::has_ended(const Started& started) const {
  // What an older source did to a job says nothing about the present one.
  if (std::ranges::any_of(outdated_origins_,
                          [&](const Origin& old) { return std::get<0>(old) == started.run; }))
    return true;
  if (!status(started.id)) return started.id == 0;
  if (!started.finalist) return run_of(started.id) >= started.run;
  const Final* final = final_of(started.id);
  return !is_timed(rows_[find_row(started.id)].status) || run_of(started.id) > started.run ||
         (final != nullptr && final->run >= started.run);
}

std::vector<Started> Results::interruptions() const {
  std::vector<Started> open;
  for (const auto& [who, started] : last_started_) {
    if (!has_ended(started)) open.push_back(started);
  }
  return open;
}

std::int64_t Results::last_active_run() const {
  std::int64_t last = -1;
  for (const Row& row : rows_) last = std::max<std::int64_t>(last, row.run);
  for (const Final& final : finals_) last = std::max(last, final.run);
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
  for (const Final& final : finals_) {
    for (const Final::Entry& entry : final.entries) count += entry.samples_us.size();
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

double Results::best_us(const std::string& family, const Point& problem,
                        const std::string& model) const {
  const auto found = contest_of_.find(contest_key(family, problem, model));
  if (found == contest_of_.end() || contests_[found->second].leaders.empty()) return NAN;
  return contests_[found->second].leaders.front().time_us;
}

const Final* Results::final_of(TrialId id) const {
  const auto found = final_of_.find(id);
  if (found == final_of_.end() || !status(id)) return nullptr;
  const Final* final = found->second;
  if (final->run < run_of(id)) return nullptr;
  const bool outdated = final->run > run_of(id) && !outdated_origins_.empty() &&
                        outdated_origins_.contains({final->run, final->rank, get(id).family});
  return outdated ? nullptr : final;
}

const Final::Entry* Results::retimed(TrialId id) const {
  const Final* final = final_of(id);
  return final == nullptr ? nullptr : &*std::ranges::find(final->entries, id, &Final::Entry::id);
}

const Final* Results::common_final(const std::vector<Contest::Entrant>& finalists) const {
  const Final* first = final_of(finalists.front().id);
  const bool common = std::ranges::all_of(
      finalists, [&](const Contest::Entrant& e) { return final_of(e.id) == first; });
  return common ? first : nullptr;
}

bool Results::needs_final(const Contest& contest) const {
  if (contest.timed < 2) return false;
  const Final* final = common_final(contest.finalists());
  return final == nullptr || (!decisive(*final) && final->run < runs_.back().index);
}

std::optional<Winner> Results::winner(const Contest& contest) const {
  const auto finalists = contest.finalists();
  if (finalists.empty()) return std::nullopt;
  if (const Final* final = common_final(finalists); final == nullptr || !decisive(*final))
    return Winner{finalists.front().id, nullptr};
  std::optional<Winner> best;
  for (const Contest::Entrant& entrant : finalists) {
    const Final::Entry* entry = retimed(entrant.id);
    if (entry->time_us > 0 && (!best || entry->time_us < best->retimed->time_us))
      best = {entrant.id, entry};
  }
  return best;
}

std::string describe_points(const Census& census) {
  if (std::isnan(census.valid)) return "an unknown number of points";
  return census.exact ? fmt::format("{:.9g} points", census.valid)
                      : fmt::format("about {:.2g} points", census.valid);
}

}  // namespace ksweep
