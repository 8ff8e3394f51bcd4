#include "common/family/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kDataIdPrefix = "data-xxh3-";
constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  ArrayLayout array{};
  std::size_t length = 0;  ///< Of all that precedes the elements.
  std::size_t item_bytes = 0;
  std::size_t byte_order_at = 0;
  std::optional<std::size_t> fortran_order_at{};  ///< Where the header says `True`.
};

std::vector<std::int64_t> parse_sides(std::string_view text, char separator) {
  std::vector<std::int64_t> sides;
  for (std::string_view side : split(text, separator)) {
    side = trim(side.substr(0, side.find('L')));  // Python 2 wrote `3L`.
    if (side.empty()) continue;
    sides.push_back(parse_integer(side).value_or(-1));
    if (sides.back() < 0) fail("its shape is damaged");
  }
  return sides;
}

NpyHeader read_npy_header(std::string_view content) {
  static const Regex descr(R"(['"]descr['"]\s*:\s*(?:['"]([^'"]*)|\[))");
  static const Regex plain_type("^[<>|=][biufcV](?:1|2|4|8|16)$");
  static const Regex order(R"(['"]fortran_order['"]\s*:\s*(True|False))");
  static const Regex shape(R"(['"]shape['"]\s*:\s*\(([^)]*)\))");
  constexpr std::size_t kLengthAt = 8;
  if (content.size() < kLengthAt + 4) fail("it is cut short");
  const std::size_t length_bytes = content[kNpyMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &content[kLengthAt], length_bytes);
  NpyHeader header{.length = kLengthAt + length_bytes + length};
  const std::string_view text = content.substr(kLengthAt + length_bytes, length);
  const auto type = descr.find(text);
  const auto fortran = order.find(text);
  const auto sides = shape.find(text);
  if (!type || !fortran || !sides) fail("its header is damaged");
  if (type->value.find('O') != std::string_view::npos)
    fail("it holds pickled Python objects; save an array of numbers");
  if (!plain_type.find(type->value)) fail("it holds no plain array of numbers");
  const auto offset_of = [&](std::string_view part) {
    return static_cast<std::size_t>(part.data() - content.data());
  };
  header.array = {std::string(type->value.substr(1)), parse_sides(sides->value, ',')};
  header.item_bytes = static_cast<std::size_t>(parse_integer(type->value.substr(2)).value_or(0));
  header.byte_order_at = offset_of(type->value);
  if (fortran->value == "True") header.fortran_order_at = offset_of(fortran->value);
  auto size = static_cast<double>(header.item_bytes);
  for (const std::int64_t side : header.array.shape) size *= static_cast<double>(side);
  if (static_cast<double>(header.length) + size != static_cast<double>(content.size()))
    fail("its size does not fit its shape; it is cut short, or has more than one array");
  return header;
}

/// In Fortran order, the first index runs fastest.
void to_c_order(const NpyHeader& header, std::string& content) {
  const std::string old = content.substr(header.length);
  const std::vector<std::int64_t>& shape = header.array.shape;
  for (std::int64_t from = 0; from < header.array.elements(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t side : shape) {
      to = (to * side) + (rest % side);
      rest /= side;
    }
    old.copy(&content[header.length + (static_cast<std::size_t>(to) * header.item_bytes)],
             header.item_bytes, static_cast<std::size_t>(from) * header.item_bytes);
  }
}

}  // namespace

std::int64_t ArrayLayout::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

std::string numpy_type(ElementType type, bool complex) {
  const TypeInfo& facts = type_info(type);
  if (complex) return fmt::format("c{}", 2 * facts.bytes);
  if (type == ElementType::boolean) return "b1";
  const bool lacking = type == ElementType::bf16 || (facts.is_real() && facts.bytes == 1);
  return fmt::format("{}{}", lacking ? 'V' : facts.name.front(), facts.bytes);
}

std::string describe_numpy_type(const std::string& code) {
  const std::int64_t bits = 8 * parse_integer(code.substr(1)).value_or(0);
  switch (code.front()) {
    case 'b': return "bool";
    case 'i': return fmt::format("int{}", bits);
    case 'u': return fmt::format("uint{}", bits);
    case 'f': return fmt::format("float{}", bits);
    case 'c': return fmt::format("complex{}", bits);
    default: return fmt::format("raw bits, as uint{}", bits);
  }
}

void normalise_npy(std::string& content) {
  if (!content.starts_with(kNpyMagic)) return;
  const NpyHeader header = read_npy_header(content);
  if (content[header.byte_order_at] == '>') {
    content[header.byte_order_at] = '<';
    const std::size_t part = header.item_bytes / (header.array.type.starts_with('c') ? 2 : 1);
    for (std::size_t at = header.length; part > 1 && at < content.size(); at += part)
      std::reverse(&content[at], &content[at + part]);
  }
  if (!header.fortran_order_at) return;
  to_c_order(header, content);
  // The header is padded with spaces, one of which makes room for the longer word.
  const std::size_t padding = content.rfind(' ', header.length - 1);
  if (padding == std::string::npos || padding < *header.fortran_order_at)
    fail("its header is damaged");
  content.erase(padding, 1).replace(*header.fortran_order_at, 4, "False");
}

std::string data_id_of(std::string_view content) {
  std::string id =
      fmt::format("{}{}-{}", kDataIdPrefix, to_hex(hash_bytes(content)), content.size());
  if (!content.starts_with(kNpyMagic)) return id;
  const ArrayLayout array = read_npy_header(content).array;
  return fmt::format("{}-{}-{}", id, array.type, fmt::join(array.shape, "x"));
}

bool is_data_id(std::string_view text) { return text.starts_with(kDataIdPrefix); }

DataDescription describe_data(std::string_view id) {
  const auto parts = split(id.substr(kDataIdPrefix.size()), '-');
  DataDescription data{parse_integer(parts.size() > 1 ? parts[1] : "").value_or(0), {}};
  if (parts.size() > 3) data.array = {std::string(parts[2]), parse_sides(parts[3], 'x')};
  return data;
}

}  // namespace ksweep
