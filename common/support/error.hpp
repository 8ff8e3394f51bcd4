#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace ksweep {

/// Thrown when the tool cannot continue, because of bad input or a broken set-up. The user sees its
/// text unchanged. A failed trial is a value (`Status`), never an Error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ksweep
