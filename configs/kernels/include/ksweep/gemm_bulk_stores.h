// The epilogue of the TMA schedules of `gemm` and `scaled_gemm`, without split-K.
#pragma once

#include "gemm_bulk_shape.h"

constexpr int kPieces = Product::Tile::kPieces;

// A value for each row of a tile of C, or for each column. They are fetched before the product, to
// hide the wait. Along the width they are spread over the lanes, to spare registers.
template <class Item, bool OfRows>
class Edge {
  static constexpr bool kAlongWidth = OfRows == SWAPPED;
  static constexpr int kItems = kAlongWidth ? (WIDTH + 31) / 32 : 2 * kPieces;

 public:
  // `row` is the wave's first. The edge has `size` values.
  KS_INLINE void fetch(const Item* values, u32 size, u32 row, u32 column) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      const u32 index = kAlongWidth ? column + 32 * i + lane
                                    : row + i / 2 * kGroupRows + Product::Piece::row(lane, 2 * i);
      items_[i] = values[min(index, size - 1)];
    }
  }

  // Calls `change(sum, value)` for a piece's square of sums that starts at `column`.
  template <class Change>
  KS_INLINE void apply(Sum (&sums)[8], int piece, int column, Change change) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // The sums `s` and `s + 2` share a column.
      const int s = i / 2 * 4 + i % 2;
      if constexpr (kAlongWidth) {
        const Sum value = __shfl_sync(~0u, cast<Sum>(items_[column / 32]),
                                      column % 32 + Product::Piece::column(threadIdx.x % 32, s));
        change(sums[s], value);
        change(sums[s + 2], value);
      } else {
        change(sums[s], cast<Sum>(items_[2 * piece]));
        change(sums[s + 2], cast<Sum>(items_[2 * piece + 1]));
      }
    }
  }

 private:
  Item items_[kItems];
};

// Finishes a wave's sums, and writes them to C through boxes. Each group has BOXES sets of four
// boxes, and uses them in turn.
class Storer {
  static constexpr int kBoxBytes = Box<Out>::kBytes, kColumns = Box<Out>::kColumns;

 public:
  static constexpr int kSharedBytes = Product::kWaves * BOXES * kBoxBytes;

  KS_INLINE Storer(const Product& product, const Result& result, const TensorMap& map, char* boxes)
      : product_(product),
        result_(result),
        map_(map),
        boxes_(boxes + product.wave() / 4 * 4 * BOXES * kBoxBytes),
        factor_(result.alpha * (SCALING_A == 1 ? result.scale_of_row(0) : 1) *
                (SCALING_B == 1 ? result.scale_of_column(0) : 1)) {}

  // Before the tile's product.
  KS_INLINE void prepare(const Place& place) {
    place_ = place.pinned();
    const u32 row = row_of_group(0) + 16 * in_group();
    if constexpr (BIAS) bias_.fetch(result_.bias, result_.n, row, place.column);
    if constexpr (SCALING_A == 2) scale_a_.fetch(result_.scale_a, result_.m, row, place.column);
    if constexpr (SCALING_B == 2) scale_b_.fetch(result_.scale_b, result_.n, row, place.column);
  }

  KS_INLINE void store() {
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      if constexpr (SWAPPED) {
        store_transposed(piece);
      } else {
        store_straight(piece);
      }
    }
  }

  // After the last tile.
  KS_INLINE void finish() const {
    if (threadIdx.x % 32 == 0) await_boxes<0>();
  }

 private:
  // Each wave fills its own boxes. A last box that would stick out of the tile moves back instead,
  // and writes some columns again.
  KS_INLINE void store_straight(int piece) {
    static_assert(SWAPPED || WIDTH % kColumns == 0 || (WIDTH > kColumns && !READS_C));
#pragma unroll
    for (int next = 0; next < WIDTH; next += kColumns) {
      const int first = next + kColumns <= WIDTH ? next : WIDTH - kColumns;
      char* const box = free_boxes() + in_group() * kBoxBytes;
#pragma unroll
      for (int column = 0; column < kColumns; column += 16) put(box, column, piece, first + column);
      publish();
      write(box, row_of_group(piece) + 16 * in_group(), place_.column + first);
    }
  }

  // A wave has only 16 columns of C, so a group fills its four boxes together.
  KS_INLINE void store_transposed(int piece) {
    constexpr int kAcross = kGroupRows / kColumns, kDown = 4 / kAcross;
    const u32 own = 16 * in_group();
#pragma unroll
    for (int first = 0; first < WIDTH; first += 16 * kDown) {
      char* const boxes = free_boxes();
#pragma unroll
      for (int down = 0; down < kDown; ++down) {
        if (first + 16 * down >= WIDTH) continue;
        put(boxes + (down * kAcross + own / kColumns) * kBoxBytes, own % kColumns, piece,
            first + 16 * down);
      }
      publish();
      const u32 row = first + in_group() / kAcross * 16;
      if (row < WIDTH) {
        write(boxes + in_group() * kBoxBytes, place_.column + row,
              row_of_group(piece) + in_group() % kAcross * kColumns);
      } else {
        finish();  // `free_boxes` counts on one store for each turn.
      }
    }
  }

  // Puts the square of a piece that starts at `column` into the box, at `in_box`.
  KS_INLINE void put(char* box, u32 in_box, int piece, int column) const {
    Sum sums[8];
#pragma unroll
    for (int s = 0; s < 8; ++s) sums[s] = factor_ * product_.piece(piece).item[column / 2 + s];
    const auto scale = [](Sum& sum, Sum value) { sum *= value; };
    if constexpr (SCALING_A == 2) scale_a_.apply(sums, piece, column, scale);
    if constexpr (SCALING_B == 2) scale_b_.apply(sums, piece, column, scale);
    if constexpr (READS_C) {
#pragma unroll
      for (int s = 0; s < 8; ++s) sums[s] += result_.beta * old_value(piece, column, s);
    }
    if constexpr (BIAS) bias_.apply(sums, piece, column, [](Sum& sum, Sum bias) { sum += bias; });
#pragma unroll
    for (Sum& sum : sums) sum = Result::activated(sum);
    Box<Out>::put<SWAPPED>(box, in_box, sums);
  }

  KS_INLINE Sum old_value(int piece, int first, int s) const {
    const u32 lane = threadIdx.x % 32;
    const u32 row = row_of_group(piece) + 16 * in_group() + Product::Piece::row(lane, s);
    const u32 column = place_.column + first + Product::Piece::column(lane, s);
    // TMA clips the store, but reads must stay in bounds too.
    return cast<Sum>(*result_.at(place_.matrix, min(SWAPPED ? column : row, u32(result_.m - 1)),
                                 min(SWAPPED ? row : column, u32(result_.n - 1))));
  }

  KS_INLINE char* free_boxes() {
    if (threadIdx.x % 32 == 0) await_boxes<BOXES - 1>();
    sync();
    turn_ = (turn_ + 1) % BOXES;
    return boxes_ + turn_ * 4 * kBoxBytes;
  }

  KS_INLINE void publish() const {
    if constexpr (!UNALIGNED_C) publish_shared();
    sync();
  }

  // Among the waves that fill a box.
  KS_INLINE void sync() const {
    if constexpr (SWAPPED) {
      sync_some<kGroupThreads>(Product::kFreeBarrier + product_.wave() / 4);
    } else {
      __syncwarp();
    }
  }

  // Where TMA cannot address the rows of C, the lanes take neighbouring elements of a row.
  KS_INLINE void write(const char* box, u32 m0, u32 n0) const {
    const u32 lane = threadIdx.x % 32;
    if constexpr (UNALIGNED_C) {
      const i32 rows = least(result_.m - m0, 16), columns = least(result_.n - n0, kColumns);
      Out* to = result_.at(place_.matrix, m0, n0 + lane);
#pragma unroll 4
      for (i32 row = 0; row < rows; ++row, to += result_.ldc) {
#pragma unroll
        for (i32 first = 0; first < kColumns; first += 32) {
          if (first + i32(lane) < columns)
            to[first] = *reinterpret_cast<const Out*>(box + Box<Out>::offset(row, first + lane));
        }
      }
    } else if (lane == 0) {
      store_box(map_, box, n0, m0, place_.matrix);
    }
  }

  KS_INLINE u32 in_group() const { return product_.wave() % 4; }
  KS_INLINE u32 row_of_group(int piece) const {
    return place_.row + product_.group_row() + piece * kGroupRows;
  }

  const Product& product_;
  const Result& result_;
  const TensorMap& map_;
  char* boxes_;
  Sum factor_;
  u32 turn_ = 0;
  Place place_;
  Edge<Bias, false> bias_;
  Edge<f32, true> scale_a_;
  Edge<f32, false> scale_b_;
};
