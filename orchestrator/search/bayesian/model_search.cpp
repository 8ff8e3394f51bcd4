// The `model` strategy: Bayesian optimisation, which proposes the configs with the highest expected
// improvement under a Gaussian process.
//
// The candidates are random configs, the neighbours of the problem's best two, and configs that
// other problems have tried. The space is never enumerated, so the cost of a proposal is bounded.
//
// If the family has an estimate, each problem starts with a few configs whose estimate is low.

#include <algorithm>

#include "common/plan/planner.hpp"
#include "orchestrator/search/bayesian/first_guesses.hpp"
#include "orchestrator/search/bayesian/repair.hpp"
#include "orchestrator/search/bayesian/shared_observations.hpp"
#include "orchestrator/search/strategy.hpp"

namespace ksweep::orchestrator {
namespace bayesian {
namespace {

/// With fewer results than this, proposals are random.
constexpr std::size_t kMinTrainingRows = 10;
constexpr std::size_t kFirstDraws = 200, kDrawsPerProposal = 30, kMaxPool = 4096;
constexpr std::size_t kFromPool = 800, kFromTried = 300, kFromNearProblem = 10;
constexpr std::size_t kCentres = 2;
/// A problem starts with this many guesses. The search for them starts from random configs, and
/// from this many guesses of other problems.
constexpr std::size_t kFirstGuesses = 4, kFromGuessed = 100;
/// A guess that needs a new build counts as this much slower, so that problems share their guesses.
constexpr double kHandicapOfUnbuilt = 1.02;
constexpr std::size_t kMaxPending = 48;
/// Each proposal adds this to the budget for fitting. A step costs the cube of the training rows.
constexpr double kFittingEffort = 1.5e6;
constexpr double kMinStepEffort = 2e5;
/// Every other proposal looks for a large gain. Otherwise, on a plateau, the search would only try
/// changes that make no difference.
constexpr float kExplorationMargin = 0.6F;
/// The acquisition weights of a config that needs no new build. The second, which is the cost of a
/// build in trials, applies while the device is waiting for builds.
constexpr float kWeightOfBuilt = 3, kWeightWhileBuilding = 100;

class ModelSearch final : public Strategy {
 public:
  ModelSearch(const Space& space, std::span<const PartialPoint> entries, std::uint64_t seed,
              std::shared_ptr<SharedObservations> shared)
      : space_(&space),
        entries_(entries),
        random_search_(random_factory()(space, entries, seed)),
        shared_(std::move(shared)),
        scope_(space.scope()),
        random_(seed) {
    const PartialPoint& first = entries.front();
    for (std::size_t i = 0; i < space.sweep().family.problem_size; ++i)
      scope_.set(i, first[i].value_or(Value()));
    problem_ = shared_->add_problem(scope_.problem());
    random_ = Random(seed, problem_ + 1);
    for (std::size_t i = 1; i < entries.size(); ++i) entry_of_[hash_pins(entries[i])] = i;
  }

  void expect(const Demand& demand) override { demand_ = demand; }

  std::optional<Trial> ask() override {
    while (!ready_.empty() && state_of(ready_.back()).has_result) ready_.pop_back();
    if (ready_.empty()) propose();
    if (ready_.empty()) return std::nullopt;
    const ConfigId id = ready_.back();
    ready_.pop_back();
    pending_.push_back(id);
    if (!shared_->built.contains(state_of(id).binary))
      shared_->building.insert(state_of(id).binary);
    return make_trial(space_->sweep().family, scope_.problem(), encoder().config(id));
  }

  void tell(const Trial& trial, double score, const std::string& model) override {
    const ConfigId id = encoder().intern(trial.config);
    ConfigState& known = state_of(id);
    known.proposed = known.has_result = true;
    std::erase(pending_, id);
    shared_->building.erase(known.binary);
    shared_->built.insert(known.binary);
    shared_->add(problem_, id, score, model, known.estimate);
  }

 private:
  struct ConfigState {
    std::uint64_t binary = 0;
    double estimate = NAN;
    bool valid = false, proposed = false, has_result = false;
    std::uint32_t last_candidate_in = 0;  ///< The last proposal that had it as a candidate.
  };

  ConfigEncoder& encoder() { return shared_->encoder; }

  [[nodiscard]] std::uint64_t hash_pins(const PartialPoint& pins) const {
    Point config;
    for (const auto& pin : std::span(pins).subspan(space_->sweep().family.problem_size))
      config.push_back(pin.value_or(Value()));
    return hash_point(config);
  }

  void move_to(const Point& config) {
    for (std::size_t i = 0; i < config.size(); ++i)
      scope_.set(space_->sweep().family.problem_size + i, config[i]);
  }

  /// The problem has either one entry that leaves the config open, or one entry for each config.
  bool is_valid(const Point& config) {
    move_to(config);
    const auto entry = entry_of_.empty() ? entry_of_.end() : entry_of_.find(hash_point(config));
    return space_->holds(entries_[entry == entry_of_.end() ? 0 : entry->second], scope_);
  }

  /// What all configs of this search have in common.
  PartialPoint own_pins() {
    return entry_of_.empty() ? entries_.front()
                             : pin_problem(space_->sweep().family, scope_.problem());
  }

  /// Records a config as valid. The scope must be set to that config.
  ConfigState& add_valid(ConfigId id) {
    if (const auto known = states_.find(id); known != states_.end()) return known->second;
    const Family& family = space_->sweep().family;
    const double estimate = family.implementation.estimate ? estimate_at(family, scope_) : NAN;
    shared_->note_estimate(problem_, estimate);
    return states_[id] = {binary_key(family, scope_), estimate, true};
  }

  ConfigState& state_of(ConfigId id) {
    if (const auto known = states_.find(id); known != states_.end()) return known->second;
    return is_valid(encoder().config(id)) ? add_valid(id) : states_[id];
  }

  /// Adds random configs to the pool. Returns false if the pool is empty and the space has no more.
  bool fill_pool() {
    std::size_t wanted = pool_.empty() ? kFirstDraws : kDrawsPerProposal;
    while (random_search_ && wanted > 0 && pool_.size() < kMaxPool) {
      const std::optional<Trial> trial = random_search_->ask();
      if (!trial) {
        random_search_.reset();
        break;
      }
      const ConfigId id = encoder().intern(trial->config);
      move_to(trial->config);
      if (add_valid(id).proposed) continue;
      pool_.push_back(id);
      --wanted;
    }
    return !pool_.empty();
  }

  const std::vector<ConfigId>& neighbours(ConfigId centre) {
    const auto [known, inserted] = neighbours_.try_emplace(centre);
    if (!inserted) return known->second;
    const Point from = encoder().config(centre);
    move_to(from);
    const auto changes = encoder().changes_of(scope_, random_);
    const auto add = [&](const Point& config) {
      if (!is_valid(config)) return;
      known->second.push_back(encoder().intern(config));
      add_valid(known->second.back());
    };
    const PartialPoint pinned = own_pins();
    for (const auto& [parameter, value] : changes) {
      if (const auto config = with_change(*space_, pinned, scope_, from, parameter, value))
        add(*config);
    }
    std::ranges::for_each(with_two_changes(from, changes, random_), add);
    return known->second;
  }

  void add_candidate(ConfigId id) {
    ConfigState& known = state_of(id);
    if (!known.valid || known.proposed ||
        std::exchange(known.last_candidate_in, proposals_) == proposals_)
      return;
    float acquisition_weight = shared_->building.contains(known.binary) ? kWeightOfBuilt : 1;
    if (shared_->built.contains(known.binary))
      acquisition_weight =
          shared_->building.size() >= demand_.builds ? kWeightWhileBuilding : kWeightOfBuilt;
    candidate_ids_.push_back(id);
    candidates_.push_back({encoder().features(id), acquisition_weight, estimated_speed(id)});
  }

  float estimated_speed(ConfigId id) {
    return shared_->estimated_speed(problem_, state_of(id).estimate);
  }

  void add_candidates(std::span<const ConfigId> ids, std::size_t most) {
    const std::size_t first = ids.empty() ? 0 : random_.below(ids.size());
    for (std::size_t i = 0; i < std::min(most, ids.size()); ++i)
      add_candidate(ids[(first + i) % ids.size()]);
  }

  void collect_candidates() {
    const std::vector<ConfigId> centres = shared_->fastest(problem_, kCentres);
    std::erase_if(neighbours_,
                  [&](const auto& entry) { return std::ranges::count(centres, entry.first) == 0; });
    for (const ConfigId centre : centres) {
      if (state_of(centre).valid) add_candidates(neighbours(centre), SIZE_MAX);
    }
    for (const std::size_t other : shared_->nearest_problems(problem_))
      add_candidates(shared_->fastest(other, kFromNearProblem), SIZE_MAX);
    add_candidates(low_estimates_, SIZE_MAX);
    add_candidates(shared_->tried, kFromTried);
    add_candidates(pool_, kFromPool);
  }

  /// A random config among those whose text values have been tried least. A text value often
  /// selects an algorithm, and the best algorithm may have few configs.
  /// With an estimate, every other sample is one of the configs that it favours.
  ConfigId initial_sample() {
    std::erase_if(low_estimates_, [&](ConfigId id) { return state_of(id).proposed; });
    if (proposals_ % 2 == 1 && !low_estimates_.empty())
      return low_estimates_[random_.below(low_estimates_.size())];
    const auto for_text_values = [&](ConfigId id, const auto& visit) {
      const Point& config = encoder().config(id);
      for (std::size_t i = 0; i < config.size(); ++i) {
        if (config[i].is_text()) visit(shared_->initial_uses[{i, config[i].text()}]);
      }
    };
    std::ranges::rotate(pool_,
                        pool_.begin() + static_cast<std::ptrdiff_t>(random_.below(pool_.size())));
    const ConfigId chosen = std::ranges::min(pool_, {}, [&](ConfigId id) {
      std::size_t sum = 0;
      for_text_values(id, [&](std::size_t tries) { sum += tries; });
      return sum;
    });
    for_text_values(chosen, [](std::size_t& tries) { ++tries; });
    return chosen;
  }

  /// Makes the first guesses ready, and adds the other configs of low estimate to the candidates.
  void guess() {
    std::vector<Guess> seeds;
    std::unordered_set<ConfigId> taken;
    const std::span guessed(shared_->guessed);
    for (const auto ids :
         {guessed.last(std::min(guessed.size(), kFromGuessed)), std::span(pool_)}) {
      for (const ConfigId id : ids) {
        if (state_of(id).valid && taken.insert(id).second)
          seeds.push_back({encoder().config(id), state_of(id).estimate});
      }
    }
    std::vector<Guess> lowest =
        lowest_estimates(*space_, own_pins(), scope_, std::move(seeds), encoder(), random_);
    std::erase_if(
        lowest, [&](const Guess& each) { return !state_of(encoder().intern(each.config)).valid; });
    for (Guess& each : lowest) {
      const std::uint64_t binary =
          state_of(low_estimates_.emplace_back(encoder().intern(each.config))).binary;
      if (!shared_->built.contains(binary) && !shared_->building.contains(binary))
        each.estimate *= kHandicapOfUnbuilt;
    }
    for (const Point& config : diverse_picks(std::move(lowest), kFirstGuesses)) {
      const ConfigId id = encoder().intern(config);
      shared_->guessed.push_back(id);
      if (!std::exchange(state_of(id).proposed, true)) ready_.insert(ready_.begin(), id);
    }
  }

  void refit(const TrainingSet& training) {
    const double effort =
        std::max(std::pow(static_cast<double>(training.rows.size()), 3), kMinStepEffort);
    fitting_budget_ += kFittingEffort;
    while (fitting_budget_ >= effort) {
      fit(shared_->weights, training);
      fitting_budget_ -= effort;
    }
  }

  void propose() {
    ++proposals_;
    candidate_ids_.clear();
    candidates_.clear();
    std::erase_if(pool_, [&](ConfigId id) { return state_of(id).proposed; });
    if (!fill_pool()) return;
    if (proposals_ == 1 && space_->sweep().family.implementation.estimate) {
      guess();
      if (!ready_.empty()) return;
    }
    TrainingSet training =
        shared_->training_set(problem_, [&](ConfigId id) { return state_of(id).estimate; });
    if (training.rows.size() < kMinTrainingRows) {
      ready_ = {initial_sample()};
    } else {
      refit(training);
      if (proposals_ % 2 == 0) training.margin = kExplorationMargin;
      for (const ConfigId id : std::span(pending_).last(std::min(pending_.size(), kMaxPending)))
        training.pending.push_back({encoder().features(id), 0, NAN, estimated_speed(id)});
      collect_candidates();
      for (const std::size_t pick :
           choose_batch(shared_->weights, training, candidates_, demand_.trials))
        ready_.insert(ready_.begin(), candidate_ids_[pick]);
    }
    for (const ConfigId id : ready_) state_of(id).proposed = true;
  }

  const Space* space_;
  std::span<const PartialPoint> entries_;
  std::unordered_map<std::uint64_t, std::size_t> entry_of_;
  std::unique_ptr<Strategy> random_search_;
  std::shared_ptr<SharedObservations> shared_;
  Scope scope_;
  Random random_;
  std::size_t problem_ = 0;
  Demand demand_;

  std::unordered_map<ConfigId, ConfigState> states_;
  std::vector<ConfigId> pool_, pending_, low_estimates_;
  std::vector<ConfigId> ready_;  ///< Proposed configs, with the next one last.
  std::unordered_map<ConfigId, std::vector<ConfigId>> neighbours_;
  std::vector<ConfigId> candidate_ids_;
  std::vector<Candidate> candidates_;
  std::uint32_t proposals_ = 0;
  double fitting_budget_ = 0;
};

}  // namespace
}  // namespace bayesian

StrategyFactory model_factory() {
  return [shared = std::shared_ptr<bayesian::SharedObservations>()](
             const Space& space, std::span<const PartialPoint> entries,
             std::uint64_t seed) mutable -> std::unique_ptr<Strategy> {
    if (!shared) shared = std::make_shared<bayesian::SharedObservations>(space);
    return std::make_unique<bayesian::ModelSearch>(space, entries, seed, shared);
  };
}

}  // namespace ksweep::orchestrator
