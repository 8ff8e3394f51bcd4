#include "common/manifest/family_sources.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "common/manifest/data_files.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// The shell pattern with `*` in place of each expression.
std::string pattern_of(const Template& name) {
  std::string pattern;
  for (const auto& part : name.parts) {
    const auto* plain = std::get_if<std::string>(&part);
    if (plain == nullptr) pattern += '*';
    for (const char c : plain == nullptr ? std::string() : *plain)
      pattern.append(std::string_view("*?[\\").find(c) == std::string_view::npos ? "" : "\\") += c;
  }
  return pattern;
}

bool fits(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0;
}

}  // namespace

FamilySources::FamilySources(Family& family, const FamilyFiles& stored)
    : family_(&family), stored_(&stored) {
  family.files.headers = stored.headers;
}

std::size_t FamilySources::add(const TomlItem& item, const std::string& name, SourceKind kind) {
  FamilyFiles& files = family_->files;
  if (const NamedText* known = find_named(files.sources, name))
    return static_cast<std::size_t>(known - files.sources.data());
  files.sources.push_back(item.located([&] {
    if (stored_ != nullptr) return NamedText{name, read_stored(name, kind)};
    NamedText source{name, kind == SourceKind::data ? add_data_file(files.data, locate_(name))
                                                    : read_text(locate_(name))};
    if (kind == SourceKind::code)
      store_headers(files, source, family_->implementation.include_dirs, locate_);
    return source;
  }));
  return files.sources.size() - 1;
}

std::string FamilySources::read_stored(const std::string& name, SourceKind kind) {
  const NamedText* source = find_named(stored_->sources, name);
  if (source == nullptr) fail("the source {} was not stored", name);
  if (kind != SourceKind::data) return source->text;
  DataFiles& data = family_->files.data;
  // Format version 1 has the content here, as hexadecimal digits.
  if (!is_data_id(source->text)) return add_data(data, boost::algorithm::unhex(source->text));
  if (const auto held = stored_->data.find(source->text); held != stored_->data.end())
    data.insert(*held);
  return source->text;
}

Template FamilySources::add_data_files(const TomlItem& table) {
  const bool given = table.find("given") != nullptr;
  table.allow_only({given ? "given" : "file"});
  const TomlItem& item = table.at(given ? "given" : "file");
  Template name = item.text_or_template(*family_);
  for (const Expression& expression : name.expressions()) {
    if (family_->depends_on_config(expression))
      item.reject("a file's name can depend on the problem alone");
  }
  if (given) {
    name.parts.emplace(name.parts.begin(), std::string(kGiven));
    return name;
  }
  if (const auto constant = name.constant()) {
    add(item, *constant, SourceKind::data);
    return name;
  }
  if (!std::holds_alternative<std::string>(name.parts.back()))
    item.reject("end the name with plain text, such as .npy, so that its files can be found");
  const std::vector<std::string> names = names_matching(pattern_of(name));
  if (names.empty()) item.reject(fmt::format("no file has a name like {}", item.text()));
  for (const std::string& each : names) add(item, each, SourceKind::data);
  return name;
}

std::vector<std::string> FamilySources::names_matching(const std::string& pattern) const {
  std::vector<std::string> names;
  if (stored_ != nullptr) {
    for (const NamedText& source : stored_->sources) names.push_back(source.name);
  } else {
    // Each round goes down by one folder.
    names = {""};
    for (const std::string_view part : split(pattern, '/')) {
      for (const std::string& folder : std::exchange(names, {})) {
        std::string plain(part);
        std::erase(plain, '\\');
        if (part.find('*') == std::string_view::npos) {
          names.push_back(folder + plain + "/");
          continue;
        }
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(locate_(folder) / ".", absent))
          names.push_back(folder + entry.path().filename().string() + "/");
      }
    }
    for (std::string& name : names) name.pop_back();
  }
  std::erase_if(names, [&](const auto& name) { return !fits(pattern, name) || !exists(name); });
  std::ranges::sort(names);
  return names;
}

bool FamilySources::exists(const std::string& name) const {
  if (stored_ != nullptr) return find_named(stored_->sources, name) != nullptr;
  std::error_code absent;
  return std::filesystem::is_regular_file(locate_(name), absent);
}

void FamilySources::require_folder(const TomlItem& item) const {
  if (stored_ == nullptr && !std::filesystem::is_directory(locate_(item.text()) / "."))
    item.reject(fmt::format("there is no folder {}", locate_(item.text()).string()));
}

}  // namespace ksweep
