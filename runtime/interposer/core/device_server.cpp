#include "runtime/interposer/core/device_server.hpp"

#include <algorithm>

#include "blas/gemm_problem.hpp"
#include "runtime/backend.hpp"
#include "runtime/interposer/core/output_check.hpp"

namespace ksweep::interposer {
namespace {

constexpr std::size_t kWorkspaceAlignment = 256;

bool is_aligned(const void* pointer, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

bool has_usable_addresses(const blas::Gemm& gemm, const blas::Operands& operands) {
  const auto aligned = [](const void* data) { return is_aligned(data, blas::kOperandAlignment); };
  return operands.a != nullptr && operands.b != nullptr && operands.c != nullptr &&
         (operands.bias != nullptr || !gemm.has_bias) &&
         std::ranges::all_of(
             std::initializer_list<const void*>{operands.a, operands.b, operands.c, operands.bias,
                                                operands.scale_a, operands.scale_b},
             aligned);
}

runtime::Parameter parameter_of(const NamedValue& given) {
  const Value& value = given.value;
  if (value.is_bool()) return {given.name, value.truthy()};
  if (value.is_integer()) return {given.name, value.integer()};
  if (value.is_number()) return {given.name, value.real()};
  return {given.name, value.text()};
}

}  // namespace

void DeviceServer::Winner::stop_serving(const blas::Gemm& gemm, const std::exception& cause) {
  trouble = fmt::format("passed on: {}", cause.what());
  say_once(fmt::format("{} is {}", problem_line(gemm), trouble));
}

DeviceServer::DeviceServer(const Path& folder, const CalledLibrary& called, bool checks)
    : kernels_(folder) {
  const DeviceLibrary library =
      runtime::backend::read_device_library(folder, runtime::backend::current_device());
  const std::string version = (libraries_[called.name] = open_called(called))->version();
  for (const Replacement& replacement : library.replacements) {
    if (replacement.called == VendorLibrary{called.name, version}) add(replacement, checks);
  }
  if (!winners_.empty()) return;
  if (library.replacements.empty())
    fail("on {}, nothing was faster than the vendor's library", library.device.model());
  const VendorLibrary& tuned = library.replacements.front().called;
  fail("it was tuned against {} {}, and the application calls {} {}", tuned.name, tuned.version,
       called.name, version);
}

void DeviceServer::add(const Replacement& replacement, bool checks) {
  const blas::Gemm gemm = blas::gemm_of(replacement.problem);
  const VendorLibrary& by = replacement.by;
  Winner& winner =
      winners_.try_emplace(gemm, Winner{replacement, "served by " + replacement.describe_winner()})
          .first->second;
  winner.unchecked = checks;
  if (checks) winner.remark += ", and checked";
  try {
    if (by.name.empty()) {
      look_up_kernel(winner, gemm.alpha, gemm.beta);
      return;
    }
    std::unique_ptr<blas::Library>& library = libraries_[by.name];
    if (!library) library = blas::open_library(by.name, "");
    if (library->version() != by.version)
      fail("it was tuned with {} {}, and this is {}", by.name, by.version, library->version());
    winner.algorithm = library->prepare(gemm, replacement.algorithm);
  } catch (const std::exception& error) {
    winner.stop_serving(gemm, error);
  }
}

void DeviceServer::look_up_kernel(Winner& winner, double alpha, double beta) const {
  std::vector<runtime::Parameter> parameters;
  for (const NamedValue& given : winner.replacement.problem) {
    parameters.push_back(given.name == "alpha"  ? runtime::Parameter("alpha", alpha)
                         : given.name == "beta" ? runtime::Parameter("beta", beta)
                                                : parameter_of(given));
  }
  const device::OutsideCaptures outside;
  winner.kernel = kernels_.lookup(winner.replacement.operation, parameters);
  winner.alpha = alpha;
  winner.beta = beta;
}

const char* DeviceServer::launch(Winner& winner, blas::Operands operands) {
  if (!winner.algorithm) {
    if (operands.alpha != winner.alpha || operands.beta != winner.beta)
      look_up_kernel(winner, operands.alpha, operands.beta);
    if (winner.kernel.match() != runtime::Match::exact)
      return "passed on: the winner cannot take this alpha or beta";
  }
  const std::size_t bytes =
      winner.algorithm ? winner.algorithm->workspace_bytes() : winner.kernel.workspace_bytes();
  const auto give_back = [&](void* memory) { pool_.give_back(memory, operands.stream); };
  std::unique_ptr<void, decltype(give_back)> borrowed(nullptr, give_back);
  if (bytes > 0 &&
      (bytes > operands.workspace_bytes || !is_aligned(operands.workspace, kWorkspaceAlignment))) {
    // A graph that allocates cannot be cloned or nested, which the application may count on.
    if (device::is_capturing(operands.stream))
      return "passed on: in a graph, the winner needs more workspace than the call has";
    borrowed.reset(operands.workspace = pool_.take(bytes, operands.stream));
    if (!borrowed) return "passed on: there is no memory for the winner's workspace";
  }
  if (winner.algorithm) {
    winner.algorithm->enqueue(operands);
    return nullptr;
  }
  std::vector<runtime::Buffer> buffers{{blas::kOutputBuffer, operands.c}};
  for (const auto& [name, member] : blas::input_buffers()) {
    if (operands.*member != nullptr) buffers.push_back({name, operands.*member});
  }
  winner.kernel.launch(buffers, operands.workspace, operands.stream);
  return nullptr;
}

Verdict DeviceServer::launch_and_compare(Winner& winner, const Call& call) {
  if (device::is_capturing(call.operands.stream))
    return {false, "passed on: it is not checked yet, and a graph cannot be"};
  const device::OutsideCaptures outside;
  // Starting from the vendor's result would hide an element that the winner does not write.
  const OutputCopy before(call.gemm, call.operands);
  if (!call.forward()) return {false, "passed on: the vendor's library refuses it"};
  // From here on, the output must end as the vendor's or as the winner's.
  try {
    const OutputCopy expected(call.gemm, call.operands);
    before.restore();
    try {
      if (const char* obstacle = launch(winner, call.operands)) {
        expected.restore();
        return {true, obstacle};
      }
      if (const auto mismatch = OutputCopy(call.gemm, call.operands).mismatch(expected))
        fail("it fails the check: {}", *mismatch);
    } catch (const std::exception& error) {
      winner.stop_serving(call.gemm, error);
      expected.restore();
      return {true, winner.trouble};
    }
  } catch (const std::exception&) {
    before.restore();
    throw;
  }
  winner.unchecked = false;
  return {true, winner.remark};
}

Verdict DeviceServer::serve(const Call& call) {
  const auto found = winners_.find(call.gemm);
  if (found == winners_.end()) return {false, "passed on: it is not tuned, or nothing was faster"};
  if (!has_usable_addresses(call.gemm, call.operands))
    return {false, "passed on: an operand is not aligned to 16 bytes"};
  Winner& winner = found->second;
  const std::scoped_lock lock(mutex_);
  if (!winner.trouble.empty()) return {false, winner.trouble};
  try {
    if (winner.unchecked) return launch_and_compare(winner, call);
    const char* obstacle = launch(winner, call.operands);
    return obstacle == nullptr ? Verdict{true, winner.remark} : Verdict{false, obstacle};
  } catch (const std::exception& error) {
    winner.stop_serving(call.gemm, error);
    return {false, winner.trouble};
  }
}

}  // namespace ksweep::interposer
