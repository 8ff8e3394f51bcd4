#include <algorithm>
#include <array>

#include "common/manifest/kernel_source.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "interop/kernel_tuner/t1_draft.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop::t1 {
namespace {

/// The compiler's options, each joined with its value if that is a separate word.
std::vector<std::string> options_of(const Json& kernel) {
  constexpr auto kTakeValues = std::to_array<std::string_view>(
      {"-I", "-D", "-U", "-std", "--std", "-arch", "--gpu-architecture", "--include-path"});
  std::vector<std::string> options;
  for (const Json& option : list_at(kernel, "CompilerOptions")) {
    const std::string text = from_json(option).str();
    for (const std::string_view word : words(text)) {
      if (options.empty() || std::ranges::count(kTakeValues, options.back()) == 0) {
        options.emplace_back(word);
      } else {
        options.back().append(options.back().size() > 2 ? "=" : "").append(word);
      }
    }
  }
  return options;
}

/// Adds the compiler's options to the manifest, and returns the include folders among them.
std::vector<Path> add_options(const Json& kernel, ManifestDraft& draft) {
  static const Regex names_folder("^(?:-I|--include-path=)(.*)");
  static const Regex set_by_ksweep("^--?(?:std=|arch=|gpu-architecture=|offload-arch=|O[0-9]?$)");
  const std::string vendor = lower(text_at(kernel, "Language"));
  std::vector<Path> folders;
  for (const std::string& option : options_of(kernel)) {
    if (const auto folder = names_folder.find(option)) {
      folders.push_back(draft.find(std::string(folder->value)));
    } else if (option.starts_with("-D") || option.starts_with("-U")) {
      for (const char* backend : {"hip", "cuda", "host"})
        draft.manifest["options"][backend].push_back(option);
    } else if (set_by_ksweep.find(option)) {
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

/// `#pragma unroll` rejects 0, so for that value these macros drop it, as Kernel Tuner does.
std::string with_unroll_factor(const std::string& source, const std::string& name) {
  std::string text = fmt::format(R"(#define KSWEEP_PRAGMA(text) _Pragma(#text)
#define KSWEEP_UNROLL(count) KSWEEP_PRAGMA(unroll count)
#if {0}
#define KSWEEP_UNROLL_{0} KSWEEP_UNROLL({0})
#else
#define KSWEEP_UNROLL_{0}
#endif
)",
                                 name);
  const Regex pragma(fmt::format(R"(^\s*#\s*pragma\s+unroll[\s(]+{}[\s)]*(/[/*].*)?$)", name));
  for (const std::string_view line : split(source, '\n')) {
    const bool found = pragma.find(line).has_value();
    if (found) text += "KSWEEP_UNROLL_" + name + " ";
    text.append(found ? line.substr(std::min(line.find('/'), line.size())) : line).append("\n");
  }
  return text;
}

void define(const std::string& macro, const Json& value, Json& manifest) {
  if (manifest["tune"].contains(macro)) return;
  manifest["derived"][macro] = value;
  manifest["specialize"].push_back(macro);
}

/// Removes `__launch_bounds__(...)` from a declaration, and returns it.
std::string take_launch_bounds(std::string& declaration) {
  const std::size_t begin = declaration.find("__launch_bounds__");
  if (begin == kNotFound) return {};
  std::size_t end = declaration.find('(', begin) + 1;
  for (int depth = 1; depth > 0 && end < declaration.size(); ++end) {
    if (declaration[end] == '(') ++depth;
    if (declaration[end] == ')') --depth;
  }
  std::string bounds = declaration.substr(begin, end - begin);
  declaration.replace(begin, bounds.size(),
                      static_cast<std::size_t>(std::ranges::count(bounds, '\n')), '\n');
  return bounds;
}

}  // namespace

void add_source(const Json& kernel, const Json& launch, ManifestDraft& draft) {
  const std::string name = required_text(kernel, "KernelFile");
  std::string source = read_kernel_source(draft.find(name), name, add_options(kernel, draft));
  Json& manifest = draft.manifest;
  define("kernel_tuner", 1, manifest);
  for (const std::string part : {"block", "grid"}) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string macro = fmt::format("{}_size_{}", part, "xyz"[axis]);
      if (has(kernel, "ProblemSize") && may_define(source, macro))
        define(macro, launch[part][axis], manifest);
    }
  }
  for (const auto& [parameter, values] : manifest["tune"].items()) {
    if (contains(parameter, "loop_unroll_factor")) source = with_unroll_factor(source, parameter);
  }
  // The keyword is gone since C++17, and these kernels are often older.
  if (Regex::literal("register").find(without_comments(source)))
    source.insert(0, "#define register\n");
  manifest["source"] = name;
  draft.sources.push_back({name, source});
}

void wrap_kernel(const std::string& name, const std::string& entry, ManifestDraft& draft) {
  constexpr std::string_view kGlobal = "__global__";
  const std::string path = name.substr(0, name.find('<'));
  const std::string_view plain = trim(split(path, ':').back());
  if (!is_identifier(plain)) fail("the KernelName {} is no function's name", name);
  const Regex function(fmt::format(R"(\b{}\s*(?:[(<]|$))", plain));
  std::string source = without_comments(draft.sources.front().text);
  std::optional<std::string> bounds;
  for (std::size_t at = 0; (at = source.find(kGlobal, at)) != kNotFound; ++at) {
    const std::size_t begin = source.find_last_of(">;{}", at) + 1;
    const std::size_t length = source.find_first_of("{;", at) - begin;
    std::string declaration = source.substr(begin, length);
    if (!function.find(declaration)) continue;
    bounds = std::max(bounds.value_or(""), take_launch_bounds(declaration));
    declaration.replace(declaration.find(kGlobal), kGlobal.size(), "__device__ __forceinline__");
    source.replace(begin, length, declaration);
    at = begin;
  }
  if (!bounds) fail("{} has no kernel '{}'", draft.sources.front().name, path);
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const std::string& type : draft.parameter_types) {
    const std::string parameter = fmt::format("ksweep_{}", parameters.size());
    parameters.push_back(fmt::format("{} {}", type, parameter));
    arguments.push_back(type == "void*" ? "ksweep_pointer{" + parameter + "}" : parameter);
  }
  draft.sources.front().text =
      source + fmt::format(R"(#line 1 "the call of the KernelName"
struct ksweep_pointer {{
  void* ksweep_address;
  template <class ksweep_item>
  __device__ operator ksweep_item*() const {{ return static_cast<ksweep_item*>(ksweep_address); }}
}};
extern "C" __global__ void {} {}({}) {{ {}({}); }}
)",
                           *bounds, entry, join(parameters, ", "), name, join(arguments, ", "));
}

}  // namespace ksweep::interop::t1
