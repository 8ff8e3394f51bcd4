// ckProfiler OPERATION TYPE LAYOUT [INDEX] VERIFY INIT LOG TIME DIMS G N K C SPACE... [SPLIT_K]
//
// SPACE is DIMS numbers each of the filter, the input, the strides, the dilations, the left padding
// and the right padding. K and C are those of one group.

#include <algorithm>

#include "common/support/parse.hpp"
#include "interop/log_formats.hpp"
#include "interop/problems/convolution.hpp"
#include "interop/problems/log_line.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

constexpr std::string_view kProgram = "ckProfiler";
constexpr std::size_t kSettings = 6;  ///< The arguments from TYPE to TIME, without INDEX.
constexpr std::size_t kCounts = 5;    ///< Those from DIMS to C.
constexpr std::size_t kPerDimension = 6;

/// An operation of the profiler. Its TYPE and LAYOUT codes are positions in its own lists.
struct Operation {
  std::string_view name;
  unsigned direction;  ///< Its bit, as in `kConvDirections`.
  std::string_view types;
  std::string_view layouts;  ///< Of the input and the filter.
};

constexpr auto kOperations = std::to_array<Operation>({
    {"grouped_conv_fwd", 1, "f32 f16 bf16 i8 fp8 bf8 fp8/bf8 bf8/fp8 tf32",
     "GNHWC/GKYXC NHWGC/GKYXC NGCHW/GKYXC NGCHW/GKCYX"},
    {"grouped_conv_bwd_data", 2, "f32 f16 bf16 tf32",
     "GNHWC/GKYXC NHWGC/GKYXC NGCHW/GKYXC NGCHW/GKCYX"},
    {"grouped_conv_bwd_weight", 4, "f32 f16 bf16/f32 f16/bf8/fp8 i8 bf16 tf32",
     "GNCHW/GKCYX GNHWC/GKYXC NHWGC/GKYXC NGCHW/GKYXC NGCHW/GKCYX"},
});

std::int64_t number(const std::string& word) {
  const auto value = parse_integer(word);
  if (!value) fail("expected a whole number, not '{}'", excerpt(word));
  return *value;
}

std::string_view decode(const std::string& code, std::string_view list, std::string_view what,
                        const Operation& operation) {
  const auto names = words(list);
  const std::int64_t index = number(code);
  if (index < 0 || index >= std::ssize(names))
    fail("{} has the {} codes 0 to {}, not {}", operation.name, what, names.size() - 1, index);
  return names[static_cast<std::size_t>(index)];
}

/// The arguments from DIMS to the last padding. Releases differ in whether the forward operation
/// takes INDEX and the backward ones take SPLIT_K, which the number of arguments shows.
std::span<const std::string> shape_of(std::span<const std::string> arguments,
                                      const Operation& operation) {
  constexpr std::size_t kFixed = kSettings + kCounts;
  const std::size_t rest = arguments.size() - std::min(arguments.size(), kFixed);
  const std::size_t dims = rest / kPerDimension;
  const std::size_t optional = rest % kPerDimension;
  const std::size_t first = kSettings + (operation.direction == 1 ? optional : 0);
  if (dims < 1 || dims > 3 || optional > 1 || arguments[first] != std::to_string(dims)) {
    fail(
        "{} takes TYPE LAYOUT {}VERIFY INIT LOG TIME DIMS G N K C, then 6 numbers for each of 1 to "
        "3 dimensions{}; these {} arguments do not fit that",
        operation.name, operation.direction == 1 ? "INDEX " : "",
        operation.direction == 1 ? "" : ", then SPLIT_K", arguments.size());
  }
  return arguments.subspan(first, kCounts + (kPerDimension * dims));
}

void set_shape(Convolution& conv, std::span<const std::string> shape) {
  conv.groups = number(shape[1]);
  conv.batch = number(shape[2]);
  conv.k = number(shape[3]);
  conv.c = number(shape[4]);
  const std::size_t dims = (shape.size() - kCounts) / kPerDimension;
  if (dims == 1) conv.space.emplace_back();  // An image of one row.
  for (std::size_t d = 0; d < dims; ++d) {
    const auto at = [&](std::size_t field) { return number(shape[kCounts + (field * dims) + d]); };
    conv.space.push_back({at(1), at(0), at(2), at(3), at(4), at(5)});
  }
}

void set_layouts(Convolution& conv, std::string_view both) {
  const auto names = split(both, '/');
  conv.in_layout = names[0];
  conv.filter_layout = names[1];
  if (conv.space.size() == 3) {
    conv.in_layout.insert(conv.in_layout.find('H'), "D");
    conv.filter_layout.insert(conv.filter_layout.find('Y'), "Z");
  }
  conv.out_layout = conv.in_layout;
  std::ranges::replace(conv.out_layout, 'C', 'K');
}

}  // namespace

bool is_ck_profiler_line(std::string_view line) {
  return find_command(line, kProgram) || lower(line).starts_with("grouped_conv_");
}

LineContent read_ck_profiler_line(std::string_view line) {
  LoggedCommand command = read_command(line, kProgram);
  std::vector<std::string>& all = command.arguments;
  if (all.empty()) return NoCall{kOtherOutput};
  // An operation of CK Tile takes the arguments of the one that it is named after.
  constexpr std::string_view kTile = "_tile";
  std::string called = lower(all[0]);
  if (called.ends_with(kTile)) called.resize(called.size() - kTile.size());
  const Operation* operation = find_named(kOperations, called);
  if (operation == nullptr) return Unsupported{fmt::format("ckProfiler's {}", excerpt(all[0]))};
  if (std::ranges::count(all, "--instances") != 0)
    return NoCall{"a listing of ckProfiler's instances, which has no shape"};
  Convolution conv;
  // Named options come last. The known ones, such as `--instance 3`, pick a kernel.
  const auto is_named = [](std::string_view word) { return word.starts_with("--"); };
  for (const std::string& word : all) {
    const std::string_view name = flag_of(word);
    if (is_named(name) && name != "--instance" && name != "--list-instances")
      conv.why_untuned = fmt::format("the unknown flag '{}'", excerpt(name));
  }
  all.erase(std::ranges::find_if(all, is_named), all.end());
  const auto arguments = std::span<const std::string>(all).subspan(1);
  set_shape(conv, shape_of(arguments, *operation));
  set_layouts(conv, decode(arguments[1], operation->layouts, "layout", *operation));
  conv.type = decode(arguments[0], operation->types, "type", *operation);
  LineContent content;
  conv.add_to(content, operation->direction);
  return content;
}

}  // namespace ksweep::interop
