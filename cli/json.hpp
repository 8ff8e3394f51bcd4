#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <span>

#include "common/model/trial.hpp"

namespace ksweep::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(const Value& value) {
  if (value.is_text()) return value.text();
  if (value.is_bool()) return value.truthy();
  return value.is_integer() ? Json(value.integer()) : Json(value.real());
}

inline Json to_json(std::span<const std::string> names, const Point& point) {
  Json object = Json::object();
  for (std::size_t i = 0; i < point.size(); ++i) object[names[i]] = to_json(point[i]);
  return object;
}

inline void print_json(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace ksweep::cli
