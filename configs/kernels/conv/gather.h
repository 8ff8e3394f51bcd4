// The im2col gather, which loads a view into the stages of a BlockProduct.
#pragma once

#include <ksweep/stage.h>

#include "views.h"

constexpr __device__ int least(int a, int b) { return a < b ? a : b; }

// Copies an operand into successive stages, `Vector` bytes per access. An access must be
// aligned and wholly in or out of bounds: it covers channels of one pixel or tap, or a part of a
// window's row that meets no padding. Padding and elements past the last column become zero.
//
// A thread locates its rows once but its columns in every stage, so it gets few columns. With
// k-major single-element copies it has too many rows to keep, so those should be cheap to locate.
template <class Layout, int Threads, int Vector, class Operand>
class Gather {
  using Element = typename Layout::T;
  static constexpr bool kKMajor = Layout::kKMajor;
  static constexpr int kCount = Vector / sizeof(Element);
  static constexpr int kPerLine = Layout::kLineLength / kCount;
  static constexpr int kDepth = kKMajor ? Layout::kLineLength : Layout::kLines;

  // The threads form a grid over the stage, with enough along a line to use all banks.
  static constexpr int kNeighbours = kKMajor ? kPerLine : kCount == 1 ? 32 : 8;
  static constexpr int kAcross =
      least(Layout::kLines, Threads / least(least(kNeighbours, kPerLine), Threads));
  static constexpr int kAlong = least(kPerLine, Threads / kAcross);
  static constexpr int kOwnLines = Layout::kLines / kAcross, kOwnItems = kPerLine / kAlong;
  static constexpr int kOwnRows = kKMajor ? kOwnLines : kOwnItems;
  static constexpr int kOwnColumns = kKMajor ? kOwnItems : kOwnLines;
  static constexpr bool kKeepsRows = !kKMajor || kCount > 1;
  // Copies under 4 bytes pass through registers, so the thread waits once for each batch.
  static constexpr bool kHeld = Vector < 4;
  static constexpr int kBatch = kHeld ? 16 : 8;
  static constexpr int kBatchRows = kKeepsRows ? kOwnRows : least(kOwnRows, kBatch);
  static constexpr int kBatchColumns = least(kOwnColumns, (kBatch + kBatchRows - 1) / kBatchRows);

 public:
  // The block covers the rows from `first_row`, and the columns in [`begin`, `end`).
  KS_INLINE Gather(const Element* data, const Operand& view, u32 first_row, u32 begin, u32 end)
      : view_(view),
        next_(begin),
        end_(end),
        line_(threadIdx.x / kAlong),
        item_(threadIdx.x % kAlong * kCount),
        first_row_(first_row),
        data_(data + view.origin) {
#pragma unroll
    for (int i = 0; i < kOwnRows * kKeepsRows; ++i) rows_[i] = locate_row(i);
  }

  KS_INLINE void load(char* stage) {
    if (next_ < end_ && (kAlong * kAcross == Threads || line_ < kAcross)) {
#pragma unroll 1
      for (u32 j = 0; j < kOwnColumns; j += kBatchColumns) {
#pragma unroll 1
        for (u32 i = 0; i < kOwnRows; i += kBatchRows) copy_batch(stage, i, j);
      }
    }
    next_ += kDepth;
  }

 private:
  struct Row {
    Place place;
    const Element* start;
  };

  // Rows past the edge repeat the last ones, which saves a test. Their sums are never stored.
  KS_INLINE Row locate_row(u32 i) const {
    const u32 last = view_.rows.size() - (kKMajor ? 1 : kCount);
    const u32 row = first_row_ + (kKMajor ? line_ + i * kAcross : item_ + i * kAlong * kCount);
    const Place place = view_.rows.locate(row < last ? row : last);
    return {place, data_ + place.offset};
  }

  KS_INLINE u32 place_in_stage(u32 i, u32 j) const {
    const u32 lines_on = (kKMajor ? i : j) * kAcross;
    const u32 item = item_ + (kKMajor ? j : i) * kAlong * kCount;
    return lines_on / 8 * 8 * Layout::kPitch +
           Layout::offset(line_ + lines_on % 8, item * sizeof(Element));
  }

  KS_INLINE void copy_batch(char* stage, u32 i0, u32 j0) const {
    Element held[kBatchColumns][kBatchRows];
#pragma unroll
    for (u32 j = 0; j < kBatchColumns; ++j) {
      const u32 index =
          next_ + (kKMajor ? item_ + (j0 + j) * kAlong * kCount : line_ + (j0 + j) * kAcross);
      const Place column = view_.columns.locate(index);
#pragma unroll
      for (u32 i = 0; i < kBatchRows; ++i) {
        const Row row = kKeepsRows ? rows_[i] : locate_row(i0 + i);
        const Element* const from = row.start + column.offset;
        const bool inside = (index < end_) & view_.bounds.holds(row.place, column);
        if constexpr (kHeld) {
          held[j][i] = load_or_zero(from, inside);
        } else {
          copy_to_shared<Element, kCount>(stage + place_in_stage(i0 + i, j0 + j), from,
                                          inside ? kCount : 0);
        }
      }
    }
#pragma unroll
    for (u32 n = 0; n < kBatchColumns * kBatchRows * kHeld; ++n) {
      const u32 i = n % kBatchRows, j = n / kBatchRows;
      *reinterpret_cast<Element*>(stage + place_in_stage(i0 + i, j0 + j)) = held[j][i];
    }
  }

  Operand view_;
  u32 next_, end_;
  u32 line_, item_, first_row_;
  const Element* data_;
  Row rows_[kKeepsRows ? kOwnRows : 1];
};
