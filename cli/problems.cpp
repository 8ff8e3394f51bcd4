#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"
#include "interop/problems/native_problem_line.hpp"
#include "interop/problems/problem_reader.hpp"
#include "results/untuned_share.hpp"

namespace ksweep::cli {
namespace {

bool needs_only_problem(const Family& family, const Expression& expression) {
  return std::ranges::all_of(expression.slots(), [&](std::size_t slot) {
    if (slot < device_facts().size()) return false;
    const std::size_t index = slot - device_facts().size();
    if (index < family.parameters.size()) return index < family.problem_size;
    return needs_only_problem(family, family.derived[index - family.parameters.size()].expression);
  });
}

/// Gives a family's values to what its problems leave out.
struct Completer {
  explicit Completer(const Family& family)
      : sweep(whole_sweep(family)), scope(family, DeviceFacts{}) {
    std::erase_if(sweep.constraints,
                  [&](const Expression& rule) { return !needs_only_problem(family, rule); });
  }

  Sweep sweep;
  Scope scope;
};

struct Entry {
  std::size_t index;  ///< In the tally.
  std::uint64_t calls;
  double flops;
  bool refused;  ///< By its family's constraints.

  [[nodiscard]] double total_flops() const { return flops * static_cast<double>(calls); }
};

/// There may be very many problems, so only one is unpacked at a time.
class Listing {
 public:
  explicit Listing(interop::CallCounter counter)
      : counter_(std::move(counter)), warnings_(counter_.skipped()), untuned_(counter_.untuned()) {
    IdIndex positions;
    for (std::size_t index = 0; index < counter_.size(); ++index) {
      const interop::ListedProblem listed = counter_.problem(index);
      Completer& point = completed(listed);
      // Problems that differ only in what their lines leave out are one.
      const auto [position, fresh] = positions.insert(hash_point(point.scope.problem()));
      if (fresh) entries_.push_back(checked_entry(index, point, listed.origin));
      entries_[position].calls += listed.count;
    }
    for (const Entry& entry : entries_) {
      untuned_.add_problem(static_cast<double>(entry.calls), entry.total_flops(),
                           entry.refused ? "problems that their family's constraints exclude" : "");
    }
    for (const interop::SkippedLines& lines : warnings_) print_warning(lines.describe());
  }

  [[nodiscard]] const UntunedShare& untuned() const { return untuned_; }

  void require_problems() const {
    if (entries_.empty()) interop::fail_without_problems(counter_.untuned());
  }

  void print_table() {
    std::ranges::stable_sort(entries_, std::greater{}, &Entry::total_flops);
    double flops = 0;
    std::uint64_t calls = 0;
    for (const Entry& entry : entries_) {
      flops += entry.total_flops();
      calls += entry.calls;
    }
    const auto print_row = [&](const auto& share, const auto& count, const auto& gflop,
                               std::string_view problem) {
      fmt::print("  {:>6}  {:>{}}  {:>9}  {}\n", share, count,
                 std::max<std::size_t>(std::to_string(calls).size(), 5), gflop, problem);
    };
    print_row("share", "calls", "gflop", "problem");
    for (const Entry& entry : entries_) {
      print_row(fmt::format("{:.1f}%", 100 * entry.total_flops() / std::max(flops, 1.0)),
                entry.calls, fmt::format("{:.4g}", entry.flops / 1e9),
                interop::problem_words(counter_.problem(entry.index)));
    }
    fmt::print("{}, {}, {:.15g} FLOPs\n", pluralize(entries_.size(), "problem"),
               pluralize(calls, "call"), flops);
  }

  void print_json() {
    std::string values;
    for (const Entry& entry : entries_) {
      Completer& point = completed(counter_.problem(entry.index));
      const Family& family = point.sweep.family;
      values.clear();
      for (std::size_t i = 0; i < family.problem_size; ++i) {
        values.append(i == 0 ? "\"" : ",\"").append(family.parameters[i].name).append("\":");
        values += as_json(point.scope.parameter(i));
      }
      fmt::print(R"({}  {{"family":"{}","problem":{{{}}},"count":{},"flops":{:.0f}}})",
                 &entry == entries_.data() ? "[\n" : ",\n", family.name, values, entry.calls,
                 entry.flops);
    }
    fmt::print("\n]\n");
  }

 private:
  static std::string as_json(const Value& value) {
    if (value.is_text() && is_identifier(value.text())) return '"' + value.text() + '"';
    if (value.is_integer()) return value.str();
    return value.is_whole() ? fmt::format("{}.0", value.integer()) : json_text(to_json(value), -1);
  }

  Completer& completed(const interop::ListedProblem& listed) {
    Completer& point =
        completers_.try_emplace(listed.family, *interop::listed_family(listed.family))
            .first->second;
    try {
      interop::complete(listed, point.sweep, point.scope);
    } catch (const Error& error) {
      fail("{}: {}", listed.origin, error.what());
    }
    return point;
  }

  Entry checked_entry(std::size_t index, Completer& point, const std::string& origin) {
    try {
      bool refused = false;
      for (const Expression& rule : point.sweep.constraints) {
        if (point.scope.holds(rule)) continue;
        const std::string reason = fmt::format("{} cannot tune it, since it needs {}",
                                               point.sweep.family.name, rule.text());
        auto known = std::ranges::find(warnings_, reason, &interop::SkippedLines::reason);
        if (known == warnings_.end())
          known =
              warnings_.insert(known, {reason, 0, origin, interop::SkippedLines::Kind::problems});
        ++known->count;
        refused = true;
        break;
      }
      return {index, 0, point.scope.flops(), refused};
    } catch (const Error& error) {
      fail("{}: {}", origin, error.what());
    }
  }

  interop::CallCounter counter_;
  std::vector<interop::SkippedLines> warnings_;
  UntunedShare untuned_;
  std::map<std::string, Completer> completers_;
  std::vector<Entry> entries_;
};

int problems(const Arguments& arguments) {
  Listing listing(interop::count_calls(arguments.operands));
  const UntunedShare& untuned = listing.untuned();
  if (arguments.has("untuned")) {
    print_json(untuned.json());
    return kExitDone;
  }
  listing.require_problems();
  if (arguments.has("json")) {
    if (!untuned.empty()) print_warning(untuned.headline());
    listing.print_json();
  } else {
    listing.print_table();
    fmt::print("{}", untuned.text());
  }
  return kExitDone;
}

}  // namespace

Command problems_command() {
  return {"problems",
          "FILE...",
          1,
          SIZE_MAX,
          "List the problems of logs and lists, by their share of the FLOPs.",
          {{"json", "", "print the problems as JSON"},
           {"untuned", "", "print the share of untuned calls, and its reasons, as JSON"}},
          problems};
}

}  // namespace ksweep::cli
