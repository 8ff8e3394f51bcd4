#include "common/device/toolchain.hpp"

#include <fmt/format.h>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kHeaderLine = "\nheader of ";
constexpr std::string_view kLibraryLine = "\nlibrary of ";

}  // namespace

std::string header_line(std::string_view family, const Header& header) {
  return fmt::format("{}{}: {} {}", kHeaderLine, family, header.name, to_hex(header.hash));
}

std::string library_line(std::string_view family, std::string_view version) {
  return fmt::format("{}{}: {}", kLibraryLine, family, version);
}

std::string_view compiler_of(std::string_view toolchain) {
  return toolchain.substr(0, std::min(toolchain.find(kHeaderLine), toolchain.find(kLibraryLine)));
}

std::optional<std::string> library_version_of(std::string_view family, std::string_view toolchain) {
  const std::string start = library_line(family, "");
  const std::size_t at = toolchain.find(start);
  if (at == std::string_view::npos) return std::nullopt;
  toolchain.remove_prefix(at + start.size());
  return std::string(toolchain.substr(0, toolchain.find('\n')));
}

std::vector<Header> headers_of(std::string_view family, std::string_view toolchain) {
  const std::string start = fmt::format("{}{}: ", kHeaderLine.substr(1), family);
  std::vector<Header> headers;
  for (std::string_view line : split(toolchain, '\n')) {
    if (!line.starts_with(start)) continue;
    line.remove_prefix(start.size());
    const std::size_t gap = line.rfind(' ');
    headers.push_back(
        {std::string(line.substr(0, gap)), from_hex(line.substr(gap + 1)).value_or(0)});
  }
  return headers;
}

}  // namespace ksweep
