#pragma once

#include "interop/problems/log_line.hpp"
#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Rows of PyTorch's TunableOp files, such as `GemmTunableOp_Half_TN,tn_64_32_16_ld_16_16_64,...`.
std::size_t find_tunable_op(KeywordMatch match);
LineContent read_tunable_op(std::string_view record);

/// The `Validator` rows at the top of such a file, which give only versions.
inline std::size_t find_validator(KeywordMatch match) {
  return match.before.size() <= 1 ? 0 : std::string_view::npos;
}
inline LineContent read_validator(std::string_view /*record*/) { return {}; }

}  // namespace ksweep::interop
