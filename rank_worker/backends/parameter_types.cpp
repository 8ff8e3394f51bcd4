// Asks a C++ compiler for the types of a kernel's parameters. Code objects record only their
// sizes, so the source is extended by a variable whose mangled name holds the kernel's type.

#include <fmt/format.h>

#include <algorithm>

#include "common/support/symbols.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

// Every name has our prefix, since the user's macros are in force.
constexpr std::string_view kProbeStart = R"(
#line 1 "entries"
struct ksweep_absent;
namespace ksweep_missing {}
using namespace ksweep_missing;
template <int, class> __attribute__((used)) __device__ char ksweep_signature = 1;
template <class... ksweep_parameter>
__device__ auto ksweep_type_of(int, void (*)(ksweep_parameter...)) -> void (*)(ksweep_parameter...);
)";

// `::name` finds the declaration in `ksweep_missing` only if the source has no such name.
constexpr std::string_view kProbeOfEntry = R"(
namespace ksweep_missing {{ __device__ int {1}(ksweep_absent*); }}
template <class ksweep_int>
__device__ auto ksweep_probe_{0}(ksweep_int ksweep_zero, int)
    -> decltype(ksweep_type_of(ksweep_zero, &::{1}));
__device__ int ksweep_probe_{0}(int, long);
template __device__ char ksweep_signature<{0}, decltype(ksweep_probe_{0}(0, 0))>;
)";

constexpr std::string_view kProbeOfExpression = R"(
template __device__ char ksweep_signature<{0}, decltype(ksweep_type_of(0, &{1}))>;
)";

// A host function's type is recorded in host code, since device code may be compressed. A struct
// among the types hides the variable, so an exported pointer keeps the linker from dropping it.
constexpr std::string_view kProbeOfFunctions = R"(
#line 1 "entries"
template <int, class> char ksweep_signature = 1;
template <class ksweep_result, class... ksweep_parameter>
auto ksweep_type_of(ksweep_result (*)(ksweep_parameter...)) -> void (*)(ksweep_parameter...);
)";
constexpr std::string_view kProbeOfFunction = R"(
__attribute__((visibility("default"))) char* ksweep_keep_{0} =
    &ksweep_signature<{0}, decltype(ksweep_type_of(&{1}))>;
)";

/// The parameters of `ksweep_signature<0, void (*)(float*, Pair<int, int>)>`.
std::vector<std::string> parameters_in(std::string_view signature) {
  constexpr std::string_view kOpening = "void (*)(";
  const std::size_t opening = signature.find(kOpening);
  if (opening == std::string_view::npos) return {};
  std::vector<std::string> types(1);
  int depth = 0;
  for (const char letter : signature.substr(opening + kOpening.size())) {
    if (letter == '(' || letter == '<') ++depth;
    if ((letter == ')' || letter == '>') && --depth < 0) break;
    if (letter == ',' && depth == 0) {
      types.emplace_back();
    } else if (letter != ' ' || !types.back().empty()) {
      types.back() += letter;
    }
  }
  return types;
}

}  // namespace

std::string signature_probe(const BuildRequest& request) {
  if (request.entries.empty()) return {};
  std::string text(request.host_functions ? kProbeOfFunctions : kProbeStart);
  for (std::size_t i = 0; i < request.entries.size(); ++i) {
    const std::string& entry = request.entries[i];
    text += request.host_functions ? fmt::format(kProbeOfFunction, i, entry)
            : is_identifier(entry) ? fmt::format(kProbeOfEntry, i, entry)
                                   : fmt::format(kProbeOfExpression, i, entry);
  }
  return text;
}

void read_parameter_types(const std::vector<std::string>& entries, Binary& binary) {
  for (KernelInfo& kernel : binary.kernels) {
    const auto index = std::ranges::find(entries, kernel.name) - entries.begin();
    const std::size_t at = binary.code.find(fmt::format("_Z16ksweep_signatureILi{}E", index));
    if (at == std::string::npos) continue;
    std::vector<std::string> types = parameters_in(demangled(binary.code.c_str() + at));
    if (types.size() == kernel.parameter_bytes.size()) kernel.parameter_types = std::move(types);
  }
}

}  // namespace ksweep::worker
