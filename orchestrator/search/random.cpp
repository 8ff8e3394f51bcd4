// Distinct points in an order that the seed decides.
//
// A draw picks each parameter uniformly and is dropped if it is excluded or was seen. Where draws
// keep failing, because the constraints are tight or little is left, a shuffled walk finds the
// next point or proves that there is none.
//
// Draw i takes the same random numbers in every problem's search, whatever became of the draws
// before it. So under --per-problem, problems mostly get the same configs, and share their builds.

#include "common/support/id_index.hpp"

#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/sampler.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::uint64_t kStepsPerDraw = 5;
constexpr std::uint64_t kFirstEffort = 1000;
/// A valid problem is not thrown away for its first config, least of all where they are rare.
constexpr int kConfigsOfProblem = 8;
constexpr int kConfigsOfRareProblem = 100;

class RandomSearch final : public Strategy {
 public:
  RandomSearch(const Space& space, std::span<const PartialPoint> problems, std::uint64_t seed)
      : space_(&space), problems_(problems), seed_(seed) {}

  std::optional<Trial> ask() override {
    SearchLimit limit(draws_ == 0 ? kLongestSearchS : INFINITY);
    // A walk can lose itself under one bad choice, such as a size that a cap on the work excludes.
    // So draws and walks take turns, with ever more patience.
    for (std::uint64_t patience = kFirstEffort;; patience *= 2) {
      for (std::uint64_t i = 0; i < patience / kStepsPerDraw && !limit.step(); ++i) {
        Random random(seed_, draws_++);
        auto trial = space_->sampler().draw(
            problems_[random.below(problems_.size())], random,
            patience == kFirstEffort ? kConfigsOfProblem : kConfigsOfRareProblem);
        if (trial && is_new(*trial)) return trial;
      }
      SpaceIterator walk(*space_, problems_, space_->size(), Random(seed_, draws_++));
      std::uint64_t effort = patience;
      SpaceIterator::Step step{};
      while ((step = walk.next(effort, limit)) == SpaceIterator::Step::found) {
        if (Trial trial = walk.scope().trial(); is_new(trial)) return trial;
      }
      if (step == SpaceIterator::Step::end) return std::nullopt;
      if (2 * patience >= kMaxEffort || effort > 0) walk.fail_too_sparse(limit);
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

std::unique_ptr<Strategy> make_random(const Space& space, std::span<const PartialPoint> problems,
                                      std::uint64_t seed) {
  return std::make_unique<RandomSearch>(space, problems, seed);
}

}  // namespace ksweep::orchestrator
