// Random search: distinct points, in an order that depends only on the seed.
//
// A draw picks each parameter uniformly, and is dropped if it is excluded or was seen before. If
// draws keep failing, because the constraints are tight or few points are left, a shuffled
// enumeration finds the next point or proves that there is none.
//
// Draw i uses the same random numbers in every problem's search, whatever became of earlier draws.
// Under --per-problem, the problems therefore get mostly the same configs and share their builds.

#include "common/support/id_index.hpp"

#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/sampler.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::uint64_t kStepsPerDraw = 5;
constexpr std::uint64_t kFirstEffort = 1000;
/// The configs drawn for a valid problem before it is dropped: more if valid problems are rare.
constexpr int kConfigsPerProblem = 8;
constexpr int kConfigsPerRareProblem = 100;

class RandomSearch final : public Strategy {
 public:
  RandomSearch(const Space& space, std::span<const PartialPoint> problems, std::uint64_t seed)
      : space_(&space), problems_(problems), seed_(seed) {}

  std::optional<Trial> ask() override {
    SearchLimit limit(draws_ == 0 ? kLongestSearchS : INFINITY);
    // An enumeration can get stuck below one bad choice, such as a size that a cap on the work
    // excludes. Draws and enumerations therefore alternate, with twice the effort each round.
    for (std::uint64_t round_effort = kFirstEffort;; round_effort *= 2) {
      for (std::uint64_t i = 0; i < round_effort / kStepsPerDraw && !limit.step(); ++i) {
        Random random(seed_, draws_++);
        auto trial = space_->sampler().draw(
            problems_[random.below(problems_.size())], random,
            round_effort == kFirstEffort ? kConfigsPerProblem : kConfigsPerRareProblem);
        if (trial && is_new(*trial)) return trial;
      }
      SpaceIterator iterator(*space_, problems_, space_->size(), Random(seed_, draws_++));
      std::uint64_t effort = round_effort;
      SpaceIterator::Step step{};
      while ((step = iterator.next(effort, limit)) == SpaceIterator::Step::found) {
        if (Trial trial = iterator.scope().trial(); is_new(trial)) return trial;
      }
      if (step == SpaceIterator::Step::end) return std::nullopt;
      if (2 * round_effort >= kMaxEffort || effort > 0) iterator.fail_too_sparse(limit);
    }
  }

 private:
  bool is_new(const Trial& trial) { return seen_.insert(trial.id).second; }

  const Space* space_;
  std::span<const PartialPoint> problems_;
  std::uint64_t seed_;

  std::uint64_t draws_ = 0;
  IdIndex seen_;
};

}  // namespace

StrategyFactory random_factory() { return factory_of<RandomSearch>(); }

}  // namespace ksweep::orchestrator
