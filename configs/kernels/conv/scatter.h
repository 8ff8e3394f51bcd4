// The epilogue, which scatters a block's sums into a view.
#pragma once

#include "views.h"

// Caches the offsets of a tile's rows and columns in shared memory, since each is used many times
// and costs more than a store.
template <int Rows, int Columns>
class Scatter {
  static constexpr i64 kOutside = -1;

 public:
  static constexpr int kSharedBytes = (Rows + Columns) * sizeof(i64);

  // The block must pass a barrier between this and `store`.
  template <class Result>
  KS_INLINE Scatter(char* shared, const Result& view, u32 first_row, u32 first_column)
      : rows_(reinterpret_cast<i64*>(shared)), columns_(rows_ + Rows) {
    for (u32 i = threadIdx.x; i < Rows; i += blockDim.x) {
      const Place row = view.rows.locate(first_row + i);
      const bool inside = first_row + i < view.rows.size() && view.bounds.holds(row, Place{});
      rows_[i] = inside ? view.origin + row.offset : kOutside;
    }
    for (u32 j = threadIdx.x; j < Columns; j += blockDim.x) {
      const bool inside = first_column + j < view.columns.size();
      columns_[j] = inside ? view.columns.locate(first_column + j).offset : kOutside;
    }
  }

  // Writes a run of sums along a row, in one access if the view's columns allow.
  template <class To, class From, int Length>
  KS_INLINE void store(To* data, int row, int column, const Pack<From, Length>& run,
                       bool whole) const {
    const i64 start = rows_[row];
    if (start == kOutside || columns_[column] == kOutside) return;
    if (whole) {
      store_run(data + start + columns_[column], run);
    } else {
#pragma unroll 1
      for (int i = 0; i < Length && columns_[column + i] != kOutside; ++i)
        data[start + columns_[column + i]] = cast<To>(run.item[i]);
    }
  }

 private:
  i64* rows_;
  i64* columns_;
};
