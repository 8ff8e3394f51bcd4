#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace ksweep {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_ = -1;
};

/// Creates a folder, and removes it with its contents at the end.
class TemporaryFolder {
 public:
  /// Its path is `start` with six random characters after it.
  explicit TemporaryFolder(const Path& start);
  TemporaryFolder() : TemporaryFolder(std::filesystem::temp_directory_path() / "ksweep-") {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

/// Throws an Error that ends with the text of `errno`.
[[noreturn]] void fail_errno(std::string_view what);

Descriptor open_file(const Path& path, int flags);
void write_all(const Descriptor& file, std::string_view bytes, const Path& name);
void write_file(const Path& path, std::string_view bytes);
std::string read_all(const Descriptor& file, const Path& name);
/// Throws if the file has more than `limit` bytes.
std::string read_file(const Path& path, std::size_t limit = SIZE_MAX);

/// Reads a user's text file, without any byte-order mark and with plain newlines.
std::string read_text(const Path& path);
/// The same for bytes that were read from `path`.
std::string as_text(const std::string& bytes, const Path& path);

/// Syncs `from` to disk, and renames it to `to` atomically.
void replace_durably(const Path& from, const Path& to);

/// The parent of the running program's `bin` folder. It holds `libexec/ksweep` and `share/ksweep`.
Path install_prefix();

/// An environment variable's value; empty if it is not set.
std::string environment(const char* name);

std::string host_name();

}  // namespace ksweep
