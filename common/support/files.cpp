#include "common/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <system_error>

#include "common/support/error.hpp"
#include "common/support/read_log.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kLargestText = std::size_t{128} << 20U;

std::string read_at_most(const Descriptor& file, const Path& name, std::size_t limit) {
  std::string bytes;
  if (struct stat status{}; fstat(file.get(), &status) == 0)
    bytes.reserve(std::min(static_cast<std::size_t>(status.st_size), limit));
  std::array<char, 65536> block{};
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail_errno(name.string() + ": cannot read");
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limit)
      fail("{}: the file is larger than {} MiB", name.string(), limit >> 20U);
  }
  return bytes;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

TemporaryFolder::TemporaryFolder(const Path& start) {
  std::string pattern = std::filesystem::absolute(start).string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail_errno("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void fail_errno(std::string_view what) {
  fail("{}: {}", what, std::generic_category().message(errno));
}

Descriptor open_file(const Path& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file.get() < 0) {
    fail_errno(path.string() + ((flags & O_CREAT) != 0 ? ": cannot write" : ": cannot read"));
  }
  if (flags == O_RDONLY) ReadLog::note(path);
  return file;
}

void write_all(const Descriptor& file, std::string_view bytes, const Path& name) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_errno(name.string() + ": cannot write");
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void write_file(const Path& path, std::string_view bytes) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC), bytes, path);
}

std::string read_file(const Path& path, std::size_t limit) {
  return read_at_most(open_file(path, O_RDONLY), path, limit);
}

std::string read_all(const Descriptor& file, const Path& name) {
  return read_at_most(file, name, SIZE_MAX);
}

std::string read_text(const Path& path) {
  return as_text(read_at_most(open_file(path, O_RDONLY), path, kLargestText), path);
}

std::string as_text(const std::string& bytes, const Path& path) {
  if (bytes.find('\0') != std::string::npos) {
    fail("{}: not a UTF-8 text file (it holds zero bytes); save it as UTF-8", path.string());
  }
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = bytes.starts_with("\xef\xbb\xbf") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r') {
      text += bytes[i];
    } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

void replace_durably(const Path& from, const Path& to) {
  if (fsync(open_file(from, O_RDONLY).get()) != 0 || rename(from.c_str(), to.c_str()) != 0) {
    fail_errno(to.string() + ": cannot write");
  }
  // Some file systems cannot sync a folder; the rename stands all the same.
  fsync(open_file(std::filesystem::absolute(to).parent_path(), O_RDONLY | O_DIRECTORY).get());
}

Path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace ksweep
