#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "common/family/trial.hpp"

namespace ksweep {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);
Json to_json(std::span<const std::string> names, const Point& point);
/// Converts a scalar. A list or an object becomes its JSON text.
Value from_json(const Json& json);

/// Serialises JSON, replacing bytes that are not UTF-8. A negative indent gives one line.
std::string json_text(const Json& json, int indent = 2);

/// Prepares text for the parser. Python writes NaN and Infinity, which the parser rejects, so they
/// become null. Throws on deep nesting, which overflows the stack when the parser copies a value.
std::string standard_json(std::string_view text, const std::string& name);
/// Throws an Error that gives the file, line and cause.
Json parse_json(std::string_view text, const std::string& name);

}  // namespace ksweep
