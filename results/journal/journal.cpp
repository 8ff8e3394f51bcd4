#include "results/journal/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "results/journal/tagged_entry.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kMagic = "ksweep journal ";
constexpr std::string_view kHeader = "ksweep journal 2\n";
constexpr std::string_view kVersion1Header = "ksweep journal 1\n";

constexpr std::size_t kBytesAtOnce = 1U << 20U;

struct Frame {
  std::uint64_t length;
  std::uint64_t hash;
};

/// Reads a file from start to end through a buffer.
class BufferedReader {
 public:
  explicit BufferedReader(const Path& path) : path_(path), file_(open_file(path, O_RDONLY)) {}

  /// The next `count` bytes, or fewer at the end of the file. They are valid until the next call.
  std::string_view next(std::size_t count) {
    while (buffer_.size() - used_ < count && fill()) {
    }
    const std::string_view bytes = std::string_view(buffer_).substr(used_, count);
    used_ += bytes.size();
    return bytes;
  }

 private:
  bool fill() {
    const std::size_t kept = buffer_.erase(0, std::exchange(used_, 0)).size();
    buffer_.resize(kept + kBytesAtOnce);
    const ssize_t got = read(file_.get(), &buffer_[kept], kBytesAtOnce);
    if (got < 0) fail_errno(path_.string() + ": cannot read");
    buffer_.resize(kept + static_cast<std::size_t>(got));
    return got > 0;
  }

  Path path_;
  Descriptor file_;
  std::string buffer_;
  std::size_t used_ = 0;
};

std::optional<JournalEntry> decode(std::string_view payload, bool version1, const Path& path) try {
  return version1 ? decode_entry(upgrade_version1_entry(payload)) : decode_entry(payload);
} catch (const Error& error) {
  fail("{}: {}", path.string(), error.what());
}

}  // namespace

JournalWriter::JournalWriter(Path path)
    : path_(std::move(path)),
      file_(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC)),
      synced_at_s_(now_s()) {
  write_all(file_, kHeader, path_);
}

void JournalWriter::append(const JournalEntry& entry) {
  const std::string payload = encode_entry(entry);
  const auto frame =
      std::bit_cast<std::array<char, sizeof(Frame)>>(Frame{payload.size(), hash_bytes(payload)});
  write_all(file_, std::string(frame.begin(), frame.end()) + payload, path_);
  dirty_ = true;
}

void JournalWriter::sync(double interval_s) {
  if (!dirty_ || now_s() - synced_at_s_ < interval_s) return;
  if (fdatasync(file_.get()) != 0) fail_errno(path_.string() + ": cannot write");
  dirty_ = false;
  synced_at_s_ = now_s();
}

void read_journal(const Path& path, const std::function<void(JournalEntry)>& take) {
  BufferedReader stream(path);
  const std::string_view header = stream.next(kHeader.size());
  const bool version1 = header == kVersion1Header;
  if (header != kHeader && !version1) {
    if (header.starts_with(kMagic) && header.size() == kHeader.size())
      fail("{}: written by a newer ksweep", path.string());
    return;  // The writer died before it finished the first line.
  }
  while (true) {
    Frame frame{};
    const std::string_view bytes = stream.next(sizeof frame);
    if (bytes.size() != sizeof frame) return;
    std::memcpy(&frame, bytes.data(), sizeof frame);
    const std::string_view payload = stream.next(frame.length);
    if (payload.size() != frame.length || hash_bytes(payload) != frame.hash) return;
    if (auto entry = decode(payload, version1, path)) take(std::move(*entry));
  }
}

}  // namespace ksweep
