// How the TMA schedules of `gemm` and `scaled_gemm` fill their stages.
#pragma once

#include "gemm_bulk_shape.h"
#include "unaligned_copy.h"

// A or B. Its `size` is m or n, and `pitch` and `stride` are in elements.
struct Operand {
  const TensorMap& map;
  const void* data;
  i64 size, pitch, stride;
};

// One operand's part of each stage, which `Blocks` blocks share.
template <class Layout, bool Unaligned, int Blocks>
class OperandLoader {
  using Copy = UnalignedCopy<Layout>;
  static constexpr int kItemBytes = sizeof(typename Layout::T);
  static_assert(!Unaligned || Blocks == 1);

 public:
  static constexpr int kSpareBytes = Unaligned ? Copy::kSpareBytes : 0;
  static constexpr int kBulkBytes = Unaligned ? 0 : Layout::kBytes;

  KS_INLINE explicit OperandLoader(const Operand& operand) : from_(operand) {}

  // `first` is along m or n, and `depth` is what remains from `k` on.
  KS_INLINE void start(char* stage, char* spare, u32 matrix, i32 first, i32 k, i32 depth,
                       const Product& product, PhaseBarrier& done) {
    if constexpr (Unaligned) {
      const i32 width = from_.size - first;
      const i64 within = Layout::kKMajor ? first * from_.pitch + k : k * from_.pitch + first;
      const char* const origin =
          static_cast<const char*>(from_.data) + (matrix * from_.stride + within) * kItemBytes;
      const i32 items =
          min(Layout::kKMajor ? depth : width, Layout::kPanels * Layout::kPitch / kItemBytes);
      Copy::start(stage, spare, origin, from_.pitch * kItemBytes, Layout::kKMajor ? width : depth,
                  items * kItemBytes);
      origins_ = origins_ << 4 | reinterpret_cast<u64>(origin) % 16;
    } else if (!kShifts || product.copies()) {
      copy_stage<Layout, Blocks>(stage, from_.map, first, k, from_.stride != 0 ? matrix : 0, done);
    }
  }

  // For the stage that was started `age` stages before the last.
  KS_INLINE void finish(char* stage, const char* spare, u32 age) const {
    if constexpr (Unaligned)
      Copy::shift(stage, spare, origins_ >> 4 * age, from_.pitch * kItemBytes);
  }

 private:
  Operand from_;
  u64 origins_ = 0;  // The low four bits of each, with the latest lowest.
};

// By the thread that copies, or by all copying waves if an operand is unaligned. That operand's
// stages are finished `kLag` stages after they are started.
class Loader {
  using OfRows = OperandLoader<Product::LayoutA, SWAPPED ? UNALIGNED_B : UNALIGNED_A, 1>;
  using OfWidth = OperandLoader<Product::LayoutB, SWAPPED ? UNALIGNED_A : UNALIGNED_B, MULTICAST>;
  static constexpr u32 kLag = STAGES > 2 ? STAGES - 2 : 1;
  static constexpr int kSpareOfStage = OfRows::kSpareBytes + OfWidth::kSpareBytes;
  static_assert(!kShifts || kLag <= 16);

 public:
  static constexpr int kSpareBytes = kLag * kSpareOfStage;

  KS_INLINE Loader(Product& product, char* spare, const Operand& a, const Operand& b)
      : product_(product), spare_(spare), rows_(SWAPPED ? b : a), width_(SWAPPED ? a : b) {}

  KS_INLINE void load(const Place& place, i32 k, i32 depth) {
    if constexpr (kShifts) {
      if (pending_ == kLag) {
        await_own_copies<kLag - 1>();
        finish_oldest();
      }
    }
    char* const spare = spare_ + (oldest_spare_ + pending_) % kLag * kSpareOfStage;
    const auto start = [&](char* stage_a, char* stage_b, PhaseBarrier& done) {
      width_.start(stage_b, spare + OfRows::kSpareBytes, place.matrix, place.column, k, depth,
                   product_, done);
      rows_.start(stage_a, spare, place.matrix, place.row, k, depth, product_, done);
    };
    product_.fill(start, OfRows::kBulkBytes + OfWidth::kBulkBytes);
    if constexpr (kShifts) {
      commit_copies();
      ++pending_;
    }
  }

  KS_INLINE void finish() {
    if constexpr (kShifts) {
      await_own_copies<0>();
#pragma unroll 1
      while (pending_ > 0) finish_oldest();
    }
  }

 private:
  KS_INLINE void finish_oldest() {
    __syncwarp();  // Other lanes have copied this lane's strips.
    char* const stage = product_.stage(oldest_stage_);
    const char* const spare = spare_ + oldest_spare_ * kSpareOfStage;
    --pending_;
    rows_.finish(stage, spare, pending_);
    width_.finish(stage + Product::LayoutA::kBytes, spare + OfRows::kSpareBytes, pending_);
    product_.publish(oldest_stage_);
    oldest_stage_ = (oldest_stage_ + 1) % STAGES;
    oldest_spare_ = (oldest_spare_ + 1) % kLag;
  }

  Product& product_;
  char* spare_;
  OfRows rows_;
  OfWidth width_;
  u32 pending_ = 0, oldest_stage_ = 0, oldest_spare_ = 0;
};
