#pragma once

// The logs of BLAS libraries. Each reader takes one record, in lower case, and throws if it is
// torn.

#include "common/formats/problem_list.hpp"

namespace ksweep {

LineContent read_rocblas_bench(std::string_view record);
LineContent read_hipblaslt_bench(std::string_view record);
/// A YAML flow map of rocBLAS or hipBLASLt.
LineContent read_blas_profile(std::string_view record);
LineContent read_rocblas_trace(std::string_view record);
LineContent read_tunable_op(std::string_view record);

}  // namespace ksweep
