#include "orchestrator/space/count.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kMostRemembered = 4'000'000;

/// Once some parameters are set, the others fall into groups that no constraint or range links, and
/// whose counts multiply. Each parameter heads the group of the later ones that hang on it.
class Counter {
 public:
  Counter(const Space& space, const PartialPoint& pinned, std::uint64_t effort)
      : space_(&space),
        pinned_(&pinned),
        scope_(space.scope()),
        effort_(effort),
        groups_(space.size()) {
    for (std::size_t head = space.size(); head-- > 0;) {
      std::set<std::size_t>& inputs = groups_[head].inputs;
      for (const auto* more : {&space.inputs(head), &space.constrained(head + 1)})
        inputs.insert(more->begin(), more->end());
      inputs.erase(head);
      auto& siblings = inputs.empty() ? roots_ : groups_[*inputs.rbegin()].parts;
      siblings.insert(siblings.begin(), head);
      if (!inputs.empty()) groups_[*inputs.rbegin()].inputs.insert(inputs.begin(), inputs.end());
    }
  }

  std::optional<double> total() {
    const double points = space_->violated(0, scope_) ? 0 : product(roots_, 0);
    return effort_ > 0 ? std::optional(points) : std::nullopt;
  }

 private:
  struct Group {
    std::set<std::size_t> inputs;    ///< The earlier parameters on which its count depends.
    std::vector<std::size_t> parts;  ///< The heads of the groups that are left once its own is set.
    std::unordered_map<std::uint64_t, double> known;
  };

  /// A group that depends on all of the `varying` parameters never meets the same values twice.
  double product(const std::vector<std::size_t>& heads, std::size_t varying) {
    double points = 1;
    for (const std::size_t head : heads) {
      points *= groups_[head].inputs.size() < varying ? remembered(head) : count(head);
      if (points == 0) break;
    }
    return points;
  }

  double remembered(std::size_t head) {
    key_.clear();
    for (const std::size_t i : groups_[head].inputs) key_.push_back(scope_.parameter(i));
    const auto [entry, fresh] = groups_[head].known.try_emplace(hash_point(key_));
    if (fresh && ++remembered_ > kMostRemembered) effort_ = 0;
    if (fresh) entry->second = count(head);
    return entry->second;
  }

  double count(std::size_t head) {
    const Group& group = groups_[head];
    const DomainValues choices = space_->choices(*pinned_, head, scope_);
    if (group.parts.empty() && !space_->has_constraints(head + 1))
      return static_cast<double>(choices.size());
    effort_ -= std::min(effort_, choices.size());
    double points = 0;
    for (std::uint64_t i = 0; i < choices.size() && effort_ > 0; ++i) {
      if (limit_.step()) effort_ = 0;
      scope_.set(head, choices.at(i));
      if (!space_->violated(head + 1, scope_))
        points += product(group.parts, group.inputs.size() + 1);
    }
    return points;
  }

  const Space* space_;
  const PartialPoint* pinned_;
  Scope scope_;
  std::uint64_t effort_;
  SearchLimit limit_{2 * kLongestSearchS};
  std::size_t remembered_ = 0;
  std::vector<Group> groups_;
  std::vector<std::size_t> roots_;
  Point key_;
};

}  // namespace

std::optional<double> count_exact(const Space& space, const PartialPoint& pinned,
                                  std::uint64_t effort) {
  try {
    return Counter(space, pinned, effort).total();
  } catch (const Error&) {
    // In the file's order, another group's constraint may keep an expression from this point.
    return std::nullopt;
  }
}

}  // namespace ksweep::orchestrator
