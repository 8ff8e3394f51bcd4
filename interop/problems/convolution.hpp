#pragma once

// A convolution as any tool's reader describes it, and its conversion to the `conv` family.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// The directions, in the order of their bits in the -F flag of MIOpen and rocMLIR.
inline constexpr auto kConvDirections =
    std::to_array<std::string_view>({"forward", "backward_data", "backward_weight"});

struct Convolution {
  struct Dimension {
    std::int64_t in = 1, filter = 1, stride = 1, dilation = 1, pad_left = 0, pad_right = 0;
  };
  enum class Tensor { input, filter, output };

  std::string type;
  std::int64_t batch = 1, groups = 1;
  std::int64_t c = 1, k = 1;     ///< The input and output channels of one group.
  std::vector<Dimension> space;  ///< The depth, if there is one, then the height and the width.
  std::string in_layout, filter_layout, out_layout;
  bool transposed = false;
  std::string why_untuned;  ///< Empty if the line asks for nothing that the family lacks.

  /// Divides the channels among the groups. Throws if they do not divide evenly.
  void set_total_channels(std::int64_t in, std::int64_t out);

  /// Takes MIOpen's or rocMLIR's spelling, such as `NCHW` or `01NGC`, which uses the input's
  /// letters for every tensor. Set `space` first. Throws if it is not a permutation of the axes.
  void set_layout(Tensor tensor, std::string_view spelling);

  /// Throws if the shape is impossible.
  [[nodiscard]] ListedProblem listed(std::string_view direction) const;

  /// The operations of one call in one direction.
  [[nodiscard]] double flops() const;

  /// Adds the directions whose bits are set, as problems or as untuned calls.
  void add_to(LineContent& content, unsigned directions) const;
};

/// Whether the word is `conv`, perhaps followed by a type, as in MIOpen's and rocMLIR's lines.
bool is_conv_word(std::string_view word);

/// The type in such a word, such as `f16` for `convfp16`. It may be one that the family lacks.
std::string conv_type_of(std::string_view word);

}  // namespace ksweep::interop
