#include "common/model/toolchain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kHeaderLine = "\nheader of ";

}  // namespace

std::string header_line(std::string_view family, std::string_view header, std::uint64_t hash) {
  return fmt::format("{}{}: {} {}", kHeaderLine, family, header, to_hex(hash));
}

std::string_view compiler_of(std::string_view toolchain) {
  return toolchain.substr(0, toolchain.find(kHeaderLine));
}

std::string_view headers_of(std::string_view toolchain) {
  return toolchain.substr(compiler_of(toolchain).size());
}

std::string toolchain_for(std::string_view family, std::string_view toolchain) {
  const std::string start = fmt::format("{}{}: ", kHeaderLine.substr(1), family);
  std::string own(compiler_of(toolchain));
  for (const std::string_view line : split(headers_of(toolchain), '\n')) {
    if (line.starts_with(start)) own.append("\n").append(line);
  }
  return own;
}

std::optional<std::string> changed_header(std::string_view before, std::string_view now) {
  for (const auto& [one, other] : {std::pair(before, now), std::pair(now, before)}) {
    const auto others = split(headers_of(other), '\n');
    for (const std::string_view line : split(headers_of(one), '\n')) {
      if (line.empty() || std::ranges::count(others, line) > 0) continue;
      const std::size_t name = line.find(": ") + 2;
      return std::string(line.substr(name, line.rfind(' ') - name));
    }
  }
  return std::nullopt;
}

std::string describe_toolchain_change(std::string_view before, std::string_view now) {
  if (compiler_of(before) != compiler_of(now))
    return fmt::format("the compiler was '{}' and is now '{}'", compiler_of(before),
                       compiler_of(now));
  return fmt::format("the header {}, or one that it includes, has changed",
                     changed_header(before, now).value_or(""));
}

}  // namespace ksweep
