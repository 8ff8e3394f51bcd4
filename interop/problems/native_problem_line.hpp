#pragma once

// ksweep's own problem lines, in a built-in family's words: `gemm type=f16 m=64 n=64 k=8 calls=3`.

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

bool is_own_line(std::string_view line);
LineContent read_own_line(std::string_view line);
/// Without its calls.
std::string problem_words(const ListedProblem& problem);
std::string own_line(const ListedProblem& problem);

/// `gemm`, `attention` or `conv`, loaded once; null for any other name.
const Family* listed_family(std::string_view name);
/// From the names of parameters, or `calls`, with texts such as `True`, `1.0` or `FP16`. With
/// a reason in `why_untuned`, the calls are only counted.
LineContent read_named_values(const Family& family, const std::vector<NamedText>& given,
                              std::string why_untuned = {});
/// Of all its calls, with the family's first value for what it leaves out.
double flops_of(const ListedProblem& problem);

}  // namespace ksweep::interop
