#include "common/manifest/data_files.hpp"

#include <algorithm>

#include "common/manifest/manifest.hpp"
#include "common/manifest/source_text.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxDataBytes = std::size_t{256} << 20U;

/// Release 0.1 stored a source with `#line` directives, and with its headers pasted in. One that
/// had no header gets its own text back, so that a resume finds it unchanged.
void remove_line_directives(NamedText& source) {
  const std::string first = line_directive(1, source.name);
  if (!source.text.starts_with(first)) return;
  const std::string_view own_name = std::string_view(first).substr(first.find('"'));
  std::vector<std::string> lines;
  for (const std::string_view line : split(source.text, '\n')) {
    if (!line.starts_with("#line ")) {
      lines.emplace_back(line);
    } else if (!line.ends_with(trim(own_name))) {
      return;
    }
  }
  lines.pop_back();
  source.text = join(lines, "\n");
}

}  // namespace

std::string add_data(DataFiles& data, std::string content) {
  std::string id = data_id_of(content);
  data.emplace(id, std::make_shared<const std::string>(std::move(content)));
  return id;
}

std::string add_data_file(DataFiles& data, const Path& file) {
  std::string content = read_file(file, kMaxDataBytes);
  if (file.extension() == ".npz") fail("{}: is an archive; save one array as .npy", file.string());
  if (file.extension() == ".npy" && !content.starts_with("\x93NUMPY"))
    fail("{}: is not in NumPy's format; raw bytes need another extension", file.string());
  try {
    normalise_npy(content);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
  return add_data(data, std::move(content));
}

void save_data(const DataFiles& data, const Path& folder) {
  for (const auto& [id, content] : data) {
    if (std::filesystem::exists(folder / id)) continue;
    const Path part = folder / "data-xxh3-part";
    write_file(part, *content);
    replace_durably(part, folder / id);
  }
}

void restore_data(FamilyFiles& files, DataFiles& known,
                  const std::function<std::string(const std::string& id)>& read) {
  std::ranges::for_each(files.sources, remove_line_directives);
  bool may_be_version1 = false;
  for (const auto& [name, text] : files.sources) {
    may_be_version1 |= text.find_first_not_of("0123456789ABCDEF") == std::string::npos;
    if (!is_data_id(text)) continue;
    if (!known.contains(text) && add_data(known, read(text)) != text)
      fail("the stored copy of {} does not match its hash", name);
    files.data.insert(*known.find(text));
  }
  // Release 0.1 kept data in the sources as hexadecimal digits. Only the manifest tells which.
  if (may_be_version1) files = parse_family(files).files;
  for (auto& [id, content] : files.data) content = known.emplace(id, content).first->second;
}

}  // namespace ksweep
