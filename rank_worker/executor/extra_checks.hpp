#pragma once

// The checks that go beyond comparing one execution with the reference; docs/checking.md gives
// their reasons. Each `make_` function fills one member of `ProblemData`, once for each problem.
// Each `find_` function describes the fault that it finds, if any.

#include "rank_worker/executor/check.hpp"
#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Makes a second draw of the inputs, on which a kernel cannot pass by keeping or remembering its
/// first answer.
void make_other_inputs(Reference& reference, ProblemData& data);

/// Makes a set in which the integer inputs without an `init` use as many bits as the reference can
/// take. An input that may hold indices keeps its small values.
void make_wide_inputs(Reference& reference, ProblemData& data);

/// Looks at outputs that are within their tolerance for tiny elements that are wholly wrong.
std::optional<std::string> find_wrong_small_elements(const WorkingBuffers& working,
                                                     const InputSet& inputs);

/// Runs the kernel on its working buffers with these inputs, and waits for it.
using RunKernel = std::function<void(const InputSet&)>;

/// Makes sets of coarse inputs, if a tolerance may hide a term of a sum.
void make_coarse_inputs(Reference& reference, ProblemData& data);
std::optional<std::string> find_wrong_term(Reference& reference, const WorkingBuffers& working,
                                           const RunKernel& run_kernel, ProblemData& data);

/// Makes a coarse set in which only the last element of the largest input stands out, and one in
/// which none does. The term that kernels drop most often is the last, and the output's type may
/// be too narrow to show it beside all the others.
void make_last_term_inputs(Reference& reference, ProblemData& data);
std::optional<std::string> find_wrong_last_term(Reference& reference, const WorkingBuffers& working,
                                                const RunKernel& run_kernel,
                                                const ProblemData& data);

// A probe runs the reference on slightly or wholly different inputs, to learn how much error each
// element of its outputs may have.

/// Compares the kernel's outputs with a set. While they come near their tolerance, probes widen it.
/// Probes never narrow it and their number is limited, so the verdict does not depend on how many
/// earlier trials have needed.
Reports compare_with_probes(Reference& reference, const WorkingBuffers& working, InputSet& inputs,
                            bool also_stray_writes);

/// How near other inputs must be to explain a result.
enum class TieDistance : std::uint8_t {
  rounding,  ///< Reals move by two roundings, and only integer outputs are excused.
  summing,   ///< Reals move as far as a sum's errors, and integers by 1.
};

/// Replaces a wrong element by the expected value if the reference also gives the wrong one for
/// nearly the same inputs, as when two values tie for a maximum.
void excuse_ties(Reference& reference, const WorkingBuffers& working, const InputSet& inputs,
                 TieDistance distance);

/// Counts the terms of sums in 16 bits, whose tolerance would be useless with a guessed length.
void measure_reductions(Reference& reference, InputSet& inputs);

}  // namespace ksweep::worker
