// The tolerance lets tiny elements be wholly wrong, since a correct kernel may compute them as the
// difference of large numbers, as in `1 + tanh(x)`. But such a kernel has errors of the same size
// in the next larger elements. A kernel that is accurate there and wholly wrong below has a bug.

#include "rank_worker/executor/extra_checks.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

using device::Element;

constexpr std::int64_t kSampledElements = 4096;
constexpr std::ptrdiff_t kFewestLost = 8;
constexpr std::ptrdiff_t kFewestCompared = 16;
/// Below this, a correct kernel's intermediate values may have been flushed to zero.
constexpr double kUnderflow = 0x1p-100;

double error_of(const Element& element) { return std::abs(element.got - element.expected); }

/// Whether the reference has the element to full precision and the kernel has no digit of it.
bool is_lost(const Element& element) {
  return element.scale > 0 && element.is_noise == 0 && element.size > kUnderflow &&
         error_of(element) > std::max(element.size / 2, element.allowed - element.for_reach);
}

std::optional<Element> worst_lost(const std::vector<Element>& elements) {
  if (std::ranges::count_if(elements, is_lost) < kFewestLost) return std::nullopt;
  const Element worst =
      std::ranges::max(elements, {}, [](const Element& e) { return is_lost(e) ? error_of(e) : 0; });
  const double error = error_of(worst);
  std::ptrdiff_t larger = 0;
  std::ptrdiff_t as_far_off = 0;
  for (const Element& element : elements) {
    if (element.size < 2 * error || element.size > 16 * error) continue;
    ++larger;
    if (error_of(element) > error / 8) ++as_far_off;
  }
  if (larger < kFewestCompared || 16 * as_far_off >= larger) return std::nullopt;
  return worst;
}

}  // namespace

std::optional<std::string> find_wrong_small_elements(const WorkingBuffers& working,
                                                     const InputSet& inputs) {
  for (std::size_t i = 0; i < inputs.buffers.size(); ++i) {
    if (!inputs.buffers[i].has_reach) continue;
    const Buffer& buffer = working.program().buffers[i];
    const device::Comparison output = comparison_of(working, inputs, i);
    const std::int64_t count = std::min<std::int64_t>(output.view.elements, kSampledElements);
    if (count == 0) continue;
    if (const auto worst = worst_lost(working.kernels().sample(output, 0, count))) {
      return fmt::format(
          "the smallest elements of {} are wrong, though the next larger ones are accurate; the "
          "worst is {} = {:.6g}, expected {:.6g}",
          buffer.name, element_name(buffer, worst->offset), worst->got, worst->expected);
    }
  }
  return std::nullopt;
}

}  // namespace ksweep::worker
