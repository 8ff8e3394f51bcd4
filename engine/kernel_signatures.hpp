#pragma once

// Reads the declarations of kernels from a source's text, to draft a manifest. The compiler has the
// last word on them when the manifest is run.

#include <string>
#include <vector>

namespace ksweep::engine {

struct Declared {
  std::string type;  ///< Without qualifiers and `*`. For a template's type parameter, `typename`.
  std::string name;
  bool pointer = false;
  bool constant = false;
  std::string default_value{};
};

struct KernelSignature {
  std::string name;  ///< With its namespaces.
  std::vector<Declared> template_parameters, parameters;
  std::string body;
};

/// The kernels that the source defines, in its order.
std::vector<KernelSignature> kernel_signatures(std::string_view source);

}  // namespace ksweep::engine
