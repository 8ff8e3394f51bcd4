#pragma once

// What the executor and the kernels of `checks.hip` exchange. This text is compiled for the
// device too, so it includes nothing.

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
struct Bands {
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
  Count worst;             ///< A rank in the high bits, then the inverted offset of the element.
  Count max_error;         ///< The bits of a double.
  Count max_ratio;         ///< The bits of a double.
  Count changed[2];        ///< Inside the buffer, and in its guard bands.
  Count first_changed[2];  ///< Inverted offsets from the start of the first band.
  Count checksum;
  double sum_of_squares;
};

/// Integer and real arithmetic that every sound device does exactly.
constexpr unsigned known_answer(unsigned index) {
  const unsigned bits = (index + 1) * 2654435761U;
  const auto high = static_cast<float>(bits >> 21U);
  return bits ^ static_cast<unsigned>((high * static_cast<float>(bits & 2047U)) + high);
}

}  // namespace ksweep::device
// NOLINTEND(modernize-avoid-c-arrays)
