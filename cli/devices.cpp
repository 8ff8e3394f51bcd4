#include "cli/commands.hpp"
#include "common/support/format.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::cli {
namespace {

Json device_json(const DeviceFacts& device) {
  Json json;
  for (const DeviceFact& fact : device_facts())
    json[std::string(split(fact.name, '.').back())] = to_json(fact.get(device));
  json.update({{"address", device.address}, {"uuid", device.uuid}, {"driver", device.driver}});
  return json;
}

int devices(const Arguments& arguments) {
  std::vector<std::string> backends;
  for (const worker::Backend& backend : worker::kBackends) backends.emplace_back(backend.name);
  const auto chosen = arguments.value("backend");
  if (chosen) backends = {*chosen};
  Json json = Json::array();
  std::vector<std::vector<std::string>> rows{
      {"backend", "name", "arch", "address", "units", "wave", "shared", "cache", "memory"}};
  const auto bytes = [](std::int64_t count) { return format_bytes(static_cast<double>(count)); };
  for (const std::string& backend : backends) {
    const worker::DetectedBackend detected = worker::probe_backend(backend, "");
    const std::string why = "the " + backend + " back end has no device: " + detected.why_none;
    if (detected.devices.empty() && chosen) throw Error(why);
    if (detected.devices.empty()) print_note(why);
    for (const DeviceFacts& device : detected.devices) {
      json.push_back(device_json(device));
      rows.push_back(
          {device.backend, device.name, device.arch, device.address.empty() ? "-" : device.address,
           std::to_string(device.compute_units), std::to_string(device.wave_size),
           bytes(device.max_shared_bytes), bytes(device.cache_bytes), bytes(device.memory_bytes)});
    }
  }
  fmt::print("{}", arguments.has("json") ? json_text(json) + "\n" : format_table(rows));
  return kExitDone;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "",
          "List each back end's devices, or why it has none.",
          {{"backend", "NAME", "only this back end; exit 2 if it has no device"}, kJsonOption},
          devices};
}

}  // namespace ksweep::cli
