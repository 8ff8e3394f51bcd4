// The core of the interposer: it finds the server for a call's device, and counts the call.

#include <pthread.h>

#include <atomic>
#include <unordered_set>

#include "blas/gemm_problem.hpp"
#include "runtime/interposer/core/call_log.hpp"
#include "runtime/interposer/core/device_server.hpp"

namespace ksweep::interposer {
namespace {

std::size_t key_of_sizes(std::int64_t m, std::int64_t n, std::int64_t k) {
  return GemmHash()({.m = m, .n = n, .k = k});
}

/// The state of one process. It is never destroyed: at exit, the GPU's driver may be gone first.
class Process {
 public:
  Process() {
    if (const std::string folder = environment(kCallsVariable); !folder.empty())
      log_.emplace(folder);
    if (folder_.empty()) return;
    try {
      for (const DeviceLibrary& library : read_library(folder_)) {
        for (const Replacement& replacement : library.replacements) {
          const blas::Gemm gemm = blas::gemm_of(replacement.problem);
          sizes_.insert(key_of_sizes(gemm.m, gemm.n, gemm.k));
        }
      }
    } catch (const std::exception& error) {
      say_once(fmt::format("nothing is served: {}", error.what()));
      folder_.clear();
    }
  }

  [[nodiscard]] bool wants(std::int64_t m, std::int64_t n, std::int64_t k) const {
    if (log_) return true;
    // Any call will do to find out that nothing can be served, and to say so.
    return !folder_.empty() &&
           (!tried_.load(std::memory_order_relaxed) || sizes_.contains(key_of_sizes(m, n, k)));
  }

  bool serve(const Call& call) {
    const std::string_view why_no_problem =
        call.why_no_problem != nullptr ? call.why_no_problem : blas::why_no_problem(call.gemm);
    Verdict verdict;
    if (!folder_.empty()) {
      DeviceServer* const server = server_for(call, verdict.remark);
      if (server != nullptr && why_no_problem.empty()) verdict = server->serve(call);
    }
    if (log_) write_log([&] { log_->count(call, why_no_problem, verdict.remark); });
    return verdict.served;
  }

  void finish() {
    if (log_) write_log([&] { log_->finish(); });
  }

 private:
  static void write_log(const auto& write) {
    try {
      write();
    } catch (const std::exception& error) {
      say_once(fmt::format("some calls are not recorded: {}", error.what()));
    }
  }

  DeviceServer* server_for(const Call& call, std::string_view& remark) {
    remark = "passed on: its device is not set up yet";
    const std::optional<std::uint64_t> context = device::current_context();
    if (!context) return nullptr;
    const std::scoped_lock lock(mutex_);
    const std::pair key(*context, call.library.address);
    auto known = servers_.find(key);
    if (known == servers_.end()) {
      // Setting up loads code and allocates, which a capture does not allow.
      if (device::is_capturing(call.operands.stream)) return nullptr;
      known = servers_.emplace(key, start_server(call.library)).first;
    }
    remark = "passed on: nothing is served";
    return known->second.get();
  }

  std::unique_ptr<DeviceServer> start_server(const CalledLibrary& called) try {
    const device::OutsideCaptures outside;
    tried_ = true;
    return std::make_unique<DeviceServer>(folder_, called, !environment(kCheckVariable).empty());
  } catch (const std::exception& error) {
    say_once(fmt::format("nothing is served: {}", error.what()));
    return nullptr;
  }

  std::string folder_ = environment(kLibraryVariable);
  std::optional<CallLog> log_;
  std::unordered_set<std::size_t> sizes_;  ///< Those of every winner, on any device.
  std::atomic<bool> tried_ = false;
  std::mutex mutex_;
  /// By the context and the called library. Null where nothing can be served.
  std::map<std::pair<std::uint64_t, const void*>, std::unique_ptr<DeviceServer>> servers_;
};

/// A forked child starts afresh, since its parent's locks, counts and devices are not its own.
class ProcessCore final : public Core {
 public:
  bool wants(std::int64_t m, std::int64_t n, std::int64_t k) noexcept override try {
    return process().wants(m, n, k);
  } catch (...) {
    return false;
  }

  bool serve(const Call& call) noexcept override try { return process().serve(call); } catch (...) {
    return false;
  }

  void forget_process() { process_ = nullptr; }
  void finish() {
    if (Process* own = process_) own->finish();
  }

 private:
  Process& process() {
    Process* known = process_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<Process>();
    return process_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

  std::atomic<Process*> process_ = nullptr;
};

constinit ProcessCore core;

}  // namespace
}  // namespace ksweep::interposer

extern "C" ksweep::interposer::Core* ksweep_interposer_core() {
  using ksweep::interposer::core;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { core.forget_process(); }) +
      std::atexit([] { core.finish(); });
  return &core;
}
