#pragma once

// A trial with every expression evaluated: what to build, allocate and launch.

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "common/device/element_type.hpp"
#include "common/family/family.hpp"
#include "common/family/trial.hpp"

namespace ksweep {

enum class Role : std::uint8_t { in, out, inout, scratch };

struct Axis {
  std::int64_t size = 0;
  std::int64_t stride = 0;
  static auto fields(auto& s) { return std::tie(s.size, s.stride); }
};
inline constexpr std::size_t kMaxAxes = 8;

struct BufferArgument {
  static constexpr std::size_t kBytes = 8;

  std::size_t buffer = 0;
  std::int64_t offset_bytes = 0;
  static auto fields(auto& s) { return std::tie(s.buffer, s.offset_bytes); }
};
/// A struct in C's layout. Its pointers are filled in at the launch.
struct StructArgument {
  struct Pointer {
    std::size_t at = 0;
    BufferArgument to;
    static auto fields(auto& s) { return std::tie(s.at, s.to); }
  };
  std::string bytes;
  std::vector<Pointer> pointers;
  static auto fields(auto& s) { return std::tie(s.bytes, s.pointers); }
};
/// The stream on which a host function must queue its work.
struct StreamArgument {};
struct ScalarArgument {
  std::string bytes;
  ElementType type = ElementType::i32;
  static auto fields(auto& s) { return std::tie(s.bytes, s.type); }
};
/// A descriptor for the Tensor Memory Accelerator (TMA) of NVIDIA's GPUs: how a buffer is cut into
/// the boxes that are copied. The slowest axis comes first.
struct TensorMap {
  static constexpr std::size_t kBytes = 128, kMostAxes = 5;

  /// Along one axis of an image, a convolution's windows have their corners at every `step`-th
  /// pixel, from `lower` after the first pixel to at most `upper` after the last.
  struct Corners {
    std::int64_t lower = 0, upper = 0, step = 1;

    static auto fields(auto& s) { return std::tie(s.lower, s.upper, s.step); }
  };

  std::size_t buffer = 0;
  std::int64_t element_bytes = 0;
  std::vector<Axis> axes{};
  std::vector<std::int64_t> box{};
  std::int64_t swizzle_bytes = 0;
  /// An im2col map has one entry for each spatial axis, and its box is windows by channels. Empty
  /// in a tiled map.
  std::vector<Corners> windows{};
  std::int64_t offset_bytes = 0;
  bool rounds_to_tf32 = false;

  static auto fields(auto& s) {
    return std::tie(s.buffer, s.element_bytes, s.axes, s.box, s.swizzle_bytes, s.windows,
                    s.offset_bytes, s.rounds_to_tf32);
  }
};
using Argument =
    std::variant<BufferArgument, ScalarArgument, TensorMap, StructArgument, StreamArgument>;

using Extent = std::array<std::int64_t, 3>;

struct Launch {
  std::string entry{};
  std::size_t binary = 0;  ///< An index into `Plan::binaries`.
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::int64_t shared_bytes = 0;
  std::vector<Argument> arguments{};
  /// If it is set, `entry` is this library's function, and only Triton's has a binary.
  std::string library{};
  Extent cluster{1, 1, 1};  ///< In blocks.
  bool cooperative = false;
  bool timed = true;
  /// For Python code: its file, then the modules that it imports.
  std::vector<NamedText> scripts{};
  std::vector<NamedValue> keywords{};  ///< What Python code or a vendor's library gets by name.

  [[nodiscard]] std::int64_t threads() const { return block[0] * block[1] * block[2]; }
  [[nodiscard]] std::int64_t blocks() const { return grid[0] * grid[1] * grid[2]; }
  [[nodiscard]] std::int64_t cluster_size() const { return cluster[0] * cluster[1] * cluster[2]; }
  /// Whether any argument points into this buffer.
  [[nodiscard]] bool uses(std::size_t buffer) const;

  static auto fields(auto& s) {
    return std::tie(s.entry, s.binary, s.grid, s.block, s.shared_bytes, s.arguments, s.library,
                    s.cluster, s.cooperative, s.timed, s.scripts, s.keywords);
  }
};

/// What the manifest says of an output's error; `tolerance.hpp` turns it into numbers.
struct ToleranceRule {
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<double> scale;  ///< The typical size of an element, before any cancellation.
  double reduction = 0;
  ElementType accumulate = ElementType::f32;
  bool matrix_units = false;  ///< An input is f16 or bf16, so tensor cores may do the sums.
  bool integer_inputs = false;
  /// `reduction` is only a guess, so the executor must measure it.
  bool measure_reduction = false;
  double precision = 0;  ///< The relative error of rounding inside the kernel.
  bool precision_is_named = false;
  double likely_terms = 0;  ///< A closer guess than the default `reduction`, which is generous.

  static auto fields(auto& s) {
    return std::tie(s.absolute, s.relative, s.scale, s.reduction, s.accumulate, s.matrix_units,
                    s.integer_inputs, s.measure_reduction, s.precision, s.precision_is_named,
                    s.likely_terms);
  }
};

struct Buffer {
  std::string name;
  bool present = false;  ///< An absent buffer is passed as a null pointer.
  ElementType type = ElementType::f32;
  Role role = Role::in;
  std::vector<Axis> axes{};
  /// Inputs are drawn uniformly from this range. Without one, the buffer is filled with poison.
  std::optional<std::array<double, 2>> init_range{};
  std::optional<Launch> init_kernel{};
  ToleranceRule tolerance{};
  std::string init_element{};
  std::optional<std::string> init_file{};  ///< A data file's id, or for the executor its path.
  /// A `__constant__` variable that gets a copy of the buffer before the kernels run.
  std::string symbol{};
  bool default_init = false;  ///< The manifest gives no `init`.
  bool complex = false;       ///< Its last axis holds the real and the imaginary part.
  std::optional<std::string> expected_file{};  ///< Named as `init_file` is.
  bool may_change = false;                     ///< It is an input that the kernel may overwrite.

  [[nodiscard]] bool is_output() const {
    return present && (role == Role::out || role == Role::inout);
  }
  [[nodiscard]] bool is_scratch() const { return present && role == Role::scratch; }
  [[nodiscard]] std::int64_t elements() const;
  /// Elements from the first to the last, with the gaps between them.
  [[nodiscard]] std::int64_t span() const;

  static auto fields(auto& s) {
    return std::tie(s.name, s.present, s.type, s.role, s.axes, s.init_range, s.init_kernel,
                    s.tolerance, s.init_element, s.init_file, s.symbol, s.default_init, s.complex,
                    s.expected_file, s.may_change);
  }
};

/// What the run's caller is asked about a trial that has been timed.
struct Question {
  bool verdict = false, score = false;
  std::vector<NamedValue> parameters{};

  static auto fields(auto& s) { return std::tie(s.verdict, s.score, s.parameters); }
};

/// Buffers and the launches that use them. The kernel under test and its reference each have
/// one; they differ only in their launches and their scratch.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Launch> launches;
  std::optional<Question> question{};

  [[nodiscard]] bool calls(std::string_view library) const;
  /// Whether this reference gives results for the problem's own inputs alone.
  [[nodiscard]] bool has_one_answer() const;

  static auto fields(auto& s) { return std::tie(s.buffers, s.launches, s.question); }
};

/// Starts the message of a trial that ended because of its reference or an `init` kernel.
inline constexpr std::string_view kInTheReference = "in the reference: ";
inline std::string in_the_reference(std::string_view message) {
  return std::string(kInTheReference).append(message);
}

struct BinarySpec {
  std::size_t source = 0;
  std::string preamble;  ///< The macros.
  /// The entries and compiler options that may differ between trials. A binary also has the
  /// source's entries that are plain names, and the manifest's constant options.
  std::vector<std::string> entries{}, options{};
  bool host_functions = false;  ///< Its entries are host functions, in a shared object.

  bool operator==(const BinarySpec&) const = default;
  static auto fields(auto& s) {
    return std::tie(s.source, s.preamble, s.entries, s.options, s.host_functions);
  }
};

struct Plan {
  std::vector<BinarySpec> binaries;  ///< Those of the kernel under test come first.
  std::size_t kernel_binaries = 0;
  Program kernel;
  Program reference;
  double flops = NAN;
  std::optional<Scripts> scripts;  ///< A command family has these, and no binaries or programs.

  static auto fields(auto& s) {
    return std::tie(s.binaries, s.kernel_binaries, s.kernel, s.reference, s.flops, s.scripts);
  }
};

}  // namespace ksweep
