#pragma once

// Access to the members of other tools' JSON objects, in which null means absent.

#include "common/json/json.hpp"
#include "common/support/error.hpp"

namespace ksweep::interop {

inline bool has(const Json& object, const std::string& key) {
  return object.contains(key) && !object[key].is_null();
}

inline const Json& required(const Json& object, const std::string& key) {
  if (!has(object, key)) fail("'{}' is missing", key);
  return object[key];
}

/// The member as text, even if it is a number or a list.
inline std::string text_at(const Json& object, const std::string& key,
                           const std::string& otherwise = {}) {
  return has(object, key) ? from_json(object[key]).str() : otherwise;
}

inline std::string required_text(const Json& object, const std::string& key) {
  return from_json(required(object, key)).str();
}

/// The member as a list. A single value gives a list of one, and a missing one an empty list.
inline Json list_at(const Json& object, const std::string& key) {
  if (!has(object, key)) return Json::array();
  return object[key].is_array() ? object[key] : Json::array({object[key]});
}

}  // namespace ksweep::interop
