#include "rank_worker/executor/trial_steps.hpp"

#include "common/protocol/measured.hpp"
#include "common/support/clock.hpp"
#include "common/support/statistics.hpp"
#include "rank_worker/executor/caller.hpp"
#include "rank_worker/executor/extra_checks.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

/// These bits are NaN in every floating-point type, and so spoil any arithmetic.
constexpr device::SharedPattern kNotANumber = 0xffffffff;
/// A minimum or a maximum would ignore a NaN. It does not ignore huge values of each sign, or a
/// tiny unsigned integer.
constexpr std::array<device::SharedPattern, 2> kHuge{0x7b7b7b7b, 0xfbfbfbfb};
constexpr device::SharedPattern kTiny = 1;

/// A kernel that is this much slower on new inputs than on repeated ones may be skipping its work.
constexpr double kSlowerOnNewInputs = 3;
constexpr double kTimingNoiseUs = 5;
constexpr int kRetakes = 2;
constexpr double kGateExpiryS = 3;

constexpr std::string_view kLater = "right in its first execution, but not in a later one";

/// Thrown to end the trial from any depth.
struct WrongResult : std::exception {
  explicit WrongResult(Outcome found) : outcome(std::move(found)) {}
  Outcome outcome;
};

std::string_view skipped_note(ExtraCheck check) {
  switch (check) {
    case ExtraCheck::probes:
      return "checked with one scale for each output: the reference crashes or hangs on probes";
    case ExtraCheck::other_inputs: return "not checked on other inputs: that crashes or hangs";
    case ExtraCheck::dropped_terms: return "not checked for dropped terms: that crashes or hangs";
    case ExtraCheck::wide_integers: return "not checked on wide integers: that crashes or hangs";
    case ExtraCheck::proposals: return "no other algorithm is proposed: one crashes or hangs";
    case ExtraCheck::all_but_given:
      return "checked on one set of inputs, with one scale for each output, and not for dropped "
             "terms: the expected values are known for no other inputs";
    default: return "checked on one set of inputs only: more would not fit in memory";
  }
}

class TrialRun {
 public:
  TrialRun(Reference& reference, WorkingBuffers& working, Timer& timer, Sensors& sensors,
           ProblemData& data)
      : reference_(&reference),
        kernels_(&reference.kernels()),
        trial_(&reference.trial()),
        working_(&working),
        timer_(&timer),
        sensors_(&sensors),
        data_(&data),
        current_(&data.first),
        proven_(trial_->kernel.buffers.size()) {}

  Outcome run() try {
    if (!std::exchange(data_->reductions_measured, true))
      measure_reductions(*reference_, data_->first);
    timer_->start_trial();
    if (is_callable()) call_first();
    const double started_s = now_s();
    execute_from_start(data_->first, ExtraCheck::none);
    working_->note_changed_inputs();
    check_all(is_callable() ? kLater : "");
    fail_on(find_wrong_small_elements(*working_, data_->first));
    step_s_ = now_s() - started_s;
    if (is_callable() && !kernels_->device().is_cpu()) check_streams();

    const auto others = sets_of(ExtraCheck::other_inputs, data_->other, make_other_inputs);
    other_ = others.empty() ? nullptr : others.data();
    time_unthrottled();
    outcome_.launch_us = timer_->launch_us();
    if (timer_->waits_for_device())
      notes_.emplace_back("it waits for the device, so its time includes the host's work");

    for (InputSet& wide : sets_of(ExtraCheck::wide_integers, data_->wide, make_wide_inputs)) {
      current_ = &wide;
      execute_from_start(wide, ExtraCheck::wide_integers, kTiny);
      check_all("right on small integers, but not on wide ones, which an 'init' can rule out");
    }
    check_terms();
    if (trial_->timing.energy) measure_energy();
    conclude();
    propose_others();
    if (const auto& question = trial_->kernel.question) {
      ask_caller(
          *question, *working_, [&] { execute_from_start(data_->first, ExtraCheck::none); },
          outcome_);
    }
    return outcome_;
  } catch (const WrongResult& wrong) {
    return trial_->timed_if_wrong ? time_unchecked(wrong.outcome.message) : wrong.outcome;
  }

 private:
  Outcome time_unchecked(const std::string& finding) {
    execute_from_start(data_->first, ExtraCheck::none);
    const auto report_phase = [&](std::int64_t executions) {
      reference_->report_phase({Phase::kernel, 2 * step_s_ * static_cast<double>(executions)});
    };
    outcome_ = {Status::unchecked, "the application's own call misses the tolerance: " + finding,
                timer_->measure(*working_, trial_->timing, report_phase, [] {})};
    outcome_.launch_us = timer_->launch_us();
    propose_others();
    return outcome_;
  }

  std::span<InputSet> sets_of(ExtraCheck check, ExtraInputs& extra,
                              void (*make)(Reference&, ProblemData&)) {
    if (reference_->skips(check)) return {};
    if (!std::exchange(extra.made, true)) make(*reference_, *data_);
    if (!extra.note.empty()) notes_.push_back(extra.note);
    return extra.sets;
  }

  [[nodiscard]] bool is_callable() const { return trial_->kernel.calls(kCallable); }

  /// A callable may compile its kernels when it first gets a config, which has a limit of its own.
  void call_first() {
    execute_from_start(data_->first, ExtraCheck::none, kNotANumber, Phase::first_call);
    check_all("");
  }

  void check_streams() {
    reference_->report_phase({Phase::kernel, kGateExpiryS + step_s_});
    timer_->execute_within_stream(*working_);
    reference_->report_phase({Phase::setup});
    if (outputs_match(compare_with_probes(*reference_, *working_, *current_, false))) return;
    throw UnsupportedLaunch(
        "it cannot be timed, since it has work on another stream that does not both wait for the "
        "current stream and get waited for by it");
  }

  void execute_from_start(const InputSet& inputs, ExtraCheck check,
                          device::SharedPattern unwritten = kNotANumber,
                          Phase on_host = Phase::kernel) {
    working_->load(trial_->kernel, *trial_, inputs);
    working_->set_variables();
    reference_->report_phase({on_host, 0, check});
    working_->initialise_scratch();
    // Work on another stream would not wait for the inputs. `check_streams` finds that.
    if (is_callable()) kernels_->device().synchronize();
    working_->execute(unwritten);
    if (on_host != Phase::kernel) reference_->report_phase({Phase::kernel});
    kernels_->device().synchronize();
    reference_->report_phase({Phase::setup});
  }

  void fail_on(std::optional<std::string> finding) const {
    if (finding)
      throw WrongResult(
          {Status::wrong, std::move(*finding), {}, outcome_.max_error, outcome_.error_ratio});
  }

  [[nodiscard]] bool only_integers_differ(const Reports& reports) const {
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (reports[i].wrong > 0 && type_info(trial_->kernel.buffers[i].type).is_real()) return false;
    }
    return !outputs_match(reports);
  }

  /// Checks every buffer after an execution on the current set.
  void check_all(std::string_view context) {
    Reports reports = compare_with_probes(*reference_, *working_, *current_, true);
    const bool further = current_ != &data_->first;
    if (further ? !outputs_match(reports) : only_integers_differ(reports)) {
      excuse_ties(*reference_, *working_, *current_,
                  further ? TieDistance::summing : TieDistance::rounding);
      reports = compare(*working_, *current_, true);
    }
    const std::string hints = precision_hints(*working_, *current_, reports);
    Outcome found = outcome_of(*working_, *current_, reports);
    if (found.status != Status::pass) {
      found.message =
          fmt::format("{}{}{}{}", context, context.empty() ? "" : ": ", found.message, hints);
      throw WrongResult(std::move(found));
    }
    outcome_.max_error = std::fmax(outcome_.max_error, found.max_error);
    outcome_.error_ratio = std::fmax(outcome_.error_ratio, found.error_ratio);
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (!proves_something(proven_[i])) proven_[i] = reports[i];
    }
  }

  void check_later() {
    reference_->report_phase({Phase::setup});
    check_all(current_ == &data_->first ? std::string(kLater)
                                        : fmt::format("{} on other inputs", kLater));
  }

  void switch_inputs() {
    current_ = current_ == &data_->first ? other_ : &data_->first;
    working_->switch_to(*current_);
  }

  /// With `alternate`, each sample has other inputs than the one before, and is checked.
  std::vector<float> take_samples(bool alternate) {
    PhaseStarted running{Phase::kernel};
    const auto report_phase = [&](std::int64_t executions) {
      running.extra_s = 2 * step_s_ * static_cast<double>(executions);
      reference_->report_phase(running);
    };
    const auto between = [&] {
      if (!alternate) return;
      if (!outputs_match(compare(*working_, *current_, false))) {
        check_later();
        reference_->report_phase(running);
      }
      switch_inputs();
    };
    // The first sample must write every output again.
    working_->restore_outputs(true);
    working_->set_variables();
    std::vector<float> samples_us =
        timer_->measure(*working_, trial_->timing, report_phase, between);
    check_later();
    return samples_us;
  }

  std::vector<float> take_checked_samples() {
    // Changing the inputs would disturb a warm cache.
    const bool alternate = other_ != nullptr && data_->may_alternate && !trial_->timing.warm;
    std::vector<float> samples_us = take_samples(alternate);

    // The closing executions start from outputs that look valid, but are not the answer.
    float closing_us = INFINITY;
    for (const device::SharedPattern unwritten : kHuge) {
      other_ != nullptr ? switch_inputs() : scramble_outputs();
      reference_->report_phase({Phase::kernel});
      closing_us = std::min(closing_us, timer_->time_in_place(*working_, unwritten));
      check_later();
    }

    const double median_us = summarise(samples_us).median;
    if (alternate || other_ == nullptr ||
        closing_us <= (kSlowerOnNewInputs * median_us) + kTimingNoiseUs)
      return samples_us;
    const std::vector<float> alternating_us = take_samples(true);
    return summarise(alternating_us).median > 2 * median_us ? alternating_us : samples_us;
  }

  /// A power limit is how the GPU runs this work. Heat depends on what ran before, and may pass.
  void time_unthrottled() {
    Throttle cause = Throttle::none;
    for (int takes = 0; takes == 0 || (cause == Throttle::heat && takes <= kRetakes); ++takes) {
      if (takes > 0) sensors_->await_reading();
      const double started_s = now_s();
      outcome_.samples_us = take_checked_samples();
      cause = sensors_->throttle_since(started_s);
    }
    if (cause == Throttle::none) return;
    outcome_.measurements.push_back({"throttled", 1});
    notes_.push_back(fmt::format("timed while {} lowered the GPU's clock",
                                 cause == Throttle::heat ? "heat" : "the power limit"));
  }

  void measure_energy() {
    constexpr double kBatchUs = 10'000;
    constexpr double kMostInBatch = 500;
    constexpr double kLongestS = 6;
    const auto batch = static_cast<std::int64_t>(
        std::clamp(kBatchUs / summarise(outcome_.samples_us).median, 1.0, kMostInBatch));
    current_ = &data_->first;
    execute_from_start(*current_, ExtraCheck::none);
    reference_->report_phase({Phase::kernel, kLongestS + (2 * step_s_)});
    const Sensors::Energy energy = sensors_->measure_energy([&] {
      for (std::int64_t i = 0; i < batch; ++i) {
        working_->restore_outputs(false);
        working_->execute();
      }
      kernels_->device().synchronize();
      return batch;
    });
    check_later();
    outcome_.measurements.push_back({"energy_j", energy.per_execution_j});
    outcome_.measurements.push_back({"power_w", energy.power_w});
  }

  void propose_others() {
    if (trial_->timing.survey_s == 0 || trial_->kernel.launches.size() != 1 ||
        reference_->skips(ExtraCheck::proposals))
      return;
    bool loaded = false;
    const auto time_us = [&](const Launch& other, float close_us) -> float {
      if (!std::exchange(loaded, true)) working_->load(trial_->kernel, *trial_, data_->first);
      reference_->report_phase({Phase::kernel, 4 * step_s_, ExtraCheck::proposals});
      const auto sample_us = [&] { return timer_->sample(*working_, trial_->timing, {&other, 1}); };
      try {
        // The first launch may load code, which must not happen behind a gate.
        working_->launch(other);
        const float first_us = sample_us();
        if (first_us > close_us) return first_us;
        working_->restore_outputs(true);
        const SampleSummary all = summarise({first_us, sample_us(), sample_us()});
        if (outputs_match(compare(*working_, data_->first, false)))
          return static_cast<float>(all.median);
        loaded = false;
        return INFINITY;
      } catch (const Error&) {
        kernels_->device().synchronize();  // It throws if the device has a fault.
        return INFINITY;
      }
    };
    const Launch& own = trial_->kernel.launches.front();
    const double started_s = now_s();
    try {
      outcome_.proposals = working_->launchers().of(own).propose(own, *trial_, time_us);
    } catch (const UnsupportedLaunch&) {
      outcome_.proposals.clear();  // The library has no other algorithm for this problem.
    }
    outcome_.measurements.push_back({std::string(kSurveyTime), now_s() - started_s});
  }

  void scramble_outputs() {
    for (std::size_t i = 0; i < trial_->kernel.buffers.size(); ++i) {
      if (!trial_->kernel.buffers[i].is_output()) continue;
      const device::View view = view_of(trial_->kernel.buffers[i]);
      kernels_->run("ks_fill", view.elements, data_of(working_->current(i)), view, trial_->seed,
                    1.0, 100.0);
    }
    working_->set_variables();
  }

  void check_terms() {
    const auto run_kernel = [&](const InputSet& inputs) {
      execute_from_start(inputs, ExtraCheck::dropped_terms);
    };
    if (!sets_of(ExtraCheck::dropped_terms, data_->last_term, make_last_term_inputs).empty())
      fail_on(find_wrong_last_term(*reference_, *working_, run_kernel, *data_));
    if (!sets_of(ExtraCheck::dropped_terms, data_->coarse, make_coarse_inputs).empty())
      fail_on(find_wrong_term(*reference_, *working_, run_kernel, *data_));
  }

  [[nodiscard]] std::string why_unproven(std::size_t index) const {
    const std::string& name = trial_->kernel.buffers[index].name;
    if (data_->first.buffers[index].largest == 0)
      return fmt::format("the reference gives only zeros, subnormal numbers or infinities in {}",
                         name);
    return fmt::format("{} would meet the tolerance of {}",
                       proven_[index].zeros_would_fail == 0 ? "zeros" : "an untouched buffer",
                       name);
  }

  void conclude() {
    const bool checked = std::ranges::any_of(proven_, proves_something);
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < proven_.size(); ++i) {
      const Buffer& buffer = trial_->kernel.buffers[i];
      if (!buffer.is_output() || buffer.elements() == 0 || proves_something(proven_[i])) continue;
      lines.push_back(fmt::format("the check {}proves nothing: {}", checked ? "of one output " : "",
                                  why_unproven(i)));
    }
    lines.insert(lines.end(), notes_.begin(), notes_.end());
    if (std::ranges::any_of(trial_->kernel.buffers, &Buffer::is_output)) {
      for (const ExtraCheck check : trial_->skipped) lines.emplace_back(skipped_note(check));
    } else if (!trial_->kernel.question || !trial_->kernel.question->verdict) {
      lines.emplace_back("no buffer is an output, so only writes out of bounds were looked for");
    }
    outcome_.status = checked ? Status::pass : Status::unchecked;
    outcome_.message = join(lines, "\n");
  }

  Reference* reference_;
  CheckKernels* kernels_;
  const RunTrial* trial_;
  WorkingBuffers* working_;
  Timer* timer_;
  Sensors* sensors_;
  ProblemData* data_;
  InputSet* current_;
  InputSet* other_ = nullptr;
  double step_s_ = 0;  ///< The time of one execution and its check.
  Reports proven_;     ///< By buffer: a report that proves something, or else the last one.
  std::vector<std::string> notes_;
  Outcome outcome_;
};

}  // namespace

Outcome check_and_time(Reference& reference, WorkingBuffers& working, Timer& timer,
                       Sensors& sensors, ProblemData& data) {
  return TrialRun(reference, working, timer, sensors, data).run();
}

}  // namespace ksweep::worker
