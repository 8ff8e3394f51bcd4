#include "analysis/device_peaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ksweep {
namespace {

/// The operations of one compute unit in one cycle, or 0 if the type has no fixed rate.
struct UnitRates {
  std::string_view arch;
  int f64, f32, f16, bf16, i8, f8;

  [[nodiscard]] int of(std::string_view type) const {
    if (type == "f64") return f64;
    if (type == "f32") return f32;
    if (type == "f16") return f16;
    if (type == "bf16") return bf16;
    if (type == "i8") return i8;
    const auto begins = [&](std::string_view start) { return type.starts_with(start); };
    return begins("f8") || begins("fp8") || begins("bf8") ? f8 : 0;
  }
};

constexpr auto kUnitRates = std::to_array<UnitRates>({
    {"gfx906", 64, 128, 256, 0, 512, 0},
    {"gfx908", 64, 256, 1024, 512, 1024, 0},
    {"gfx90a", 256, 256, 1024, 1024, 1024, 0},
    {"gfx942", 256, 256, 2048, 2048, 4096, 4096},
    {"gfx950", 128, 256, 4096, 4096, 8192, 8192},
    {"gfx103", 8, 128, 256, 0, 512, 0},
    {"gfx110", 0, 256, 512, 512, 512, 0},
    {"gfx120", 0, 256, 1024, 1024, 2048, 2048},
    {"sm_70", 64, 128, 1024, 0, 512, 0},
    {"sm_75", 4, 128, 1024, 0, 2048, 0},
    {"sm_80", 128, 128, 2048, 2048, 4096, 0},
    {"sm_86", 4, 256, 1024, 1024, 2048, 0},
    {"sm_89", 4, 256, 1024, 1024, 2048, 2048},
    {"sm_90", 256, 256, 4096, 4096, 8192, 8192},
});

/// A card's nominal figures. The first row that fits a device describes it.
struct Card {
  std::string_view name, arch;
  std::int64_t compute_units;
  std::string_view mark;  ///< A part of the device's name. rocMLIR's files have no name.
  double mhz, gb_per_s;
};

constexpr auto kCards = std::to_array<Card>({
    {"MI50", "gfx906", 60, "", 1725, 1024},
    {"MI100", "gfx908", 120, "", 1502, 1229},
    {"MI210 or half an MI250", "gfx90a", 104, "", 1700, 1638},
    {"half an MI250X", "gfx90a", 110, "", 1700, 1638},
    {"MI300A", "gfx942", 228, "", 2100, 5300},
    {"MI325X", "gfx942", 304, "MI325", 2100, 6000},
    {"MI300X", "gfx942", 304, "", 2100, 5300},
    {"MI350X", "gfx950", 256, "MI350", 2200, 8000},
    {"MI355X", "gfx950", 256, "", 2400, 8000},
    {"W7900", "gfx1100", 96, "W7900", 2495, 864},
    {"RX 7900 XTX", "gfx1100", 96, "", 2500, 960},
    {"RX 9070 XT or R9700", "gfx1201", 64, "", 2970, 640},
    {"V100", "sm_70", 80, "V100-", 1380, 900},
    {"T4", "sm_75", 40, "T4", 1590, 320},
    {"A100 SXM 80 GB", "sm_80", 108, "A100-SXM4-80GB", 1410, 2039},
    {"A100 PCIe 80 GB", "sm_80", 108, "A100 80GB", 1410, 1935},
    {"A100 40 GB", "sm_80", 108, "40GB", 1410, 1555},
    {"A40", "sm_86", 84, "A40", 1740, 696},
    {"L40", "sm_89", 142, "L40", 2490, 864},
    {"H100 PCIe", "sm_90", 114, "H100", 1755, 2000},
    {"H100 SXM", "sm_90", 132, "H100 80GB HBM3", 1980, 3350},
    {"H200", "sm_90", 132, "NVIDIA H200", 1785, 4800},
});

}  // namespace

DevicePeaks peaks_of(const DeviceFacts& device, std::string_view type) {
  DevicePeaks peaks;
  // The host back end may emulate a GPU's architecture, but not its speed.
  if (device.backend == "host") return peaks;
  // On RDNA, HIP counts pairs of compute units. Other tools' files may count either.
  const std::int64_t most_units = device.compute_units * (device.arch.starts_with("gfx1") ? 2 : 1);
  const auto* card = std::ranges::find_if(kCards, [&](const Card& each) {
    return device.arch.starts_with(each.arch) && device.name.find(each.mark) != std::string::npos &&
           (each.compute_units == device.compute_units || each.compute_units == most_units);
  });
  std::int64_t units = most_units;
  double mhz = static_cast<double>(device.clock_khz) / 1e3;
  if (card != kCards.end()) {
    units = card->compute_units;
    mhz = std::max(mhz, card->mhz);
    peaks.gb_per_s = card->gb_per_s;
    peaks.gb_per_s_basis = fmt::format("nominal for {}", card->name);
  }
  const auto* rates = std::ranges::find_if(
      kUnitRates, [&](const UnitRates& each) { return device.arch.starts_with(each.arch); });
  if (rates == kUnitRates.end() || rates->of(type) == 0 || units <= 0 || mhz <= 0) return peaks;
  peaks.tflops = static_cast<double>(units * rates->of(type)) * mhz / 1e6;
  peaks.tflops_basis = fmt::format("{} compute units x {} {} operations a cycle x {:.0f} MHz",
                                   units, rates->of(type), type, mhz);
  return peaks;
}

}  // namespace ksweep
