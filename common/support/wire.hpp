#pragma once

// The compact encoding of messages between processes, of cached binaries and of records in memory.
//
// Integers and enums are LEB128 (zigzag if signed), floating-point numbers are their little-endian
// bytes, a string or container is a count and its items, a variant is an index and its value, and
// a struct is whatever its `static auto fields(auto&)` ties, in order. Nothing is tagged, so both
// sides must be the same build. The rules for numbers, strings and variants must never change:
// trial ids are hashes of encoded parameters, and version 1 journals are written in them.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "common/support/error.hpp"

namespace ksweep::wire {

static_assert(std::endian::native == std::endian::little);

class Writer {
 public:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      put_count(static_cast<std::uint64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      append(&value, sizeof(T));
    } else if constexpr (std::is_signed_v<T>) {
      const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
      put_count(value < 0 ? ~(bits << 1U) : bits << 1U);
    } else if constexpr (std::is_unsigned_v<T>) {
      put_count(value);
    } else if constexpr (!std::is_empty_v<T>) {
      std::apply([this](const auto&... field) { (this->put(field), ...); }, T::fields(value));
    }
  }
  void put(const std::string& text) {
    put_count(text.size());
    append(text.data(), text.size());
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put_count(items.size());
    for (const T& item : items) put(item);
  }
  /// Timings are most of a record, and lie close together. So they are stored as the lowest of
  /// their bit patterns and each one's distance from that, in as few bytes as the largest needs.
  void put(const std::vector<float>& items) {
    put_count(items.size());
    if (items.empty()) return;
    const auto bits = [](float item) { return std::bit_cast<std::uint32_t>(item); };
    const auto [lowest, highest] = std::ranges::minmax(items, {}, bits);
    const std::size_t width = (std::bit_width((bits(highest) - bits(lowest)) | 1U) + 7U) / 8;
    put_count(bits(lowest));
    put_count(width);
    room((items.size() * width) + sizeof(float));
    for (const float item : items) {
      const std::uint32_t distance = bits(item) - bits(lowest);
      std::memcpy(&bytes_[std::exchange(used_, used_ + width)], &distance, sizeof distance);
    }
  }
  template <class T, std::size_t N>
  void put(const std::array<T, N>& items) {
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::shared_ptr<const T>& value) {
    put(*value);
  }
  template <class... T>
  void put(const std::variant<T...>& value) {
    put_count(value.index());
    std::visit([this](const auto& held) { this->put(held); }, value);
  }

  std::string take() {
    bytes_.resize(std::exchange(used_, 0));
    return std::move(bytes_);
  }

 private:
  [[gnu::always_inline]] void put_count(std::uint64_t value) {
    char* next = room(10);
    for (; value >= 0x80; value >>= 7U) *next++ = static_cast<char>(value | 0x80U);
    *next++ = static_cast<char>(value);
    used_ = static_cast<std::size_t>(next - bytes_.data());
  }
  void append(const void* from, std::size_t count) {
    std::copy_n(static_cast<const char*>(from), count, room(count));
    used_ += count;
  }
  /// Makes room for `count` more bytes, and says where they go.
  char* room(std::size_t count) {
    if (used_ + count > bytes_.size()) grow(count);
    return bytes_.data() + used_;
  }
  [[gnu::noinline]] void grow(std::size_t count) {
    constexpr std::size_t kInitialBytes = 400;  // Enough for most records.
    bytes_.resize(std::max({used_ + count, 2 * used_, kInitialBytes}));
  }

  std::string bytes_;
  std::size_t used_ = 0;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  void get(T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      const std::string_view bytes = take(sizeof(T));
      std::memcpy(&value, bytes.data(), bytes.size());
    } else if constexpr (std::is_signed_v<T>) {
      const std::uint64_t bits = get_count();
      value = static_cast<T>((bits & 1U) != 0 ? ~(bits >> 1U) : bits >> 1U);
    } else if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
      value = static_cast<T>(get_count());
    } else if constexpr (!std::is_empty_v<T>) {
      std::apply([this](auto&... field) { (this->get(field), ...); }, T::fields(value));
    }
  }
  void get(std::string& text) { text = take(get_count()); }
  template <class T>
  void get(std::vector<T>& items) {
    const std::uint64_t count = get_count();
    if (count > rest_.size()) damaged();
    items.resize(count);
    if constexpr (std::is_same_v<T, float>) {
      if (count > 0) get_timings(items);
    } else {
      for (T& item : items) get(item);
    }
  }
  template <class T, std::size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (get_count() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::shared_ptr<const T>& value) {
    auto fresh = std::make_shared<T>();
    get(*fresh);
    value = std::move(fresh);
  }
  template <class... T>
  void get(std::variant<T...>& value) {
    const std::uint64_t wanted = get_count();
    std::uint64_t index = 0;
    if (!((index++ == wanted && (get(value.template emplace<T>()), true)) || ...)) damaged();
  }

  void expect_end() const {
    if (!rest_.empty()) damaged();
  }

 private:
  [[noreturn, gnu::noinline]] static void damaged() {
    throw Error("a message or stored entry is damaged");
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged();
    const std::string_view front = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return front;
  }
  void get_timings(std::vector<float>& items) {
    const auto lowest = static_cast<std::uint32_t>(get_count());
    const std::uint64_t width = get_count();
    if (width > sizeof(float)) damaged();
    for (float& item : items) {
      std::uint32_t distance = 0;
      unsigned shift = 0;
      for (const char byte : take(width))
        distance |= std::uint32_t{static_cast<unsigned char>(byte)}
                    << std::exchange(shift, shift + 8);
      item = std::bit_cast<float>(lowest + distance);
    }
  }
  [[gnu::always_inline]] std::uint64_t get_count() {
    if (rest_.empty() || static_cast<unsigned char>(rest_.front()) >= 0x80) return get_long_count();
    return static_cast<unsigned char>(take(1).front());
  }
  std::uint64_t get_long_count() {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < rest_.size() && i < 10; ++i) {
      const std::uint64_t byte = static_cast<unsigned char>(rest_[i]);
      value |= (byte & 0x7fU) << (7 * i);
      if (byte >= 0x80) continue;
      rest_.remove_prefix(i + 1);
      return value;
    }
    damaged();
  }

  std::string_view rest_;
};

template <class... T>
std::string encode(const T&... values) {
  Writer writer;
  (writer.put(values), ...);
  return writer.take();
}

template <class T>
T decode(std::string_view bytes) {
  Reader reader(bytes);
  T value{};
  reader.get(value);
  reader.expect_end();
  return value;
}

}  // namespace ksweep::wire
