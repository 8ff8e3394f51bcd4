#pragma once

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Follows the lines, in lower case, by which a log or script turns TF32 on or off. The calls after
/// them do not show the mode, and must be left untuned since the `gemm` family has no TF32.
class Tf32Tracker {
 public:
  enum Cause : unsigned char { math_mode = 1, script_variable = 2, own_variable = 4 };

  /// Takes a line that holds no call.
  void observe(std::string_view line);
  /// The causes, as bits, for which a call of this library may run in TF32. `prefix` is the text
  /// before the call on its line.
  [[nodiscard]] unsigned causes(std::string_view library, std::string_view prefix) const;
  /// Leaves the f32 problems untuned where a cause applies. `is_command` says whether the record is
  /// a command line, which a person may have written.
  static void apply(unsigned causes, bool is_command, LineContent& content);

 private:
  bool math_mode_ = false;  ///< As the last `rocblas_set_math_mode` of a trace left it.
  bool variable_ = false;   ///< As the last variable such as HIPBLASLT_ALLOW_TF32 left it.
};

}  // namespace ksweep::interop
