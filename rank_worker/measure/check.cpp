#include "rank_worker/measure/check.hpp"

#include <bit>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "rank_worker/measure/image.hpp"

namespace ksweep {
namespace {

using device::Report;

constexpr std::int64_t kWordBytes = 16;

/// Runs the checking kernels over a stage, and words what they find.
class Inspection {
 public:
  Inspection(Support& support, const Stage& stage) : support_(&support), stage_(&stage) {}

  /// Without `data`, each output is compared with itself.
  std::vector<Report> compare(const ProblemData* data) {
    const auto& buffers = stage_->program().buffers;
    Report* const on_device = support_->clear_reports(buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].present) find_changes(on_device + i, i, buffers[i].role == Role::in);
      if (!buffers[i].is_output()) continue;
      const device::View view = view_of(buffers[i]);
      const Tolerance tolerance = data == nullptr ? Tolerance{} : data->buffers[i].tolerance;
      support_->run("ks_compare", view.elements, on_device + i, data_of(stage_->live(i)),
                    data_of(data == nullptr ? stage_->live(i) : data->buffers[i].expected.data()),
                    data_of(stage_->initial(i)), view, tolerance.absolute, tolerance.relative);
    }
    return support_->read_reports();
  }

  /// With an output's own elements put back, whatever else has changed lies in a gap.
  void check_gaps() {
    const auto& buffers = stage_->program().buffers;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (!buffers[i].is_output() || !has_gaps(buffers[i])) continue;
      const device::View view = view_of(buffers[i]);
      support_->run("ks_copy_elements", view.elements, data_of(stage_->live(i)),
                    data_of(stage_->initial(i)), view);
      find_changes(support_->clear_reports(1), i, true);
      describe_changes(buffers[i], support_->read_reports().front(), false,
                       "written in the gaps of");
    }
  }

  void describe_damage(const Buffer& buffer, const Report& report) {
    describe_changes(buffer, report, true, "written outside");
    describe_changes(buffer, report, false, "changed in the input");
  }

  void describe_errors(std::size_t index, const Report& report, const ProblemData::Images& images) {
    if (report.wrong == 0) return;
    const Buffer& buffer = stage_->program().buffers[index];
    const std::int64_t offset = worst_offset(report);
    std::string kinds;
    const auto unwritten = buffer.role == Role::out && !buffer.init_range ? report.untouched : 0;
    const auto nans = report.not_a_number -
                      (info(buffer.type).is_real() ? std::min(unwritten, report.not_a_number) : 0);
    if (unwritten > 0) kinds += fmt::format(", {} never written", unwritten);
    if (nans > 0) kinds += fmt::format(", {} NaN", nans);
    const std::string expected = element(buffer, images.expected.data(), offset);
    const double allowed = images.tolerance.absolute +
                           (images.tolerance.relative * std::abs(parse_real(expected).value_or(0)));
    add(fmt::format(
        "{} of {} elements of {} differ{}; the worst is {} = {}, expected {} within {:.3g}",
        report.wrong, buffer.elements(), buffer.name, kinds, element_name(buffer, offset),
        element(buffer, stage_->live(index), offset), expected, allowed));
  }

  void add(std::string finding) { findings_.push_back(std::move(finding)); }

  [[nodiscard]] Outcome outcome() const {
    return {findings_.empty() ? Status::pass : Status::wrong, join(findings_, "\n")};
  }

  static std::int64_t worst_offset(const Report& report) {
    return static_cast<std::int64_t>(~report.worst &
                                     ((std::uint64_t{1} << device::kIndexBits) - 1));
  }

 private:
  void find_changes(Report* report, std::size_t index, bool whole) {
    const Buffer& buffer = stage_->program().buffers[index];
    const std::int64_t bytes =
        whole ? static_cast<std::int64_t>(image_bytes(buffer)) : 2 * kGuardBytes;
    support_->run("ks_find_changes", bytes / kWordBytes, report, stage_->live(index),
                  stage_->initial(index), bands_of(buffer, whole));
  }

  void describe_changes(const Buffer& buffer, const Report& report, bool outside,
                        std::string_view what) {
    const std::size_t where = outside ? 1 : 0;
    if (report.changed[where] == 0) return;
    const auto offset =
        static_cast<std::int64_t>(~report.first_changed[where]) - bands_of(buffer, false).begin;
    add(fmt::format("{} {} {}, which spans {}; the first is at {}",
                    counted(report.changed[where], "element"), what, buffer.name, buffer.span(),
                    element_name(buffer, offset)));
  }

  std::string element(const Buffer& buffer, char* image, std::int64_t offset) {
    const std::int64_t bytes = info(buffer.type).bytes;
    std::uint64_t bits = 0;
    support_->device().download(&bits, data_of(image) + (offset * bytes),
                                static_cast<std::size_t>(bytes));
    return format_element(buffer.type, bits);
  }

  Support* support_;
  const Stage* stage_;
  std::vector<std::string> findings_;
};

}  // namespace

Outcome check(Support& support, const Stage& stage, const ProblemData& data) {
  Inspection inspection(support, stage);
  const std::vector<Report> reports = inspection.compare(&data);
  double max_error = 0;
  double error_ratio = 0;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    inspection.describe_errors(i, reports[i], data.buffers[i]);
    inspection.describe_damage(stage.program().buffers[i], reports[i]);
    max_error = std::max(max_error, std::bit_cast<double>(reports[i].max_error));
    error_ratio = std::max(error_ratio, std::bit_cast<double>(reports[i].max_ratio));
  }
  inspection.check_gaps();
  Outcome outcome = inspection.outcome();
  outcome.max_error = max_error;
  outcome.error_ratio = error_ratio;
  return outcome;
}

Outcome check_reference(Support& support, const Stage& stage, ProblemData& data) {
  Inspection inspection(support, stage);
  const std::vector<Report> reports = inspection.compare(nullptr);
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Buffer& buffer = stage.program().buffers[i];
    const Report& report = reports[i];
    inspection.describe_damage(buffer, report);
    if (!buffer.is_output() || buffer.elements() == 0) continue;
    const auto elements = static_cast<std::uint64_t>(buffer.elements());
    // A few small integers may equal their poison by chance.
    const bool all_poison = buffer.role == Role::out && !buffer.init_range && !buffer.init_kernel &&
                            report.untouched == elements &&
                            buffer.elements() * info(buffer.type).bytes >= 4;
    if (all_poison) {
      inspection.add(fmt::format("{} is never written", buffer.name));
    } else if (report.wrong > 0) {
      inspection.add(fmt::format(
          "{} of {} elements of {} are NaN or never written; the first is {}", report.wrong,
          elements, buffer.name, element_name(buffer, Inspection::worst_offset(report))));
    }
    data.buffers[i].tolerance =
        tolerance_of(buffer, std::sqrt(report.sum_of_squares / static_cast<double>(elements)));
  }
  inspection.check_gaps();
  Outcome outcome = inspection.outcome();
  if (outcome.status != Status::pass) outcome.message = "in the reference: " + outcome.message;
  return outcome;
}

std::uint64_t checksum(Support& support, const ProblemData& data) {
  Report* const report = support.clear_reports(1);
  for (const ProblemData::Images& images : data.buffers) {
    for (const Memory* image : {&images.initial, &images.expected}) {
      const std::int64_t words = static_cast<std::int64_t>(image->bytes()) / kWordBytes;
      if (words > 0) support.run("ks_checksum", words, report, image->data(), words);
    }
  }
  return support.read_reports().front().checksum;
}

}  // namespace ksweep
