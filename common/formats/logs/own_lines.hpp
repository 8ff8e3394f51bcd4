#pragma once

// ksweep's own problem lines, in a built-in family's words: `gemm type=f16 m=64 n=64 k=8 calls=3`.

#include "common/formats/problem_list.hpp"

namespace ksweep {

bool is_own_line(std::string_view line);
LineContent read_own_line(std::string_view line);
std::string own_line(const ListedProblem& problem);

/// `gemm`, `attention` or `conv`, loaded once; null for any other name.
const Family* listed_family(std::string_view name);
/// From the text of a cell, as in `True`, `1.0` or `F16`.
NamedValue read_value(const Family& family, std::string_view name, std::string_view text);
/// From a count of calls, which is at least 1.
std::uint64_t read_calls(std::string_view text);

}  // namespace ksweep
