#pragma once

#include "common/launch/kernel.hpp"
#include "common/launch/shared_library.hpp"

namespace ksweep {

/// What a shared object tells of one of its functions; see rank_worker/backends/host_functions.h.
struct HostFunction {
  long (*invoke)(void** arguments);  ///< Gives 0, or the status with which the function declined.
  const char* (*last_error)();       ///< Gives the GPU runtime's error, or null.
  int parameters;
  const long* parameter_bytes;
};

/// Host functions, which queue work on the device themselves. Each is launched as a kernel is.
class FunctionModule final : public Module {
 public:
  explicit FunctionModule(const std::string& code) : library_(code) {}

  [[nodiscard]] HostFunction function(const std::string& symbol) const;
  std::unique_ptr<Kernel> kernel(const std::string& symbol) override;
  /// A function that needs constant memory fills it by itself.
  void set_variable(const std::string& /*name*/, const void* /*from*/, std::size_t /*bytes*/,
                    Stream /*stream*/) override {}

 private:
  SharedLibrary library_;
};

}  // namespace ksweep
