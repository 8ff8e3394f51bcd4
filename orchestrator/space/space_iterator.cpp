#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {

SpaceIterator::SpaceIterator(const Space& space, std::span<const PartialPoint> problems,
                             std::size_t depth, std::optional<Random> shuffle)
    : space_(&space),
      problems_(problems),
      depth_(depth),
      shuffle_(shuffle),
      scope_(space.scope()),
      first_problem_(shuffle_ ? shuffle_->below(problems.size()) : 0),
      excluded_(space.sweep().constraints.size()) {}

bool SpaceIterator::descend() {
  const std::size_t depth = levels_.size();
  if (const auto constraint = space_->violated(depth, scope_)) {
    ++excluded_[*constraint];
    return false;
  }
  if (depth == depth_) return true;
  DomainValues choices = space_->choices(problems_[entry()], depth, scope_);
  const std::uint64_t first = shuffle_ && choices.size() > 1 ? shuffle_->below(choices.size()) : 0;
  levels_.push_back({std::move(choices), first});
  return false;
}

SpaceIterator::Step SpaceIterator::next(std::uint64_t& effort, SearchLimit& limit) {
  while (effort > 0 && !limit.step()) {
    --effort;
    if (levels_.empty()) {
      if (problems_taken_ == problems_.size()) return Step::end;
      ++problems_taken_;
    } else if (Level& level = levels_.back(); level.taken < level.choices.size()) {
      scope_.set(levels_.size() - 1,
                 level.choices.at((level.first + level.taken++) % level.choices.size()));
    } else {
      levels_.pop_back();
      continue;
    }
    if (descend()) return Step::found;
  }
  return Step::gave_up;
}

bool SpaceIterator::next() {
  std::uint64_t effort = kMaxEffort;
  SearchLimit limit(found_any_ ? INFINITY : kLongestSearchS);
  const Step step = next(effort, limit);
  if (step == Step::gave_up) fail_too_sparse(limit);
  found_any_ = true;
  return step == Step::found;
}

void SpaceIterator::fail_too_sparse(const SearchLimit& limit) const {
  const Sweep& sweep = space_->sweep();
  std::string cause = sweep.family.files.manifest.name + ": a parameter seldom has a value";
  if (const auto most = std::ranges::max_element(excluded_); most != excluded_.end() && *most > 0) {
    const Expression& worst = sweep.constraints[static_cast<std::size_t>(most - excluded_.begin())];
    cause = fmt::format("{}: \"{}\" excludes nearly everything", worst.origin(), worst.text());
  }
  limit.give_up(cause);
}

}  // namespace ksweep::orchestrator
