#include "common/family/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "common/family/family.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

constexpr std::array<std::string_view, kStatusCount> kStatusNames{
    "pass",  "built",   "invalid", "too_large", "build_error",
    "crash", "timeout", "wrong",   "unchecked"};

void put_canonical(wire::Writer& writer, const Value& value) {
  if (value.is_whole()) {
    writer.put(Value(value.integer()));
  } else {
    writer.put(value);
  }
}

}  // namespace

Trial make_trial(const Family& family, Point problem, Point config) {
  wire::Writer writer;
  writer.put(family.name);
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    writer.put(family.parameters[i].name);
    put_canonical(writer, i < problem.size() ? problem[i] : config[i - problem.size()]);
  }
  return {hash_bytes(writer.take()), std::move(problem), std::move(config)};
}

std::uint64_t hash_point(const Point& point) {
  wire::Writer writer;
  for (const Value& value : point) put_canonical(writer, value);
  return hash_bytes(writer.take());
}

std::string describe(std::span<const std::string> names, const Point& point) {
  std::vector<std::string> parts;
  parts.reserve(point.size());
  for (std::size_t i = 0; i < point.size(); ++i) parts.push_back(names[i] + "=" + point[i].str());
  return join(parts, " ");
}

std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

Status parse_status(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end())
    fail("unknown status '{}'; there are {}", name, fmt::join(kStatusNames, ", "));
  return static_cast<Status>(found - kStatusNames.begin());
}

}  // namespace ksweep
