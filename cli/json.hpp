#pragma once

#include <fmt/format.h>

#include "common/json/json.hpp"

namespace ksweep::cli {

inline void print_json(const Json& json) { fmt::print("{}\n", json_text(json)); }

}  // namespace ksweep::cli
