#pragma once

// Making kernel libraries from results, and from one another.

#include "analysis/tuning.hpp"
#include "kernel_library/selector.hpp"

namespace ksweep {

/// Collects the device's winners and lists the binaries that they need; the caller adds the code.
/// For each problem that cannot be in a library, a reason is added to `left_out`.
DeviceLibrary library_from_results(const Results& results, const TuneSummary::Device& device,
                                   std::vector<std::string>& left_out);

/// Of several entries for one problem, the fastest stays, or the first if they are equal. An entry
/// is dropped if another library records that the same code failed on its problem.
DeviceLibrary merge_device_libraries(std::span<const DeviceLibrary* const> libraries);

/// Makes up to `count` problems that lie between the library's own, and selects a kernel for each.
std::vector<Selection> shapes_between(const DeviceLibrary& library, Selector& selector,
                                      std::size_t count);

}  // namespace ksweep
