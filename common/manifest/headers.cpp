#include "common/manifest/headers.hpp"

#include <algorithm>
#include <set>

#include "common/manifest/source_text.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// More than this is a library such as CUTLASS, which would swell every result file and message.
constexpr std::size_t kMostStoredBytes = std::size_t{1} << 20U;
/// An item with this name and then a source's lists real folders, one to a line, in which the
/// user's headers are read instead of being stored.
constexpr std::string_view kReadInPlace = "<all headers>/";

bool is_users(std::string_view name) { return split_name(name).first.empty(); }

std::string joined(std::string_view folder, const Path& path) {
  const auto [root, start] = split_name(folder);
  return std::string(root) + (start / path).lexically_normal().string();
}

std::string folder_of(std::string_view file) {
  const auto [root, path] = split_name(file);
  return std::string(root) + path.parent_path().string();
}

std::vector<std::string> search_path(const std::string& source,
                                     std::span<const std::string> include_dirs) {
  std::vector<std::string> folders;
  if (is_users(source)) folders.assign(include_dirs.begin(), include_dirs.end());
  folders.emplace_back(kOperationFolder);
  folders.emplace_back(kBuiltinFolder);
  return folders;
}

/// The names that an operand such as `"tile.h` may stand for, in the compiler's order. The compiler
/// opens an absolute path by itself.
std::vector<std::string> candidates(std::string_view operand, const std::string& includer,
                                    std::span<const std::string> folders) {
  const Path path = operand.substr(1, operand.find_first_of("\">", 1) - 1);
  std::vector<std::string> names;
  if (path.is_absolute()) return names;
  if (operand.starts_with('"')) names.push_back(joined(folder_of(includer), path));
  for (const std::string& folder : folders) names.push_back(joined(folder, path));
  return names;
}

struct Includes {
  std::vector<NamedText> headers;
  bool any_by_macro = false;
};

/// Follows every `#include` and `__has_include`, whatever conditions it stands under.
Includes find_includes(const NamedText& source, std::span<const std::string> folders,
                       const std::function<std::optional<std::string>(const std::string&)>& read) {
  static const Regex include(
      R"((?:^\s*#\s*include(?:_next)?\b|\b__has_include(?:_next)?\s*\()\s*([<"][^>"]*|\w))");
  Includes found;
  std::map<std::string, bool> exists;
  for (std::size_t next = 0; next <= found.headers.size(); ++next) {
    const NamedText file = next == 0 ? source : found.headers[next - 1];
    const std::string code = without_comments(file.text);
    for (std::size_t from = 0; const auto match = include.find(code, from);) {
      from = static_cast<std::size_t>(match->value.data() - code.data()) + 1;
      if (is_identifier(match->value)) {
        found.any_by_macro = true;
        continue;
      }
      for (const std::string& name : candidates(match->value, file.name, folders)) {
        const auto [known, fresh] = exists.try_emplace(name);
        if (auto text = fresh ? read(name) : std::nullopt) {
          known->second = true;
          found.headers.push_back({name, std::move(*text)});
        }
        if (known->second && !has_word(match->whole, "include_next")) break;
      }
    }
  }
  return found;
}

std::optional<std::string> stored_text(const FamilyFiles& files, const std::string& name) {
  const NamedText* stored = find_named(files.headers, name);
  return stored == nullptr ? std::nullopt : std::optional(stored->text);
}

void store(FamilyFiles& files, NamedText header) {
  const auto place = std::ranges::lower_bound(files.headers, header.name, {}, &NamedText::name);
  if (place == files.headers.end() || place->name != header.name) {
    files.headers.insert(place, std::move(header));
  } else {
    *place = std::move(header);
  }
}

}  // namespace

std::pair<std::string_view, Path> split_name(std::string_view name) {
  for (const std::string_view root : {kOperationFolder, kBuiltinFolder}) {
    if (name.starts_with(root)) return {root, name.substr(root.size())};
  }
  return {{}, name};
}

bool is_header_file(const NamedText& item) { return !item.name.starts_with(kReadInPlace); }

void store_headers(FamilyFiles& files, const NamedText& source,
                   std::span<const std::string> include_dirs, const Locate& locate) {
  const std::vector<std::string> folders = search_path(source.name, include_dirs);
  Includes found = find_includes(source, folders, [&](const std::string& name) {
    std::error_code absent;
    const Path file = locate(name);
    return std::filesystem::is_regular_file(file, absent) ? read_text(file)
                                                          : stored_text(files, name);
  });
  std::size_t bytes = 0;
  for (const NamedText& header : found.headers)
    bytes += is_users(header.name) ? header.text.size() : 0;
  const bool in_place = bytes > kMostStoredBytes || found.any_by_macro;
  for (NamedText& header : found.headers) {
    if (!in_place || !is_users(header.name)) store(files, std::move(header));
  }
  const std::string record = std::string(kReadInPlace) + source.name;
  if (!in_place || stored_text(files, record)) return;
  std::vector<std::string> real{folder_of(source.name)};
  std::ranges::copy_if(folders, std::back_inserter(real), is_users);
  for (std::string& folder : real) folder = std::filesystem::weakly_canonical(locate(folder) / ".");
  store(files, {record, join(real, "\n")});
}

SourceHeaders headers_of_source(const FamilyFiles& files, const NamedText& source,
                                std::span<const std::string> include_dirs) {
  SourceHeaders result{{}, search_path(source.name, include_dirs), {}};
  const auto real = stored_text(files, std::string(kReadInPlace) + source.name);
  if (real) {
    for (const std::string_view folder : split(*real, '\n'))
      result.real_folders.emplace_back(folder);
    std::ranges::copy_if(files.headers, std::back_inserter(result.stored),
                         [](const NamedText& header) { return !is_users(header.name); });
  } else {
    result.stored = find_includes(source, result.search_path, [&](const std::string& name) {
                      return stored_text(files, name);
                    }).headers;
  }
  return result;
}

bool SourceHeaders::has(std::string_view operand, const std::string& includer) const {
  const auto is_stored = [&](const std::string& name) { return find_named(stored, name); };
  const auto is_on_disk = [](const std::string& path) {
    std::error_code absent;
    return Path(path).is_absolute() && std::filesystem::exists(path, absent);
  };
  return std::ranges::any_of(candidates(operand, includer, search_path), is_stored) ||
         std::ranges::any_of(candidates(operand, {}, real_folders), is_on_disk);
}

std::optional<std::string> all_code(const FamilyFiles& files, const NamedText& source,
                                    std::span<const std::string> include_dirs) {
  const SourceHeaders headers = headers_of_source(files, source, include_dirs);
  if (!headers.real_folders.empty()) return std::nullopt;
  std::string text = source.text;
  for (const NamedText& header : headers.stored) text += "\n" + header.text;
  static const Regex absolute(R"(#\s*include\s*[<"]/)");
  return absolute.find(text) ? std::nullopt : std::optional(text);
}

}  // namespace ksweep
