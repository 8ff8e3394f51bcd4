#include "results/journal/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/support/clock.hpp"
#include "common/support/hash.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kMagic = "ksweep journal ";
constexpr std::string_view kHeader = "ksweep journal 1\n";

constexpr std::size_t kBytesAtOnce = 1U << 20U;

struct Frame {
  std::uint64_t length;
  std::uint64_t hash;
};

/// Hands out a file's bytes without holding them all.
class Stream {
 public:
  explicit Stream(const Path& path) : path_(path), file_(open_file(path, O_RDONLY)) {}

  /// Fewer only at the end of the file. They last until the next call.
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

}  // namespace

JournalWriter::JournalWriter(Path path)
    : path_(std::move(path)),
      file_(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC)),
      synced_at_s_(now_s()) {
  write_all(file_, kHeader, path_);
}

void JournalWriter::append(const JournalEntry& entry) {
  const std::string payload = wire::encode(entry);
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
  Stream stream(path);
  if (const std::string_view header = stream.next(kHeader.size()); header != kHeader) {
    if (header.starts_with(kMagic) && header.size() == kHeader.size()) {
      fail("{}: written by a newer ksweep", path.string());
    }
    return;  // Cut inside its first line.
  }
  while (true) {
    Frame frame{};
    const std::string_view bytes = stream.next(sizeof frame);
    if (bytes.size() != sizeof frame) return;
    std::memcpy(&frame, bytes.data(), sizeof frame);
    const std::string_view payload = stream.next(frame.length);
    if (payload.size() != frame.length || hash_bytes(payload) != frame.hash) return;
    take(wire::decode<JournalEntry>(payload));
  }
}

}  // namespace ksweep
