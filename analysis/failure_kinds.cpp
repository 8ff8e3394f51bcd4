#include "analysis/failure_kinds.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/families.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Rows = std::vector<std::size_t>;
using Terms = std::vector<std::string>;

/// The accepted chances of error: that a kind is said to have appeared or gone, and that failures
/// with one message are said to be of two kinds.
constexpr double kChanceOfFalseChange = 0.05, kChanceOfFalseSplit = 0.01;

/// A kind without a condition spreads if its odds grow this many times. Trials of one binary fail
/// together, so the test is strict.
constexpr std::size_t kSpread = 4;
constexpr double kChanceOfFalseSpread = 1e-6;

struct Tally {
  std::size_t failures = 0, passes = 0;
};

double log_of_choices(std::size_t all, std::size_t chosen) {
  const auto log_factorial = [](std::size_t n) { return std::lgamma(static_cast<double>(n + 1)); };
  return log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen);
}

/// Fisher's exact test: the chance that so many of the failures fall in `one` sample, if both fail
/// at the same rate.
double chance_of_excess(Tally one, Tally other) {
  const std::size_t failures = one.failures + other.failures;
  const std::size_t in_one = one.failures + one.passes;
  const std::size_t in_other = other.failures + other.passes;
  double chance = 0;
  for (std::size_t count = one.failures; count <= std::min(failures, in_one); ++count)
    chance += std::exp(log_of_choices(in_one, count) + log_of_choices(in_other, failures - count) -
                       log_of_choices(in_one + in_other, failures));
  return chance;
}

/// One result file. Conditions pass between files as text, so a family may gain parameters.
class FileOfFailures {
 public:
  explicit FileOfFailures(const Results& all) : results(&all), predicates_(all), metrics_(all) {
    for (const MessageGroup& group : group_messages(all)) {
      if (!is_failure(group.example.outcome.status)) continue;
      const Message message{group.example.family, message_kind(group.example.outcome)};
      alike[message].insert(alike[message].end(), group.rows.begin(), group.rows.end());
      groups[message].push_back(group.rows);
      if (!group.known.empty()) known.insert(group.rows.begin(), group.rows.end());
    }
  }

  [[nodiscard]] bool has(const std::string& family) const {
    return metrics_.families().contains(family);
  }

  [[nodiscard]] Terms terms_of(const Rows& rows) const {
    return predicates_.find({results->at(rows.front()), rows}).terms;
  }

  /// The rows that meet the terms, or with `wanted` false the others. Terms that this file's family
  /// cannot evaluate count as met.
  Rows meeting(const std::string& family, Rows rows, const Terms& terms, bool wanted = true) {
    std::optional<Expression> condition;
    try {
      if (!terms.empty() && has(family))
        condition.emplace(join(terms, " and "), "", [&](std::string_view name) {
          return metrics_.family(family).slot_of(name);
        });
    } catch (const Error&) {
      condition.reset();
    }
    Record record;
    const auto meets = [&](std::size_t row) {
      if (!condition) return true;
      results->read(row, record);
      try {
        return condition->evaluate(metrics_.scope_at(record)).truthy();
      } catch (const Error&) {
        return false;
      }
    };
    std::erase_if(rows, [&](std::size_t row) { return meets(row) != wanted; });
    return rows;
  }

  /// The passes that meet the terms.
  Rows passes(const std::string& family, const Terms& terms) {
    Rows rows;
    Record record;
    for (std::size_t row = 0; row < results->size(); ++row) {
      const Status status = results->status_at(row);
      if (status != Status::pass && status != Status::built) continue;
      results->read(row, record);
      if (record.family == family) rows.push_back(row);
    }
    return meeting(family, std::move(rows), terms);
  }

  using Message = std::pair<std::string, std::string>;  ///< A family and a `message_kind`.

  const Results* results;
  std::map<Message, Rows> alike;
  std::map<Message, std::vector<Rows>> groups;  ///< The same rows, by the line that accepts them.
  std::set<std::size_t> known;

 private:
  PredicateFinder predicates_;
  Metrics metrics_;
};

class KindFollower {
 public:
  explicit KindFollower(std::span<const Results* const> files) {
    for (const Results* results : files) files_.emplace_back(*results);
    for (std::size_t file = 0; file < files_.size(); ++file) {
      for (const auto& [message, rows] : files_[file].alike) sort_into_kinds(file, message, rows);
    }
  }

  std::vector<FailureKind> take() {
    std::vector<FailureKind> all;
    for (auto& [message, kinds] : kinds_) {
      for (FailureKind& kind : kinds) {
        conclude(message.first, kind);
        all.push_back(std::move(kind));
      }
    }
    return all;
  }

 private:
  using Message = FileOfFailures::Message;

  /// The latest file before this one that has the family, or null.
  FileOfFailures* previous(std::size_t file, const std::string& family) {
    while (file-- > 0) {
      if (files_[file].has(family)) return &files_[file];
    }
    return nullptr;
  }

  /// Whether failures that meet no kind's condition happen where the file before had passes, or the
  /// list of known failures makes more groups of their message than there are kinds.
  bool are_another_kind(std::size_t file, const Message& message, const Rows& strays,
                        const Terms& terms) {
    const std::string& family = message.first;
    FileOfFailures* earlier = previous(file, family);
    if (earlier == nullptr) return false;
    if (files_[file].groups.at(message).size() > kinds_[message].size()) return true;
    const auto unexplained = [&](FileOfFailures& in, Rows rows) {
      for (const FailureKind& kind : kinds_[message])
        rows = in.meeting(family, std::move(rows), kind.terms, false);
      return rows.size();
    };
    const auto failed = earlier->alike.find(message);
    const Rows failed_before = failed == earlier->alike.end() ? Rows() : failed->second;
    const Tally now{strays.size(), unexplained(files_[file], files_[file].passes(family, terms))};
    const Tally then{unexplained(*earlier, earlier->meeting(family, failed_before, terms)),
                     unexplained(*earlier, earlier->passes(family, terms))};
    return chance_of_excess(now, then) < kChanceOfFalseSplit;
  }

  void add_kinds(std::size_t file, const Message& message, Rows strays) {
    FileOfFailures& in = files_[file];
    std::vector<FailureKind>& kinds = kinds_[message];
    const auto add = [&](Terms terms) {
      kinds.push_back(
          {.rows = std::vector<Rows>(files_.size()), .first = file, .terms = std::move(terms)});
    };
    if (kinds.empty()) {
      // At first, only the list of known failures can tell two bugs with one message apart.
      for (const Rows& group : in.groups.at(message)) add(in.terms_of(group));
      return;
    }
    for (const FailureKind& kind : kinds)
      strays = in.meeting(message.first, strays, kind.terms, false);
    if (strays.empty()) return;
    if (Terms terms = in.terms_of(strays); are_another_kind(file, message, strays, terms))
      add(std::move(terms));
  }

  void sort_into_kinds(std::size_t file, const Message& message, const Rows& rows) {
    add_kinds(file, message, rows);
    FileOfFailures& in = files_[file];
    const std::string& family = message.first;
    std::vector<FailureKind>& kinds = kinds_[message];
    // A failure may meet several conditions. Kinds with failures of their own choose first, so
    // that a fixed bug is not kept alive by its overlap with another.
    std::vector<std::pair<std::size_t, FailureKind*>> order;
    for (FailureKind& kind : kinds) {
      Rows own = in.meeting(family, rows, kind.terms);
      for (const FailureKind& other : kinds) {
        if (&other != &kind) own = in.meeting(family, own, other.terms, false);
      }
      order.emplace_back(own.size(), &kind);
    }
    std::ranges::stable_sort(order, std::greater{}, [](const auto& entry) { return entry.first; });
    Rows left = rows;
    for (const auto& [own, kind] : order) {
      kind->rows[file] = in.meeting(family, left, kind->terms);
      left = in.meeting(family, left, kind->terms, false);
    }
    Rows& largest = order.front().second->rows[file];
    largest.insert(largest.end(), left.begin(), left.end());
    std::erase_if(kinds, [](const FailureKind& kind) { return kind.rows[kind.first].empty(); });
    for (FailureKind& kind : kinds) refine(file, kind);
  }

  /// More failures give a better condition.
  void refine(std::size_t file, FailureKind& kind) const {
    const Rows& rows = kind.rows[file];
    if (rows.empty()) return;
    kind.last = file;
    const auto has_fewer = [&](const Rows& earlier) { return earlier.size() < rows.size(); };
    if (file == kind.first || !std::ranges::all_of(std::span(kind.rows).first(file), has_fewer))
      return;
    if (Terms terms = files_[file].terms_of(rows); !terms.empty()) kind.terms = std::move(terms);
  }

  void conclude(const std::string& family, FailureKind& kind) {
    using enum FailureKind::State;
    FileOfFailures& latest = files_[kind.last];
    const Rows& rows = kind.rows[kind.last];
    const auto fresh =
        std::ranges::find_if(rows, [&](std::size_t row) { return !latest.known.contains(row); });
    kind.known = fresh == rows.end();
    kind.example = latest.results->at(kind.known ? rows.front() : *fresh);
    for (std::size_t file = kind.first; file <= kind.last; ++file) {
      if (!files_[file].meeting(family, kind.rows[file], kind.terms, false).empty())
        kind.has_exceptions = true;
    }
    const auto would_show_in = [&](FileOfFailures* other) {
      return other != nullptr &&
             chance_of_excess({rows.size(), latest.passes(family, kind.terms).size()},
                              {0, other->passes(family, kind.terms).size()}) < kChanceOfFalseChange;
    };
    // Files of other families may follow the last one of this family.
    FileOfFailures* newest = previous(files_.size(), family);
    if (newest != &latest) {
      kind.state = would_show_in(newest) ? gone : not_seen;
    } else if (kind.first == kind.last) {
      kind.state = would_show_in(previous(kind.last, family)) ? appeared : first_seen;
    } else if (FileOfFailures* earlier = previous(kind.last, family);
               earlier != nullptr && kind.terms.empty()) {
      const auto index = static_cast<std::size_t>(
          std::ranges::find(files_, earlier->results, &FileOfFailures::results) - files_.begin());
      const Tally now{rows.size(), latest.passes(family, {}).size()};
      const Tally then{kind.rows[index].size(), earlier->passes(family, {}).size()};
      if (now.failures * then.passes > kSpread * then.failures * now.passes &&
          chance_of_excess(now, then) < kChanceOfFalseSpread)
        kind.state = spreads;
    }
  }

  std::deque<FileOfFailures> files_;
  std::map<Message, std::vector<FailureKind>> kinds_;
};

}  // namespace

std::string FailureKind::condition() const {
  if (terms.empty()) return {};
  return (has_exceptions ? "mostly when " : "only when ") + join(terms, " and ");
}

std::string_view name_of(FailureKind::State state) {
  constexpr std::array kNames{"new", "first seen", "spreads", "still fails", "gone", "not seen"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::vector<FailureKind> follow_failures(std::span<const Results* const> files) {
  std::vector<FailureKind> kinds = KindFollower(files).take();
  std::ranges::stable_sort(kinds, {}, [](const FailureKind& kind) {
    return std::tuple(kind.state, kind.known, SIZE_MAX - kind.first,
                      SIZE_MAX - kind.rows[kind.last].size());
  });
  return kinds;
}

}  // namespace ksweep
