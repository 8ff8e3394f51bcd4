#pragma once

// Making kernel libraries from results, and from one another.

#include "analysis/tuning.hpp"
#include "kernel_library/selector.hpp"

namespace ksweep {

/// The device's winners, and the binaries that they need, whose code is still to be filled in.
/// `left_out` learns of the problems that cannot be in a library.
DeviceLibrary library_from_results(const Results& results, const TuneSummary::Device& device,
                                   std::vector<std::string>& left_out);

/// Of entries for one problem the faster stays, and the first if they are equal. One goes if
/// another shelf records that the same code failed there.
DeviceLibrary merge_device_libraries(std::span<const DeviceLibrary* const> libraries);

/// Up to `count` problems that lie between those of the shelf, with the kernels that serve them.
std::vector<Selection> shapes_between(const DeviceLibrary& library, Selector& selector,
                                      std::size_t count);

}  // namespace ksweep
