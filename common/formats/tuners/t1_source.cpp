#include <algorithm>

#include "common/formats/kernel_source.hpp"
#include "common/formats/tuners/t1_parts.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::t1 {
namespace {

/// Returns the folders of headers.
std::vector<Path> add_options(const Json& kernel, Draft& draft) {
  const std::string vendor = lower(text_at(kernel, "Language"));
  std::vector<std::string> given;
  for (const Json& option : list_at(kernel, "CompilerOptions")) {
    const std::string text = from_json(option).str();
    for (const std::string_view word : words(text)) {
      const bool continues = !given.empty() && (given.back() == "-I" || given.back() == "-D");
      (continues ? given.back() : given.emplace_back()) += word;
    }
  }
  std::vector<Path> folders;
  for (const std::string& option : given) {
    const std::string_view name =
        std::string_view(option).substr(std::min(option.find_first_not_of('-'), option.size()));
    if (option.starts_with("-I")) {
      folders.push_back(draft.folder / option.substr(2));
    } else if (option.starts_with("-D") || option.starts_with("-U")) {
      for (const char* backend : {"hip", "cuda", "host"})
        draft.manifest["options"][backend].push_back(option);
    } else if (name.starts_with("std=") || name.starts_with("arch") ||
               name.starts_with("gpu-arch") || name.starts_with("O")) {
      draft.warnings.push_back(fmt::format(
          "the option {} is not used: kernels are optimised C++20, for the device at hand",
          option));
    } else {
      draft.manifest["options"][vendor].push_back(option);
      draft.warnings.push_back(
          fmt::format("the option {} goes only to the {} back end", option, vendor));
    }
  }
  return folders;
}

/// `#pragma unroll` expands no macro in CUDA, and takes no 0. So in Kernel Tuner, a parameter with
/// such a name is a constant, and 0 removes its pragmas.
std::string with_unroll_factor(const std::string& source, const std::string& name) {
  std::string text = fmt::format(
      "#if {0}\n#define KSWEEP_UNROLL_{0} _Pragma(\"unroll {0}\")\n#else\n#define "
      "KSWEEP_UNROLL_{0}\n#endif\n"
      "constexpr int ksweep_{0} = {0};\n#undef {0}\nconstexpr int {0} = ksweep_{0};\n#define {0} "
      "{0}\n",
      name);
  for (const std::string_view line : split(source, '\n')) {
    const auto parts = words(line.substr(0, line.find("//")));
    const bool pragma =
        parts.size() == 3 && parts[0] == "#pragma" && parts[1] == "unroll" && parts[2] == name;
    text += (pragma ? "KSWEEP_UNROLL_" + name : std::string(line)) + "\n";
  }
  return text;
}

}  // namespace

void add_source(const Json& kernel, const Json& launch, Draft& draft) {
  const std::string name = from_json(required(kernel, "KernelFile")).str();
  std::string source = read_kernel_source(draft.folder / name, name, add_options(kernel, draft));
  Json& manifest = draft.manifest;
  const Json parameters = manifest["tune"];
  // Kernel Tuner defines these for every kernel.
  for (const std::string part : {"block", "grid"}) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string macro = fmt::format("{}_size_{}", part, "xyz"[axis]);
      if (parameters.contains(macro) || !kernel.contains("ProblemSize") ||
          source.find(macro) == std::string::npos)
        continue;
      manifest["derived"][macro] = launch[part][axis];
      manifest["specialize"].push_back(macro);
    }
  }
  for (const auto& [parameter, values] : parameters.items()) {
    if (parameter.find("loop_unroll_factor") != std::string::npos && kernel.contains("ProblemSize"))
      source = with_unroll_factor(source, parameter);
  }
  manifest["source"] = name;
  draft.sources.push_back({name, "#define kernel_tuner 1\n" + source});
}

}  // namespace ksweep::t1
