#include "common/launch/function_module.hpp"

namespace ksweep {
namespace {

class FunctionCall final : public Kernel {
 public:
  explicit FunctionCall(HostFunction function) : function_(function) {}

  void launch(const Launch& launch, std::span<void*> arguments, Stream /*stream*/) override {
    const long status = function_.invoke(arguments.data());
    if (const char* error = function_.last_error())
      throw UnsupportedLaunch(fmt::format("{}: {}", launch.entry, error));
    if (status != 0)
      throw UnsupportedLaunch(fmt::format("{} declines, with the status {}", launch.entry, status));
  }

 private:
  HostFunction function_;
};

}  // namespace

HostFunction FunctionModule::function(const std::string& symbol) const {
  HostFunction described{};
  reinterpret_cast<void (*)(HostFunction*)>(library_.symbol(symbol))(&described);
  return described;
}

std::unique_ptr<Kernel> FunctionModule::kernel(const std::string& symbol) {
  return std::make_unique<FunctionCall>(function(symbol));
}

}  // namespace ksweep
