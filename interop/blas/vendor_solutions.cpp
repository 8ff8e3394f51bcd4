#include "interop/blas/vendor_solutions.hpp"

#include <algorithm>

#include "analysis/baseline.hpp"
#include "blas/algorithm_name.hpp"
#include "blas/gemm_problem.hpp"
#include "blas/library.hpp"
#include "common/family/scope.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep::interop {
namespace {

constexpr std::size_t kMostNamedProblems = 3;

blas::Gemm call_of(const TunedProblem& tuned) {
  std::vector<NamedValue> values;
  for (std::size_t i = 0; i < tuned.problem.size(); ++i)
    values.push_back({tuned.family->parameters[i].name, tuned.problem[i]});
  return blas::gemm_of(values);
}

std::string algorithm_of(const Record& record) {
  return record.trial.config.empty() ? std::string(blas::kFirstChoice)
                                     : record.trial.config.front().str();
}

std::string describe_left_out(const std::string& reason, std::vector<std::string> problems) {
  const std::size_t count = problems.size();
  if (count > kMostNamedProblems) {
    problems.resize(kMostNamedProblems);
    problems.emplace_back("...");
  }
  return fmt::format("left out {}, since {}: {}", pluralize(count, "problem"), reason,
                     join(problems, "; "));
}

}  // namespace

std::optional<std::int64_t> VendorSolution::index() const {
  return blas::number_in(algorithm, "solution");
}

std::string_view reported_part(std::string_view version) {
  return version.substr(0, version.find('+'));
}

VendorTrials::VendorTrials(ExportRequest& request, std::string_view library)
    : request_(&request),
      summary_(*request.results, [](auto&&...) { return std::optional<Point>(); }) {
  std::vector<std::string> models;
  for (const TuneSummary::Device& device : summary_.devices) {
    if (device.facts.model().find(request.device) == std::string::npos) continue;
    versions_.clear();
    collect(device, library);
    if (versions_.empty()) continue;
    models.push_back(device.facts.model());
    device_ = &device;
  }
  if (models.empty())
    fail("the file has no checked trial of {}{}; 'ksweep tune' makes them",
         library.empty() ? "a vendor's library" : library,
         request.device.empty() ? "" : " on a device called " + request.device);
  if (models.size() > 1)
    fail("solutions hold for one device model; choose with --device from {}", join(models, "; "));
  collect(*device_, library);
}

void VendorTrials::collect(const TuneSummary::Device& device, std::string_view library) {
  const Results& results = *request_->results;
  const std::map<std::string, Family> families = families_of(results);
  std::map<std::pair<std::string, std::uint64_t>, std::size_t> positions;
  problems_.clear();
  for (const TunedProblem& tuned : device.problems) {
    const std::string& operation = tuned.family->operation.name;
    if (operation != "gemm" && operation != "scaled_gemm") continue;
    positions[{operation, hash_point(tuned.problem)}] = problems_.size();
    problems_.push_back({&tuned, call_of(tuned)});
  }
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (results.status_at(row) != Status::pass) continue;
    Record record = results.at(row);
    const WorkerInfo& worker = results.worker(record);
    const auto version = library_version_of(record.family, worker.toolchain);
    if (!version || worker.device.model() != device.facts.model()) continue;
    const Family& family = families.at(record.family);
    const auto position = positions.find({family.operation.name, hash_point(record.trial.problem)});
    if (position == positions.end() || !is_baseline(record.family, families) ||
        (!library.empty() && library_of(family) != library))
      continue;
    if (versions_.try_emplace(library_of(family), *version).first->second != *version)
      fail("the file has trials of two versions of {}; tune again", library_of(family));
    VendorSolution solution{library_of(family), algorithm_of(record)};
    problems_[position->second].passed.emplace(std::move(solution), std::move(record));
  }
}

std::optional<Record> VendorTrials::baseline_of(const Problem& problem,
                                                const std::string& reader) const {
  const TunedProblem& tuned = *problem.tuned;
  if (!(tuned.baseline_us > 0)) return std::nullopt;
  Record baseline = request_->results->get(tuned.baseline_trial);
  if (reader.empty() || reader == tuned.baseline) return baseline;
  // A log does not say which library is called.
  const auto first = problem.passed.find({reader, std::string(blas::kFirstChoice)});
  if (blas::is_recorded(algorithm_of(baseline)) || first == problem.passed.end())
    return std::nullopt;
  return first->second;
}

std::optional<ChosenSolution> VendorTrials::choose_for(const std::vector<const Problem*>& alike,
                                                       const SolutionFormat& format,
                                                       std::string& why_not) const {
  const Results& results = *request_->results;
  struct Standing {
    std::size_t passes = 0, wins = 0, losses = 0;
    bool outside_finals = false;
    double weighted_us = 0;
  };
  std::map<VendorSolution, Standing> standings;
  for (const Problem* problem : alike) {
    const std::optional<Record> baseline = baseline_of(*problem, format.reader);
    for (const auto& [solution, record] : problem->passed) {
      if (blas::is_recorded(solution.algorithm) || !format.can_name(problem->gemm, solution))
        continue;
      Standing& standing = standings[solution];
      ++standing.passes;
      if (!baseline) continue;
      standing.wins += wins_by_more_than_noise(results, record, *baseline) ? 1U : 0U;
      standing.losses += wins_by_more_than_noise(results, *baseline, record) ? 1U : 0U;
      standing.outside_finals |= results.retimed(record.trial.id) == nullptr;
      standing.weighted_us +=
          std::max(problem->tuned->calls, 1.0) * time_on(results, record.trial.id, device());
    }
  }
  const auto keep = [&](const auto& wanted, const char* otherwise) {
    std::erase_if(standings, [&](const auto& entry) { return !wanted(entry.second); });
    if (standings.empty() && why_not.empty()) why_not = otherwise;
  };
  keep([](const Standing& own) { return own.wins > 0; },
       "no solution that the format can name beats the baseline by more than the noise");
  keep([&](const Standing& own) { return own.passes == alike.size(); },
       "the format gives them one key, and no faster solution has passed on all of them");
  keep([](const Standing& own) { return own.losses == 0; },
       "the format gives them one key, and what is faster on one is slower on another");
  if (standings.empty()) return std::nullopt;
  const VendorSolution& best =
      std::ranges::min_element(standings, {}, [](const auto& entry) {
        return std::pair(entry.second.outside_finals, entry.second.weighted_us);
      })->first;
  const Problem& first = *alike.front();
  return ChosenSolution{first.gemm, best,
                        time_on(results, first.passed.at(best).trial.id, device())};
}

std::vector<ChosenSolution> VendorTrials::choose(const SolutionFormat& format) {
  std::map<std::string, std::vector<const Problem*>> by_key;
  for (const Problem& problem : problems_) by_key[format.key_of(problem.gemm)].push_back(&problem);
  std::vector<ChosenSolution> chosen;
  std::map<std::string, std::vector<std::string>> left_out;
  for (const auto& [key, alike] : by_key) {
    std::string why_not;
    if (key.empty()) {
      why_not = "the format has no row for such a call";
    } else if (std::ranges::none_of(alike, [&](const Problem* problem) {
                 return baseline_of(*problem, format.reader).has_value();
               })) {
      why_not = "the application calls another library, or its call could not be timed";
    } else if (auto solution = choose_for(alike, format, why_not)) {
      chosen.push_back(std::move(*solution));
      continue;
    }
    for (const Problem* problem : alike)
      left_out[why_not].push_back(short_form(*problem->tuned->family, problem->tuned->problem));
  }
  for (auto& [reason, problems] : left_out)
    request_->warnings.push_back(describe_left_out(reason, std::move(problems)));
  return chosen;
}

}  // namespace ksweep::interop
