#include <algorithm>
#include <array>

#include "common/manifest/manifest.hpp"
#include "common/manifest/source_text.hpp"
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
void use_unroll_factor(const std::string& name, NamedText& file) {
  const Regex pragma(fmt::format(R"(^\s*#\s*pragma\s+unroll[\s(]+{}[\s)]*(/[/*].*)?$)", name));
  if (!pragma.find(file.text)) return;
  std::string text = fmt::format(R"(#define KSWEEP_PRAGMA(text) _Pragma(#text)
#define KSWEEP_UNROLL(count) KSWEEP_PRAGMA(unroll count)
#if {0}
#define KSWEEP_UNROLL_{0} KSWEEP_UNROLL({0})
#else
#define KSWEEP_UNROLL_{0}
#endif
)",
                                 name);
  const bool has_own_numbers = file.text.starts_with("#define KSWEEP_PRAGMA");
  if (!has_own_numbers) text += line_directive(1, file.name);
  for (const std::string_view line : split(file.text, '\n')) {
    const bool found = pragma.find(line).has_value();
    if (found) text += "KSWEEP_UNROLL_" + name + " ";
    text.append(found ? line.substr(std::min(line.find('/'), line.size())) : line).append("\n");
  }
  file.text = std::move(text);
}

void define(const std::string& macro, const Json& value, Json& manifest) {
  if (manifest["tune"].contains(macro)) return;
  manifest["derived"][macro] = value;
  manifest["specialize"].push_back(macro);
}

}  // namespace

void add_source(const Json& kernel, const Json& launch, ManifestDraft& draft) {
  const std::string name = required_text(kernel, "KernelFile");
  const Path file = draft.find(name);
  NamedText source{name, read_text(file)};
  Json& manifest = draft.manifest;
  // Names count from the folder in which the source's own name was found.
  const Path root = file.string().substr(0, file.string().size() - name.size());
  for (const Path& folder : add_options(kernel, draft)) {
    draft.include_dirs.push_back(folder.is_absolute() &&
                                         !folder.string().starts_with(draft.folder.string())
                                     ? folder
                                     : std::filesystem::proximate(folder, root / "."));
    manifest["include_dirs"].push_back(draft.include_dirs.back());
  }
  store_headers(draft.files, source, draft.include_dirs, [&](const std::string& header) {
    const auto [start, path] = split_name(header);
    return start.empty()             ? root / path
           : start == kBuiltinFolder ? builtin_headers() / path
                                     : Path();
  });
  const std::string code = all_code(draft.files, source, draft.include_dirs).value_or("##");
  define("kernel_tuner", 1, manifest);
  for (const std::string part : {"block", "grid"}) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string macro = fmt::format("{}_size_{}", part, "xyz"[axis]);
      if (has(kernel, "ProblemSize") && may_define(code, macro))
        define(macro, launch[part][axis], manifest);
    }
  }
  for (const auto& [parameter, values] : manifest["tune"].items()) {
    if (!contains(parameter, "loop_unroll_factor")) continue;
    use_unroll_factor(parameter, source);
    for (NamedText& header : draft.files.headers) use_unroll_factor(parameter, header);
  }
  // The keyword is gone since C++17, and these kernels are often older.
  if (has_word(without_comments(code), "register"))
    source.text.insert(0, "#define register\n" + line_directive(1, name));
  manifest["source"] = name;
  draft.files.sources.push_back(std::move(source));
}

}  // namespace ksweep::interop::t1
