#pragma once

#include <functional>

#include "common/support/files.hpp"

namespace ksweep {

/// Hands over a file's bytes a piece at a time, and unpacks them if it is gzipped. False if such a
/// file ends too early.
bool read_pieces(const Path& path, const std::function<void(std::string_view)>& take);

}  // namespace ksweep
