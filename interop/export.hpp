#pragma once

#include <functional>

#include "analysis/metrics.hpp"

namespace ksweep::interop {

/// What every format is written from.
struct Export {
  const Results* results;
  std::optional<std::string>
      family;  ///< A format that holds one family needs it, if there are several.
  std::function<void(std::string_view)> write;
  std::vector<std::string> warnings{};
};

void export_csv(Export& job);
void export_json(Export& job);
void export_t4(Export& job);
void export_rocmlir_winners(Export& job);
void export_rocmlir_debug(Export& job);
/// The older dialect, which rocMLIR's metrics and quick-tuning scripts read.
void export_rocmlir_indexed(Export& job);

}  // namespace ksweep::interop
