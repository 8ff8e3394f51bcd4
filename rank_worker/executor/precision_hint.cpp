#include <algorithm>

#include "rank_worker/executor/check.hpp"

namespace ksweep::worker {
namespace {

struct PrecisionCandidate {
  std::string key;
  std::string_view format;
  ToleranceKeys keys;
};

/// The manifest keys to try, the likeliest first: a kernel with 16-bit buffers rounds to their
/// type.
std::vector<PrecisionCandidate> candidates(const Buffer& output, const Program& program) {
  const ToleranceRule& rule = output.tolerance;
  std::vector<std::string_view> own;
  for (const ElementType type : {ElementType::f16, ElementType::bf16}) {
    if (std::ranges::any_of(program.buffers,
                            [&](const Buffer& b) { return b.present && b.type == type; }))
      own.push_back(type_info(type).name);
  }
  std::vector<std::string_view> formats = own;
  formats.insert(formats.end(), {"tf32", "bf16"});
  std::vector<PrecisionCandidate> all;
  if (rule.accumulate == ElementType::f64) {
    all.push_back(
        {"accumulate",
         "f32",
         {.scale = rule.scale, .reduction = rule.reduction, .accumulate = ElementType::f32}});
  }
  for (const std::string_view format : formats) {
    all.push_back({"precision",
                   format,
                   {.scale = rule.scale,
                    .reduction = rule.reduction,
                    .accumulate = rule.accumulate,
                    .precision = rounding_error_of(format)}});
  }
  for (const std::string_view format : own)
    all.push_back(
        {"accumulate", format, {.scale = rule.scale, .accumulate = parse_element_type(format)}});
  return all;
}

}  // namespace

std::string precision_hints(const WorkingBuffers& working, const InputSet& inputs,
                            const Reports& reports) {
  const Program& program = working.program();
  std::string hints;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    const ToleranceRule& rule = buffer.tolerance;
    if (reports[i].wrong == 0 || !type_info(buffer.type).is_real() || rule.precision_is_named ||
        rule.absolute || rule.relative)
      continue;
    for (const PrecisionCandidate& candidate : candidates(buffer, program)) {
      device::Comparison output = comparison_of(working, inputs, i);
      set_tolerance(
          output.allowance,
          tolerance_of(buffer.type, tolerance_rule(candidate.keys, buffer, program.buffers)));
      working.kernels().run("ks_compare", output.view.elements, working.kernels().clear_reports(1),
                            output);
      if (!outputs_match(working.kernels().read_reports())) continue;
      hints += fmt::format("\nif the kernel {} {} on purpose, give {} the key {} = \"{}\"",
                           candidate.key == "precision" ? "rounds to" : "sums in", candidate.format,
                           buffer.name, candidate.key, candidate.format);
      break;
    }
  }
  return hints;
}

}  // namespace ksweep::worker
