// Proposes the configs from which a surrogate model expects the most.
//
// The candidates are random configs, the neighbours of the problem's best two, and configs that
// other problems have tried. So the space is never listed, and a proposal's cost is bounded.

#include <algorithm>

#include "common/plan/planner.hpp"
#include "orchestrator/search/bayesian/shared_observations.hpp"
#include "orchestrator/search/strategy.hpp"

namespace ksweep::orchestrator {
namespace bayesian {
namespace {

/// With less evidence than this, proposals are random.
constexpr std::size_t kLeastEvidence = 10;
constexpr std::size_t kFirstDraws = 200, kDrawsPerProposal = 30, kMostInPool = 4096;
constexpr std::size_t kFromPool = 800, kFromTried = 300, kFromRelative = 10;
constexpr std::size_t kCentres = 2;
constexpr std::size_t kMostPending = 48;
/// Fitting may take this much for each proposal, in cubed rows.
constexpr double kFittingEffort = 1.5e6;
constexpr double kLeastEffortOfStep = 2e5;
/// Every other proposal looks for a large gain. Otherwise, on a plateau, the search would only try
/// changes that make no difference.
constexpr float kMarginOfExploring = 0.6F;
/// For a config whose binary is there. While builds hold the device up, their whole cost counts.
constexpr float kAppealOfBuilt = 3, kCostOfBuild = 100;

class ModelSearch final : public Strategy {
 public:
  ModelSearch(const Space& space, std::span<const PartialPoint> entries, std::uint64_t seed,
              std::shared_ptr<SharedObservations> experience)
      : space_(&space),
        entries_(entries),
        draws_(make_random(space, entries, seed)),
        experience_(std::move(experience)),
        scope_(space.scope()),
        random_(seed) {
    const PartialPoint& first = entries.front();
    for (std::size_t i = 0; i < space.sweep().family.problem_size; ++i)
      scope_.set(i, first[i].value_or(Value()));
    problem_ = experience_->add_problem(scope_.problem());
    random_ = Random(seed, problem_ + 1);
    for (std::size_t i = 1; i < entries.size(); ++i) entry_of_[hash_pins(entries[i])] = i;
  }

  void expect(const Demand& demand) override { demand_ = demand; }

  std::optional<Trial> ask() override {
    while (!ready_.empty() && standing(ready_.back()).told) ready_.pop_back();
    if (ready_.empty()) propose();
    if (ready_.empty()) return std::nullopt;
    const ConfigId id = ready_.back();
    ready_.pop_back();
    pending_.push_back(id);
    if (!experience_->built.contains(standing(id).binary))
      experience_->building.insert(standing(id).binary);
    return make_trial(space_->sweep().family, scope_.problem(), catalogue().config(id));
  }

  void tell(const Trial& trial, double time_us, const std::string& model) override {
    const ConfigId id = catalogue().enter(trial.config);
    Standing& known = standing(id);
    known.taken = known.told = true;
    std::erase(pending_, id);
    experience_->building.erase(known.binary);
    experience_->built.insert(known.binary);
    experience_->add(problem_, id, time_us, model);
  }

 private:
  struct Standing {
    std::uint64_t binary = 0;
    bool valid = false, taken = false, told = false;
    std::uint32_t offered_in = 0;  ///< The last proposal that had it as a candidate.
  };

  ConfigEncoder& catalogue() { return experience_->catalogue; }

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

  /// There is one entry that leaves the config open, or one for each config.
  bool is_valid(const Point& config) {
    move_to(config);
    const auto entry = entry_of_.empty() ? entry_of_.end() : entry_of_.find(hash_point(config));
    return space_->holds(entries_[entry == entry_of_.end() ? 0 : entry->second], scope_);
  }

  /// The scope must be at the config.
  Standing& admit(ConfigId id) {
    return standings_.try_emplace(id, binary_key(space_->sweep().family, scope_), true)
        .first->second;
  }

  Standing& standing(ConfigId id) {
    if (const auto known = standings_.find(id); known != standings_.end()) return known->second;
    return is_valid(catalogue().config(id)) ? admit(id) : standings_[id];
  }

  /// False if the pool is empty and the space has no more.
  bool fill_pool() {
    std::size_t wanted = pool_.empty() ? kFirstDraws : kDrawsPerProposal;
    while (draws_ && wanted > 0 && pool_.size() < kMostInPool) {
      const std::optional<Trial> trial = draws_->ask();
      if (!trial) {
        draws_.reset();
        break;
      }
      const ConfigId id = catalogue().enter(trial->config);
      move_to(trial->config);
      if (admit(id).taken) continue;
      pool_.push_back(id);
      --wanted;
    }
    return !pool_.empty();
  }

  const std::vector<ConfigId>& neighbours(ConfigId centre) {
    const auto [known, fresh] = neighbours_.try_emplace(centre);
    if (!fresh) return known->second;
    move_to(catalogue().config(centre));
    for (const Point& config : catalogue().around(scope_, random_)) {
      if (!is_valid(config)) continue;
      known->second.push_back(catalogue().enter(config));
      admit(known->second.back());
    }
    return known->second;
  }

  void offer(ConfigId id) {
    Standing& known = standing(id);
    if (!known.valid || known.taken || std::exchange(known.offered_in, proposals_) == proposals_)
      return;
    float appeal = experience_->building.contains(known.binary) ? kAppealOfBuilt : 1;
    if (experience_->built.contains(known.binary))
      appeal = experience_->building.size() >= demand_.builds ? kCostOfBuild : kAppealOfBuilt;
    offered_.push_back(id);
    candidates_.push_back({catalogue().features(id), appeal});
  }

  void offer_some(std::span<const ConfigId> ids, std::size_t most) {
    const std::size_t first = ids.empty() ? 0 : random_.below(ids.size());
    for (std::size_t i = 0; i < std::min(most, ids.size()); ++i)
      offer(ids[(first + i) % ids.size()]);
  }

  void gather() {
    const std::vector<ConfigId> centres = experience_->fastest(problem_, kCentres);
    std::erase_if(neighbours_,
                  [&](const auto& entry) { return std::ranges::count(centres, entry.first) == 0; });
    for (const ConfigId centre : centres) {
      if (standing(centre).valid) offer_some(neighbours(centre), SIZE_MAX);
    }
    for (const std::size_t other : experience_->relatives(problem_))
      offer_some(experience_->fastest(other, kFromRelative), SIZE_MAX);
    offer_some(experience_->tried, kFromTried);
    offer_some(pool_, kFromPool);
  }

  /// A random config among those whose words have been tried least. A word often picks an
  /// algorithm, and the best one may have few configs.
  ConfigId first_try() {
    const auto for_words = [&](ConfigId id, const auto& visit) {
      const Point& config = catalogue().config(id);
      for (std::size_t i = 0; i < config.size(); ++i) {
        if (config[i].is_text()) visit(experience_->first_tries[{i, config[i].text()}]);
      }
    };
    std::ranges::rotate(pool_,
                        pool_.begin() + static_cast<std::ptrdiff_t>(random_.below(pool_.size())));
    const ConfigId chosen = std::ranges::min(pool_, {}, [&](ConfigId id) {
      std::size_t sum = 0;
      for_words(id, [&](std::size_t tries) { sum += tries; });
      return sum;
    });
    for_words(chosen, [](std::size_t& tries) { ++tries; });
    return chosen;
  }

  void refit(const TrainingSet& evidence) {
    const double effort =
        std::max(std::pow(static_cast<double>(evidence.rows.size()), 3), kLeastEffortOfStep);
    credit_ += kFittingEffort;
    while (credit_ >= effort) {
      fit(experience_->weights, evidence);
      credit_ -= effort;
    }
  }

  void propose() {
    ++proposals_;
    offered_.clear();
    candidates_.clear();
    std::erase_if(pool_, [&](ConfigId id) { return standing(id).taken; });
    if (!fill_pool()) return;
    TrainingSet evidence = experience_->evidence(problem_);
    if (evidence.rows.size() < kLeastEvidence) {
      ready_ = {first_try()};
    } else {
      refit(evidence);
      if (proposals_ % 2 == 0) evidence.margin = kMarginOfExploring;
      for (const ConfigId id : std::span(pending_).last(std::min(pending_.size(), kMostPending)))
        evidence.pending.push_back(catalogue().features(id));
      gather();
      for (const std::size_t pick :
           choose(experience_->weights, evidence, candidates_, demand_.trials))
        ready_.insert(ready_.begin(), offered_[pick]);
    }
    for (const ConfigId id : ready_) standing(id).taken = true;
  }

  const Space* space_;
  std::span<const PartialPoint> entries_;
  std::unordered_map<std::uint64_t, std::size_t> entry_of_;
  std::unique_ptr<Strategy> draws_;
  std::shared_ptr<SharedObservations> experience_;
  Scope scope_;
  Random random_;
  std::size_t problem_ = 0;
  Demand demand_;

  std::unordered_map<ConfigId, Standing> standings_;
  std::vector<ConfigId> pool_, pending_;
  std::vector<ConfigId> ready_;  ///< The next is last.
  std::unordered_map<ConfigId, std::vector<ConfigId>> neighbours_;
  std::vector<ConfigId> offered_;
  std::vector<Candidate> candidates_;
  std::uint32_t proposals_ = 0;
  double credit_ = 0;
};

}  // namespace
}  // namespace bayesian

MakeStrategy model_maker() {
  return [shared = std::shared_ptr<bayesian::SharedObservations>()](
             const Space& space, std::span<const PartialPoint> entries,
             std::uint64_t seed) mutable -> std::unique_ptr<Strategy> {
    if (!shared) shared = std::make_shared<bayesian::SharedObservations>(space);
    return std::make_unique<bayesian::ModelSearch>(space, entries, seed, shared);
  };
}

}  // namespace ksweep::orchestrator
