#include "rank_worker/supervisor/prepared_trial.hpp"

#include "common/support/hash.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {

PreparedTrial::PreparedTrial(Task task, const Family& family, Planner& planner, Preparer& preparer)
    : family_(&family),
      preparer_(&preparer),
      task_(std::move(task)),
      problem_key_(hash_point(task_.trial.problem) ^ hash_bytes(family.operation.name)) {
  try {
    auto planned = planner.plan(task_.trial, task_.reference_config);
    if (const auto* refused = std::get_if<Refusal>(&planned)) {
      refusal_ = {refused->status, refused->message};
    } else {
      plan_ = std::get<Plan>(std::move(planned));
    }
  } catch (const Error& error) {
    // An expression that breaks at this point of the space is a fault of the family.
    refusal_ = {Status::build_error, error.what()};
  }
  built_ = refusal_.has_value();
  advance_builds();
}

bool PreparedTrial::advance_builds() {
  const auto has_ended = [](const auto& build) { return build->result.has_value(); };
  while (!built_ && std::ranges::all_of(builds_, has_ended)) {
    const std::size_t before = builds_.size();
    preparer_->order_builds(plan_, builds_);
    built_ = builds_.size() == before;
  }
  return built_;
}

std::optional<Outcome> PreparedTrial::refusal(const DeviceFacts& device) const {
  if (refusal_) return refusal_;
  for (std::size_t i = 0; i < builds_.size(); ++i) {
    const Binary& binary = builds_[i]->binary();
    if (binary.status == Status::built) continue;
    if (i < plan_.kernel_binaries) return Outcome{binary.status, binary.message};
    return Outcome{is_failure(binary.status) ? binary.status : Status::build_error,
                   in_the_reference(binary.message)};
  }
  return preparer_->refusal(plan_, builds_, device);
}

RunTrial PreparedTrial::request(std::uint64_t seed, const TimingPolicy& timing) const {
  RunTrial trial{.family = task_.family, .seed = seed, .timing = timing};
  for (const auto& build : builds_) trial.binaries.push_back(build->key);
  preparer_->prepare(plan_, builds_, trial);
  return trial;
}

double PreparedTrial::credible_time_us(const std::vector<float>& samples_us,
                                       const DeviceFacts& device) const {
  // Operations of one compute unit in a microsecond: twenty times an H100's dense 8-bit rate.
  constexpr double kImpossibleOperationsPerUs = 3e8;
  const double median = summarise(samples_us).median;
  const bool too_fast =
      plan_.flops > median * kImpossibleOperationsPerUs * static_cast<double>(device.compute_units);
  return std::isfinite(median) && median > 0 && !too_fast ? median : NAN;
}

Record PreparedTrial::record(Outcome outcome, const DeviceFacts& device) const {
  Record record{.trial = task_.trial, .outcome = std::move(outcome), .flops = plan_.flops};
  const SampleSummary samples = summarise(record.outcome.samples_us);
  record.spread = samples.spread;
  // A trial may pass without samples, since a command need not report a time.
  if (is_timed(record.outcome.status) && !record.outcome.samples_us.empty()) {
    record.time_us = credible_time_us(record.outcome.samples_us, device);
    if (std::isnan(record.time_us)) {
      record.outcome.message = fmt::format(
          "its time of {:.4g} us{} is impossible, so it cannot win", samples.median,
          std::isnan(plan_.flops) ? "" : fmt::format(" for {:.4g} operations", plan_.flops));
    }
  }
  if (family_->operation.checks_against_default && task_.trial.config != task_.reference_config &&
      record.outcome.message.starts_with(kInTheReference)) {
    add_hint(record.outcome.message,
             fmt::format("that is the default config, {}; name one that works under [default]",
                         describe(info_of(*family_).config_names, task_.reference_config)));
  }
  if (refusal_) return record;
  record.build_s = 0;
  for (std::size_t i = 0; i < plan_.kernel_binaries; ++i)
    record.build_s += builds_[i]->binary().build_s;
  preparer_->annotate(plan_, builds_, record);
  return record;
}

}  // namespace ksweep::worker
