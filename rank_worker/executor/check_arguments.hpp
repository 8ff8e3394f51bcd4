#pragma once

// What the executor and its kernels, in the `.hip` files beside this one, exchange. This text is
// compiled for the device too, so it includes nothing.

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace ksweep::device {

using Count = unsigned long long;

constexpr int kBlockSize = 256;
constexpr int kIndexBits = 40;

/// Where a buffer's elements lie, counted in elements from the first.
struct View {
  long long elements;
  long long size[8];
  long long stride[8];
  int axes;
  int type;  ///< An ElementType.
};

/// A buffer with its guard bands, counted in elements from the start of the first band.
struct GuardLayout {
  long long begin;  ///< The first element of the buffer itself.
  long long end;
  long long total;
  int element_bytes;
  int whole;  ///< If 0, only the bands are meant.
};

/// What the kernels found in one buffer. It starts as zeros, so every field is a sum or a maximum.
struct Report {
  Count wrong;
  Count not_a_number;
  Count untouched;         ///< Elements that still hold their initial bits.
  Count worst;             ///< A rank in the high bits, then the inverted index of the element.
  Count max_error;         ///< The bits of a double.
  Count max_finite_ratio;  ///< The bits of a double: the largest finite error over its tolerance.
  Count largest;           ///< The bits of a double: the size of the largest finite expected value.
  Count zeros_would_fail;
  Count untouched_would_fail;
  Count changed[2];        ///< Inside the buffer, and in its guard bands.
  Count first_changed[2];  ///< Inverted offsets from the start of the first band.
  Count checksum;
  double sum_of_squares;
};

/// An output's tolerance, with what the probes have found of the output as a whole.
struct Allowance {
  // These eight are as in `ksweep::Tolerance`.
  double absolute, relative, of_size, of_scale, of_reach, near_zero, scale_of_size, in_place;
  double typical_size;
  double least_scale, most_scale;
  double least_reach, most_reach;
  double unknown_scale;  ///< For an element that no probe moves, or that is only rounding noise.
  double step;           ///< How far a probe moves an element, over the element's scale.
};

/// What the probes have found of one element. Each is the upper half of a double.
struct Response {
  unsigned scale;  ///< The size of its terms, from how far perturbed inputs move it.
  unsigned reach;  ///< Its largest size on redrawn inputs.
};

/// An output and what it is judged by.
struct Comparison {
  void* got;
  const void* expected;
  const void* initial;
  Response* responses;  ///< By index; null before the first probe.
  View view;
  Allowance allowance;
  int in_place;  ///< `initial` holds values, not poison.
};

/// One element of a Comparison.
struct Element {
  long long offset;
  double got, expected;
  double size;  ///< Of the expected value, or of the update if that is small.
  double scale, reach;
  double allowed;
  double for_reach;  ///< The part of `allowed` that is due to the reach.
  int is_noise;      ///< Its terms cancel, whatever the inputs.
};

/// A way to give a buffer other values.
struct Change {
  enum Kind {
    keep,
    redraw,   ///< The share `amount` of the elements is drawn from `low` to `high`.
    perturb,  ///< Reals move by up to `amount` of themselves, and all by `shift`; integers by 1.
    shrink,   ///< Each is multiplied by a number from -1 to 1.
    coarse,   ///< Multiples `low` to `high` of `amount`, but not 0; `shift` outside the window.
    widen,    ///< Random integers of `amount` bits.
  };
  Kind kind;
  Count seed;
  double low, high;
  double amount, shift;
  double at_zero;        ///< How far `perturb` moves a zero.
  long long begin, end;  ///< The window, as indices.
  int spare_whole;       ///< Whole numbers stay, since they may be indices or flags.
};

/// The word that fills shared memory before a launch.
using SharedPattern = unsigned;

/// Integer and real arithmetic that every sound device does exactly.
constexpr unsigned known_answer(unsigned index) {
  const unsigned bits = (index + 1) * 2654435761U;
  const auto high = static_cast<float>(bits >> 21U);
  return bits ^ static_cast<unsigned>((high * static_cast<float>(bits & 2047U)) + high);
}

}  // namespace ksweep::device
// NOLINTEND(modernize-avoid-c-arrays)
