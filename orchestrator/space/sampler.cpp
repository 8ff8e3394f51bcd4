#include "orchestrator/space/sampler.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "common/support/hash.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kCachedDomains = 1U << 10U;
constexpr std::size_t kCachedExclusions = 1U << 18U;

std::uint64_t hash_value(const Value& value) {
  if (value.is_text()) return hash_bytes(value.text());
  if (value.is_bool()) return Random(value.truthy() ? 1 : 0, 1).next();
  return value.is_integer() ? Random(static_cast<std::uint64_t>(value.integer()), 2).next()
                            : Random(std::bit_cast<std::uint64_t>(value.real()), 3).next();
}

/// Forwards look-ups to a scope, and records which parameters they read.
class ReadTracker final : public Bindings {
 public:
  ReadTracker(const Family& family, Scope& scope, std::vector<std::size_t>& parameters)
      : family_(&family), scope_(&scope), parameters_(&parameters) {}

  const Value& lookup(std::size_t slot) override {
    if (slot < device_facts().size()) return scope_->lookup(slot);
    const std::size_t index = slot - device_facts().size();
    if (index < family_->parameters.size()) {
      if (!was_read(index)) parameters_->push_back(index);
      return scope_->lookup(slot);
    }
    // The scope may have cached a derived value, so its inputs are found by evaluating it here.
    const Derived& derived = family_->derived[index - family_->parameters.size()];
    const auto already_read = [&](std::size_t i) { return was_read(i); };
    if (!std::ranges::all_of(derived.parameters, already_read) && followed_.insert(slot).second)
      static_cast<void>(derived.expression.evaluate(*this));
    return scope_->lookup(slot);
  }

 private:
  [[nodiscard]] bool was_read(std::size_t index) const {
    return std::ranges::find(*parameters_, index) != parameters_->end();
  }

  const Family* family_;
  Scope* scope_;
  std::vector<std::size_t>* parameters_;
  std::set<std::size_t> followed_;
};

}  // namespace

RandomSampler::RandomSampler(const Space& space)
    : space_(&space),
      scope_(space.scope()),
      levels_(space.size(), Level{std::vector<CachedDomain>(kCachedDomains)}),
      reads_(space.size() + 1),
      exclusions_(kCachedExclusions) {}

std::uint64_t RandomSampler::key_of(std::uint64_t start,
                                    const std::vector<std::size_t>& parameters) const {
  for (const std::size_t i : parameters) start += levels_[i].hash;
  return Random::mix(start);
}

Scope& RandomSampler::scope_at(std::size_t depth) {
  for (; in_scope_ < depth; ++in_scope_)
    scope_.set(in_scope_, levels_[in_scope_].choices->at(levels_[in_scope_].pick));
  return scope_;
}

/// Whether a constraint of this depth is false. The cache's key covers only the parameters that the
/// constraints have actually read so far. Those can be far fewer than they name, as in `not THIN or
/// m <= 8` while THIN has always been false.
bool RandomSampler::excluded(std::size_t depth) {
  if (space_->constraints_at(depth).empty()) return false;
  std::vector<std::size_t>& reads = reads_[depth];
  const auto key_now = [&] { return key_of((depth + 1) << 32U | reads.size(), reads); };
  const auto slot_of = [&](std::uint64_t key) -> auto& {
    return exclusions_[(key >> 1U) % kCachedExclusions];
  };
  std::uint64_t key = key_now();
  if (slot_of(key) >> 1U == key >> 1U) return (slot_of(key) & 1U) != 0;
  const std::optional<std::size_t> broken = space_->violated(depth, scope_at(depth));
  if (reads.size() < space_->constrained(depth).size()) {
    ReadTracker tracker(space_->sweep().family, scope_, reads);
    for (const std::size_t i : space_->constraints_at(depth)) {
      if (!broken || i == *broken)
        static_cast<void>(space_->sweep().constraints[i].evaluate(tracker));
    }
    key = key_now();
  }
  slot_of(key) = (key & ~std::uint64_t{1}) | (broken ? 1U : 0U);
  return broken.has_value();
}

const RandomSampler::CachedDomain& RandomSampler::choices(const PartialPoint& pinned,
                                                          std::size_t depth) {
  const std::optional<Value>& pinned_value = pinned[depth];
  const std::uint64_t key =
      key_of(depth + 1 + (pinned_value ? hash_value(*pinned_value) : 0), space_->inputs(depth));
  CachedDomain& cached = levels_[depth].cached[key % kCachedDomains];
  if (cached.key != key) cached = {key, space_->choices(pinned, depth, scope_at(depth))};
  return cached;
}

bool RandomSampler::draw_levels(const PartialPoint& pinned, Random& random, std::size_t first,
                                std::size_t end) {
  in_scope_ = std::min(in_scope_, first);
  for (std::size_t depth = first; depth < end; ++depth) {
    const CachedDomain& cached = choices(pinned, depth);
    if (cached.choices.size() == 0) return false;
    Level& level = levels_[depth];
    level.choices = &cached.choices;
    level.pick = random.below(cached.choices.size());
    level.hash = Random::mix(cached.key + level.pick);
    if (excluded(depth + 1)) return false;
  }
  return true;
}

std::optional<Trial> RandomSampler::draw(const PartialPoint& pinned, Random& random, int configs) {
  const std::size_t problem_size = space_->sweep().family.problem_size;
  if (excluded(0) || !draw_levels(pinned, random, 0, problem_size)) return std::nullopt;
  for (int i = 0; i < configs; ++i) {
    if (draw_levels(pinned, random, problem_size, levels_.size()))
      return scope_at(levels_.size()).trial();
  }
  return std::nullopt;
}

}  // namespace ksweep::orchestrator
