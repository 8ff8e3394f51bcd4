#include "engine/trial_sources.hpp"

#include "common/manifest/data_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/manifest/source_tree.hpp"
#include "common/plan/planner.hpp"
#include "common/support/text.hpp"

namespace ksweep::engine {
namespace {

bool is_kernel_source(const Family& family, std::size_t source) {
  return std::ranges::any_of(family.all_launches(), [&](const LaunchSpec* launch) {
    return launch->library.empty() && launch->source == source;
  });
}

/// The path of a source in the folder of `--write-source`.
Path written_name(const NamedText& source) {
  const Path name = Path(source.name).filename();
  return source.name.starts_with(kOperationFolder) ? "operation" / name : name;
}

/// A header keeps its path from the first source's folder. No path leaves the folder.
Path written_header_name(const Family& family, const NamedText& header) {
  auto [root, path] = split_name(header.name);
  const Path home = Path(family.files.sources.front().name).parent_path().lexically_normal();
  if (root.empty() && !path.lexically_relative(home).empty()) path = path.lexically_relative(home);
  Path inside = root == kOperationFolder ? "operation" : "";
  for (const Path& part : path.relative_path()) inside /= part == ".." ? "parent" : part;
  return inside;
}

void replace_source(const Family& family, std::size_t index, const Path& file, FamilyFiles& files) {
  NamedText& source = files.sources[index];
  source.text = is_data_id(source.text) ? add_data_file(files.data, file)
                                        : without_marked_macros(read_text(file));
  if (!is_kernel_source(family, index)) return;
  const auto [own_root, own_path] = split_name(source.name);
  const auto locate = [&, root = own_root,
                       home = own_path.parent_path()](const std::string& name) -> Path {
    const auto [start, path] = split_name(name);
    if (start == root) return file.parent_path() / path.lexically_relative(home.lexically_normal());
    if (start.empty() || find_named(family.files.headers, name) != nullptr) return {};
    try {
      return locate_beside(files.manifest)(name);
    } catch (const Error&) {
      return {};  // The operation's folder has gone.
    }
  };
  store_headers(files, source, family.implementation.include_dirs, locate);
}

void replace_from_folder(const Family& family, const Path& folder, FamilyFiles& files) {
  bool any = false;
  for (NamedText& header : files.headers) {
    const Path file = folder / written_header_name(family, header);
    if (!is_header_file(header) || !std::filesystem::exists(file)) continue;
    header.text = read_text(file);
    any = true;
  }
  for (std::size_t i = 0; i < files.sources.size(); ++i) {
    const Path file = folder / written_name(files.sources[i]);
    if (!std::filesystem::exists(file)) continue;
    replace_source(family, i, file, files);
    any = true;
  }
  if (!any) fail("{}: holds none of {}", folder.string(), names_of(files.sources));
}

std::string shell_script(const Commands& commands, Scope& scope) {
  std::string text = "#!/bin/sh\nset -eu\ncd \"$(dirname \"$0\")\"\n";
  for (const ScriptSpec* spec : {&commands.applies, &commands.build, &commands.run}) {
    for (const StepSpec& step : spec->steps) text += spec->shell_line(step, scope) + "\n";
  }
  return text;
}

}  // namespace

FamilyFiles with_edited_sources(const Family& family, std::span<const std::string> edited) {
  FamilyFiles files = family.files;
  const auto file_name = [](const NamedText& file) { return Path(file.name).filename(); };
  for (const Path path : edited) {
    if (files.sources.empty()) fail("--source: {} names no files", files.manifest.name);
    const auto source = std::ranges::find(files.sources, path.filename(), file_name);
    const auto header = std::ranges::find(files.headers, path.filename(), file_name);
    if (std::filesystem::is_directory(path)) {
      replace_from_folder(family, path, files);
    } else if (source != files.sources.end()) {
      replace_source(family, static_cast<std::size_t>(source - files.sources.begin()), path, files);
    } else if (header != files.headers.end() && is_header_file(*header)) {
      header->text = read_text(path);
    } else {
      replace_source(family, 0, path, files);
    }
  }
  return files;
}

std::vector<Path> write_trial_sources(const Family& family, const DeviceFacts& device,
                                      const Trial& trial, const Path& folder) {
  Scope scope(family, device);
  scope.set(trial.problem, trial.config);
  const auto& commands = family.implementation.commands;
  std::vector<NamedText> files;
  for (std::size_t i = 0; i < family.files.sources.size(); ++i) {
    std::string text = family.files.sources[i].text;
    if (is_data_id(text)) {
      text = *family.files.data.at(text);
    } else if (is_kernel_source(family, i)) {
      const auto& macros =
          family.is_own(i) ? family.implementation.macros : family.operation.macros;
      text = with_marked_macros(family, i, macro_lines(family, macros, scope));
    }
    files.push_back({written_name(family.files.sources[i]), std::move(text)});
  }
  for (const NamedText& header : family.files.headers) {
    const std::string name = written_header_name(family, header);
    if (is_header_file(header) && find_named(files, name) == nullptr)
      files.push_back({name, header.text});
  }
  if (commands) files.push_back({"ksweep-trial.sh", shell_script(*commands, scope)});
  std::vector<Path> paths;
  for (const NamedText& file : files) {
    if (std::filesystem::exists(paths.emplace_back(folder / file.name)))
      fail("{}: exists, and may hold your edits; choose another folder", paths.back().string());
  }
  for (std::size_t i = 0; i < paths.size(); ++i) {
    std::filesystem::create_directories(paths[i].parent_path());
    write_file(paths[i], files[i].text);
    if (commands)
      std::filesystem::permissions(paths[i], std::filesystem::perms::owner_exec,
                                   std::filesystem::perm_options::add);
  }
  return paths;
}

}  // namespace ksweep::engine
