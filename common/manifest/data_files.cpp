#include "common/manifest/data_files.hpp"

#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kDataIdPrefix = "data-xxh3-";
constexpr std::size_t kMaxDataBytes = std::size_t{256} << 20U;

}  // namespace

std::string add_data(DataFiles& data, std::string content) {
  std::string id =
      fmt::format("{}{}-{}", kDataIdPrefix, to_hex(hash_bytes(content)), content.size());
  data.emplace(id, std::make_shared<const std::string>(std::move(content)));
  return id;
}

std::string add_data_file(DataFiles& data, const Path& file) {
  return add_data(data, read_file(file, kMaxDataBytes));
}

bool is_data_id(std::string_view text) { return text.starts_with(kDataIdPrefix); }

void save_data(const DataFiles& data, const Path& folder) {
  for (const auto& [id, content] : data) {
    if (std::filesystem::exists(folder / id)) continue;
    const Path part = folder / (std::string(kDataIdPrefix) + "part");
    write_file(part, *content);
    replace_durably(part, folder / id);
  }
}

void restore_data(FamilyFiles& files, DataFiles& known,
                  const std::function<std::string(const std::string& id)>& read) {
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
