#include "results/hdf5/integrity.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"

namespace ksweep {
namespace {

/// HDF5's signature, then superblock version 2 with addresses and lengths of 8 bytes. Only a tool
/// that has rewritten the file leaves another layout.
constexpr std::string_view kSuperblock = "\x89HDF\r\n\x1a\n\x02\x08\x08";
constexpr std::size_t kEndAddressOffset = 28;
constexpr std::size_t kSuperblockBytes = 48;
constexpr std::uint64_t kChecksumBytes = 33;
constexpr std::uint64_t kBytesAtOnce = 1U << 20U;
constexpr std::uint64_t kRowsHashedAtOnce = 4096;
/// A heap and each of its objects start with a header of this size, whose second half is a length.
constexpr std::uint64_t kHeaderBytes = 16;

std::uint64_t size_of(const Descriptor& file) {
  return static_cast<std::uint64_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0));
}

std::string bytes_at(const Descriptor& file, std::uint64_t address, std::uint64_t count) {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        pread(file.get(), &bytes[done], count - done, static_cast<off_t>(address + done));
    if (got < 0) fail_errno("a read failed");
    if (got == 0) fail("it is cut short");
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

/// The checksum line for the file's first `size` bytes.
std::string checksum_of(const Descriptor& file, std::uint64_t size) {
  std::string hashes;
  for (std::uint64_t at = 0; at < size; at += kBytesAtOnce)
    hashes += to_hex(hash_bytes(bytes_at(file, at, std::min(kBytesAtOnce, size - at))));
  return fmt::format("ksweep checksum {}\n", to_hex(hash_bytes(hashes)));
}

}  // namespace

void append_checksum(const Path& file) {
  const Descriptor descriptor = open_file(file, O_RDWR | O_APPEND);
  write_all(descriptor, checksum_of(descriptor, size_of(descriptor)), file);
}

IntegrityCheck::IntegrityCheck(const Path& file)
    : file_(open_file(file, O_RDONLY)), size_(size_of(file_)) {
  if (size_ < kSuperblockBytes || !std::filesystem::is_regular_file(file)) return;
  const std::string superblock = bytes_at(file_, 0, kSuperblockBytes);
  if (!superblock.starts_with(kSuperblock)) return;
  const auto end = number_at<std::uint64_t>(superblock, kEndAddressOffset);
  if (end > size_) fail("it is cut short");
  texts_need_check_ = size_ - end != kChecksumBytes;
  if (!texts_need_check_ && bytes_at(file_, end, kChecksumBytes) != checksum_of(file_, end))
    fail("it does not match its checksum");
}

void IntegrityCheck::check_texts(std::uint64_t address, std::uint64_t rows, std::uint64_t row_bytes,
                                 std::span<const std::size_t> offsets) {
  if (!texts_need_check_ || offsets.empty()) return;
  for (std::uint64_t first = 0; first < rows; first += kRowsHashedAtOnce) {
    const std::string block = bytes_at(file_, address + (first * row_bytes),
                                       std::min(kRowsHashedAtOnce, rows - first) * row_bytes);
    for (std::size_t row = 0; row < block.size(); row += row_bytes) {
      for (const std::size_t offset : offsets) {
        // A reference is the text's length, its heap's address, and its number in that heap.
        const ObjectSizes& heap = heap_at(number_at<std::uint64_t>(block, row + offset + 4));
        const auto object = heap.find(number_at<std::uint32_t>(block, row + offset + 12));
        if (object == heap.end() || object->second != number_at<std::uint32_t>(block, row + offset))
          fail("a text is missing from its heap");
      }
    }
  }
}

const IntegrityCheck::ObjectSizes& IntegrityCheck::heap_at(std::uint64_t address) {
  if (const auto known = heaps_.find(address); known != heaps_.end()) return known->second;
  const auto require = [&](bool sound) {
    if (!sound) fail("the heap of texts at byte {} is broken", address);
  };
  require(address < size_ - kHeaderBytes);
  const std::string header = bytes_at(file_, address, kHeaderBytes);
  const auto size = number_at<std::uint64_t>(header, 8);
  require(header.starts_with("GCOL\x01") && size <= size_ - address);
  const std::string heap = bytes_at(file_, address, size);
  ObjectSizes objects;
  for (std::uint64_t at = kHeaderBytes; at + kHeaderBytes <= size;) {
    const auto number = number_at<std::uint16_t>(heap, at);
    const auto length = number_at<std::uint64_t>(heap, at + 8);
    // Object 0 is the free space at the end, and its length includes its header.
    if (number == 0) {
      require(length == size - at);
      break;
    }
    require(length <= size - at - kHeaderBytes && objects.emplace(number, length).second);
    at += kHeaderBytes + ((length + 7) / 8 * 8);
  }
  return heaps_[address] = std::move(objects);
}

}  // namespace ksweep
