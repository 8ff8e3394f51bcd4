#include "rank_worker/executor/check.hpp"

#include <algorithm>
#include <bit>

#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

using device::Report;

void find_changes(CheckKernels& support, const WorkingBuffers& stage, Report* report,
                  std::size_t index, bool whole) {
  const Buffer& buffer = stage.program().buffers[index];
  const std::int64_t bytes =
      whole ? static_cast<std::int64_t>(guarded_bytes(buffer)) : 2 * kGuardBytes;
  support.run("ks_find_changes", bytes / kWordBytes, report, stage.live(index),
              stage.initial(index), bands_of(buffer, whole));
}

/// Words what the checking kernels have found on a stage.
class OutputChecker {
 public:
  OutputChecker(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs)
      : support_(&support), stage_(&stage), inputs_(&inputs) {}

  /// With an output's own elements put back, whatever else has changed lies in a gap.
  void check_gaps() {
    const auto& buffers = stage_->program().buffers;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (!buffers[i].is_output() || !has_gaps(buffers[i])) continue;
      const device::View view = view_of(buffers[i]);
      support_->run("ks_copy_elements", view.elements, data_of(stage_->live(i)),
                    data_of(stage_->initial(i)), view);
      find_changes(*support_, *stage_, support_->clear_reports(1), i, true);
      support_->run("ks_copy_elements", view.elements, data_of(stage_->live(i)),
                    data_of(inputs_->buffers[i].expected.data()), view);
      describe_changes(buffers[i], support_->read_reports().front(), false,
                       "written in the gaps of");
    }
  }

  void describe_damage(const Buffer& buffer, const Report& report) {
    describe_changes(buffer, report, true, "written outside");
    describe_changes(buffer, report, false, "changed in the input");
  }

  void describe_errors(std::size_t index, const Report& report) {
    if (report.wrong == 0) return;
    const Buffer& buffer = stage_->program().buffers[index];
    const device::Element worst = worst_element(index, report);
    std::string kinds;
    const auto unwritten = buffer.role == Role::out && !buffer.init_range ? report.untouched : 0;
    const auto nans =
        report.not_a_number -
        (type_info(buffer.type).is_real() ? std::min(unwritten, report.not_a_number) : 0);
    if (unwritten > 0) kinds += fmt::format(", {} never written", unwritten);
    if (nans > 0) kinds += fmt::format(", {} NaN", nans);
    add(fmt::format(
        "{} of {} elements of {} differ{}; the worst is {} = {}, expected {} within {:.3g}",
        report.wrong, buffer.elements(), buffer.name, kinds, element_name(buffer, worst.offset),
        element(buffer, stage_->live(index), worst.offset),
        element(buffer, inputs_->buffers[index].expected.data(), worst.offset), worst.allowed));
  }

  void add(std::string finding) { findings_.push_back(std::move(finding)); }

  [[nodiscard]] Outcome outcome() const {
    return {findings_.empty() ? Status::pass : Status::wrong, join(findings_, "\n")};
  }

  device::Element worst_element(std::size_t index, const Report& report) {
    return support_->sample(comparison_of(*stage_, *inputs_, index), worst_index(report), 1)
        .front();
  }

 private:
  void describe_changes(const Buffer& buffer, const Report& report, bool outside,
                        std::string_view what) {
    const std::size_t where = outside ? 1 : 0;
    if (report.changed[where] == 0) return;
    const auto offset =
        static_cast<std::int64_t>(~report.first_changed[where]) - bands_of(buffer, false).begin;
    add(fmt::format("{} {} {}, which spans {}; the first is at {}",
                    pluralize(report.changed[where], "element"), what, buffer.name, buffer.span(),
                    element_name(buffer, offset)));
  }

  std::string element(const Buffer& buffer, char* image, std::int64_t offset) {
    const std::int64_t bytes = type_info(buffer.type).bytes;
    std::uint64_t bits = 0;
    support_->device().download(&bits, data_of(image) + (offset * bytes),
                                static_cast<std::size_t>(bytes));
    return format_element(buffer.type, bits);
  }

  CheckKernels* support_;
  const WorkingBuffers* stage_;
  const InputSet* inputs_;
  std::vector<std::string> findings_;
};

}  // namespace

device::Comparison comparison_of(const WorkingBuffers& stage, const InputSet& inputs,
                                 std::size_t buffer) {
  const InputSet::Images& images = inputs.buffers[buffer];
  return {.got = data_of(stage.live(buffer)),
          .expected = data_of(images.expected.data()),
          .initial = data_of(images.initial->data()),
          .responses = reinterpret_cast<device::Response*>(images.responses.data()),
          .view = view_of(stage.program().buffers[buffer]),
          .allowance = images.allowance,
          .in_place = stage.has_initial_values(buffer) ? 1 : 0};
}

namespace {

/// A survey compares each output with itself.
Reports run_comparisons(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs,
                        bool damage_too, bool survey) {
  const auto& buffers = stage.program().buffers;
  Report* const on_device = support.clear_reports(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (damage_too && buffers[i].present)
      find_changes(support, stage, on_device + i, i, buffers[i].role == Role::in);
    if (!buffers[i].is_output()) continue;
    device::Comparison output = comparison_of(stage, inputs, i);
    if (survey) output.expected = output.got;
    support.run("ks_compare", output.view.elements, on_device + i, output);
  }
  return support.read_reports();
}

}  // namespace

Reports compare(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs,
                bool damage_too) {
  return run_comparisons(support, stage, inputs, damage_too, false);
}

bool outputs_match(const Reports& reports) {
  return std::ranges::all_of(reports, [](const Report& report) { return report.wrong == 0; });
}

bool proves_something(const Report& report) {
  return report.zeros_would_fail != 0 && report.untouched_would_fail != 0;
}

double error_ratio(const Report& report) { return std::bit_cast<double>(report.max_finite_ratio); }

std::int64_t worst_index(const Report& report) {
  return static_cast<std::int64_t>(~report.worst & ((std::uint64_t{1} << device::kIndexBits) - 1));
}

Outcome judge(CheckKernels& support, const WorkingBuffers& stage, const InputSet& inputs,
              const Reports& reports) {
  OutputChecker inspection(support, stage, inputs);
  double max_error = 0;
  double ratio = 0;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    inspection.describe_errors(i, reports[i]);
    inspection.describe_damage(stage.program().buffers[i], reports[i]);
    max_error = std::max(max_error, std::bit_cast<double>(reports[i].max_error));
    ratio = std::max(ratio, error_ratio(reports[i]));
  }
  inspection.check_gaps();
  Outcome outcome = inspection.outcome();
  outcome.max_error = max_error;
  outcome.error_ratio = std::isfinite(max_error) ? ratio : max_error;
  return outcome;
}

Outcome judge_reference(CheckKernels& support, const WorkingBuffers& stage, InputSet& inputs) {
  OutputChecker inspection(support, stage, inputs);
  const Reports reports = run_comparisons(support, stage, inputs, true, true);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Buffer& buffer = stage.program().buffers[i];
    const Report& report = reports[i];
    inspection.describe_damage(buffer, report);
    if (!buffer.is_output() || buffer.elements() == 0) continue;
    const auto elements = static_cast<std::uint64_t>(buffer.elements());
    // A few small integers may equal their poison by chance.
    const bool all_poison = !stage.has_initial_values(i) && report.untouched == elements &&
                            buffer.elements() * type_info(buffer.type).bytes >= 4;
    if (all_poison) {
      inspection.add(fmt::format("{} is never written", buffer.name));
    } else if (report.wrong > 0) {
      inspection.add(fmt::format(
          "{} of {} elements of {} are NaN or never written; the first is {}", report.wrong,
          elements, buffer.name, element_name(buffer, inspection.worst_element(i, report).offset)));
    }
    inputs.proves_something = inputs.proves_something || proves_something(report);
    inputs.buffers[i].largest = std::bit_cast<double>(report.largest);
    inputs.buffers[i].rms = std::sqrt(report.sum_of_squares / static_cast<double>(elements));
  }
  inspection.check_gaps();
  Outcome outcome = inspection.outcome();
  if (outcome.status != Status::pass) outcome.message = "in the reference: " + outcome.message;
  return outcome;
}

}  // namespace ksweep::worker
