// The hunt: a search for bugs, which draws the points at which kernels tend to break.
//
// Sizes are log-uniform, with extra weight on the smallest, on primes, and on multiples of the
// config's tile sizes and their neighbours. A build costs as much as a hundred trials, so each
// "base" point is followed by "variants" that keep its binary and draw the other parameters anew.

#include <algorithm>
#include <bit>
#include <ranges>

#include "common/plan/planner.hpp"
#include "common/support/id_index.hpp"
#include "common/support/random.hpp"
#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr int kDrawsBeforeGivingUp = 200'000;
constexpr int kRepeatsBeforeRandom = 1000;
constexpr int kDrawsForAVariant = 300;
constexpr int kDrawsForRarerAlgorithm = 1000;
/// Smaller tuning values are more often counts of stages or splits than tile sizes.
constexpr std::int64_t kMinTile = 8;
constexpr std::int64_t kMaxEdge = std::int64_t{1} << 36U;

std::int64_t next_prime(std::int64_t from) {
  for (std::int64_t number = std::max<std::int64_t>(from, 2);; ++number) {
    std::int64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

/// An index below `count`, with each power-of-two interval equally likely. It uses only integers,
/// so every machine draws the same.
std::uint64_t log_uniform(std::uint64_t count, Random& random) {
  while (true) {
    const std::uint64_t least = std::uint64_t{1}
                                << random.below(static_cast<std::uint64_t>(std::bit_width(count)));
    if (const std::uint64_t drawn = least + random.below(least); drawn <= count) return drawn - 1;
  }
}

Value draw_size(const DomainValues& range, const std::vector<std::int64_t>& tiles, Random& random) {
  const std::int64_t plain = range.at(log_uniform(range.size(), random)).integer();
  const std::uint64_t kind = random.below(100);
  if (kind < 5) return range.at(0);
  if (kind >= 60 || plain > kMaxEdge) return plain;
  if (kind < 15 || tiles.empty()) return range.at_least(next_prime(plain)).value_or(plain);
  const std::int64_t tile = tiles[random.below(tiles.size())];
  const std::int64_t multiple = std::max<std::int64_t>((plain + (tile / 2)) / tile, 1) * tile;
  return range.at_least(multiple - 1 + static_cast<std::int64_t>(random.below(3))).value_or(plain);
}

class Hunt final : public Strategy {
 public:
  Hunt(const Space& space, std::span<const PartialPoint> problems, std::uint64_t seed)
      : space_(&space),
        family_(&space.sweep().family),
        problems_(problems),
        seed_(seed),
        random_(seed, 1),
        scope_(space.scope()),
        specialised_(space.size()) {
    for (const std::size_t slot : family_->implementation.compiled_in) {
      for (const std::size_t i : family_->parameters_of(slot)) specialised_[i] = true;
    }
    has_variants_ =
        !family_->implementation.commands || std::ranges::count(specialised_, false) > 0;
  }

  std::optional<Trial> ask() override {
    for (int i = 0; variants_left_ > 0 && i < kDrawsForAVariant; ++i) {
      if (!draw(true) || binary_key(*family_, scope_) != binary_) continue;
      if (Trial trial = scope_.trial(); is_new(trial)) {
        --variants_left_;
        return trial;
      }
    }
    variants_left_ = 0;
    for (int repeats = 0; !fallback_ && repeats < kRepeatsBeforeRandom; ++repeats) {
      if (!draw_base()) break;
      if (Trial trial = scope_.trial(); is_new(trial)) {
        variants_left_ = has_variants_ ? space_->sweep().options.per_binary - 1 : 0;
        return trial;
      }
    }
    // Few points are left, and a random search is sure to find them all.
    if (!fallback_) fallback_ = random_factory()(*space_, problems_, seed_);
    std::optional<Trial> trial = fallback_->ask();
    while (trial && !is_new(*trial)) trial = fallback_->ask();
    return trial;
  }

 private:
  bool is_new(const Trial& trial) { return seen_.insert(trial.id).second; }

  /// Draws a base point. Returns false for a listed problem that has no valid config.
  bool draw_base() {
    excluded_.assign(space_->sweep().constraints.size() + 1, 0);
    // Without variants, only the tiles of the last point can give sizes near a tile's edge.
    if (has_variants_) tiles_.clear();
    SearchLimit limit(kLongestSearchS);
    for (int draws = 1;; ++draws) {
      pinned_ = &problems_[random_.below(problems_.size())];
      if (draw(false)) break;
      if (draws < kDrawsBeforeGivingUp && !limit.step()) continue;
      if (space_->sweep().options.per_problem) return false;
      give_up(draws);
    }
    if (has_text_values_) prefer_rare_algorithms();
    base_ = scope_.problem();
    tiles_.clear();
    for (const Value& value : scope_.config()) {
      base_.push_back(value);
      if (value.is_integer() && value.integer() >= kMinTile && value.integer() < kMaxEdge)
        tiles_.push_back(value.integer());
    }
    binary_ = binary_key(*family_, scope_);
    return true;
  }

  /// Text values often select an algorithm, and some algorithms accept few problems. This replaces
  /// the point in the scope by any further draw whose text values have been used less often.
  void prefer_rare_algorithms() {
    const auto text_values = [&] {
      Point config = scope_.config();
      std::erase_if(config, [](const Value& value) { return !value.is_text(); });
      return hash_point(config);
    };
    Trial best = scope_.trial();
    std::int64_t* uses = &uses_[text_values()];
    // Now and then it also looks for combinations that it has not seen.
    const std::int64_t fewest = *uses % 8 == 1 ? 0 : std::ranges::min(std::views::values(uses_));
    for (int i = 0; *uses > fewest && i < kDrawsForRarerAlgorithm; ++i) {
      if (!draw(false) || uses_[text_values()] >= *uses) continue;
      best = scope_.trial();
      uses = &uses_[text_values()];
    }
    ++*uses;
    scope_.set(best.problem, best.config);
  }

  bool draw(bool variant) {
    for (std::size_t depth = 0;; ++depth) {
      if (const auto constraint = space_->violated(depth, scope_)) {
        ++excluded_[*constraint];
        return false;
      }
      if (depth == space_->size()) return true;
      const DomainValues choices = space_->choices(*pinned_, depth, scope_);
      if (choices.size() == 0) {
        ++excluded_.back();
        return false;
      }
      has_text_values_ = has_text_values_ || (depth >= family_->problem_size &&
                                              choices.size() > 1 && choices.at(0).is_text());
      const bool size = choices.is_range() && depth < family_->problem_size;
      // Many sizes may give the same binary, so half the variants try another size.
      const bool keep = variant && specialised_[depth] && choices.contains(base_[depth]) &&
                        (!size || random_.below(2) == 0);
      if (keep) {
        scope_.set(depth, base_[depth]);
      } else {
        scope_.set(depth, size ? draw_size(choices, tiles_, random_)
                               : choices.at(random_.below(choices.size())));
      }
    }
  }

  [[noreturn]] void give_up(int draws) const {
    const auto worst =
        static_cast<std::size_t>(std::ranges::max_element(excluded_) - excluded_.begin());
    const auto& constraints = space_->sweep().constraints;
    const std::string cause = worst == constraints.size()
                                  ? "a parameter had no value in"
                                  : fmt::format("{}: \"{}\" excluded", constraints[worst].origin(),
                                                constraints[worst].text());
    throw TooSparse(fmt::format(
        "almost nothing applies: none of {} draws was valid, and {} {}% of them; narrow the "
        "ranges, or turn a constraint into a dependent range",
        draws, cause, 100 * excluded_[worst] / draws));
  }

  const Space* space_;
  const Family* family_;
  std::span<const PartialPoint> problems_;
  std::uint64_t seed_;
  Random random_;
  Scope scope_;
  std::vector<bool> specialised_;  ///< Whether a macro depends on each parameter.
  bool has_variants_ = true;       ///< False if a build step is given every parameter.
  IdIndex seen_;
  /// The draws that each constraint has excluded, and last those that met an empty domain.
  std::vector<std::int64_t> excluded_;
  std::unique_ptr<Strategy> fallback_;
  bool has_text_values_ = false;
  std::map<std::uint64_t, std::int64_t> uses_;  ///< Base points, by the hash of their text values.

  const PartialPoint* pinned_ = nullptr;
  Point base_;  ///< The current base point: its problem, then its config.
  std::uint64_t binary_ = 0;
  std::vector<std::int64_t> tiles_;
  std::int64_t variants_left_ = 0;
};

}  // namespace

StrategyFactory hunt_factory() { return factory_of<Hunt>(); }

}  // namespace ksweep::orchestrator
