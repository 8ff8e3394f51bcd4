#pragma once

// The YAML files that rocblas-bench and hipblaslt-bench take with --yaml, and profile logs that a
// YAML tool has saved again in block style.

#include <functional>

#include "interop/problems/call_counter.hpp"

namespace ksweep::interop {

/// Takes one call: the place of its test, and a function that reads the call or throws.
using TakeYamlCall = std::function<void(const FileLine&, const std::function<LineContent()>&)>;
/// Expands the file's tests into calls. Throws if the text is not valid YAML.
void read_bench_yaml(const NamedText& file, const TakeYamlCall& take);

/// Whether a YAML file could contain this line.
bool may_be_yaml(std::string_view line);
/// Whether the line proves that its file is such YAML, and so cannot be read line by line.
bool marks_bench_yaml(std::string_view line);

}  // namespace ksweep::interop
