#include "kernel_library/device_library.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "common/json/json.hpp"
#include "common/manifest/data_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kFormatVersion = 1;
constexpr const char* kIndex = "index.json";
constexpr const char* kFiles = "files";
constexpr std::size_t kHashDigits = 16;

/// Keeps letters, digits, `_` and `.`, and puts a dash for each run of other characters.
std::string as_file_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.') {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  return name.substr(0, name.find_last_not_of('-') + 1);
}

/// Lists the keys of a device once, for writing and reading.
void device_keys(auto& device, auto visit) {
  visit("backend", device.backend);
  visit("name", device.name);
  visit("arch", device.arch);
  visit("compute_capability", device.compute_capability);
  visit("compute_units", device.compute_units);
  visit("wave_size", device.wave_size);
  visit("max_block_size", device.max_block_size);
  visit("max_shared_bytes", device.max_shared_bytes);
  visit("memory_bytes", device.memory_bytes);
  visit("cache_bytes", device.cache_bytes);
}

/// The same for a replacement, apart from its problem.
void replacement_keys(auto& replacement, auto visit) {
  visit("operation", replacement.operation);
  visit("called", replacement.called.name);
  visit("called_version", replacement.called.version);
  visit("by", replacement.by.name);
  visit("by_version", replacement.by.version);
  visit("algorithm", replacement.algorithm);
  visit("time_us", replacement.time_us);
  visit("baseline_us", replacement.baseline_us);
}

std::string checksum_of(Json index) {
  index.erase("checksum");
  return to_hex(hash_bytes(json_text(index, -1)));
}

void write_atomically(const Path& path, std::string_view bytes) {
  const Path draft = fmt::format("{}.{}.tmp", path.string(), getpid());
  write_file(draft, bytes);
  replace_durably(draft, path);
}

class LibraryWriter {
 public:
  explicit LibraryWriter(Path folder) : folder_(std::move(folder)) {
    if (std::error_code error; !fs::create_directories(folder_ / kFiles, error) && error)
      fail("{}: cannot write: {}", folder_.string(), error.message());
  }

  /// Files are named by their hashes, so the old index stays valid until the new one replaces it.
  void write(const DeviceLibrary& library) {
    Json index{{"format_version", kFormatVersion},
               {"checksum", ""},
               {"model", library.device.model()},
               {"cache", library.mode}};
    device_keys(library.device,
                [&](const char* key, const auto& value) { index["device"][key] = value; });
    for (const char* list : {"entries", "families", "binaries", "failures", "replacements"})
      index[list] = Json::array();
    for (const DeviceLibrary::Entry& entry : library.entries)
      index["entries"].push_back(json_of(entry, library));
    for (const Family& family : library.families) index["families"].push_back(json_of(family));
    for (const DeviceLibrary::CodeObject& code : library.codes)
      index["binaries"].push_back(json_of(code, library));
    for (const DeviceLibrary::Failures& failures : library.failures)
      index["failures"].push_back(json_of(failures, library));
    for (const Replacement& replacement : library.replacements)
      index["replacements"].push_back(json_of(replacement));
    index["checksum"] = checksum_of(index);
    write_atomically(folder_ / kIndex, json_text(index) + "\n");
    for (const auto& file : fs::directory_iterator(folder_ / kFiles)) {
      const std::string name = file.path().filename();
      const bool ours = name.find('-') == kHashDigits && from_hex(name.substr(0, kHashDigits));
      if (ours && !stored_.contains(name)) fs::remove(file);
    }
  }

 private:
  std::string store(const std::string& name, std::string_view bytes) {
    std::string file =
        to_hex(hash_bytes(bytes)) + "-" + as_file_name(Path(name).filename().string());
    if (stored_.insert(file).second) write_atomically(folder_ / kFiles / file, bytes);
    return file;
  }

  static Json json_of(const DeviceLibrary::Entry& entry, const DeviceLibrary& library) {
    const FamilyInfo family = info_of(library.families[entry.family]);
    return {{"family", family.name},
            {"family_index", entry.family},
            {"problem", to_json(family.problem_names, entry.problem)},
            {"config", to_json(family.config_names, entry.config)},
            {"calls", entry.calls},
            {"time_us", entry.time_us},
            {"default_us", entry.default_us},
            {"baseline", entry.baseline},
            {"baseline_us", entry.baseline_us}};
  }

  static Json json_of(const DeviceLibrary::Failures& failures, const DeviceLibrary& library) {
    Json configs = Json::array();
    for (const std::uint64_t hash : failures.configs) configs.push_back(to_hex(hash));
    const FamilyInfo family = info_of(library.families[failures.family]);
    return {{"family_index", failures.family},
            {"problem", to_json(family.problem_names, failures.problem)},
            {"configs", configs}};
  }

  static Json json_of(const Replacement& replacement) {
    Json json = Json::object();
    for (const NamedValue& given : replacement.problem)
      json["problem"][given.name] = to_json(given.value);
    replacement_keys(replacement, [&](const char* key, const auto& value) { json[key] = value; });
    return json;
  }

  Json json_of(const Family& family) {
    Json sources = Json::array();
    for (const auto& [name, text] : family.files.sources) {
      sources.push_back({{"name", name}, {"file", store(name, text)}});
      if (is_data_id(text)) sources.back()["data"] = store(name, *family.files.data.at(text));
    }
    Json headers = Json::array();
    for (const auto& [name, text] : family.files.headers)
      headers.push_back({{"name", name}, {"file", store(name, text)}});
    return {{"name", family.name},
            {"manifest", store(family.name + ".toml", family.files.manifest.text)},
            {"sources", sources},
            {"headers", headers}};
  }

  Json json_of(const DeviceLibrary::CodeObject& code, const DeviceLibrary& library) {
    const std::string& backend = library.device.backend;
    const std::string extension = backend == "cuda"  ? ".cubin"
                                  : backend == "hip" ? ".hsaco"
                                                     : ".so";
    Json kernels = Json::array();
    for (const KernelInfo& kernel : code.binary.kernels)
      kernels.push_back({{"name", kernel.name},
                         {"symbol", kernel.symbol},
                         {"parameter_bytes", kernel.parameter_bytes}});
    Json headers = Json::object();
    for (const Header& header : code.binary.headers) headers[header.name] = to_hex(header.hash);
    return {{"file", store(library.families[code.family].name + extension, code.binary.code)},
            {"family_index", code.family},
            {"source", code.spec.source},
            {"macros", code.spec.preamble},
            {"entries", code.spec.entries},
            {"options", code.spec.options},
            {"kernels", kernels},
            {"headers", headers}};
  }

  Path folder_;
  std::set<std::string> stored_;
};

std::string read_hashed_file(const Path& folder, const std::string& file) {
  const Path path = folder / kFiles / Path(file).filename();
  std::string bytes = read_file(path);
  if (!file.starts_with(to_hex(hash_bytes(bytes))))
    fail("{}: is damaged: its content does not have the hash in its name", path.string());
  return bytes;
}

Point point_at(const Json& values, const std::vector<std::string>& names) {
  Point point;
  for (const std::string& name : names) point.push_back(from_json(values.at(name)));
  return point;
}

double time_at(const Json& entry, const char* key) {
  return entry.at(key).is_null() ? NAN : entry.at(key).get<double>();
}

DeviceLibrary library_from_index(const Json& index, const Path& folder) {
  DeviceLibrary library{{}, index.at("cache")};
  device_keys(library.device,
              [&](const char* key, auto& value) { index.at("device").at(key).get_to(value); });
  for (const Json& family : index.at("families")) {
    FamilyFiles files{{family.at("manifest"), read_hashed_file(folder, family.at("manifest"))}, {}};
    for (const Json& source : family.at("sources")) {
      files.sources.push_back({source.at("name"), read_hashed_file(folder, source.at("file"))});
      if (source.contains("data"))
        add_data(files.data, read_hashed_file(folder, source.at("data")));
    }
    for (const Json& header : family.value("headers", Json::array()))
      files.headers.push_back({header.at("name"), read_hashed_file(folder, header.at("file"))});
    library.families.push_back(parse_family(files));
  }
  for (const Json& binary : index.at("binaries")) {
    DeviceLibrary::CodeObject& code = library.codes.emplace_back(
        DeviceLibrary::CodeObject{binary.at("family_index"),
                                  {binary.at("source"), binary.at("macros")},
                                  {.code = read_hashed_file(folder, binary.at("file"))}});
    code.spec.entries = binary.value("entries", code.spec.entries);
    code.spec.options = binary.value("options", code.spec.options);
    const Json headers = binary.value("headers", Json::object());
    for (const auto& [name, hash] : headers.items())
      code.binary.headers.push_back({name, from_hex(hash.get<std::string>()).value_or(0)});
    for (const Json& kernel : binary.at("kernels"))
      code.binary.kernels.push_back(
          {kernel.at("name"), kernel.at("symbol"), kernel.at("parameter_bytes")});
  }
  for (const Json& item : index.at("entries")) {
    const FamilyInfo family = info_of(library.families.at(item.at("family_index")));
    library.entries.push_back(
        {item.at("family_index"), point_at(item.at("problem"), family.problem_names),
         point_at(item.at("config"), family.config_names), time_at(item, "time_us"),
         time_at(item, "default_us"), item.at("calls"), item.at("baseline"),
         time_at(item, "baseline_us")});
  }
  // The earliest libraries lack this key.
  for (const Json& item : index.value("failures", Json::array())) {
    const FamilyInfo family = info_of(library.families.at(item.at("family_index")));
    library.failures.push_back(
        {item.at("family_index"), point_at(item.at("problem"), family.problem_names)});
    for (const Json& hash : item.at("configs"))
      library.failures.back().configs.insert(from_hex(hash.get<std::string>()).value_or(0));
  }
  for (const Json& item : index.value("replacements", Json::array())) {
    Replacement& replacement = library.replacements.emplace_back();
    for (const auto& [name, value] : item.at("problem").items())
      replacement.problem.push_back({name, from_json(value)});
    replacement_keys(replacement,
                     [&](const char* key, auto& value) { item.at(key).get_to(value); });
  }
  return library;
}

DeviceLibrary read_device_library(const Path& folder) {
  const std::string name = folder / kIndex;
  const Json index = parse_json(read_text(name), name + ": is damaged");
  try {
    if (const std::int64_t version = index.at("format_version"); version > kFormatVersion)
      fail("{}: has format version {}, and this ksweep reads up to {}", name, version,
           kFormatVersion);
    if (index.at("checksum") != checksum_of(index))
      fail("{}: is damaged or was edited: its checksum is wrong", name);
    return library_from_index(index, folder);
  } catch (const Json::exception& error) {
    fail("{}: is damaged: {}", name, error.what());
  }
}

std::vector<Path> device_folders_in(const Path& root) {
  if (fs::exists(root / kIndex)) return {root};
  if (!fs::is_directory(root))
    fail("{}: there is no such folder; 'ksweep library build' makes a library", root.string());
  std::vector<Path> folders;
  for (const auto& entry : fs::directory_iterator(root)) {
    if (entry.is_directory() &&
        (fs::exists(entry.path() / kIndex) || fs::exists(entry.path() / kFiles)))
      folders.push_back(entry.path());
  }
  if (folders.empty())
    fail("{}: is no kernel library: no folder in it has an {}", root.string(), kIndex);
  std::ranges::sort(folders);
  return folders;
}

}  // namespace

std::size_t DeviceLibrary::add(const Family& family) {
  const auto same = [&](const Family& known) {
    return known.files.manifest.text == family.files.manifest.text &&
           known.files.has_same_code(family.files);
  };
  const auto index =
      static_cast<std::size_t>(std::ranges::find_if(families, same) - families.begin());
  if (index == families.size()) families.push_back(family);
  return index;
}

const DeviceLibrary::CodeObject* DeviceLibrary::code_for(std::size_t family,
                                                         const BinarySpec& spec) const {
  const auto found = std::ranges::find_if(
      codes, [&](const CodeObject& code) { return code.family == family && code.spec == spec; });
  return found == codes.end() ? nullptr : &*found;
}

std::vector<DeviceLibrary> read_library(const Path& folder) {
  std::vector<DeviceLibrary> libraries;
  std::ranges::transform(device_folders_in(folder), std::back_inserter(libraries),
                         read_device_library);
  return libraries;
}

DeviceLibrary read_library_for(const Path& folder, const std::vector<DeviceFacts>& devices) {
  std::vector<Path> folders = device_folders_in(folder);
  for (const DeviceFacts& device : devices | std::views::reverse) {
    if (const Path own = folder / as_file_name(device.model()); fs::exists(own)) folders = {own};
  }
  std::vector<std::string> others;
  for (const Path& each : folders) {
    DeviceLibrary library = read_device_library(each);
    if (std::ranges::count(devices, library.device.model(), &DeviceFacts::model) > 0)
      return library;
    others.push_back(library.device.model());
  }
  fail("{}: was tuned for {}, and this device is {}", folder.string(), join(others, " and "),
       devices.front().model());
}

std::optional<DeviceLibrary> device_library_at(const Path& root, const DeviceFacts& device) {
  const Path folder = root / as_file_name(device.model());
  return fs::exists(folder / kIndex) ? std::optional(read_device_library(folder)) : std::nullopt;
}

Path write_device_library(const DeviceLibrary& library, const Path& root) {
  if (fs::exists(root / kIndex))
    fail("{}: holds the kernels of one device model; name the library, which is the folder above",
         root.string());
  Path folder = root / as_file_name(library.device.model());
  LibraryWriter(folder).write(library);
  return folder;
}

}  // namespace ksweep
