// An executor for the host back end whose devices pose as a machine's GPUs: each has a PCI address,
// and CUDA_VISIBLE_DEVICES chooses among them.
//
//   STAND_IN_GPUS     their models' names, with commas between
//   STAND_IN_FOLDER   while it holds `sick-N`, GPU N miscalculates; with `gone-N`, it is not listed
//
// Kernels find the number of their GPU in STAND_IN_GPU.

#include <algorithm>
#include <cstdlib>

#include "common/support/files.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/host/host_device.hpp"

namespace ksweep::worker {
namespace {

bool marked(const std::string& state, const std::string& number) {
  return std::filesystem::exists(Path(environment("STAND_IN_FOLDER")) / (state + "-" + number));
}

class StandIn final : public Device {
 public:
  explicit StandIn(const DeviceFacts& facts) : cpu_(open_host_device(facts)), number_(facts.uuid) {}

  void download(void* host, const void* from, std::size_t bytes) override {
    cpu_->download(host, from, bytes);
    if (marked("sick", number_)) *static_cast<unsigned char*>(host) ^= 1U;
  }

  [[nodiscard]] bool is_cpu() const override { return cpu_->is_cpu(); }
  char* allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
  void release(char* memory, std::size_t bytes) override { cpu_->release(memory, bytes); }
  void zero(void* memory, std::size_t bytes) override { cpu_->zero(memory, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override { cpu_->copy(to, from, bytes); }
  void upload(void* to, const void* host, std::size_t bytes) override { copy(to, host, bytes); }
  void synchronize() override { cpu_->synchronize(); }
  std::unique_ptr<Module> load(const std::string& code) override { return cpu_->load(code); }
  bool preset_shared_memory(std::uint32_t word) override {
    return cpu_->preset_shared_memory(word);
  }
  SharedFlag gate_flag() override { return cpu_->gate_flag(); }
  void record_event(std::size_t number) override { cpu_->record_event(number); }
  float elapsed_us(std::size_t from, std::size_t to) override { return cpu_->elapsed_us(from, to); }

 private:
  std::unique_ptr<Device> cpu_;
  std::string number_;
};

}  // namespace

DeviceList list_devices(const std::string& arch) {
  const std::string models = environment("STAND_IN_GPUS");
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  DeviceList list;
  int index = 0;
  for (const std::string_view model : split(models, ',')) {
    const std::string number = std::to_string(index++);
    if (marked("gone", number)) continue;
    if (visible != nullptr && std::ranges::count(split(visible, ','), number) == 0) continue;
    DeviceFacts& facts = list.devices.emplace_back(list_host_devices(arch).devices.at(0));
    facts.name = model;
    facts.address = "ffff:0" + number + ":00.0";
    facts.uuid = number;
  }
  return list;
}

std::unique_ptr<Device> open_device(std::size_t /*index*/, const DeviceFacts& facts) {
  setenv("STAND_IN_GPU", facts.uuid.c_str(), 1);
  return std::make_unique<StandIn>(facts);
}

}  // namespace ksweep::worker
