// Tensors viewed as implicit GEMM matrices. An element's offset and image position are each a row
// part plus a column part, so a thread can keep one and recompute the other.
#pragma once

#include "problem.h"

// The number of spatial dimensions. With 0, each pixel counts as its own image.
constexpr int kDims = DIMS;

KS_INLINE u32 ceil_div(u32 a, u32 b) { return (a + b - 1) / b; }

// Converts and stores a vector.
template <class To, class From, int Length>
KS_INLINE void store_run(To* to, const Pack<From, Length>& run) {
  Pack<To, Length> converted;
#pragma unroll
  for (int i = 0; i < Length; ++i) converted.item[i] = cast<To>(run.item[i]);
  *reinterpret_cast<Pack<To, Length>*>(to) = converted;
}

// Divides by multiplying with a precomputed reciprocal.
class Divisor {
 public:
  Divisor() = default;
  KS_INLINE explicit Divisor(u32 value) : value_(value), reciprocal_(~0u / (value ? value : 1)) {}

  // Gives the remainder, and leaves the quotient in `number`.
  KS_INLINE u32 take(u32& number) const {
    // The reciprocal is rounded down, so the quotient is at most 1 too low.
    const u32 quotient = __umulhi(number, reciprocal_), rest = number - quotient * value_;
    number = quotient + (rest >= value_);
    return rest >= value_ ? rest - value_ : rest;
  }

 private:
  u32 value_, reciprocal_;
};

// Evenly spaced positions in each dimension.
struct Lattice {
  struct {
    i32 count, first, step;
  } along[kMostDims];
};

// A row's or column's part of an address. Positions before the image wrap to large numbers.
struct Place {
  i64 offset;
  u32 position[kMostDims];
  u32 image;
};

// A point of a lattice, by its number along each dimension, and what is left over.
struct Point {
  u32 along[kMostDims];
  u32 image;
};

// What the rows or the columns of a matrix stand for, from the slowest to the fastest.
enum class Kind {
  channels,
  pixels,  // An image of the batch, and a point of a lattice.
  taps,    // A point of a lattice, and a channel.
};

template <Kind kKind>
class Axis {
  static constexpr int kWalked = kKind == Kind::channels ? 0 : kDims;

 public:
  // `count` and `stride` are those of the channels, or for pixels of the images.
  KS_INLINE Axis(i32 count, i64 stride, const Lattice& lattice = {}, const Strides& tensor = {})
      : size_(count), count_(count), stride_(stride), channels_(count), lattice_(lattice) {
#pragma unroll
    for (int d = 0; d < kWalked; ++d) {
      size_ *= lattice.along[d].count;
      points_[d] = Divisor(lattice.along[d].count);
      space_[d] = tensor.space[d];
    }
  }

  KS_INLINE u32 size() const { return size_; }

  // Whether each aligned run of `length` indices is contiguous in memory.
  KS_INLINE bool has_runs(u32 length) const {
    return kKind != Kind::pixels && stride_ == 1 && count_ % length == 0;
  }

  KS_INLINE Place locate(u32 index) const {
    constexpr bool kChannelFirst = kKind == Kind::taps && kWalked > 0;
    Place place{};
    if constexpr (kChannelFirst) place.offset = channels_.take(index) * stride_;
#pragma unroll
    for (int d = 0; d < kWalked; ++d) {
      const u32 point = kChannelFirst && d == kWalked - 1 ? index : points_[d].take(index);
      place.position[d] = lattice_.along[d].first + point * lattice_.along[d].step;
      place.offset += static_cast<i32>(place.position[d]) * space_[d];
    }
    if constexpr (!kChannelFirst) place.offset += index * stride_;
    if constexpr (kKind == Kind::pixels) place.image = index;
    return place;
  }

  // To walk over the lattice without dividing at every step.
  KS_INLINE Point point(u32 number) const {
    Point point{};
#pragma unroll
    for (int d = 0; d < kWalked; ++d) point.along[d] = points_[d].take(number);
    point.image = number;
    return point;
  }
  KS_INLINE void advance(Point& point, const Point& by) const {
    bool carry = false;
#pragma unroll
    for (int d = 0; d < kWalked; ++d) {
      const u32 count = lattice_.along[d].count, sum = point.along[d] + by.along[d] + carry;
      carry = sum >= count;
      point.along[d] = carry ? sum - count : sum;
    }
    point.image += by.image + carry;
  }
  KS_INLINE Place position(const Point& point) const {
    Place place{};
#pragma unroll
    for (int d = 0; d < kWalked; ++d)
      place.position[d] = lattice_.along[d].first + point.along[d] * lattice_.along[d].step;
    place.image = point.image;
    return place;
  }

 private:
  u32 size_, count_;
  i64 stride_;
  Divisor channels_, points_[kMostDims] = {};
  Lattice lattice_;
  i64 space_[kMostDims] = {};
};

using Channels = Axis<Kind::channels>;
using Pixels = Axis<Kind::pixels>;
using Taps = Axis<Kind::taps>;

// The bounds of a view whose positions may fall outside the image.
struct Image {
  KS_INLINE explicit Image(const i32 (&sizes)[kMostDims]) : size{sizes[0], sizes[1], sizes[2]} {}

  KS_INLINE bool holds(const Place& row, const Place& column) const {
    bool inside = true;
#pragma unroll
    for (int d = 0; d < kDims; ++d)
      inside &= row.position[d] + column.position[d] < static_cast<u32>(size[d]);
    return inside;
  }

  i32 size[kMostDims];
};

// The bounds of any other view.
struct Everywhere {
  KS_INLINE bool holds(const Place&, const Place&) const { return true; }
};

// In both operands, the columns are the reduction axis.
template <class Rows, class Columns, class Bounds = Everywhere>
struct View {
  i64 origin;
  Rows rows;
  Columns columns;
  Bounds bounds;
};
