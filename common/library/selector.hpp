#pragma once

#include <deque>

#include "common/formats/problem_list.hpp"
#include "common/library/shelf.hpp"
#include "common/model/planner.hpp"

namespace ksweep {

struct Selection {
  enum class Match : unsigned char { exact, nearest, miss };
  Match match = Match::miss;
  const Shelf::Entry* entry = nullptr;
  double distance = 0;
  Trial trial{};  ///< The problem that was asked for, with the entry's config.
  Plan plan{};
  std::vector<const Shelf::Code*> codes{};  ///< For each of the plan's binaries.

  [[nodiscard]] std::string_view match_name() const;
};

/// Finds the entry of a shelf that serves a problem best.
class Selector {
 public:
  /// The shelf must outlive it.
  explicit Selector(const Shelf& shelf);

  /// Parameters that are left out take the family's first values. Throws on an unknown one.
  Selection select(std::string_view family, std::span<const NamedValue> values);
  /// A miss unless the entry's config is valid for the problem, and its binaries are there.
  Selection apply(const Shelf::Entry& entry, const Point& problem);

  /// For each parameter of the problem, whether it only follows from the others.
  std::vector<bool> followers(std::size_t family, const Point& problem);
  /// The problem with these values, and the family's first for the others.
  Point complete(std::size_t family, std::span<const NamedValue> values);

 private:
  const Shelf* shelf_;
  std::deque<Planner> planners_;
  std::deque<Scope> scopes_;
  std::vector<std::vector<bool>> followers_;  ///< Of each entry.
};

/// The sum of the sizes' log ratios. A size counts unless it follows from the others in both.
double problem_distance(const Point& a, const std::vector<bool>& a_follows, const Point& b,
                        const std::vector<bool>& b_follows);

}  // namespace ksweep
