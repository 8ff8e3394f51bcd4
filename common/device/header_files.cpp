#include "common/device/header_files.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

namespace fs = std::filesystem;

/// The manifest refuses most of these at the start of an option, but `-Wp,` can carry them.
constexpr auto kFolderOptions =
    std::to_array<std::string_view>({"-idirafter", "-isystem", "-iquote", "-I"});

/// The folders of CPATH and CPLUS_INCLUDE_PATH, in the order in which GCC and Clang search them. An
/// empty item means the current folder.
std::vector<Path> variable_folders() {
  std::vector<Path> folders;
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string value = environment(name);
    if (value.empty()) continue;
    for (const std::string_view item : split(value, ':'))
      folders.emplace_back(item.empty() ? "." : item);
  }
  return folders;
}

std::vector<Path> option_folders(std::span<const std::string> options) {
  std::vector<Path> folders;
  for (const std::string& option : options) {
    for (std::string_view word : split(option, ',')) {
      for (const std::string_view prefix : kFolderOptions) {
        if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
      }
      if (std::error_code absent; fs::is_directory(word, absent)) folders.emplace_back(word);
    }
  }
  return folders;
}

/// The absolute path without `.`. It keeps `..`, by which a header may leave its folder.
std::string without_dots(const Path& path) {
  Path plain;
  for (const Path& part : fs::absolute(path)) {
    if (!part.empty() && part != ".") plain /= part;
  }
  return plain;
}

/// The file's path relative to the first of the folders that contains it.
std::optional<std::string> name_under(std::span<const Path> folders, const Path& file) {
  const std::string whole = without_dots(file);
  for (const Path& folder : folders) {
    // GCC may resolve the links in the path of a system header.
    std::error_code absent;
    for (const Path& form : {folder, fs::canonical(folder, absent)}) {
      if (form.empty()) continue;
      const std::string start = without_dots(form) + "/";
      if (whole.starts_with(start)) return whole.substr(start.size());
    }
  }
  return std::nullopt;
}

/// Adds the operands of `__has_include` and `__has_include_next` in the text.
void add_has_include_names(std::string_view text, std::set<std::string>& names) {
  for (std::size_t at = 0; (at = text.find("__has_include", at)) != std::string_view::npos; ++at) {
    const std::string_view line = text.substr(at, text.find_first_of(")\n", at) - at);
    const std::size_t open = line.find_first_of("<\"");
    const std::size_t close = line.find_last_of(">\"");
    if (open < close && close != std::string_view::npos)
      names.emplace(line.substr(open + 1, close - open - 1));
  }
}

std::optional<std::string> content_of(const Path& file) try {
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return std::nullopt;
  return read_file(file);
} catch (const Error&) {
  return std::nullopt;
}

bool written_since(const Path& file, fs::file_time_type start) {
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(file, gone);
  return gone || (written >= start && written <= fs::file_time_type::clock::now());
}

}  // namespace

std::vector<Path> added_folders(std::span<const std::string> options) {
  std::vector<Path> folders = variable_folders();
  std::ranges::copy(option_folders(options), std::back_inserter(folders));
  return folders;
}

std::vector<Header> identify_headers(const BuildReads& reads, std::string_view source,
                                     std::span<const std::string> options) {
  const std::vector<Path> searched =
      reads.follows_variables ? variable_folders() : std::vector<Path>();
  const std::vector<Path> named = option_folders(options);
  std::vector<Header> headers;
  std::set<std::string> names;
  std::set<std::string> probed;
  add_has_include_names(source, probed);
  for (const Path& file : reads.files) {
    const auto variable_name = name_under(searched, file);
    const auto option_name = name_under(named, file);
    const std::string name = variable_name ? "<" + *variable_name + ">" : file.string();
    if (!names.insert(name).second) continue;
    if (option_name) probed.insert(*option_name);
    // The `__has_include` tests of system headers belong to the compiler, and are not followed.
    if (variable_name || option_name || file.is_relative())
      add_has_include_names(content_of(file).value_or(""), probed);
    const std::uint64_t hash = hash_header(name);
    headers.push_back({name, written_since(file, reads.started) ? 0 : hash});
  }
  const auto add = [&](const std::string& name) {
    if (names.insert(name).second) headers.push_back({name, hash_header(name)});
  };
  for (const std::string& name : probed) {
    if (Path(name).is_absolute()) {
      add(name);
    } else if (reads.follows_variables) {
      add("<" + name + ">");
    }
    for (const Path& folder : named) add(folder / name);
  }
  return headers;
}

std::uint64_t hash_header(const std::string& name) {
  const bool searched = name.starts_with('<');
  const std::string path = searched ? name.substr(1, name.size() - 2) : name;
  std::vector<Path> places;
  if (!searched) places.emplace_back(path);
  for (const Path& folder : variable_folders()) {
    // The `#include` may have named any suffix of the path.
    for (std::string_view end = path; !end.empty();) {
      if (!end.starts_with('/')) places.push_back(folder / end);
      end.remove_prefix(std::min(end.find('/'), end.size() - 1) + 1);
    }
  }
  std::vector<std::string> hashes;
  for (const Path& place : places) {
    const auto content = content_of(place);
    if (!content) continue;
    std::string hash = to_hex(hash_bytes(*content));
    if (std::ranges::count(hashes, hash) == 0) hashes.push_back(std::move(hash));
  }
  return hash_bytes(join(hashes, " "));
}

std::optional<std::string> changed_header(std::span<const Header> headers) {
  for (const Header& header : headers) {
    if (hash_header(header.name) != header.hash) return header.name;
  }
  return std::nullopt;
}

}  // namespace ksweep
