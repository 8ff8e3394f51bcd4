#pragma once

// The payload of a journal entry in version 2: the MessagePack array [kind, struct].
//
// A struct is a map from tags to values. A reader skips the kinds and tags that it does not know,
// and leaves a member at its default if its tag is missing, so entries can gain and lose members
// without a new version. A status is its name, and timings are binary data: little-endian floats.

#include <algorithm>
#include <array>
#include <bit>
#include <msgpack.hpp>

#include "results/journal/journal.hpp"

namespace ksweep {

/// A buffer of MessagePack, with the encodings of the values that are no maps or arrays.
struct PackedBytes {
  msgpack::sbuffer buffer{1024};
  msgpack::packer<msgpack::sbuffer> packer{buffer};

  void put(const auto& value) { packer.pack(value); }
  /// Since version 4.1.2 the library packs 2.0 as the integer 2, which is another parameter value.
  void put(double value) {
    auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    std::ranges::reverse(bytes);
    buffer.write("\xcb", 1);
    buffer.write(bytes.data(), bytes.size());
  }
  void put(const std::vector<float>& samples) {
    const auto size = static_cast<std::uint32_t>(samples.size() * sizeof(float));
    packer.pack_bin(size);
    if (size > 0) packer.pack_bin_body(reinterpret_cast<const char*>(samples.data()), size);
  }
  [[nodiscard]] std::string str() const { return {buffer.data(), buffer.size()}; }
};

std::string encode_entry(const JournalEntry& entry);
/// Gives nothing for an entry of an unknown kind. Throws if the payload is malformed.
std::optional<JournalEntry> decode_entry(std::string_view payload);

/// Translates the payload of a version 1 entry into version 2.
std::string upgrade_version1_entry(std::string_view payload);

}  // namespace ksweep
