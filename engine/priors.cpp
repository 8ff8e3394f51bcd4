#include "engine/priors.hpp"

#include <algorithm>
#include <map>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "interop/import.hpp"

namespace ksweep {
namespace {

using Names = std::vector<std::string>;

/// Puts values into the order of `wanted`. Gives nothing unless they have exactly those names.
std::optional<Point> reordered(const Point& values, const Names& names, const Names& wanted) {
  if (names == wanted) return values;
  if (!std::ranges::is_permutation(names, wanted)) return std::nullopt;
  Point point;
  for (const std::string& name : wanted)
    point.push_back(
        values[static_cast<std::size_t>(std::ranges::find(names, name) - names.begin())]);
  return point;
}

}  // namespace

PriorFiles::PriorFiles(const RunOptions& options, std::vector<std::string>& warnings)
    : objective_(options.objective) {
  if (!options.priors.empty() && !strategy_traits(options.strategy).learns)
    fail("--prior needs --strategy model, since {} does not learn", options.strategy);
  for (const std::string& name : options.priors)
    files_.push_back({name, std::move(interop::read_any_results({name}, 0, warnings).front())});
}

std::vector<Prior> PriorFiles::of(const FamilyInfo& family) {
  std::vector<Prior> priors;
  for (File& file : files_) {
    const Results& results = file.results;
    const bool same_objective = results.runs().back().objective == objective_;
    std::map<std::tuple<std::string, std::string, std::uint64_t>, std::size_t> positions;
    Record record;
    for (std::size_t row = 0; row < results.size(); ++row) {
      const Status status = results.status_at(row);
      if (!is_timed(status) && !is_failure(status)) continue;
      results.read(row, record);
      const FamilyInfo& own = results.family(record);
      auto config = reordered(record.trial.config, own.config_names, family.config_names);
      if (!config) continue;
      std::string model = results.worker(record).device.model();
      const auto [known, fresh] =
          positions.try_emplace({own.name, model, hash_point(record.trial.problem)}, priors.size());
      if (fresh)
        priors.push_back({reordered(record.trial.problem, own.problem_names, family.problem_names),
                          std::move(model)});
      const double score = same_objective || is_failure(status) ? record.score() : record.time_us;
      priors[known->second].scores.emplace_back(std::move(*config), score);
      file.used = file.used || !std::isnan(score);
    }
  }
  return priors;
}

void PriorFiles::require_used() const {
  for (const File& file : files_) {
    if (!file.used)
      fail("--prior {}: has no timed trial with the tuning parameters of this sweep", file.name);
  }
}

}  // namespace ksweep
