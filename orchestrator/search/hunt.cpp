// Points at which kernels tend to break.
//
// Sizes are log-uniform, with extra weight on the least, on primes, and on the multiples of the
// config's tile sizes and their neighbours. A build costs a hundred trials, so each drawn point is
// followed by others that keep its binary and draw the rest anew.

#include <algorithm>
#include <bit>
#include <map>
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
constexpr int kDrawsForRarerWords = 1000;
/// Smaller tuning values are counts of stages or splits more often than sizes.
constexpr std::int64_t kLeastTile = 8;
constexpr std::int64_t kLargestEdge = std::int64_t{1} << 36U;

std::int64_t next_prime(std::int64_t from) {
  for (std::int64_t number = std::max<std::int64_t>(from, 2);; ++number) {
    std::int64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

/// Each doubling is as likely as any other. Integers keep it the same on every machine.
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
  if (kind >= 60 || plain > kLargestEdge) return plain;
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
    for (const std::size_t slot : family_->implementation.macros) {
      for (const std::size_t i : family_->parameters_of(slot)) specialised_[i] = true;
    }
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
    for (int repeats = 0; !rest_ && repeats < kRepeatsBeforeRandom; ++repeats) {
      if (!draw_base()) break;
      if (Trial trial = scope_.trial(); is_new(trial)) {
        variants_left_ = space_->sweep().options.per_binary - 1;
        return trial;
      }
    }
    // Little is left of the space, and the random search finds all of that.
    if (!rest_) rest_ = make_random(*space_, problems_, seed_);
    std::optional<Trial> trial = rest_->ask();
    while (trial && !is_new(*trial)) trial = rest_->ask();
    return trial;
  }

 private:
  bool is_new(const Trial& trial) { return seen_.insert(trial.id).second; }

  /// False for a listed problem that no config suits.
  bool draw_base() {
    excluded_.assign(space_->sweep().constraints.size() + 1, 0);
    tiles_.clear();
    SearchLimit limit(kLongestSearchS);
    for (int draws = 1;; ++draws) {
      pinned_ = &problems_[random_.below(problems_.size())];
      if (draw(false)) break;
      if (draws < kDrawsBeforeGivingUp && !limit.step()) continue;
      if (space_->sweep().options.per_problem) return false;
      give_up(draws);
    }
    if (has_words_) prefer_rare_words();
    base_ = scope_.problem();
    for (const Value& value : scope_.config()) {
      base_.push_back(value);
      if (value.is_integer() && value.integer() >= kLeastTile && value.integer() < kLargestEdge)
        tiles_.push_back(value.integer());
    }
    binary_ = binary_key(*family_, scope_);
    return true;
  }

  /// A tuning parameter's words often pick among algorithms, of which some take few problems. So
  /// the point in the scope gives way to any further draw whose words have had fewer turns.
  void prefer_rare_words() {
    const auto words = [&] {
      Point config = scope_.config();
      std::erase_if(config, [](const Value& value) { return !value.is_text(); });
      return hash_point(config);
    };
    Trial best = scope_.trial();
    std::int64_t* turns = &turns_[words()];
    // Now and then it also looks for words that it has not met.
    const std::int64_t fewest = *turns % 8 == 1 ? 0 : std::ranges::min(std::views::values(turns_));
    for (int i = 0; *turns > fewest && i < kDrawsForRarerWords; ++i) {
      if (!draw(false) || turns_[words()] >= *turns) continue;
      best = scope_.trial();
      turns = &turns_[words()];
    }
    ++*turns;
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
      has_words_ = has_words_ || (depth >= family_->problem_size && choices.size() > 1 &&
                                  choices.at(0).is_text());
      const bool size = choices.is_range() && depth < family_->problem_size;
      // Many sizes may give one binary, so half the variants try another.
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
  std::vector<bool> specialised_;  ///< By parameter: a macro depends on it.
  IdIndex seen_;
  std::vector<std::int64_t> excluded_;  ///< Draws, by constraint; the last for an empty domain.
  std::unique_ptr<Strategy> rest_;
  bool has_words_ = false;
  std::map<std::uint64_t, std::int64_t> turns_;  ///< By the words of a config.

  const PartialPoint* pinned_ = nullptr;
  Point base_;  ///< Its problem, then its config.
  std::uint64_t binary_ = 0;
  std::vector<std::int64_t> tiles_;
  std::int64_t variants_left_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_hunt(const Space& space, std::span<const PartialPoint> problems,
                                    std::uint64_t seed) {
  return std::make_unique<Hunt>(space, problems, seed);
}

}  // namespace ksweep::orchestrator
