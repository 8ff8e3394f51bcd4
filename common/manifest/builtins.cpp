#include "common/manifest/builtins.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

Path installed(std::string_view folder) { return install_prefix() / "share/ksweep" / folder; }

/// The first of `own`, `own/file` and `builtins/name/file` that exists.
Path find_file(const Path& own, const Path& builtins, const std::string& name,
               std::string_view file, std::string_view noun) {
  if (std::filesystem::exists(own) && !std::filesystem::is_directory(own)) return own;
  for (const Path& candidate : {own / file, builtins / name / file}) {
    if (std::filesystem::exists(candidate)) return candidate;
  }
  std::vector<std::string> names;
  for (const auto& folder : std::filesystem::directory_iterator(builtins)) {
    if (std::filesystem::exists(folder.path() / file)) names.push_back(folder.path().filename());
  }
  std::ranges::sort(names);
  fail("{}: no such file, and no built-in {} of that name; there {} {}", own.string(), noun,
       names.size() == 1 ? "is" : "are", join(names, ", "));
}

}  // namespace

Path builtin_family(const std::string& name) { return installed("kernels") / name / "kernel.toml"; }

Path builtin_operation(const std::string& name) {
  return installed("operations") / name / "operation.toml";
}

Path builtin_headers() { return installed("kernels") / "include"; }

Path find_family(const std::string& name, const Path& relative_to) {
  return find_file(relative_to / name, installed("kernels"), name, "kernel.toml", "family");
}

Path find_sweep(const std::string& name) {
  const Path builtin = installed("sweeps") / (name + ".toml");
  const bool is_name = name.find('/') == std::string::npos && !std::filesystem::exists(name);
  return is_name && std::filesystem::exists(builtin) ? builtin : find_family(name, {});
}

Path find_operation(const std::string& name, const Path& relative_to) {
  // A program called gemm may well lie beside the kernel, so a built-in name goes first.
  Path builtin = builtin_operation(name);
  if (is_identifier(name) && std::filesystem::exists(builtin)) return builtin;
  return find_file(relative_to / name, installed("operations"), name, "operation.toml",
                   "operation");
}

}  // namespace ksweep
