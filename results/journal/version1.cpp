// Reads the entries of version 1 journals. They have no tags: members follow each other in the
// encoding of `wire.hpp`. This file holds the order and types that they had, and names none of
// today's structs, so it never needs to change.

#include "common/support/text.hpp"
#include "common/support/wire.hpp"
#include "results/journal/tagged_entry.hpp"

namespace ksweep {
namespace version1 {
namespace {

/// Reads one value of version 1, and writes it as version 2.
using Translate = std::function<void(wire::Reader& in, PackedBytes& out)>;

template <class T>
T next(wire::Reader& in) {
  T value{};
  in.get(value);
  return value;
}

template <class T>
void plain(wire::Reader& in, PackedBytes& out) {
  out.put(next<T>(in));
}

Translate list(Translate item) {
  return [item = std::move(item)](wire::Reader& in, PackedBytes& out) {
    const auto count = next<std::uint32_t>(in);
    out.packer.pack_array(count);
    for (std::uint32_t i = 0; i < count; ++i) item(in, out);
  };
}

/// Each group is the tags of consecutive members of one type, with spaces between them.
Translate map(std::initializer_list<std::pair<std::string_view, Translate>> groups) {
  std::vector<std::pair<std::string_view, Translate>> members;
  for (const auto& [names, translate] : groups) {
    for (const std::string_view tag : words(names)) members.emplace_back(tag, translate);
  }
  return [members](wire::Reader& in, PackedBytes& out) {
    out.packer.pack_map(static_cast<std::uint32_t>(members.size()));
    for (const auto& [tag, translate] : members) {
      out.put(tag);
      translate(in, out);
    }
  };
}

/// Reads the number of a choice.
const auto& choose(wire::Reader& in, const auto& choices) {
  const auto index = next<std::size_t>(in);
  if (index >= choices.size()) fail("an entry holds a value of an unknown kind");
  return choices[index];
}

const Translate kFlag = plain<bool>, kInteger = plain<std::int64_t>, kId = plain<std::uint64_t>,
                kReal = plain<double>, kText = plain<std::string>;

void samples(wire::Reader& in, PackedBytes& out) {
  std::vector<float> values;
  for (auto left = next<std::size_t>(in); left > 0; --left) values.push_back(next<float>(in));
  out.put(values);
}

void parameter(wire::Reader& in, PackedBytes& out) {
  static const std::array kinds{kFlag, kInteger, kReal, kText, list(parameter)};
  choose(in, kinds)(in, out);
}

void status(wire::Reader& in, PackedBytes& out) {
  static const auto names =
      words("pass built invalid too_large build_error crash timeout wrong unchecked");
  out.put(choose(in, names));
}

Translate run() {
  const Translate file = map({{"name text", kText}});
  const Translate family = map({{"name", kText},
                                {"problem_names config_names", list(kText)},
                                {"files", map({{"manifest", file}, {"sources", list(file)}})}});
  const Translate device = map({{"backend name arch address uuid driver", kText},
                                {"compute_capability compute_units wave_size", kInteger},
                                {"max_block_size max_shared_bytes memory_bytes", kInteger},
                                {"cache_bytes clock_khz", kInteger}});
  const Translate worker = map({{"host", kText},
                                {"device", device},
                                {"toolchain", kText},
                                {"compilers", kInteger},
                                {"retired", kText}});
  const Translate excluded = list(map({{"constraint", kText}, {"points", kReal}}));
  return map({{"index", kInteger},
              {"version command started strategy", kText},
              {"seed", kInteger},
              {"mode", kText},
              {"timeout_s build_timeout_s", kReal},
              {"families", list(family)},
              {"inputs", list(file)},
              {"workers", list(worker)},
              {"space_size", map({{"valid", kReal}, {"excluded", excluded}, {"exact", kFlag}})},
              {"elapsed_s", kReal},
              {"complete", kFlag},
              {"retry", kText},
              {"budget_s", kReal}});
}

Translate record() {
  const Translate outcome = map({{"status", status},
                                 {"message", kText},
                                 {"samples_us", samples},
                                 {"max_error error_ratio launch_us", kReal},
                                 {"flaky", kFlag}});
  return map({{"family", kText},
              {"trial", map({{"id", kId}, {"problem config", list(parameter)}})},
              {"outcome", outcome},
              {"time_us spread flops", kReal},
              {"resources", map({{"registers spill_bytes shared_bytes", kInteger}})},
              {"build_s", kReal},
              {"cached", kFlag},
              {"run_s finished_s", kReal},
              {"run rank", kInteger}});
}

std::vector<std::pair<std::string_view, Translate>> entry_kinds() {
  const Translate finalists = list(map({{"id", kId}, {"time_us", kReal}, {"samples_us", samples}}));
  return {{"run", run()},
          {"record", record()},
          {"final", map({{"entries", finalists}, {"finished_s", kReal}, {"run rank", kInteger}})},
          {"started", map({{"id", kId}, {"run rank", kInteger}, {"finalist", kFlag}})},
          {"headers", map({{"lines", kText}, {"run rank", kInteger}})}};
}

}  // namespace
}  // namespace version1

std::string upgrade_version1_entry(std::string_view payload) {
  static const auto kinds = version1::entry_kinds();
  wire::Reader in(payload);
  const auto& [kind, translate] = version1::choose(in, kinds);
  PackedBytes out;
  out.packer.pack_array(2);
  out.put(kind);
  translate(in, out);
  in.expect_end();
  return out.str();
}

}  // namespace ksweep
