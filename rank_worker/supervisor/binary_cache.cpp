#include "rank_worker/supervisor/binary_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/support/hash.hpp"
#include "common/support/wire.hpp"

namespace ksweep::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChecksumLength = 16;
/// Each rank trims the cache whenever it has added the bound divided by this.
constexpr std::uint64_t kTrimEvery = 16;

}  // namespace

Path default_cache_folder() {
  if (!environment("KSWEEP_CACHE_DIR").empty()) return environment("KSWEEP_CACHE_DIR");
  if (!environment("XDG_CACHE_HOME").empty()) return Path(environment("XDG_CACHE_HOME")) / "ksweep";
  return Path(environment("HOME")) / ".cache/ksweep";
}

BinaryCache::BinaryCache(const std::string& folder, std::uint64_t bound_bytes)
    : folder_((folder.empty() ? default_cache_folder() : Path(folder)) / "binaries-1"),
      bound_bytes_(bound_bytes) {
  if (bound_bytes_ == 0) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error)
    warning_ = fmt::format("no binary is kept, since {} cannot be written: {}", folder_.string(),
                           error.message());
}

Path BinaryCache::path_of(BinaryKey key) const { return folder_ / (to_hex(key) + ".bin"); }

std::optional<Binary> BinaryCache::find(BinaryKey key) const {
  const Path path = path_of(key);
  const Descriptor file(bound_bytes_ == 0 ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return std::nullopt;
  try {
    const std::string bytes = read_all(file, path);
    const std::string_view payload =
        std::string_view(bytes).substr(std::min(kChecksumLength, bytes.size()));
    if (!bytes.starts_with(to_hex(hash_bytes(payload) ^ key))) return std::nullopt;
    futimens(file.get(), nullptr);
    return wire::decode<Binary>(payload);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void BinaryCache::store(BinaryKey key, const Binary& binary) {
  if (bound_bytes_ == 0 || !warning_.empty()) return;
  const std::string payload = wire::encode(binary);
  const Path unfinished =
      folder_ / fmt::format("{}.{}.{}.part", to_hex(key), host_name(), getpid());
  std::error_code ignored;
  try {
    write_file(unfinished, to_hex(hash_bytes(payload) ^ key) + payload);
    fs::rename(unfinished, path_of(key), ignored);
  } catch (const Error&) {
    fs::remove(unfinished, ignored);
  }
  added_bytes_ += payload.size();
  if (added_bytes_ > bound_bytes_ / kTrimEvery) trim();
}

void BinaryCache::trim() {
  if (std::exchange(added_bytes_, 0) == 0) return;
  struct Entry {
    fs::file_time_type used;
    std::uint64_t bytes;
    Path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    // Another rank may remove a file at any moment.
    std::error_code gone;
    const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
    if (!gone && (entry.path.extension() == ".bin" || entry.path.extension() == ".part"))
      entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uint64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > bound_bytes_) fs::remove(entry.path, error);
  }
}

}  // namespace ksweep::worker
