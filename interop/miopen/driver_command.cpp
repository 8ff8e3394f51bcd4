#include <algorithm>

#include "common/support/parse.hpp"
#include "interop/log_formats.hpp"
#include "interop/problems/convolution.hpp"
#include "interop/problems/text_scan.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

constexpr std::string_view kProgram = "MIOpenDriver";

struct Flag {
  std::string_view name;
  char letter;
  std::string_view otherwise{};  ///< The driver's default.
};

constexpr auto kFlags = std::to_array<Flag>({
    {"forw", 'F', "0"},
    {"spatial_dim", '_', "2"},
    {"batchsize", 'n', "100"},
    {"in_channels", 'c', "3"},
    {"out_channels", 'k', "32"},
    {"group_count", 'g', "1"},
    {"in_d", '!', "32"},
    {"in_h", 'H', "32"},
    {"in_w", 'W', "32"},
    {"fil_d", '@', "3"},
    {"fil_h", 'y', "3"},
    {"fil_w", 'x', "3"},
    {"conv_stride_d", '#', "1"},
    {"conv_stride_h", 'u', "1"},
    {"conv_stride_w", 'v', "1"},
    {"dilation_d", '^', "1"},
    {"dilation_h", 'l', "1"},
    {"dilation_w", 'j', "1"},
    {"pad_d", '$', "0"},
    {"pad_h", 'p', "0"},
    {"pad_w", 'q', "0"},
    {"pad_mode", 'z', "default"},
    {"mode", 'm', "conv"},
    {"in_layout", 'I'},
    {"fil_layout", 'f'},
    {"out_layout", 'O'},
    {"tensor_vect", 'Z', "0"},
    {"in_cast_type", 'U', "-1"},
    {"wei_cast_type", 'R', "-1"},
    {"out_cast_type", 'T', "-1"},
    {"vector_length", 'L', "1"},
    {"pad_val", 'r', "0"},
    {"bias", 'b', "0"},
    {"math_type", 'M', "-1"},
    // These do not change a plain convolution.
    {"trans_output_pad_d", '%'},
    {"trans_output_pad_h", 'Y'},
    {"trans_output_pad_w", 'X'},
    {"time", 't'},
    {"verify", 'V'},
    {"verification_cache", 'C'},
    {"iter", 'i'},
    {"solution", 'S'},
    {"search", 's'},
    {"wall", 'w'},
    {"printconv", 'P'},
    {"dump_output", 'o'},
    {"in_data", 'd'},
    {"weights", 'e'},
    {"in_bias", 'a'},
    {"dout_data", 'D'},
    {"gpualloc", 'G'},
    {"gpubuffer_check", '~'},
    {"use_hip_graph", 'J'},
    {"tuning_policy", '&'},
    {"init_output_nan", 'N'},
});

/// The flags of one MIOpenDriver command. The last of a repeated flag counts, as in the driver.
class Flags {
 public:
  explicit Flags(std::span<const std::string> arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const std::string& word = arguments[i];
      const std::string_view flag = flag_of(word);
      const Flag* known = find(flag);
      const auto attached = split_assignment(word);
      if (!attached && ++i == arguments.size()) fail("{} has no value", flag);
      if (known == nullptr) {
        unknown_ = excerpt(flag);
        continue;
      }
      given_.at(index_of(*known)) = lower(attached ? attached->value : arguments[i]);
      if (!contains("!@#^$_IfO", known->letter)) letters_ += known->letter;
    }
    // Every release adds flags, but in a line that MIOpen did not log it may be a misspelt size.
    if (!unknown_.empty() && ending() != LineContent::Ending::as_logged)
      fail("unknown MIOpenDriver flag '{}'", unknown_);
  }

  [[nodiscard]] const std::string& unknown() const { return unknown_; }

  [[nodiscard]] LineContent::Ending ending() const {
    constexpr std::string_view kLogged = "ncHWkyxpquvljmg";
    if (letters_.starts_with(kLogged) && (has("forw") || has("time")))
      return LineContent::Ending::as_logged;
    return kLogged.starts_with(letters_) ? LineContent::Ending::early : LineContent::Ending::other;
  }

  [[nodiscard]] bool has(std::string_view name) const {
    return given_.at(index_of(*find_named(kFlags, name))).has_value();
  }

  [[nodiscard]] std::string_view text(std::string_view name) const {
    const Flag& flag = *find_named(kFlags, name);
    const std::optional<std::string>& given = given_.at(index_of(flag));
    return given ? *given : flag.otherwise;
  }

  [[nodiscard]] std::int64_t number(std::string_view name) const {
    const auto value = parse_integer(text(name));
    if (!value) {
      fail("-{} (--{}) takes a whole number, not '{}'", find_named(kFlags, name)->letter, name,
           excerpt(text(name)));
    }
    return *value;
  }

 private:
  static std::size_t index_of(const Flag& flag) {
    return static_cast<std::size_t>(&flag - kFlags.data());
  }

  /// Null if it is unknown.
  static const Flag* find(std::string_view word) {
    if (word.size() < 2 || word[0] != '-')
      fail("expected a flag such as -n, not '{}'", excerpt(word));
    const std::string name = lower(word.substr(word[1] == '-' ? 2 : 1));
    for (const Flag& flag : kFlags) {
      if (word.size() == 2 ? word[1] == flag.letter : name == flag.name) return &flag;
    }
    return nullptr;
  }

  std::array<std::optional<std::string>, kFlags.size()> given_;
  /// The letters of the given flags in order, except those that are not always logged.
  std::string letters_;
  std::string unknown_;
};

/// The feature that the line needs and the family lacks; empty if there is none.
std::string unsupported_feature(const Flags& flags, const std::string& type) {
  if (flags.number("tensor_vect") != 0 || flags.number("vector_length") != 1)
    return "a convolution in a vectorised layout, such as NCHWc4";
  for (const std::string_view name : {"in_cast_type", "wei_cast_type", "out_cast_type"}) {
    if (flags.text(name) != "-1") return "a convolution with cast types";
  }
  if (flags.number("bias") != 0) return "a convolution with a bias (-b)";
  if (flags.number("pad_val") != 0) return "a convolution that is not padded with zeros (-r)";
  // 0 allows TF32, 1 forbids it, and -1 keeps the default, which forbids it.
  if (type == "f32" && flags.number("math_type") == 0) return "a convolution in TF32 (-M)";
  if (!flags.unknown().empty()) return fmt::format("the unknown flag '{}'", flags.unknown());
  return {};
}

/// The directions, as bits. Old logs have no -F, but start with the name of the function called.
unsigned directions_of(const Flags& flags, std::string_view prefix) {
  constexpr auto kFunctions =
      std::to_array<std::string_view>({"miopenconvolutionforward", "miopenconvolutionbackwarddata",
                                       "miopenconvolutionbackwardweights"});
  for (std::size_t bit = 0; !flags.has("forw") && bit < kFunctions.size(); ++bit) {
    if (contains(prefix, kFunctions.at(bit))) return 1U << bit;
  }
  const std::int64_t mask = flags.number("forw");
  if (mask < 0 || mask > 7) fail("-F (--forw) takes 0, or a sum of 1, 2 and 4, not {}", mask);
  return mask == 0 ? 7 : static_cast<unsigned>(mask);
}

/// The driver pads both sides equally, even if `same` then falls short. It ignores the mode for a
/// dilated filter.
void apply_pad_mode(std::string_view mode, std::vector<Convolution::Dimension>& space) {
  if (mode == "default") return;
  if (mode != "same" && mode != "valid")
    fail("-z (--pad_mode) takes default, same or valid, not '{}'", excerpt(mode));
  const auto all_one = [&](std::int64_t Convolution::Dimension::* member) {
    return std::ranges::count(space, 1, member) == std::ssize(space);
  };
  if (!all_one(&Convolution::Dimension::dilation) && !all_one(&Convolution::Dimension::filter))
    return;
  for (Convolution::Dimension& d : space) {
    if (std::min({d.in, d.filter, d.stride}) < 1) continue;  // Rejected later, by name.
    const std::int64_t last_step = ((d.in - 1) % d.stride) + 1;
    d.pad_left = d.pad_right =
        mode == "same" ? std::max<std::int64_t>(d.filter - last_step, 0) / 2 : 0;
  }
}

Convolution convolution_of(const Flags& flags, const std::string& type) {
  Convolution conv;
  conv.type = type;
  const std::string_view mode = flags.text("mode");
  conv.transposed = mode == "trans";
  // Old releases have modes for grouped and depthwise convolutions.
  if (!conv.transposed && mode != "conv" && mode != "group" && mode != "dw")
    fail("-m (--mode) takes conv or trans, not '{}'", excerpt(mode));
  conv.why_untuned = unsupported_feature(flags, type);
  conv.batch = flags.number("batchsize");
  conv.groups = flags.number("group_count") == 0 ? 1 : flags.number("group_count");
  // For a transposed convolution, MIOpen logs the output channels of one group.
  const std::int64_t out = flags.number("out_channels");
  const bool of_one_group = conv.transposed && conv.groups > 0 && out % conv.groups != 0;
  conv.set_total_channels(flags.number("in_channels"), of_one_group ? 0 : out);
  if (of_one_group) conv.k = out;
  const std::int64_t dims = flags.number("spatial_dim");
  if (dims != 2 && dims != 3) fail("-_ (--spatial_dim) takes 2 or 3, not {}", dims);
  for (const char letter : std::string_view(dims == 3 ? "dhw" : "hw")) {
    const auto along = [&](std::string_view name) {
      return flags.number(std::string(name) + '_' + letter);
    };
    conv.space.push_back({along("in"), along("fil"), along("conv_stride"), along("dilation"),
                          along("pad"), along("pad")});
  }
  apply_pad_mode(flags.text("pad_mode"), conv.space);
  if (!conv.why_untuned.empty()) return conv;  // Its layouts may be vectorised ones.
  const auto layout = [&](std::string_view name) {
    return flags.has(name) ? flags.text(name) : dims == 3 ? "NCDHW" : "NCHW";
  };
  conv.set_layout(Convolution::Tensor::input, layout("in_layout"));
  conv.set_layout(Convolution::Tensor::filter, layout("fil_layout"));
  conv.set_layout(Convolution::Tensor::output, layout("out_layout"));
  return conv;
}

}  // namespace

bool is_miopen_line(std::string_view line) {
  if (find_command(line, kProgram)) return true;
  // Only rocMLIR fuses a convolution with a GEMM.
  return is_bare_conv_line(line) && !is_rocmlir_conv_line(line) && !contains(lower(line), "-gemmo");
}

LineContent read_miopen_line(std::string_view line) {
  LoggedCommand command = read_command(line, kProgram);
  const bool untyped = line.starts_with('-') && command.prefix.empty();
  if (untyped) command.arguments.insert(command.arguments.begin(), "conv");
  const std::span<const std::string> arguments = command.arguments;
  // The driver also names itself in its messages.
  if (arguments.size() < 2 || !arguments[1].starts_with('-')) return NoCall{kOtherOutput};
  if (!is_conv_word(arguments[0]))
    return Unsupported{fmt::format("MIOpenDriver's {}", excerpt(arguments[0]))};
  const std::string prefix = lower(command.prefix);
  if (contains(prefix, "logcmdfind"))
    return NoCall{"MIOpen's search for an algorithm, which is not a call"};
  const Flags flags(arguments.subspan(1));

  LineContent content;
  content.ending = flags.ending();
  if (content.ending == LineContent::Ending::early && contains(prefix, "[logcmd"))
    fail("it ends before -F");
  if (!flags.has("forw") && contains(prefix, "miopenfindconvolution"))
    content.notes.emplace_back("an old log's search counts as its command runs: in all directions");
  if (untyped)
    content.notes.emplace_back(
        "flags that rocMLIR would not take are read as MIOpenDriver conv's, in f32");
  convolution_of(flags, conv_type_of(arguments[0])).add_to(content, directions_of(flags, prefix));
  return content;
}

}  // namespace ksweep::interop
