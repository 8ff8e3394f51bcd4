#pragma once

// The logs of rocBLAS, hipBLASLt and cuBLASLt. Each reader takes one record in lower case, and
// throws if it is torn.

#include <functional>

#include "interop/blas/blas_call.hpp"
#include "interop/problems/call_counter.hpp"
#include "interop/problems/log_line.hpp"
#include "interop/problems/problem_list.hpp"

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

// The YAML files that rocblas-bench and hipblaslt-bench take with --yaml, and profile logs that a
// YAML tool has saved again in block style.

/// Takes one call: the place of its test, and a function that reads the call or throws.
using TakeYamlCall = std::function<void(const FileLine&, const std::function<LineContent()>&)>;
/// Expands the file's tests into calls. Throws if the text is not valid YAML.
void read_bench_yaml(const NamedText& file, const TakeYamlCall& take);

/// Whether a YAML file could contain this line.
bool may_be_yaml(std::string_view line);
/// Whether the line proves that its file is such YAML, and so cannot be read line by line.
bool marks_bench_yaml(std::string_view line);

/// Follows the lines, in lower case, by which a log or script turns TF32 on or off. The calls after
/// them do not show the mode.
class Tf32Tracker {
 public:
  enum Cause : unsigned char { math_mode = 1, script_variable = 2, own_variable = 4 };

  /// Takes a line that holds no call.
  void observe(std::string_view line);
  /// The causes, as bits, for which a call of this library may run in TF32. `prefix` is the text
  /// before the call on its line.
  [[nodiscard]] unsigned causes(std::string_view library, std::string_view prefix) const;
  /// Makes the record's f32 problems TF32 where that is certain, and leaves them untuned where it
  /// is only possible. `is_command` says whether the record is a command line, which a person may
  /// have written.
  static void apply(unsigned causes, std::string_view record, bool is_command,
                    LineContent& content);

 private:
  bool math_mode_ = false;  ///< As the last `rocblas_set_math_mode` of a trace left it.
  bool variable_ = false;   ///< As the last variable such as HIPBLASLT_ALLOW_TF32 left it.
};

}  // namespace ksweep::interop
