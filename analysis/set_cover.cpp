#include "analysis/set_cover.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/process/child.hpp"
#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// The cover as a 0/1 integer program, in the LP file format.
std::string integer_program(const std::vector<std::vector<std::size_t>>& needs) {
  std::set<std::size_t> items;
  std::string constraints;
  for (const auto& need : std::set(needs.begin(), needs.end())) {
    items.insert(need.begin(), need.end());
    constraints += fmt::format(" x{} >= 1\n", fmt::join(need, "\n + x"));
  }
  return fmt::format("Minimize\n x{}\nSubject To\n{}Binaries\n x{}\nEnd\n",
                     fmt::join(items, "\n + x"), constraints, fmt::join(items, "\n x"));
}

/// Keeps adding the item that meets the most open needs, until none is open.
std::vector<std::size_t> complete_greedily(std::vector<std::size_t> picks,
                                           std::vector<std::vector<std::size_t>> open) {
  for (std::size_t done = 0;; ++done) {
    if (open.empty()) return picks;
    if (done == picks.size()) {
      std::map<std::size_t, std::size_t> meets;
      for (const auto& need : open) {
        for (const std::size_t item : need) ++meets[item];
      }
      picks.push_back(
          std::ranges::max_element(meets, {}, [](const auto& each) { return each.second; })->first);
    }
    std::erase_if(open,
                  [&](const auto& need) { return std::ranges::count(need, picks[done]) > 0; });
  }
}

}  // namespace

Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s) {
  if (!find_program("cbc", {}))
    fail("the solver cbc is not in the PATH; Debian has it in coinor-cbc");
  const TemporaryFolder folder;
  const Path program = folder.path() / "cover.lp";
  const Path solution = folder.path() / "solution.txt";
  write_file(program, integer_program(needs));
  const CommandResult solver =
      run_command({"cbc", program, "timeMode", "elapsed", "seconds", fmt::format("{}", limit_s),
                   "solve", "solution", solution});
  if (!solver.ending.succeeded() || !std::filesystem::exists(solution))
    fail("cbc {}: {}", solver.ending.describe(), sanitize_output(solver.output, 1000));
  const std::string text = read_file(solution);
  Cover cover{{}, text.starts_with("Optimal")};
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = words(line);
    if (parts.size() == 4 && parts[1].starts_with('x') && parse_real(parts[2]) > 0.5)
      cover.picks.push_back(
          static_cast<std::size_t>(parse_integer(parts[1].substr(1)).value_or(0)));
  }
  if (cover.smallest) return cover;
  // A solver that ran out of time may have only a poor or a partial solution.
  return {std::min(complete_greedily(cover.picks, needs), complete_greedily({}, needs),
                   [](const auto& a, const auto& b) { return a.size() < b.size(); })};
}

}  // namespace ksweep
