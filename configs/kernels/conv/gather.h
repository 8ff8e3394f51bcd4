// The copy of a view into the stages of a BlockProduct.
#pragma once

#include <ksweep/stage.h>

#include "views.h"

constexpr __device__ int least(int a, int b) { return a < b ? a : b; }

// A block's threads copying an operand, stage after stage, `Vector` bytes at a time. The elements
// of one copy must be channels of one pixel or tap: they are then aligned, and all inside or all
// outside. Padding, and whatever lies past the last column, becomes zero.
//
// A thread locates its rows once and its columns for each stage, so it gets few columns.
template <class Layout, int Threads, int Vector, class Operand>
class Gather {
  using Element = typename Layout::T;
  static constexpr bool kKMajor = Layout::kKMajor;
  static constexpr int kCount = Vector / sizeof(Element);
  static constexpr int kPerLine = Layout::kLineLength / kCount;
  static constexpr int kDepth = kKMajor ? Layout::kLineLength : Layout::kLines;

  // The threads form a grid over the stage's lines. Enough of them are neighbours in a line to
  // spread over all banks.
  static constexpr int kNeighbours = kKMajor ? kPerLine : kCount == 1 ? 32 : 8;
  static constexpr int kAcross =
      least(Layout::kLines, Threads / least(least(kNeighbours, kPerLine), Threads));
  static constexpr int kAlong = least(kPerLine, Threads / kAcross);
  static constexpr int kOwnLines = Layout::kLines / kAcross, kOwnItems = kPerLine / kAlong;
  static constexpr int kOwnRows = kKMajor ? kOwnLines : kOwnItems;
  static constexpr int kOwnColumns = kKMajor ? kOwnItems : kOwnLines;

 public:
  // The block has the rows from `first_row`, and the columns from `begin` to before `end`.
  KS_INLINE Gather(const Element* data, const Operand& view, u32 first_row, u32 begin, u32 end)
      : view_(view),
        next_(begin),
        end_(end),
        line_(threadIdx.x / kAlong),
        item_(threadIdx.x % kAlong * kCount) {
    // Rows past the edge repeat the last ones, which spares a test. Their sums are never stored.
    const u32 last = view.rows.size() - (kKMajor ? 1 : kCount);
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      const u32 row = first_row + (kKMajor ? line_ + i * kAcross : item_ + i * kAlong * kCount);
      rows_[i] = view.rows.locate(row < last ? row : last);
      starts_[i] = data + view.origin + rows_[i].offset;
    }
  }

  KS_INLINE void load(char* stage) {
    if (next_ < end_ && (kAlong * kAcross == Threads || line_ < kAcross)) {
#pragma unroll(least(kOwnColumns, kOwnRows < 8 ? 8 / kOwnRows : 1))
      for (int j = 0; j < kOwnColumns; ++j) copy_column(stage, j);
    }
    next_ += kDepth;
  }

 private:
  KS_INLINE void copy_column(char* stage, u32 j) const {
    const u32 index = next_ + (kKMajor ? item_ + j * kAlong * kCount : line_ + j * kAcross);
    const Place column = view_.columns.locate(index);
#pragma unroll
    for (u32 i = 0; i < kOwnRows; ++i) {
      const u32 lines_on = (kKMajor ? i : j) * kAcross;
      const u32 item = item_ + (kKMajor ? j : i) * kAlong * kCount;
      const u32 at = lines_on / 8 * 8 * Layout::kPitch +
                     Layout::offset(line_ + lines_on % 8, item * sizeof(Element));
      const bool inside = (index < end_) & view_.bounds.holds(rows_[i], column);
      copy_to_shared<Element, kCount>(stage + at, starts_[i] + column.offset, inside ? kCount : 0);
    }
  }

  Operand view_;
  u32 next_, end_;
  u32 line_, item_;
  Place rows_[kOwnRows];
  const Element* starts_[kOwnRows];
};
