#pragma once

// In device memory a buffer is guarded: it has a guard band, then its elements with any gaps, and a
// second guard band right after its last element. Writes out of bounds land in the bands.

#include <cstddef>
#include <string>

#include "common/plan/plan.hpp"
#include "rank_worker/executor/check_arguments.hpp"

namespace ksweep::worker {

inline constexpr std::int64_t kGuardBytes = 16384;

std::size_t guarded_bytes(const Buffer& buffer);
/// The sum over the program's buffers that are present.
std::size_t guarded_bytes(const Program& program);
/// The check kernels go through guarded buffers in words of this size.
inline constexpr std::int64_t kWordBytes = 16;
inline char* data_of(char* guarded) { return guarded + kGuardBytes; }

/// Axes that continue one another are merged, so a dense buffer has one and needs no division.
device::View view_of(const Buffer& buffer);
device::GuardLayout guard_layout(const Buffer& buffer, bool whole);
/// Whether there is memory between its first and last element that it may not own.
bool has_gaps(const Buffer& buffer);

/// The offset of the element with this index, where indices follow the order in memory.
std::int64_t offset_of(const Buffer& buffer, std::int64_t index);
/// `C[0, 3, 5]` for the element at this offset from the first, or else `C + 77`.
std::string element_name(const Buffer& buffer, std::int64_t offset);
/// Prints an element's bits as a number.
std::string format_element(ElementType type, std::uint64_t bits);

}  // namespace ksweep::worker
