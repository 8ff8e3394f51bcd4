#include "interop/import.hpp"

#include <algorithm>
#include <fstream>

#include "common/support/error.hpp"
#include "interop/gzip.hpp"
#include "results/result_store.hpp"

namespace ksweep::interop {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF";

struct Unpacked {
  std::string bytes;
  bool whole = true;
};

Unpacked unpack(const Path& path) {
  Unpacked file;
  file.whole = read_pieces(path, [&](std::string_view piece) { file.bytes += piece; });
  return file;
}

/// Whether this is an uncompressed result file. A pipe is not checked, since it reads only once.
bool is_plain_hdf5(const Path& path) {
  std::string head(kHdf5Signature.size(), ' ');
  if (std::filesystem::is_regular_file(path))
    std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  return head == kHdf5Signature;
}

void add_file(const Path& path, Unpacked content, std::int64_t compute_units,
              ImportedResults& recorded) {
  // After a crash, a file system may return zeros for the data that it had not yet written.
  content.bytes.erase(content.bytes.find_last_not_of('\0') + 1);
  const ImportedFile file{{path, as_text(content.bytes, path)}, compute_units};
  if (!content.whole) recorded.warnings.push_back(file.name + ": the compressed file is cut short");
  const auto recognises = [&](const Importer& importer) { return importer.recognises(file.text); };
  std::ranges::find_if(kImporters, recognises)->read(file, recorded);
}

/// Returns a result file's results. Those of any other file are added to `recorded`.
std::optional<Results> read_or_import(const Path& path, std::int64_t compute_units,
                                      ImportedResults& recorded) {
  // A killed job may have left only its journals.
  if (!std::filesystem::exists(path) || path.extension() == ".h5" || is_plain_hdf5(path))
    return read_results(path);
  Unpacked content = unpack(path);
  if (!content.bytes.starts_with(kHdf5Signature)) {
    add_file(path, std::move(content), compute_units, recorded);
    return std::nullopt;
  }
  if (!content.whole) fail("{}: the compressed file is cut short", path.string());
  const TemporaryFolder folder;
  write_file(folder.path() / path.filename(), content.bytes);
  return read_results(folder.path() / path.filename());
}

std::string key_text(const std::string& key) { return is_identifier(key) ? key : json_text(key); }

/// TOML writes numbers, booleans and text as JSON does.
std::string value_text(const Json& value) {
  if (!value.is_structured()) return json_text(value);
  std::vector<std::string> parts;
  for (const auto& [key, item] : value.items())
    parts.push_back((value.is_array() ? "" : key_text(key) + " = ") + value_text(item));
  return value.is_array() ? "[" + join(parts, ", ") + "]" : "{ " + join(parts, ", ") + " }";
}

}  // namespace

void import_file(const Path& path, std::int64_t compute_units, ImportedResults& recorded) {
  Unpacked content = unpack(path);
  if (content.bytes.starts_with(kHdf5Signature))
    fail("{}: is a result file already", path.string());
  add_file(path, std::move(content), compute_units, recorded);
}

std::vector<Results> read_any_results(const std::vector<std::string>& paths,
                                      std::int64_t compute_units,
                                      std::vector<std::string>& warnings) {
  std::vector<Results> all;
  ImportedResults recorded;
  std::string own;
  std::string foreign;
  for (const std::string& path : paths) {
    std::optional<Results> results = read_or_import(path, compute_units, recorded);
    (results ? own : foreign) = path;
    if (!own.empty() && !foreign.empty())
      fail("{} is a result file and {} is another tool's; convert that with 'ksweep import' first",
           own, foreign);
    if (results) all.push_back(std::move(*results));
  }
  if (!foreign.empty()) all.push_back(recorded.take("", join(paths, " ")));
  warnings.insert(warnings.end(), recorded.warnings.begin(), recorded.warnings.end());
  return all;
}

std::string manifest_text(const Json& manifest) {
  std::string keys;
  std::string tables;
  for (const auto& [key, value] : manifest.items()) {
    if (value.is_null()) continue;
    if (!value.is_object()) {
      keys += fmt::format("{} = {}\n", key, value_text(value));
      continue;
    }
    tables += fmt::format("\n[{}]\n", key);
    for (const auto& [name, item] : value.items())
      tables += fmt::format("{} = {}\n", key_text(name), value_text(item));
  }
  return keys + tables;
}

}  // namespace ksweep::interop
