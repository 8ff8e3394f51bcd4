#include "rank_worker/supervisor/builder.hpp"

#include "common/device/header_files.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/manifest/operation_file.hpp"
#include "common/support/hash.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kRecentBinaries = 256;
constexpr std::size_t kRecentBytes = std::size_t{128} << 20U;

constexpr const char* kCheckKernelsSource =
#include "embedded/check_kernels.inc"
    ;

/// The kernels and compiler flags of one of a family's sources.
BuildRequest request_for(const Family& family, std::size_t source, const std::string& backend) {
  BuildRequest request{.source = family.files.sources[source].text};
  // A flag such as fast math must not change the reference that all implementations share.
  const bool own = !family.files.sources[source].name.starts_with(kOperationFolder);
  for (const CompilerFlag& flag : family.implementation.flags) {
    if (own && (flag.backend.empty() || flag.backend == backend))
      request.options.push_back(flag.text);
  }
  const auto add = [&](const LaunchSpec& launch) {
    if (launch.source == source && launch.library.empty() &&
        std::ranges::count(request.entries, launch.entry) == 0)
      request.entries.push_back(launch.entry);
  };
  std::ranges::for_each(family.implementation.launches, add);
  std::ranges::for_each(family.operation.references, add);
  for (const BufferSpec& buffer : family.buffers) {
    if (buffer.init_kernel) add(*buffer.init_kernel);
  }
  return request;
}

/// It covers the family, since two of a merged library may have one source but different code.
BinaryKey adopted_key(std::size_t family, const BinarySpec& spec) {
  return hash_bytes(wire::encode(family, spec));
}

}  // namespace

Builder::Builder(std::span<const Family> families, std::string backend, RunOptions options,
                 Platform& platform)
    : families_(families),
      backend_{std::move(backend)},
      options_(std::move(options)),
      platform_(&platform) {}

Builder::Compiler& Builder::started(const ChildProgram& compiler) {
  if (!compilers_.contains(compiler.name)) {
    // What a user's tool reads is not known, so its outputs cannot be trusted in a later run.
    Compiler fresh{{compiler, options_.build_timeout_s, *platform_},
                   {options_.binary_cache, compiler.runs_tools ? 0 : options_.binary_cache_bytes}};
    fresh.pool.place(pool_size_, {});
    if (cache_warning_.empty()) cache_warning_ = fresh.cache.warning();
    compilers_.emplace(compiler.name, std::move(fresh));
  }
  return compilers_.at(compiler.name);
}

void Builder::set_target(std::string arch, std::size_t compilers, const Cores& cores) {
  arch_ = std::move(arch);
  pool_size_ = compilers;
  for (auto& [name, compiler] : compilers_) compiler.pool.place(compilers, cores);
}

std::shared_ptr<Build> Builder::kernel(std::size_t family, const BinarySpec& spec) {
  if (const auto given = adopted_.find(adopted_key(family, spec)); given != adopted_.end())
    return given->second;
  const auto [entry, fresh] = units_.try_emplace({family, spec.source});
  TranslationUnit& unit = entry->second;
  if (fresh) {
    unit.request = request_for(families_[family], spec.source, backend_.name);
    unit.includes = system_includes(unit.request.source);
    unit.hash = hash_bytes(wire::encode(unit.request));
  }
  return build(backend_, hash_bytes(wire::encode(unit.hash, spec.preamble)), [&unit, spec] {
    BuildRequest request = unit.request;
    request.source.insert(0, unit.includes + spec.preamble);
    return request;
  });
}

void Builder::adopt(std::size_t family, const BinarySpec& spec, Binary binary) {
  const BinaryKey key = adopted_key(family, spec);
  const std::uint64_t code_hash = hash_bytes(binary.code);
  adopted_[key] = std::make_shared<Build>(Build{key, {}, std::move(binary), code_hash, true});
}

std::shared_ptr<Build> Builder::check_kernels() {
  BuildRequest request{
      .source = system_includes(kCheckKernelsSource) + kCheckKernelsSource,
      .entries = {"ks_pad", "ks_fill", "ks_poison", "ks_copy_elements", "ks_compare",
                  "ks_find_changes", "ks_checksum", "ks_known_answer", "ks_flush", "ks_nothing",
                  "ks_gate", "ks_change", "ks_swap", "ks_record_probe", "ks_excuse", "ks_sample",
                  "ks_dirty_shared"}};
  const std::uint64_t hash = hash_bytes(wire::encode(request));
  return build(backend_, hash, [request = std::move(request)] { return request; });
}

std::shared_ptr<Build> Builder::build(const ChildProgram& compiler, std::uint64_t source_hash,
                                      const std::function<BuildRequest()>& request) {
  auto& [children, cache] = started(compiler);
  const BinaryKey key = hash_bytes(wire::encode(source_hash, compiler.name, children.toolchain(),
                                                arch_, std::string(KSWEEP_VERSION)));
  if (auto known = known_[key].lock()) return known;
  auto fresh = std::make_shared<Build>(Build{.key = key, .result = find_cached(cache, key)});
  known_[key] = fresh;
  fresh->cached = fresh->result.has_value();
  if (fresh->cached) {
    keep_in_memory(fresh);
  } else {
    fresh->request = [this, request] {
      BuildRequest for_target = request();
      for_target.arch = arch_;
      return for_target;
    };
    children.submit(fresh);
  }
  return fresh;
}

std::optional<Binary> Builder::find_cached(const BinaryCache& cache, BinaryKey key) {
  const auto is_unchanged = [&](const Header& header) {
    const auto [known, fresh] = header_hashes_.try_emplace(header.name);
    if (fresh) known->second = hash_header(header.name);
    return known->second == header.hash;
  };
  std::optional<Binary> binary = cache.find(key);
  if (binary && !std::ranges::all_of(binary->headers, is_unchanged)) binary.reset();
  return binary;
}

void Builder::keep_in_memory(std::shared_ptr<Build> build) {
  build->code_hash = hash_bytes(build->binary().code);
  recent_bytes_ += build->binary().code.size();
  recent_.push_back(std::move(build));
  if (recent_.size() <= 2 * kRecentBinaries && recent_bytes_ <= 2 * kRecentBytes) return;
  for (; recent_.size() > kRecentBinaries || recent_bytes_ > kRecentBytes; recent_.pop_front())
    recent_bytes_ -= recent_.front()->binary().code.size();
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
}

bool Builder::step() {
  bool any = false;
  for (auto& [name, compiler] : compilers_) {
    for (const auto& ended : compiler.pool.step()) {
      const Binary& binary = ended->binary();
      if (binary.status == Status::built) compiler.cache.store(ended->key, binary);
      typical_build_s_ += (binary.build_s - typical_build_s_) / 8;
      keep_in_memory(ended);
      any = true;
    }
  }
  return any;
}

void Builder::watch(std::vector<pollfd>& descriptors) const {
  for (const auto& [name, compiler] : compilers_) compiler.pool.watch(descriptors);
}

bool Builder::saturated() const {
  return std::ranges::any_of(compilers_, [](const auto& c) { return c.second.pool.saturated(); });
}

void Builder::finish() {
  for (auto& [name, compiler] : compilers_) {
    compiler.pool.kill_all();
    compiler.cache.trim();
  }
}

}  // namespace ksweep::worker
