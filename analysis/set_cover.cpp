#include "analysis/set_cover.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/process/child.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// A 0/1 integer program, in the LP format.
std::string program_of(const std::vector<std::vector<std::size_t>>& needs) {
  std::set<std::size_t> items;
  std::string constraints;
  for (const auto& need : std::set(needs.begin(), needs.end())) {
    items.insert(need.begin(), need.end());
    constraints += fmt::format(" x{} >= 1\n", fmt::join(need, "\n + x"));
  }
  return fmt::format("Minimize\n x{}\nSubject To\n{}Binaries\n x{}\nEnd\n",
                     fmt::join(items, "\n + x"), constraints, fmt::join(items, "\n x"));
}

}  // namespace

Cover smallest_cover(const std::vector<std::vector<std::size_t>>& needs, double limit_s) {
  if (!find_program("cbc", {}))
    fail("the solver cbc is not in the PATH; Debian has it in coinor-cbc");
  const TemporaryFolder folder;
  const Path program = folder.path() / "cover.lp";
  const Path solution = folder.path() / "solution.txt";
  write_file(program, program_of(needs));
  const CommandResult solver =
      run_command({"cbc", program, "timeMode", "elapsed", "seconds", fmt::format("{}", limit_s),
                   "solve", "solution", solution});
  if (!solver.ending.succeeded() || !std::filesystem::exists(solution))
    fail("cbc {}: {}", solver.ending.describe(), printable(solver.output, 1000));
  const std::string text = read_file(solution);
  Cover cover{{}, text.starts_with("Optimal")};
  for (const std::string_view line : split(text, '\n')) {
    const auto parts = words(line);
    if (parts.size() == 4 && parts[1].starts_with('x') && parse_real(parts[2]) > 0.5)
      cover.picks.push_back(
          static_cast<std::size_t>(parse_integer(parts[1].substr(1)).value_or(0)));
  }
  // Cut short, it may have no whole solution yet.
  std::set picked(cover.picks.begin(), cover.picks.end());
  for (const auto& need : needs) {
    if (std::ranges::any_of(need, [&](std::size_t item) { return picked.contains(item); }))
      continue;
    picked.insert(cover.picks.emplace_back(need.front()));
    cover.smallest = false;
  }
  return cover;
}

}  // namespace ksweep
