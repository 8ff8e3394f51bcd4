#pragma once

#include <functional>

#include "common/support/files.hpp"

namespace ksweep::interop {

/// Passes a file's bytes to `take` piece by piece, decompressed if the file is gzipped. Returns
/// false if a gzipped file is truncated.
bool read_pieces(const Path& path, const std::function<void(std::string_view)>& take);

}  // namespace ksweep::interop
