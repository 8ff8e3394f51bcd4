#include "results/record_table.hpp"

#include "common/support/wire.hpp"

namespace ksweep {

void RecordTable::read(std::size_t index, Record& record) const {
  const std::string_view bytes = blocks_[index / kBlockRows]->bytes;
  wire::Reader(bytes.substr((*this)[index].offset)).get(record);
}

void RecordTable::set(std::size_t index, const Record& record, std::uint32_t ranking) {
  if (index == blocks_.size() * kBlockRows) blocks_.push_back(std::make_shared<Block>());
  std::shared_ptr<Block>& block = blocks_[index / kBlockRows];
  if (block.use_count() > 1) block = std::make_shared<Block>(*block);
  if (index == size_) {
    block->rows.emplace_back();
    ++size_;
  }
  block->rows[index % kBlockRows] = {record.trial.id,
                                     record.score(),
                                     static_cast<float>(record.run_s),
                                     ranking,
                                     static_cast<std::uint32_t>(record.run),
                                     record.outcome.status,
                                     !record.outcome.message.empty(),
                                     block->bytes.size()};
  block->bytes += wire::encode(record);
  if (block->rows.size() == kBlockRows) block->bytes.shrink_to_fit();
}

void RecordTable::drain(const std::function<void(const Record&)>& take) && {
  Record record;
  for (std::size_t index = 0; index < size_; ++index) {
    read(index, record);
    take(record);
    if ((index + 1) % kBlockRows == 0) blocks_[index / kBlockRows].reset();
  }
}

}  // namespace ksweep
