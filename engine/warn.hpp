#pragma once

#include <functional>
#include <string_view>

namespace ksweep::engine {

/// Receives a warning as soon as it arises. The engine itself prints nothing.
using Warn = std::function<void(std::string_view message)>;

}  // namespace ksweep::engine
