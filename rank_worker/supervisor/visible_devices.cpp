#include "rank_worker/supervisor/visible_devices.hpp"

#include <cstdlib>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

constexpr const char* kRocrVariable = "ROCR_VISIBLE_DEVICES";
constexpr const char* kHipVariable = "HIP_VISIBLE_DEVICES";
constexpr const char* kCudaVariable = "CUDA_VISIBLE_DEVICES";

/// The entries of the variable that the back end's runtime heeds; none if it shows all devices.
///
/// HIP reads its own variable, or CUDA's if that is empty. Both count among the devices that
/// ROCR_VISIBLE_DEVICES leaves. Slurm gives the same list in several of them, and means it once.
std::vector<std::string> visible_entries(std::string_view backend) {
  std::string list = backend == "hip" ? environment(kHipVariable) : "";
  if (list.empty()) list = environment(kCudaVariable);
  if (list.empty()) return {};
  const bool repeated = backend == "hip" && list == environment(kRocrVariable);
  std::vector<std::string> entries;
  for (const std::string_view entry : split(list, ','))
    entries.push_back(repeated ? std::to_string(entries.size()) : std::string(trim(entry)));
  return entries;
}

std::vector<std::string> showing(std::string_view backend, const std::string& list) {
  std::vector<std::string> variables{fmt::format("{}={}", kCudaVariable, list)};
  if (backend == "hip") variables.push_back(fmt::format("{}={}", kHipVariable, list));
  return variables;
}

}  // namespace

std::string describe_visible_devices() {
  std::string text;
  for (const char* name : {kRocrVariable, kHipVariable, kCudaVariable}) {
    if (const char* value = std::getenv(name)) text += fmt::format("; {}='{}'", name, value);
  }
  return text;
}

std::string sign_of_allotted_gpus() {
  for (const char* name :
       {"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", kRocrVariable, kHipVariable, kCudaVariable}) {
    // Slurm sets NoDevFiles for a job without GPUs.
    const std::string value = environment(name);
    if (!value.empty() && !value.starts_with('-') && value != "NoDevFiles")
      return fmt::format("{}={}", name, value);
  }
  return "";
}

std::vector<std::string> all_devices(std::string_view backend) {
  const std::vector<std::string> entries = visible_entries(backend);
  if (backend != "hip" || entries.empty()) return {};
  return showing(backend, join(entries, ","));
}

std::vector<std::string> only_device(const DeviceFacts& device, std::size_t index) {
  if (device.address.empty()) return {};
  const std::vector<std::string> entries = visible_entries(device.backend);
  return showing(device.backend, index < entries.size() ? entries[index] : std::to_string(index));
}

}  // namespace ksweep::worker
