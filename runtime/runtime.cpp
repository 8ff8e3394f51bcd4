#include "ksweep/runtime.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "common/support/hash.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"
#include "kernel_library/selector.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime {
namespace {

constexpr std::size_t kAlignment = 16;
constexpr std::size_t kScratchAlignment = 256;
/// The cache needs a bound, since an application may pass a new alpha in each call.
constexpr std::size_t kMaxCachedLookups = 16384;

/// Turns any exception into the runtime's public `Error`.
template <class Action>
auto with_public_errors(Action action) try {
  return action();
} catch (const std::exception& error) {
  throw Error(error.what());
}

std::size_t bytes_of(const ksweep::Buffer& buffer) {
  return static_cast<std::size_t>(buffer.span() * type_info(buffer.type).bytes);
}

std::size_t scratch_bytes(const ksweep::Buffer& buffer) {
  return buffer.is_scratch()
             ? (bytes_of(buffer) + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment
             : 0;
}

/// Encodes a lookup as a key of the cache. The key is valid until this thread's next call.
std::string_view lookup_key(std::string_view family, std::span<const Parameter> problem) {
  thread_local std::string buffer;
  const auto bytes = []<class T>(const T& value) {
    if constexpr (std::is_same_v<T, std::string_view>) return value;
    return std::string_view(reinterpret_cast<const char*>(&value), sizeof value);
  };
  std::size_t size = family.size() + 1;
  for (const Parameter& parameter : problem)
    size += parameter.name.size() + std::visit(bytes, parameter.value).size() + 2;
  if (buffer.size() < size) buffer.resize(size);
  char* next = buffer.data();
  const auto put = [&](std::string_view part, std::size_t end) {
    next += part.copy(next, part.size());
    *next++ = static_cast<char>(end);
  };
  put(family, 0);
  for (const Parameter& parameter : problem) {
    put(parameter.name, parameter.value.index());
    put(std::visit(bytes, parameter.value), 0);
  }
  return {buffer.data(), size};
}

Value value_of(const Parameter& parameter) {
  return std::visit(Overloaded{[](std::string_view text) -> Value { return std::string(text); },
                               [](auto number) -> Value { return number; }},
                    parameter.value);
}

struct KeyHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
  std::size_t operator()(std::string_view key) const { return hash_bytes(key); }
};

/// The device that a library was opened on. Code that is loaded there cannot run on another.
struct DeviceBinding {
  int device = backend::current_device();
  std::shared_ptr<std::mutex> launch_mutex = backend::launch_mutex();

  void require_current() const {
    if (const int current = backend::current_device(); current != device)
      fail("the library was opened on device {}, but this thread uses device {}", device, current);
  }
};

/// A code object on the device. All problems share its kernels, since a launch may raise their
/// limits.
struct LoadedModule {
  std::unique_ptr<Module> module;
  std::map<std::string, std::unique_ptr<ksweep::Kernel>> kernels{};
};

}  // namespace

struct Kernel::Prepared {
  explicit Prepared(DeviceBinding device) : binding(std::move(device)) {}

  DeviceBinding binding;
  Match match = Match::miss;
  std::string config;
  bool vendor_is_faster = false;
  Program program;
  std::vector<std::shared_ptr<LoadedModule>> binaries;
  std::size_t workspace_bytes = 0;

  [[nodiscard]] std::vector<void*> addresses(std::span<const Buffer> given, void* workspace) const {
    for (const Buffer& buffer : given) {
      if (find_named(program.buffers, buffer.name) == nullptr)
        fail("there is no buffer '{}'; there are {}", buffer.name, names_of(program.buffers));
    }
    std::vector<void*> all;
    std::size_t offset = 0;
    for (const ksweep::Buffer& buffer : program.buffers) {
      const Buffer* own = find_named(given, buffer.name);
      void* data = own == nullptr || !buffer.present ? nullptr : const_cast<void*>(own->data);
      if (buffer.is_scratch()) {
        if (workspace == nullptr)
          fail("this kernel needs a workspace of {} bytes", workspace_bytes);
        data =
            static_cast<char*>(workspace) + std::exchange(offset, offset + scratch_bytes(buffer));
      }
      if (buffer.present && data == nullptr) fail("the buffer {} is not given", buffer.name);
      if (reinterpret_cast<std::uintptr_t>(data) % kAlignment != 0)
        fail("{} is not aligned to {} bytes", buffer.is_scratch() ? "the workspace" : buffer.name,
             kAlignment);
      all.push_back(data);
    }
    return all;
  }

  void launch(std::span<void* const> buffers, Stream stream) const {
    const auto run = [&](const Launch& next) {
      launch_kernel(*binaries[next.binary]->kernels.at(next.entry), next, buffers, stream);
    };
    binding.require_current();
    const std::scoped_lock lock(*binding.launch_mutex);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const ksweep::Buffer& buffer = program.buffers[i];
      if (buffer.is_scratch() && buffer.init_range)
        backend::zero(buffers[i], bytes_of(buffer), stream);
      if (buffer.init_kernel) run(*buffer.init_kernel);
      if (buffer.symbol.empty()) continue;
      for (const auto& binary : binaries)
        binary->module->set_variable(buffer.symbol, buffers[i], bytes_of(buffer), stream);
    }
    std::ranges::for_each(program.launches, run);
  }
};

Match Kernel::match() const noexcept { return prepared_ ? prepared_->match : Match::miss; }
std::string Kernel::config() const { return prepared_ ? prepared_->config : ""; }
bool Kernel::vendor_is_faster() const noexcept { return prepared_ && prepared_->vendor_is_faster; }
std::size_t Kernel::workspace_bytes() const noexcept {
  return prepared_ ? prepared_->workspace_bytes : 0;
}

void Kernel::enqueue(const Buffer* buffers, std::size_t count, void* workspace,
                     void* stream) const {
  with_public_errors([&] {
    if (!prepared_) fail("the library has no kernel for this problem");
    prepared_->launch(prepared_->addresses({buffers, count}, workspace), stream);
  });
}

struct Library::State {
  explicit State(const std::string& folder)
      : library(backend::read_device_library(folder, binding.device)), selector(library) {}

  std::shared_ptr<LoadedModule> load(const DeviceLibrary::CodeObject& code) {
    if (const auto found = loaded.find(&code); found != loaded.end()) return found->second;
    binding.require_current();
    auto binary = std::make_shared<LoadedModule>(
        LoadedModule{backend::load(code.binary.code, library.device)});
    for (const KernelInfo& kernel : code.binary.kernels)
      binary->kernels[kernel.name] = binary->module->kernel(kernel.symbol);
    return loaded[&code] = std::move(binary);
  }

  Kernel prepare(std::string_view family, std::span<const Parameter> problem) {
    std::vector<NamedValue> values;
    for (const Parameter& parameter : problem)
      values.push_back({std::string(parameter.name), value_of(parameter)});
    Selection selection = selector.select(family, values, Selector::Optional::settled);
    if (selection.entry == nullptr) return {};
    const DeviceLibrary::Entry& entry = *selection.entry;
    auto prepared = std::make_shared<Kernel::Prepared>(binding);
    prepared->match = selection.match == Selection::Match::exact ? Match::exact : Match::nearest;
    prepared->config = describe(info_of(library.families[entry.family]).config_names, entry.config);
    prepared->vendor_is_faster = entry.baseline_us < entry.time_us;
    prepared->program = std::move(selection.plan.kernel);
    for (const DeviceLibrary::CodeObject* code : selection.codes)
      prepared->binaries.push_back(load(*code));
    for (const ksweep::Buffer& buffer : prepared->program.buffers)
      prepared->workspace_bytes += scratch_bytes(buffer);
    Kernel kernel;
    kernel.prepared_ = std::move(prepared);
    return kernel;
  }

  DeviceBinding binding;
  DeviceLibrary library;
  Selector selector;
  std::map<const DeviceLibrary::CodeObject*, std::shared_ptr<LoadedModule>> loaded;
  std::unordered_map<std::string, Kernel, KeyHash, std::equal_to<>> lookups;
  std::shared_mutex mutex;
};

Library::Library(const std::string& folder)
    : state_(with_public_errors([&] { return std::make_shared<State>(folder); })) {}

Kernel Library::find(std::string_view family, const Parameter* problem, std::size_t count) const {
  const std::span parameters(problem, count);
  const std::string_view key = lookup_key(family, parameters);
  {
    const std::shared_lock lock(state_->mutex);
    if (const auto found = state_->lookups.find(key); found != state_->lookups.end())
      return found->second;
  }
  const std::scoped_lock lock(state_->mutex);
  if (state_->lookups.size() >= kMaxCachedLookups) state_->lookups.clear();
  Kernel kernel = with_public_errors([&] { return state_->prepare(family, parameters); });
  return state_->lookups[std::string(key)] = std::move(kernel);
}

}  // namespace ksweep::runtime
