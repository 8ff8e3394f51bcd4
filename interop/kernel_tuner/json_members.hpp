#pragma once

// The members of other tools' objects, in which null stands for absent.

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

/// A number or a list becomes its text.
inline std::string text_at(const Json& object, const std::string& key,
                           const std::string& otherwise = {}) {
  return has(object, key) ? from_json(object[key]).str() : otherwise;
}

inline std::string required_text(const Json& object, const std::string& key) {
  return from_json(required(object, key)).str();
}

/// Anything but a list stands for a list of one.
inline Json list_at(const Json& object, const std::string& key) {
  if (!has(object, key)) return Json::array();
  return object[key].is_array() ? object[key] : Json::array({object[key]});
}

}  // namespace ksweep::interop
