#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "kernel_library/device_library.hpp"
#include "runtime/include/ksweep/runtime.hpp"
#include "runtime/interposer/core/device.hpp"
#include "runtime/interposer/core/support.hpp"

namespace ksweep::interposer {

/// What became of a call. The text outlives the call.
struct Verdict {
  bool served = false;
  std::string_view remark;
};

/// Serves the calls of one vendor's library on one device.
class DeviceServer {
 public:
  /// Loads all that its calls can need. Throws, with the cause, if it could serve none.
  DeviceServer(const Path& folder, const CalledLibrary& called, bool checks);

  Verdict serve(const Call& call);

 private:
  struct Winner {
    Replacement replacement;
    std::string remark;
    std::unique_ptr<blas::Algorithm> algorithm{};  ///< Null if a kernel has won.
    runtime::Kernel kernel{};                      ///< For these two scalars.
    double alpha = NAN, beta = NAN;
    bool unchecked = false;
    std::string trouble{};  ///< Why it is no longer served.

    /// Has the problem's later calls passed on, and tells the user why.
    void stop_serving(const blas::Gemm& gemm, const std::exception& cause);
  };

  void add(const Replacement& replacement, bool checks);
  void look_up_kernel(Winner& winner, double alpha, double beta) const;
  /// Gives what stops the launch, if anything does.
  const char* launch(Winner& winner, blas::Operands operands);
  Verdict launch_and_compare(Winner& winner, const Call& call);

  /// Keeps one call's kernels together, since the next call on the stream may reuse the workspace.
  std::mutex mutex_;
  runtime::Library kernels_;
  std::map<std::string, std::unique_ptr<blas::Library>> libraries_;
  device::WorkspacePool pool_;
  std::unordered_map<blas::Gemm, Winner, GemmHash> winners_;
};

}  // namespace ksweep::interposer
