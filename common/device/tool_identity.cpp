#include "common/device/tool_identity.hpp"

#include <fmt/format.h>

#include <map>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kUses = "uses ";
/// Repeated hashing keeps a variable's hash from being inverted, and makes guessing its value slow.
constexpr int kRounds = 100'000;

/// The hash of each file and variable of a toolchain, by name.
std::map<std::string_view, std::string_view> hashes_in(std::string_view toolchain) {
  std::map<std::string_view, std::string_view> hashes;
  for (std::string_view line : split(toolchain, '\n')) {
    if (!line.starts_with(kUses)) continue;
    line.remove_prefix(kUses.size());
    hashes[line.substr(0, line.rfind(' '))] = line.substr(line.rfind(' ') + 1);
  }
  return hashes;
}

bool is_variable(std::string_view name) { return name.starts_with("{$"); }

}  // namespace

std::string file_line(std::string_view name, std::uint64_t hash) {
  return fmt::format("\n{}{} {}", kUses, name, to_hex(hash));
}

std::string variable_line(std::string_view name, std::string_view value, std::uint64_t salt) {
  std::string state = fmt::format("{}{}={}", to_hex(salt), name, value);
  std::uint64_t hash = 0;
  for (int round = 0; round < kRounds; ++round) {
    hash = hash_bytes(state);
    for (std::size_t i = 0; i < sizeof hash; ++i) state[i] = static_cast<char>(hash >> (8 * i));
  }
  return fmt::format("\n{}{{${}}} {}:{}", kUses, name, to_hex(salt), to_hex(hash));
}

std::optional<std::uint64_t> salt_of(std::string_view toolchain) {
  for (const auto& [name, hash] : hashes_in(toolchain)) {
    if (is_variable(name)) return from_hex(hash.substr(0, hash.find(':')));
  }
  return std::nullopt;
}

std::optional<std::string> describe_tool_change(std::string_view before, std::string_view now) {
  const auto old_hashes = hashes_in(before);
  const auto new_hashes = hashes_in(now);
  if (before.find(kHashesFollow) == std::string_view::npos &&
      now.find(kHashesFollow) != std::string_view::npos)
    return "a program that a step starts has changed";
  std::optional<std::string> changed;
  int best_rank = 0;
  for (const auto& [one, other] :
       {std::pair(&old_hashes, &new_hashes), std::pair(&new_hashes, &old_hashes)}) {
    for (const auto& [name, hash] : *one) {
      if (other->contains(name) && other->at(name) == hash) continue;
      // Name the likeliest cause: a variable, which may give a path, then an edited file, and last
      // the files that were only added or dropped.
      const int rank = is_variable(name) ? 3 : other->contains(name) ? 2 : 1;
      if (rank <= best_rank) continue;
      best_rank = rank;
      changed = fmt::format("{} has changed", name);
    }
  }
  return changed;
}

}  // namespace ksweep
