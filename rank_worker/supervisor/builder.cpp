#include "rank_worker/supervisor/builder.hpp"

#include <algorithm>

#include "common/formats/kernel_source.hpp"
#include "common/support/hash.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kRecentBinaries = 256;

constexpr const char* kSupportSource =
#include "embedded/types.h.inc"
// The order matters.
#include "embedded/check_arguments.hpp.inc"
#include "embedded/checks.hip.inc"
    ;

std::vector<std::string> entries_of(const Family& family, std::size_t source) {
  std::vector<std::string> entries;
  const auto add = [&](const LaunchSpec& launch) {
    if (launch.source == source && std::ranges::count(entries, launch.entry) == 0)
      entries.push_back(launch.entry);
  };
  std::ranges::for_each(family.launches, add);
  std::ranges::for_each(family.references, add);
  for (const BufferSpec& buffer : family.buffers) {
    if (buffer.init_kernel) add(*buffer.init_kernel);
  }
  return entries;
}

}  // namespace

Builder::Builder(const Family& family, const std::string& backend, const RunOptions& options)
    : pool_(backend, options.build_timeout_s),
      cache_(options.binary_cache, options.binary_cache_bytes) {
  std::vector<std::string> flags;
  for (const auto& [only_for, flag] : family.options) {
    if (only_for.empty() || only_for == backend) flags.push_back(flag);
  }
  for (const NamedText& source : family.files.sources)
    units_.push_back({source.text, flags, entries_of(family, units_.size())});
  units_.push_back(
      {kSupportSource,
       {},
       {"ks_pad", "ks_fill", "ks_poison", "ks_copy_elements", "ks_compare", "ks_find_changes",
        "ks_checksum", "ks_known_answer", "ks_flush", "ks_nothing", "ks_gate"}});
  for (Unit& unit : units_) {
    unit.hash = hash_bytes(wire::encode(unit.text, unit.options, unit.entries, backend,
                                        pool_.toolchain(), std::string(KSWEEP_VERSION)));
  }
}

void Builder::set_target(std::string arch, std::size_t compilers, const Cores& cores) {
  arch_ = std::move(arch);
  pool_.place(compilers, cores);
}

std::shared_ptr<Build> Builder::kernel(const BinarySpec& spec) {
  return obtain(units_[spec.source], spec.preamble);
}

std::shared_ptr<Build> Builder::support() { return obtain(units_.back(), ""); }

std::shared_ptr<Build> Builder::obtain(const Unit& unit, const std::string& preamble) {
  const BinaryKey key = hash_bytes(wire::encode(unit.hash, preamble, arch_));
  if (auto build = known_[key].lock()) return build;
  auto build = std::make_shared<Build>(Build{.key = key, .result = cache_.find(key)});
  known_[key] = build;
  build->cached = build->result.has_value();
  if (build->cached) {
    recent_.push_back(build);
  } else {
    build->request = [this, &unit, preamble] {
      return BuildRequest{with_preamble(unit.text, preamble), arch_, unit.options, unit.entries};
    };
    pool_.submit(build);
  }
  return build;
}

bool Builder::step() {
  const auto ended = pool_.step();
  for (const auto& build : ended) {
    const Binary& binary = build->binary();
    if (binary.status == Status::built) cache_.store(build->key, binary);
    typical_build_s_ += (binary.build_s - typical_build_s_) / 8;
    recent_.push_back(build);
  }
  if (recent_.size() > 2 * kRecentBinaries) {
    recent_.erase(recent_.begin(), recent_.end() - kRecentBinaries);
    std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  }
  return !ended.empty();
}

void Builder::finish() {
  pool_.kill_all();
  cache_.trim();
}

}  // namespace ksweep
