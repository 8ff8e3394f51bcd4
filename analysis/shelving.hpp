#pragma once

// Making kernel libraries from results, and from one another.

#include "analysis/tuning.hpp"
#include "common/library/selector.hpp"

namespace ksweep {

/// The device's winners, and the binaries that they need, whose code is still to be filled in.
/// `left_out` learns of the problems that cannot be in a library.
Shelf shelve(const Results& results, const Tuning::Device& device,
             std::vector<std::string>& left_out);

/// Of entries for one problem the faster stays, and the first if they are equal. One goes if
/// another shelf records that the same code failed there.
Shelf merge_shelves(std::span<const Shelf* const> shelves);

/// Up to `count` problems that lie between those of the shelf, with the kernels that serve them.
std::vector<Selection> shapes_between(const Shelf& shelf, Selector& selector, std::size_t count);

}  // namespace ksweep
