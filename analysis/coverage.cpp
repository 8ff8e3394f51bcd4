#include "analysis/summary.hpp"

#include <algorithm>

#include "analysis/families.hpp"
#include "common/family/domain_values.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {
namespace {

constexpr std::uint64_t kMaxSingleValues = 32;

/// One value of a parameter, or an interval of its range.
struct Bin {
  std::size_t parameter;
  Value first, last;
  std::vector<bool>
      seen_with{};  ///< For each bin, whether some trial was in both that bin and this.

  [[nodiscard]] bool holds(const Value& value) const {
    return value == first || (value.is_number() && first.is_number() &&
                              first.real() < value.real() && value.real() <= last.real());
  }
};

void add_bins(std::size_t parameter, const DomainValues& domain, std::vector<Bin>& bins) {
  if (domain.size() < 2) return;
  if (domain.size() <= kMaxSingleValues || !domain.is_range()) {
    for (std::uint64_t i = 0; i < std::min(domain.size(), 8 * kMaxSingleValues); ++i)
      bins.push_back({parameter, domain.at(i), domain.at(i)});
    return;
  }
  for (std::uint64_t first = 0, end = 1; first < domain.size();
       first = end, end = end == 1 ? 3 : (4 * end) + 3)
    bins.push_back({parameter, domain.at(first), domain.at(std::min(end, domain.size()) - 1)});
}

class Coverage {
 public:
  explicit Coverage(const RunInfo& run)
      : sweep_(restore_sweep(run.families.front().files, run.inputs)),
        scope_(sweep_.family, run.workers.front().device) {
    const Family& family = sweep_.family;
    const auto dependent = [&](const Expression& e) { return !family.parameters_of(e).empty(); };
    for (std::size_t i = sweep_.options.problems.empty() ? 0 : family.problem_size;
         i < family.parameters.size(); ++i) {
      if (std::ranges::none_of(expressions_of(sweep_.domains[i]), dependent))
        add_bins(i, {family.parameters[i], sweep_.domains[i], scope_}, bins_);
    }
    for (Bin& bin : bins_) bin.seen_with.resize(bins_.size());
    for (const Expression& constraint : sweep_.constraints)
      constrained_.push_back(family.parameters_of(constraint));
  }

  void add(const Trial& trial) {
    std::vector<std::size_t> hit;
    const Point values = all_values(trial);
    for (std::size_t b = 0; b < bins_.size(); ++b) {
      if (bins_[b].holds(values.at(bins_[b].parameter))) hit.push_back(b);
    }
    for (const std::size_t a : hit) {
      for (const std::size_t b : hit) bins_[a].seen_with[b] = true;
    }
  }

  CoverageGaps gaps() {
    CoverageGaps found;
    for (std::size_t a = 0; a < bins_.size(); ++a) {
      const Bin& one = bins_[a];
      if (!one.seen_with[a] && excluded(one, one)) continue;
      ++found.all_values;
      if (!one.seen_with[a]) found.values.push_back(name(one));
      for (std::size_t b = a + 1; one.seen_with[a] && b < bins_.size(); ++b) {
        const Bin& other = bins_[b];
        if (other.parameter == one.parameter || !other.seen_with[b] ||
            (!one.seen_with[b] && excluded(one, other)))
          continue;
        ++found.all_pairs;
        if (!one.seen_with[b]) found.pairs.push_back(name(one) + " with " + name(other));
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::string name(const Bin& bin) const {
    return sweep_.family.parameters[bin.parameter].name + "=" + bin.first.str() +
           (bin.first == bin.last ? "" : ".." + bin.last.str());
  }

  bool excluded(const Bin& one, const Bin& other) {
    const auto is_set = [&](std::size_t i) {
      return (i == one.parameter && one.first == one.last) ||
             (i == other.parameter && other.first == other.last);
    };
    scope_.set(one.parameter, one.first);
    scope_.set(other.parameter, other.first);
    try {
      for (std::size_t i = 0; i < constrained_.size(); ++i) {
        if (std::ranges::all_of(constrained_[i], is_set) && !scope_.holds(sweep_.constraints[i]))
          return true;
      }
    } catch (const Error&) {
      return true;  // An earlier constraint on more parameters guards this one.
    }
    return false;
  }

  Sweep sweep_;
  Scope scope_;
  std::vector<Bin> bins_;
  std::vector<std::vector<std::size_t>> constrained_;  ///< Each constraint's parameters.
};

}  // namespace

CoverageGaps find_gaps(const Results& results) {
  Coverage coverage(results.runs().back());
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!counts_as_trial(results.status_at(row))) continue;
    results.read(row, record);
    if (record.family == results.runs().back().families.front().name) coverage.add(record.trial);
  }
  return coverage.gaps();
}

}  // namespace ksweep
