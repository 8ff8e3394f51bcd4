#pragma once

// ksweep's own problem lines, such as `gemm type=f16 m=64 n=64 k=8 calls=3`.

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

bool is_native_line(std::string_view line);
LineContent read_native_line(std::string_view line);
/// The problem's line without its `calls`.
std::string problem_words(const ListedProblem& problem);
std::string native_line(const ListedProblem& problem);

/// The built-in family `gemm`, `attention` or `conv`, loaded once; null for any other name.
const Family* listed_family(std::string_view name);
/// Makes a problem from parameters' names, or `calls`, and texts such as `True`, `1.0` or `FP16`.
/// If `why_untuned` gives a reason, the calls are counted as untuned instead.
LineContent read_named_values(const Family& family, const std::vector<NamedText>& given,
                              std::string why_untuned = {});
/// The operations of all the problem's calls, with the family's first value for what it omits.
double flops_of(const ListedProblem& problem);

}  // namespace ksweep::interop
