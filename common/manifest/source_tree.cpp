#include "common/manifest/source_tree.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/device/header_files.hpp"
#include "common/manifest/headers.hpp"
#include "common/manifest/source_text.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kMacrosBegin =
    "// ksweep: the trial's macros; --source ignores changes to them\n";
constexpr std::string_view kMacrosEnd = "// ksweep: end of the macros\n";

bool names_a_macro(const Family& family, std::string_view line) {
  const auto is_named = [&](const auto& item) { return has_word(line, item.name); };
  const auto has_own = [&](const LaunchSpec* launch) {
    return std::ranges::any_of(launch->macros, is_named);
  };
  return std::ranges::any_of(family.parameters, is_named) ||
         std::ranges::any_of(family.derived, is_named) ||
         std::ranges::any_of(family.all_launches(), has_own);
}

/// Whether `#include` with this operand finds a header that may read the trial's macros although
/// the manifest does not lead to it. A toolkit's folder on CPATH holds no such header.
bool is_users_elsewhere(const Family& family, std::string_view operand) {
  const Path name = operand.substr(1, operand.find_first_of("\">", 1) - 1);
  std::vector<std::string> options;
  for (const CompilerFlag& flag : family.implementation.flags)
    options.push_back(flag.text.constant().value_or(""));
  return name.is_absolute() || std::ranges::any_of(added_folders(options), [&](const Path& folder) {
           const auto has = [&](const Path& file) {
             std::error_code absent;
             return std::filesystem::exists(folder / file, absent);
           };
           return has(name) && !has("cuda_runtime.h") && !has("cub/cub.cuh") &&
                  !has("hip/hip_runtime.h");
         });
}

/// The lines of `code` that make up its head; see `SourceTree::head`.
std::vector<std::string_view> head_lines(const Family& family, const NamedText& source,
                                         const SourceHeaders& headers, std::string_view code) {
  static const Regex include(R"(^\s*#\s*include\s*([<"].*))");
  static const Regex harmless(R"(^\s*(?:#\s*(?:define|undef|pragma|line)\b.*[^\\])?$)");
  std::vector<std::string_view> lines = split(code, '\n');
  std::size_t count = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (const auto found = include.find(lines[i])) {
      if (headers.has(found->value, source.name) || is_users_elsewhere(family, found->value)) break;
      count = i + 1;
    } else if (!trim(lines[i]).empty() &&
               (!harmless.find(lines[i]) || names_a_macro(family, lines[i]))) {
      break;
    }
  }
  lines.resize(count);
  return lines;
}

/// Gives each name a path in the tree. Each root lies so deep that no `..` leaves it.
class TreeLayout {
 public:
  void make_room_for(std::string_view name) {
    const Path path = split_name(name).second;
    depth_ = std::max(depth_, std::count(path.begin(), path.end(), Path("..")));
  }

  [[nodiscard]] std::string path_of(std::string_view name) const {
    const auto [root, path] = split_name(name);
    Path place = root == kOperationFolder ? "ksweep-operation"
                 : root == kBuiltinFolder ? "ksweep-builtin"
                 : path.is_absolute()     ? "ksweep-absolute"
                                          : "ksweep-manifest";
    for (std::ptrdiff_t i = 0; i < depth_; ++i) place /= "_";
    std::string text = (place / path.relative_path()).lexically_normal();
    std::erase_if(text, [](char c) { return c == '"' || c == '\n'; });
    return text;
  }

 private:
  std::ptrdiff_t depth_ = 0;
};

}  // namespace

SourceTree source_tree(const Family& family, std::size_t source) {
  NamedText main = family.files.sources.at(source);
  const SourceHeaders headers =
      headers_of_source(family.files, main, family.implementation.include_dirs);
  SourceTree tree;
  const std::string code = without_comments(main.text);
  for (const std::string_view line : head_lines(family, main, headers, code)) {
    static const Regex about_the_file(R"(^\s*#\s*(?:line|pragma\s+once)\b)");
    const bool moves = !about_the_file.find(line);
    tree.head.append(moves ? line : "").append("\n");
    const auto start = static_cast<std::size_t>(line.data() - code.data());
    for (std::size_t i = 0; moves && i < line.size(); ++i) {
      if (line[i] != ' ') main.text[start + i] = ' ';
    }
  }
  if (!tree.head.empty()) tree.head.insert(0, line_directive(1, main.name));

  TreeLayout layout;
  layout.make_room_for(main.name);
  for (const NamedText& header : headers.stored) layout.make_room_for(header.name);
  for (const std::string& folder : headers.search_path) layout.make_room_for(folder);
  const auto add = [&](const NamedText& file) {
    const auto [root, path] = split_name(file.name);
    tree.files.push_back(
        {layout.path_of(file.name),
         line_directive(1, root == kBuiltinFolder ? path.string() : file.name) + file.text + "\n"});
  };
  add(main);
  std::map<std::string_view, const NamedText*> read_once;
  const auto code_of = [&](const NamedText& header) {
    return all_code(family.files, header, family.implementation.include_dirs);
  };
  for (const NamedText& header : headers.stored) {
    const Path place = layout.path_of(header.name);
    if (place == tree.files.front().name) continue;
    // Links give one file several names, and `#pragma once` must still see one file.
    const NamedText* first = read_once.try_emplace(header.text, &header).first->second;
    if (first == &header || header.text.find("#pragma once") == std::string::npos ||
        code_of(*first) != code_of(header)) {
      add(header);
    } else {
      const Path way = Path(layout.path_of(first->name)).lexically_relative(place.parent_path());
      tree.files.push_back({place, fmt::format("#include \"{}\"\n", way.string())});
    }
  }
  for (const std::string& folder : headers.search_path) {
    if (folder == kOperationFolder)
      std::ranges::copy(headers.real_folders, std::back_inserter(tree.folders));
    tree.folders.push_back(layout.path_of(folder));
  }
  return tree;
}

std::string with_marked_macros(const Family& family, std::size_t source, std::string_view macros) {
  const NamedText& file = family.files.sources.at(source);
  const std::string code = without_comments(file.text);
  const auto head =
      head_lines(family, file,
                 headers_of_source(family.files, file, family.implementation.include_dirs), code);
  std::size_t end = 0;
  for (const std::string_view line : head) end += line.size() + 1;
  // A comment that starts on the head's last line would swallow the macros.
  if (end > code.size() || without_comments(file.text.substr(0, end) + "#").back() != '#') end = 0;
  return fmt::format("{}{}{}{}{}", file.text.substr(0, end), kMacrosBegin, macros, kMacrosEnd,
                     file.text.substr(end));
}

std::string without_marked_macros(std::string text) {
  const std::size_t begin = text.find(kMacrosBegin);
  const std::size_t end = text.find(kMacrosEnd, begin);
  return end == std::string::npos ? text : text.erase(begin, end + kMacrosEnd.size() - begin);
}

}  // namespace ksweep
