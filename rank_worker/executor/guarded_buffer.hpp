#pragma once

// An image is a buffer as it lies in device memory: a guard band, the buffer with its gaps, and a
// second guard band that starts right after the last element.

#include <cstddef>
#include <string>

#include "common/plan/plan.hpp"
#include "rank_worker/executor/check_arguments.hpp"

namespace ksweep::worker {

inline constexpr std::int64_t kGuardBytes = 16384;

std::size_t guarded_bytes(const Buffer& buffer);
/// Of all its buffers that are present.
std::size_t guarded_bytes(const Program& program);
/// The checking kernels go through images in words of this size.
inline constexpr std::int64_t kWordBytes = 16;
inline char* data_of(char* image) { return image + kGuardBytes; }

/// Axes that continue one another are merged, so a dense buffer has one and needs no division.
device::View view_of(const Buffer& buffer);
device::GuardLayout bands_of(const Buffer& buffer, bool whole);
/// Whether there is memory between its first and last element that it may not own.
bool has_gaps(const Buffer& buffer);

/// The offset of the element with this index, where indices follow the order in memory.
std::int64_t offset_of(const Buffer& buffer, std::int64_t index);
/// `C[0, 3, 5]` for the element at this offset from the first, or else `C + 77`.
std::string element_name(const Buffer& buffer, std::int64_t offset);
/// One element's bytes, as a number.
std::string format_element(ElementType type, std::uint64_t bits);

}  // namespace ksweep::worker
