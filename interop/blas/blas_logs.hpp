#pragma once

// The logs of rocBLAS, hipBLASLt and cuBLASLt. Each reader takes one record in lower case, and
// throws if it is torn.

#include "interop/blas/blas_call.hpp"
#include "interop/problems/log_line.hpp"

namespace ksweep::interop {

/// Command lines of rocblas-bench and hipblaslt-bench, as the libraries log them.
std::size_t find_bench_command(KeywordMatch match);
LineContent read_rocblas_bench(std::string_view record);
LineContent read_hipblaslt_bench(std::string_view record);
/// The flags of rocblas-bench without its name, which a script may keep in a variable.
bool is_bare_bench_line(std::string_view line);
LineContent read_bare_bench_line(std::string_view line);

/// Entries of a profile log, which are YAML flow maps. hipBLASLt's extended one names the kernel.
std::size_t find_profile(KeywordMatch match);
std::size_t find_gemm_profile(KeywordMatch match);
std::size_t find_matmul_profile(KeywordMatch match);
std::size_t find_extended_profile(KeywordMatch match);
LineContent read_blas_profile(std::string_view record);
/// Sets the fields of a flow map of plain values, such as `{m: 6, n: 5}`. A YAML parser would be
/// several times slower, and a log has millions of these.
void set_flow_map(BlasCall& call, std::string_view map, char separator);

std::size_t find_rocblas_trace(KeywordMatch match);
LineContent read_rocblas_trace(std::string_view record);

/// The `[Trace]` lines of cuBLASLt and hipBLASLt.
std::size_t find_blaslt_trace(KeywordMatch match);
LineContent read_blaslt_trace(std::string_view record);

}  // namespace ksweep::interop
