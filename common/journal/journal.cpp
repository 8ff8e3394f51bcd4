#include "common/journal/journal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/support/clock.hpp"
#include "common/support/hash.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kMagic = "ksweep journal ";
constexpr std::string_view kHeader = "ksweep journal 1\n";

struct Frame {
  std::uint64_t length;
  std::uint64_t hash;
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
  const std::string bytes = read_file(path);
  std::string_view rest = bytes;
  if (!rest.starts_with(kHeader)) {
    if (rest.starts_with(kMagic) && rest.size() >= kHeader.size()) {
      fail("{}: written by a newer ksweep", path.string());
    }
    return;  // Cut inside its first line.
  }
  rest.remove_prefix(kHeader.size());
  for (Frame frame{}; rest.size() >= sizeof frame;) {
    std::memcpy(&frame, rest.data(), sizeof frame);
    const std::string_view payload = rest.substr(sizeof frame, frame.length);
    if (payload.size() != frame.length || hash_bytes(payload) != frame.hash) return;
    take(wire::decode<JournalEntry>(payload));
    rest.remove_prefix(sizeof frame + frame.length);
  }
}

}  // namespace ksweep
