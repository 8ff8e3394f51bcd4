#include "ksweep/runtime.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "common/library/selector.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime {
namespace {

constexpr std::size_t kAlignment = 16;
constexpr std::size_t kScratchAlignment = 256;
/// An application may pass another alpha in each call.
constexpr std::size_t kMostKnown = 16384;

template <class Action>
auto with_public_errors(Action action) try {
  return action();
} catch (const std::exception& error) {
  throw Error(error.what());
}

std::size_t bytes_of(const ksweep::Buffer& buffer) {
  return static_cast<std::size_t>(buffer.span() * info(buffer.type).bytes);
}

std::size_t scratch_bytes(const ksweep::Buffer& buffer) {
  return buffer.is_scratch()
             ? (bytes_of(buffer) + kScratchAlignment - 1) / kScratchAlignment * kScratchAlignment
             : 0;
}

void append_key(std::string& key, const Parameter& parameter) {
  key.append(parameter.name).push_back(static_cast<char>(parameter.value.index()));
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::string_view>) {
          key.append(value).push_back('\0');
        } else {
          key.append(std::bit_cast<std::array<char, sizeof value>>(value).data(), sizeof value);
        }
      },
      parameter.value);
}

Value value_of(const Parameter& parameter) {
  return std::visit(
      []<class T>(const T& value) -> Value {
        if constexpr (std::is_same_v<T, std::string_view>) {
          return std::string(value);
        } else {
          return value;
        }
      },
      parameter.value);
}

struct KeyHash {
  std::size_t operator()(const std::string& key) const { return hash_bytes(key); }
};

/// A binary on the device. Its kernels are shared, since a launch may raise their limits.
struct Loaded {
  std::unique_ptr<Module> module;
  std::map<std::string, std::unique_ptr<ksweep::Kernel>> kernels{};
};

}  // namespace

struct Kernel::Prepared {
  Match match = Match::miss;
  std::string config;
  bool vendor_is_faster = false;
  Program program;
  std::vector<std::shared_ptr<Loaded>> binaries;
  std::size_t workspace_bytes = 0;

  [[nodiscard]] std::vector<void*> addresses(std::initializer_list<Buffer> given,
                                             void* workspace) const {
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
      start(*binaries[next.binary]->kernels.at(next.entry), next, buffers, stream);
    };
    // The host has one set of fibers, and a module one set of variables.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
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

void Kernel::launch(std::initializer_list<Buffer> buffers, void* workspace, void* stream) const {
  with_public_errors([&] {
    if (!prepared_) fail("the library has no kernel for this problem");
    prepared_->launch(prepared_->addresses(buffers, workspace), stream);
  });
}

struct Library::State {
  explicit State(const std::string& folder) : shelf(backend::read_shelf(folder)), selector(shelf) {}

  std::shared_ptr<Loaded> load(const Shelf::Code& code) {
    if (const auto found = loaded.find(&code); found != loaded.end()) return found->second;
    auto binary = std::make_shared<Loaded>(Loaded{backend::load(code.binary.code, shelf.device)});
    for (const KernelInfo& kernel : code.binary.kernels)
      binary->kernels[kernel.name] = binary->module->kernel(kernel.symbol);
    return loaded[&code] = std::move(binary);
  }

  Kernel prepare(std::string_view family, std::span<const Parameter> problem) {
    std::vector<NamedValue> values;
    for (const Parameter& parameter : problem)
      values.push_back({std::string(parameter.name), value_of(parameter)});
    Selection selection = selector.select(family, values);
    if (selection.entry == nullptr) return {};
    const Shelf::Entry& entry = *selection.entry;
    auto prepared = std::make_shared<Kernel::Prepared>();
    prepared->match = selection.match == Selection::Match::exact ? Match::exact : Match::nearest;
    prepared->config = describe(info_of(shelf.families[entry.family]).config_names, entry.config);
    prepared->vendor_is_faster = entry.baseline_us < entry.time_us;
    prepared->program = std::move(selection.plan.kernel);
    for (const Shelf::Code* code : selection.codes) prepared->binaries.push_back(load(*code));
    for (const ksweep::Buffer& buffer : prepared->program.buffers)
      prepared->workspace_bytes += scratch_bytes(buffer);
    Kernel kernel;
    kernel.prepared_ = std::move(prepared);
    return kernel;
  }

  Shelf shelf;
  Selector selector;
  std::map<const Shelf::Code*, std::shared_ptr<Loaded>> loaded;
  std::unordered_map<std::string, Kernel, KeyHash> known;
  std::shared_mutex mutex;
};

Library::Library(const std::string& folder)
    : state_(with_public_errors([&] { return std::make_shared<State>(folder); })) {}

Kernel Library::find(std::string_view family, const Parameter* problem, std::size_t count) const {
  const std::span parameters(problem, count);
  thread_local std::string key;
  key.assign(family).push_back('\0');
  for (const Parameter& parameter : parameters) append_key(key, parameter);
  {
    const std::shared_lock lock(state_->mutex);
    if (const auto found = state_->known.find(key); found != state_->known.end())
      return found->second;
  }
  const std::scoped_lock lock(state_->mutex);
  if (state_->known.size() >= kMostKnown) state_->known.clear();
  Kernel kernel = with_public_errors([&] { return state_->prepare(family, parameters); });
  return state_->known[key] = std::move(kernel);
}

}  // namespace ksweep::runtime
