#pragma once

// The YAML files that rocblas-bench and hipblaslt-bench take with --yaml, and profile logs that a
// YAML tool has saved again in block style.

#include <functional>

#include "interop/blas/blas_call.hpp"
#include "interop/problems/call_counter.hpp"

namespace ksweep::interop {

/// Gives each call that the file's tests expand to, with the place of its test. Throws if the
/// text is no YAML.
void read_bench_yaml(const NamedText& file,
                     const std::function<void(BlasCall&, const Place&)>& take);

/// Whether a YAML file may have this line.
bool may_be_yaml(std::string_view line);
/// Whether the line shows that its file is such YAML, and cannot be read a line at a time.
bool marks_bench_yaml(std::string_view line);

}  // namespace ksweep::interop
