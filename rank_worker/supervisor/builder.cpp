#include "rank_worker/supervisor/builder.hpp"

#include "common/device/header_files.hpp"
#include "common/manifest/source_tree.hpp"
#include "common/support/hash.hpp"
#include "rank_worker/supervisor/check_sources.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kRecentBinaries = 256;
constexpr std::size_t kRecentBytes = std::size_t{128} << 20U;

/// What all builds of one of a family's sources have in common.
BuildRequest request_for(const Family& family, std::size_t source, const std::string& backend) {
  SourceTree tree = source_tree(family, source);
  BuildRequest request{.source = fmt::format("#include \"{}\"\n", tree.files.front().name),
                       .head = std::move(tree.head),
                       .files = std::move(tree.files),
                       .folders = std::move(tree.folders)};
  for (const CompilerFlag& flag : family.implementation.flags) {
    const std::optional<std::string> text = flag.text.constant();
    if (text && family.gets_flag(source, flag, backend)) request.options.push_back(*text);
  }
  for (const LaunchSpec* launch : family.all_launches()) {
    if (launch->source == source && launch->library.empty() && !launch->entry.empty() &&
        std::ranges::count(request.entries, launch->entry) == 0)
      request.entries.push_back(launch->entry);
  }
  return request;
}

BuildRequest specialised(BuildRequest request, const BinarySpec& spec) {
  request.source.insert(0, spec.preamble);
  request.host_functions = spec.host_functions;
  if (spec.host_functions) request.entries.clear();
  for (const std::string& entry : spec.entries) {
    if (std::ranges::count(request.entries, entry) == 0) request.entries.push_back(entry);
  }
  std::ranges::copy(spec.options, std::back_inserter(request.options));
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

std::string Builder::toolchain() {
  const auto needs_toolkit = [](const Family& family) {
    return family.implementation.uses_toolkit;
  };
  if (!toolkit_ && std::ranges::any_of(families_, needs_toolkit))
    toolkit_ = find_toolkit(backend_.name);
  const bool has_own = toolkit_ && !toolkit_->identity.empty();
  return pool().toolchain() + (has_own ? ", " + toolkit_->identity : "");
}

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
    const auto calls_function = [&](const LaunchSpec* launch) {
      return launch->host_function && launch->source == spec.source;
    };
    const Family& owner = families_[family];
    const bool toolkit = owner.is_own(spec.source)
                             ? owner.implementation.uses_toolkit
                             : std::ranges::any_of(owner.all_launches(), calls_function);
    unit.hash = hash_bytes(wire::encode(unit.request, toolkit ? toolchain() : ""));
    if (toolkit && toolkit_) unit.request.toolkit = toolkit_->program;
  }
  return build(backend_, hash_bytes(wire::encode(unit.hash, spec)),
               [&unit, spec] { return specialised(unit.request, spec); });
}

void Builder::adopt(std::size_t family, const BinarySpec& spec, Binary binary) {
  const BinaryKey key = adopted_key(family, spec);
  const std::uint64_t code_hash = hash_bytes(binary.code);
  adopted_[key] = std::make_shared<Build>(Build{key, {}, std::move(binary), code_hash, true});
}

Builds Builder::check_kernels() {
  Builds builds;
  for (const BuildRequest& request : check_requests(pool_size_))
    builds.push_back(build(backend_, hash_bytes(wire::encode(request)), [=] { return request; }));
  return builds;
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
    compiler.pool.retire_all();
    compiler.cache.trim();
  }
}

}  // namespace ksweep::worker
