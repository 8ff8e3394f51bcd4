#include "results/journal/tagged_entry.hpp"

#include <cstring>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> tags(Names... names) {
  return {names...};
}

// The tag of each member that a struct's `fields` lists, in that order. Journals hold the tags, so
// a tag stays when its member is renamed, and never gets another meaning or type.
template <class T>
constexpr auto kTags = tags();
template <>
constexpr auto kTags<JournalEntry> = tags("run", "record", "final", "started", "headers");
template <>
constexpr auto kTags<RunInfo> =
    tags("index", "version", "command", "started", "strategy", "seed", "mode", "timeout_s",
         "build_timeout_s", "families", "inputs", "workers", "space_size", "elapsed_s", "complete",
         "retry", "budget_s", "objective");
template <>
constexpr auto kTags<FamilyInfo> = tags("name", "problem_names", "config_names", "files");
template <>
constexpr auto kTags<FamilyFiles> = tags("manifest", "sources", "headers");
template <>
constexpr auto kTags<NamedText> = tags("name", "text");
template <>
constexpr auto kTags<WorkerInfo> = tags("host", "device", "toolchain", "compilers", "retired");
template <>
constexpr auto kTags<DeviceFacts> = tags(
    "backend", "name", "arch", "address", "uuid", "driver", "compute_capability", "compute_units",
    "wave_size", "max_block_size", "max_shared_bytes", "memory_bytes", "cache_bytes", "clock_khz");
template <>
constexpr auto kTags<SpaceSize> = tags("valid", "excluded", "exact");
template <>
constexpr auto kTags<Exclusion> = tags("constraint", "points");
template <>
constexpr auto kTags<Record> =
    tags("family", "trial", "outcome", "time_us", "spread", "flops", "resources", "build_s",
         "cached", "run_s", "finished_s", "run", "rank");
template <>
constexpr auto kTags<Trial> = tags("id", "problem", "config");
template <>
constexpr auto kTags<Outcome> = tags("status", "message", "samples_us", "max_error", "error_ratio",
                                     "launch_us", "flaky", "measurements", "proposals");
template <>
constexpr auto kTags<Measurement> = tags("name", "value");
template <>
constexpr auto kTags<Resources> = tags("registers", "spill_bytes", "shared_bytes");
template <>
constexpr auto kTags<Retiming> = tags("entries", "finished_s", "run", "rank");
template <>
constexpr auto kTags<Retiming::Entry> = tags("id", "time_us", "samples_us", "objective");
template <>
constexpr auto kTags<TrialStarted> = tags("id", "run", "rank", "finalist");
template <>
constexpr auto kTags<HeadersRead> = tags("lines", "run", "rank");

/// Calls `visit(tag, member)` for each member of a struct.
template <class T>
void for_each_member(T& value, auto visit) {
  constexpr auto& kOwn = kTags<std::remove_const_t<T>>;
  static_assert(kOwn.size() == std::tuple_size_v<decltype(T::fields(value))>,
                "every member of a journal entry needs a tag");
  std::size_t i = 0;
  std::apply([&](auto&... member) { (visit(kOwn[i++], member), ...); }, T::fields(value));
}

template <class T>
concept IsStruct = requires(T value) { T::fields(value); };

struct EntryEncoder {
  void put(const auto& value) { out.put(value); }
  void put(const std::vector<float>& samples) { out.put(samples); }
  void put(Status status) { out.put(name_of(status)); }
  void put(const Value& value) {
    if (value.is_list()) {
      put(value.items());
    } else if (value.is_text()) {
      put(value.text());
    } else if (value.is_bool()) {
      put(value.truthy());
    } else {
      value.is_integer() ? put(value.integer()) : put(value.real());
    }
  }
  template <class T>
  void put(const std::vector<T>& items) {
    out.packer.pack_array(static_cast<std::uint32_t>(items.size()));
    for (const T& item : items) put(item);
  }
  template <IsStruct T>
  void put(const T& value) {
    out.packer.pack_map(static_cast<std::uint32_t>(kTags<T>.size()));
    for_each_member(value, [this](std::string_view tag, const auto& member) {
      out.put(tag);
      this->put(member);
    });
  }

  PackedBytes out;
};

struct EntryDecoder {
  using Object = msgpack::object;

  static void require(bool sound) {
    if (!sound) throw msgpack::type_error();
  }
  static std::span<const Object> items_of(const Object& from) {
    require(from.type == msgpack::type::ARRAY);
    return {from.via.array.ptr, from.via.array.size};
  }

  template <class T>
  static void get(const Object& from, T& value) {
    from.convert(value);
  }
  static void get(const Object& from, std::vector<float>& samples) {
    require(from.type == msgpack::type::BIN && from.via.bin.size % sizeof(float) == 0);
    samples.resize(from.via.bin.size / sizeof(float));
    if (!samples.empty()) std::memcpy(samples.data(), from.via.bin.ptr, from.via.bin.size);
  }
  static void get(const Object& from, Status& status) {
    status = parse_status(from.as<std::string_view>());
  }
  static void get(const Object& from, Value& value) {
    switch (from.type) {
      case msgpack::type::BOOLEAN: value = from.as<bool>(); break;
      case msgpack::type::FLOAT64: value = from.as<double>(); break;
      case msgpack::type::STR: value = from.as<std::string>(); break;
      case msgpack::type::ARRAY: value = Value::list(read<Value::List>(from)); break;
      default: value = from.as<std::int64_t>();
    }
  }
  template <class T>
  static void get(const Object& from, std::vector<T>& items) {
    items.reserve(items_of(from).size());
    for (const Object& item : items_of(from)) get(item, items.emplace_back());
  }
  template <IsStruct T>
  static void get(const Object& from, T& value) {
    require(from.type == msgpack::type::MAP);
    const std::span pairs(from.via.map.ptr, from.via.map.size);
    for_each_member(value, [&](std::string_view tag, auto& member) {
      const auto found = std::ranges::find_if(pairs, [&](const msgpack::object_kv& pair) {
        return pair.key.type == msgpack::type::STR &&
               std::string_view(pair.key.via.str.ptr, pair.key.via.str.size) == tag;
      });
      if (found != pairs.end()) get(found->val, member);
    });
  }

  template <class T>
  static T read(const Object& from) {
    T value;
    get(from, value);
    return value;
  }
  template <std::size_t Index = 0>
  static std::optional<JournalEntry> read_entry(std::string_view kind, const Object& from) {
    if constexpr (Index < std::variant_size_v<JournalEntry>) {
      if (kind != std::get<Index>(kTags<JournalEntry>)) return read_entry<Index + 1>(kind, from);
      return read<std::variant_alternative_t<Index, JournalEntry>>(from);
    }
    return std::nullopt;
  }
};

}  // namespace

std::string encode_entry(const JournalEntry& entry) {
  EntryEncoder encoder;
  encoder.out.packer.pack_array(2);
  encoder.put(kTags<JournalEntry>.at(entry.index()));
  std::visit([&](const auto& body) { encoder.put(body); }, entry);
  return encoder.out.str();
}

std::optional<JournalEntry> decode_entry(std::string_view payload) try {
  constexpr std::size_t kDeepest = 256;
  const std::size_t size = payload.size();
  // Texts are read in place, and no count may exceed the payload's length.
  const auto in_place = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  const auto parsed = msgpack::unpack(payload.data(), payload.size(), in_place, nullptr,
                                      {size, size, size, size, size, kDeepest});
  const auto parts = EntryDecoder::items_of(parsed.get());
  EntryDecoder::require(parts.size() >= 2);
  return EntryDecoder::read_entry(parts[0].as<std::string_view>(), parts[1]);
} catch (const msgpack::unpack_error&) {
  fail("an entry is not MessagePack");
} catch (const msgpack::type_error&) {
  fail("an entry holds a value of the wrong type");
}

}  // namespace ksweep
