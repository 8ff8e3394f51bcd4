#include "rank_worker/supervisor/builder.hpp"

#include <algorithm>

#include "common/device/header_files.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/support/hash.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kRecentBinaries = 256;
constexpr std::size_t kRecentBytes = std::size_t{128} << 20U;

constexpr const char* kSupportSource =
#include "embedded/types.h.inc"
// The order matters.
#include "embedded/check_arguments.hpp.inc"
#include "embedded/elements.hip.inc"
// Each of these needs only those above.
#include "embedded/checks.hip.inc"
#include "embedded/inputs.hip.inc"
#include "embedded/timing.hip.inc"
    ;

std::vector<std::string> entries_of(const Family& family, std::size_t source) {
  std::vector<std::string> entries;
  const auto add = [&](const LaunchSpec& launch) {
    if (launch.source == source && launch.library.empty() &&
        std::ranges::count(entries, launch.entry) == 0)
      entries.push_back(launch.entry);
  };
  std::ranges::for_each(family.implementation.launches, add);
  std::ranges::for_each(family.operation.references, add);
  for (const BufferSpec& buffer : family.buffers) {
    if (buffer.init_kernel) add(*buffer.init_kernel);
  }
  return entries;
}

}  // namespace

Builder::Builder(std::span<const Family> families, const std::string& backend,
                 const RunOptions& options)
    : pool_(families.front().implementation.commands ? kCommandBackend : backend,
            options.build_timeout_s),
      // What a command reads is not known, so its outputs cannot be trusted in a later run.
      cache_(options.binary_cache,
             families.front().implementation.commands ? 0 : options.binary_cache_bytes) {
  if (families.front().implementation.commands) {
    files_ = families.front().files.sources;
    return;
  }
  for (const Family& family : families) {
    std::vector<std::string> flags;
    for (const auto& [only_for, flag] : family.implementation.flags) {
      if (only_for.empty() || only_for == backend) flags.push_back(flag);
    }
    first_units_.push_back(units_.size());
    for (std::size_t i = 0; i < family.files.sources.size(); ++i)
      units_.push_back(
          {family.files.sources[i].text, flags, entries_of(family, i), family.is_data(i)});
  }
  units_.push_back(
      {kSupportSource,
       {},
       {"ks_pad", "ks_fill", "ks_poison", "ks_copy_elements", "ks_compare", "ks_find_changes",
        "ks_checksum", "ks_known_answer", "ks_flush", "ks_nothing", "ks_gate", "ks_change",
        "ks_swap", "ks_record_probe", "ks_excuse", "ks_sample", "ks_dirty_shared"}});
  for (Unit& unit : units_) {
    if (!unit.data) unit.includes = system_includes(unit.text);
    unit.hash = hash_bytes(wire::encode(unit.text, unit.options, unit.entries, backend,
                                        pool_.toolchain(), std::string(KSWEEP_VERSION)));
  }
}

void Builder::set_target(std::string arch, std::size_t compilers, const Cores& cores) {
  arch_ = std::move(arch);
  pool_.place(compilers, cores);
}

std::shared_ptr<Build> Builder::kernel(std::size_t family, const BinarySpec& spec) {
  const Unit& unit = units_[first_units_[family] + spec.source];
  const BinaryKey key = adopted_key(family, spec);
  if (unit.data && !adopted_.contains(key))
    adopt(family, spec, {.code = bytes_of_data_source(unit.text)});
  const auto given = adopted_.find(key);
  return given != adopted_.end() ? given->second : obtain(unit, spec.preamble);
}

void Builder::adopt(std::size_t family, const BinarySpec& spec, Binary binary) {
  const BinaryKey key = adopted_key(family, spec);
  adopted_[key] =
      std::make_shared<Build>(Build{.key = key, .result = std::move(binary), .cached = true});
}

BinaryKey Builder::adopted_key(std::size_t family, const BinarySpec& spec) {
  return hash_bytes(wire::encode(family, spec));
}

BinaryKey Builder::key_of(const Unit& unit, const std::string& preamble) const {
  return hash_bytes(wire::encode(unit.hash, preamble, arch_));
}

std::shared_ptr<Build> Builder::script(const Script& script) {
  return obtain(hash_bytes(wire::encode(script)), [this, script] {
    return BuildRequest{wire::encode(request_for(script)), arch_, {}, {}};
  });
}

std::shared_ptr<Build> Builder::support() {
  return units_.empty() ? std::make_shared<Build>(Build{.result = Binary{}})
                        : obtain(units_.back(), "");
}

std::shared_ptr<Build> Builder::obtain(const Unit& unit, const std::string& preamble) {
  return obtain(key_of(unit, preamble), [this, &unit, preamble] {
    return BuildRequest{unit.includes + preamble + unit.text, arch_, unit.options, unit.entries};
  });
}

std::shared_ptr<Build> Builder::obtain(BinaryKey key, std::function<BuildRequest()> request) {
  if (auto build = known_[key].lock()) return build;
  auto build = std::make_shared<Build>(Build{.key = key, .result = find_cached(key)});
  known_[key] = build;
  build->cached = build->result.has_value();
  if (build->cached) {
    remember(build);
  } else {
    build->request = std::move(request);
    pool_.submit(build);
  }
  return build;
}

std::optional<Binary> Builder::find_cached(BinaryKey key) {
  const auto is_unchanged = [&](const Header& header) {
    const auto [known, fresh] = header_hashes_.try_emplace(header.name);
    if (fresh) known->second = hash_header(header.name);
    return known->second == header.hash;
  };
  std::optional<Binary> binary = cache_.find(key);
  if (binary && !std::ranges::all_of(binary->headers, is_unchanged)) binary.reset();
  return binary;
}

void Builder::remember(std::shared_ptr<Build> build) {
  recent_bytes_ += build->binary().code.size();
  recent_.push_back(std::move(build));
  if (recent_.size() <= 2 * kRecentBinaries && recent_bytes_ <= 2 * kRecentBytes) return;
  for (; recent_.size() > kRecentBinaries || recent_bytes_ > kRecentBytes; recent_.pop_front())
    recent_bytes_ -= recent_.front()->binary().code.size();
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
}

bool Builder::step() {
  const auto ended = pool_.step();
  for (const auto& build : ended) {
    const Binary& binary = build->binary();
    if (binary.status == Status::built) cache_.store(build->key, binary);
    typical_build_s_ += (binary.build_s - typical_build_s_) / 8;
    remember(build);
  }
  return !ended.empty();
}

void Builder::finish() {
  pool_.kill_all();
  cache_.trim();
}

}  // namespace ksweep::worker
