#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol/record.hpp"

namespace ksweep {

/// Holds records in their encoded form, about 200 bytes each, beside the few facts that are needed
/// without decoding.
///
/// The rows are kept in blocks that copies of the table share until one of them writes. So a copy
/// is cheap, and another thread may read it while the original changes. The thread that changes the
/// original must be the one that makes and destroys the copy.
class RecordTable {
 public:
  struct Row {
    TrialId id;
    double score;
    float run_s;
    std::uint32_t ranking;  ///< An index into `Results::rankings`.
    std::uint32_t run;
    Status status;
    bool has_message;
    std::size_t offset;  ///< Where the record starts in its block's bytes.
  };

  [[nodiscard]] std::size_t size() const { return size_; }
  const Row& operator[](std::size_t index) const {
    return blocks_[index / kBlockRows]->rows[index % kBlockRows];
  }
  /// Decodes a row into `record`, whose memory it reuses.
  void read(std::size_t index, Record& record) const;

  /// Replaces a row, or appends one if `index` is the table's size.
  void set(std::size_t index, const Record& record, std::uint32_t ranking);
  /// Calls `take` for each record, and frees the table's memory as it goes.
  void drain(const std::function<void(const Record&)>& take) &&;

 private:
  static constexpr std::size_t kBlockRows = 256;
  struct Block {
    std::vector<Row> rows;
    std::string bytes;
  };

  std::vector<std::shared_ptr<Block>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace ksweep
