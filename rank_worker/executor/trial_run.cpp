#include "rank_worker/executor/trial_run.hpp"

#include <algorithm>

#include "common/support/clock.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"
#include "rank_worker/executor/dropped_terms.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"
#include "rank_worker/executor/other_inputs.hpp"
#include "rank_worker/executor/precision_hint.hpp"
#include "rank_worker/executor/probes.hpp"
#include "rank_worker/executor/small_elements.hpp"
#include "rank_worker/executor/wide_integers.hpp"

namespace ksweep::worker {
namespace {

/// NaN in every real type, which spoils any arithmetic.
constexpr device::SharedPattern kNotANumber = 0xffffffff;
/// A minimum or a maximum would ignore a NaN, but not huge values of each sign, or as an unsigned
/// number a tiny one.
constexpr std::array<device::SharedPattern, 2> kHuge{0x7b7b7b7b, 0xfbfbfbfb};
constexpr device::SharedPattern kTiny = 1;

/// A kernel that is this much slower on new inputs than on repeated ones may be skipping its work.
constexpr double kSlowerOnNewInputs = 3;
constexpr double kTimingNoiseUs = 5;

constexpr std::string_view kLater = "right in its first execution, but not in a later one";

/// Leaves the trial from any depth.
struct Wrong : std::exception {
  explicit Wrong(Outcome found) : outcome(std::move(found)) {}
  Outcome outcome;
};

std::string_view skipped_note(ExtraCheck check) {
  switch (check) {
    case ExtraCheck::probes:
      return "checked with one scale for each output: the reference crashes or hangs on probes";
    case ExtraCheck::other_inputs: return "not checked on other inputs: that crashes or hangs";
    case ExtraCheck::dropped_terms: return "not checked for dropped terms: that crashes or hangs";
    case ExtraCheck::wide_integers: return "not checked on wide integers: that crashes or hangs";
    default: return "checked on one set of inputs only: more would not fit in memory";
  }
}

class TrialRun {
 public:
  TrialRun(Reference& reference, WorkingBuffers& stage, Timer& timer, ProblemData& data)
      : reference_(&reference),
        support_(&reference.support()),
        job_(&reference.job()),
        stage_(&stage),
        timer_(&timer),
        data_(&data),
        current_(&data.first),
        proven_(job_->kernel.buffers.size()) {}

  Outcome run() try {
    if (!std::exchange(data_->reductions_measured, true))
      measure_reductions(*reference_, data_->first);
    const double started_s = now_s();
    execute_afresh(data_->first, ExtraCheck::none);
    check_all("");
    fail_on(find_wrong_small_elements(*support_, *stage_, data_->first));
    step_s_ = now_s() - started_s;

    const auto others = sets_of(ExtraCheck::other_inputs, data_->other, make_other_inputs);
    other_ = others.empty() ? nullptr : others.data();
    outcome_.samples_us = take_checked_samples();
    outcome_.launch_us = timer_->launch_us();

    for (InputSet& wide : sets_of(ExtraCheck::wide_integers, data_->wide, make_wide_inputs)) {
      current_ = &wide;
      execute_afresh(wide, ExtraCheck::wide_integers, kTiny);
      check_all("right on small integers, but not on wide ones, which an 'init' can rule out");
    }
    check_terms();
    return conclusion();
  } catch (const Wrong& wrong) {
    return wrong.outcome;
  }

 private:
  std::span<InputSet> sets_of(ExtraCheck check, ExtraInputs& extra,
                              void (*make)(Reference&, ProblemData&)) {
    if (reference_->skips(check)) return {};
    if (!std::exchange(extra.made, true)) make(*reference_, *data_);
    if (!extra.note.empty()) notes_.push_back(extra.note);
    return extra.sets;
  }

  void execute_afresh(const InputSet& inputs, ExtraCheck check,
                      device::SharedPattern unwritten = kNotANumber) {
    stage_->set(job_->kernel, *job_, inputs);
    stage_->set_variables();
    reference_->announce({Phase::kernel, 0, check});
    stage_->initialise_scratch();
    stage_->execute(unwritten);
    support_->device().synchronize();
    reference_->announce({Phase::setup});
  }

  void fail_on(std::optional<std::string> finding) const {
    if (finding)
      throw Wrong(
          {Status::wrong, std::move(*finding), {}, outcome_.max_error, outcome_.error_ratio});
  }

  [[nodiscard]] bool only_integers_differ(const Reports& reports) const {
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (reports[i].wrong > 0 && type_info(job_->kernel.buffers[i].type).is_real()) return false;
    }
    return !outputs_match(reports);
  }

  /// Checks every buffer after an execution on the current set.
  void check_all(std::string_view context) {
    Reports reports = compare_with_probes(*reference_, *stage_, *current_, true);
    const bool further = current_ != &data_->first;
    if (further ? !outputs_match(reports) : only_integers_differ(reports)) {
      excuse_ties(*reference_, *stage_, *current_,
                  further ? Nearness::summing : Nearness::rounding);
      reports = compare(*support_, *stage_, *current_, true);
    }
    const std::string hints = precision_hints(*support_, *stage_, *current_, reports);
    Outcome found = judge(*support_, *stage_, *current_, reports);
    if (found.status != Status::pass) {
      found.message =
          fmt::format("{}{}{}{}", context, context.empty() ? "" : ": ", found.message, hints);
      throw Wrong(std::move(found));
    }
    outcome_.max_error = std::fmax(outcome_.max_error, found.max_error);
    outcome_.error_ratio = std::fmax(outcome_.error_ratio, found.error_ratio);
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (!proves_something(proven_[i])) proven_[i] = reports[i];
    }
  }

  void check_later() {
    reference_->announce({Phase::setup});
    check_all(current_ == &data_->first ? std::string(kLater)
                                        : fmt::format("{} on other inputs", kLater));
  }

  void switch_inputs() {
    current_ = current_ == &data_->first ? other_ : &data_->first;
    stage_->switch_to(*current_);
  }

  /// With `alternate`, each sample has other inputs than the one before, and is checked.
  std::vector<float> take_samples(bool alternate) {
    PhaseStarted running{Phase::kernel};
    const auto announce = [&](std::int64_t executions) {
      running.extra_s = 2 * step_s_ * static_cast<double>(executions);
      reference_->announce(running);
    };
    const auto between = [&] {
      if (!alternate) return;
      if (!outputs_match(compare(*support_, *stage_, *current_, false))) {
        check_later();
        reference_->announce(running);
      }
      switch_inputs();
    };
    // The first of them must write every output again.
    stage_->rewind(true);
    stage_->set_variables();
    std::vector<float> samples_us = timer_->measure(*stage_, job_->timing, announce, between);
    check_later();
    return samples_us;
  }

  std::vector<float> take_checked_samples() {
    // Changing the inputs would disturb a warm cache.
    const bool alternate = other_ != nullptr && data_->may_alternate && !job_->timing.warm;
    std::vector<float> samples_us = take_samples(alternate);

    // The closing executions start from outputs that look valid, but are not the answer.
    float closing_us = INFINITY;
    for (const device::SharedPattern unwritten : kHuge) {
      other_ != nullptr ? switch_inputs() : scramble_outputs();
      reference_->announce({Phase::kernel});
      closing_us = std::min(closing_us, timer_->time_in_place(*stage_, unwritten));
      check_later();
    }

    const double median_us = summarise(samples_us).median;
    if (alternate || other_ == nullptr ||
        closing_us <= (kSlowerOnNewInputs * median_us) + kTimingNoiseUs)
      return samples_us;
    const std::vector<float> alternating_us = take_samples(true);
    return summarise(alternating_us).median > 2 * median_us ? alternating_us : samples_us;
  }

  void scramble_outputs() {
    for (std::size_t i = 0; i < job_->kernel.buffers.size(); ++i) {
      if (!job_->kernel.buffers[i].is_output()) continue;
      const device::View view = view_of(job_->kernel.buffers[i]);
      support_->run("ks_fill", view.elements, data_of(stage_->live(i)), view, job_->seed, 1.0,
                    100.0);
    }
    stage_->set_variables();
  }

  void check_terms() {
    const auto run_kernel = [&](const InputSet& inputs) {
      execute_afresh(inputs, ExtraCheck::dropped_terms);
    };
    if (!sets_of(ExtraCheck::dropped_terms, data_->last_term, make_last_term_inputs).empty())
      fail_on(find_wrong_last_term(*reference_, *stage_, run_kernel, *data_));
    if (!sets_of(ExtraCheck::dropped_terms, data_->coarse, make_coarse_inputs).empty())
      fail_on(find_wrong_term(*reference_, *stage_, run_kernel, *data_));
  }

  [[nodiscard]] std::string why_unproven(std::size_t index) const {
    const std::string& name = job_->kernel.buffers[index].name;
    if (data_->first.buffers[index].largest == 0)
      return fmt::format("the reference gives only zeros, subnormal numbers or infinities in {}",
                         name);
    return fmt::format("{} would meet the tolerance of {}",
                       proven_[index].zeros_would_fail == 0 ? "zeros" : "an untouched buffer",
                       name);
  }

  Outcome conclusion() {
    const bool checked = std::ranges::any_of(proven_, proves_something);
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < proven_.size(); ++i) {
      const Buffer& buffer = job_->kernel.buffers[i];
      if (!buffer.is_output() || buffer.elements() == 0 || proves_something(proven_[i])) continue;
      lines.push_back(fmt::format("the check {}proves nothing: {}", checked ? "of one output " : "",
                                  why_unproven(i)));
    }
    lines.insert(lines.end(), notes_.begin(), notes_.end());
    for (const ExtraCheck check : job_->skipped) lines.emplace_back(skipped_note(check));
    outcome_.status = checked ? Status::pass : Status::unchecked;
    outcome_.message = join(lines, "\n");
    return outcome_;
  }

  Reference* reference_;
  CheckKernels* support_;
  const RunTrial* job_;
  WorkingBuffers* stage_;
  Timer* timer_;
  ProblemData* data_;
  InputSet* current_;
  InputSet* other_ = nullptr;
  double step_s_ = 0;  ///< What an execution and its check take.
  Reports proven_;     ///< By buffer: a report that proves something, or else the last one.
  std::vector<std::string> notes_;
  Outcome outcome_;
};

}  // namespace

Outcome run_trial(Reference& reference, WorkingBuffers& stage, Timer& timer, ProblemData& data) {
  return TrialRun(reference, stage, timer, data).run();
}

}  // namespace ksweep::worker
