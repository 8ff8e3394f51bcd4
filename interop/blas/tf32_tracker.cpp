#include "interop/blas/blas_logs.hpp"

#include "common/support/regex.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

/// The value that a shell's text gives a TF32 variable, if it sets or unsets one.
std::optional<bool> tf32_variable_in(std::string_view text) {
  static const Regex setting(R"re([tx]f32\w*=["']?([^\s"';]*))re");
  if (!contains(text, "f32")) return std::nullopt;
  if (text.starts_with("unset ") && contains(text, "tf32")) return false;
  const auto found = setting.find(text);
  return found ? std::optional(!is_off(found->value)) : std::nullopt;
}

}  // namespace

void Tf32Tracker::observe(std::string_view line) {
  variable_ = tf32_variable_in(trim(line)).value_or(variable_);
  constexpr std::string_view kCall = "rocblas_set_math_mode,";
  const std::size_t at = line.find(kCall);
  if (at == kNotFound || contains(line, "is not supported")) return;
  line.remove_prefix(at + kCall.size());
  const std::string_view mode = unquoted(take_until(line, ','));
  math_mode_ = mode != "0" && !contains(mode, "default");
}

unsigned Tf32Tracker::causes(std::string_view library, std::string_view prefix) const {
  if (library.empty()) return 0;
  unsigned found = 0;
  if (math_mode_ && library == "rocBLAS") found |= math_mode;
  const std::optional<bool> own = tf32_variable_in(prefix);
  if (own.value_or(variable_)) found |= own ? own_variable : script_variable;
  return found;
}

void Tf32Tracker::apply(unsigned causes, bool is_command, LineContent& content) {
  // A line that the library logged has the compute type that was used, whatever the job printed.
  const bool written = is_command && content.ending != LineContent::Ending::as_logged;
  if (causes == 0 || (causes == script_variable && !written)) return;
  const char* cause = (causes & math_mode) != 0 ? "math_mode" : "a variable of the environment";
  content.skip_problems(fmt::format("{} ({})", kTf32, cause), "f32");
}

}  // namespace ksweep::interop
