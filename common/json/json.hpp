#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "common/family/trial.hpp"

namespace ksweep {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);
Json to_json(std::span<const std::string> names, const Point& point);
/// A list or an object becomes its text.
Value from_json(const Json& json);

/// Bytes that are no UTF-8 are replaced. A negative indent gives one line.
std::string json_text(const Json& json, int indent = 2);

/// Python writes NaN and Infinity, which JSON lacks; they become null. Throws on nesting that would
/// overflow the stack.
std::string standard_json(std::string_view text, const std::string& name);
/// Throws an Error that gives the file, line and cause.
Json parse_json(std::string_view text, const std::string& name);

}  // namespace ksweep
