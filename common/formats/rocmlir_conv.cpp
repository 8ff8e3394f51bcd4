#include "common/formats/rocmlir_conv.hpp"

#include <algorithm>
#include <set>

#include "common/formats/convolution.hpp"
#include "common/formats/rocmlir_flags.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

// -m and -t are MIOpenDriver's mode and its switch for timing.
constexpr auto kFlags =
    std::to_array<std::string_view>({"n", "c", "h", "w", "k", "y", "x", "p", "q", "u",          "v",
                                     "l", "j", "g", "F", "f", "i", "o", "m", "t", "perf_config"});
constexpr RocmlirFlags::Grammar kGrammar{
    "convolution", kFlags,
    "a convolution line needs -n, -c, -H, -W, -k, -y, -x, -p, -q, -u, -v, -l, -j and -g"};

bool is_direction(std::string_view text) { return text == "1" || text == "2" || text == "4"; }

Convolution shape_of(const RocmlirFlags& flags) {
  Convolution conv;
  conv.batch = flags.size("n");
  conv.groups = flags.size("g");
  conv.set_total_channels(flags.size("c"), flags.size("k"));
  const std::int64_t pad_h = flags.size("p", 0);
  const std::int64_t pad_w = flags.size("q", 0);
  conv.space = {{flags.size("h"), flags.size("y"), flags.size("u"), flags.size("l"), pad_h, pad_h},
                {flags.size("w"), flags.size("x"), flags.size("v"), flags.size("j"), pad_w, pad_w}};
  return conv;
}

/// Layouts that are left out are all NHWC, and then all NCHW.
std::vector<Convolution> in_each_layout(Convolution conv, const RocmlirFlags& flags) {
  std::vector<Convolution> all;
  for (const std::string otherwise : {"NHWC", "NCHW"}) {
    conv.set_layout(Convolution::Tensor::input, flags.texts("i", {otherwise}).front());
    conv.set_layout(Convolution::Tensor::filter, flags.texts("f", {otherwise}).front());
    conv.set_layout(Convolution::Tensor::output, flags.texts("o", {otherwise}).front());
    all.push_back(conv);
    if (flags.has("i") && flags.has("f") && flags.has("o")) break;
  }
  return all;
}

unsigned directions_of(const RocmlirFlags& flags, const std::string& type) {
  if (!flags.has("F")) return type == "i8" ? 1 : 7;
  const std::string text = flags.texts("F", {}).front();
  if (!is_direction(text)) fail("-F takes 1, 2 or 4, not '{}'", printable(text, 40));
  return static_cast<unsigned>(flags.size("F"));
}

}  // namespace

bool is_rocmlir_conv_line(std::string_view line) {
  const auto parts = words(line);
  const auto has = [&](std::string_view flag) {
    return std::ranges::any_of(parts, [&](std::string_view word) {
      return lower(word.substr(0, word.find('='))) == flag;
    });
  };
  if (parts.empty() || !is_conv_word(parts[0]))
    return line.starts_with('-') && (has("-y") || has("-x") || has("-f"));
  if (has("-perf_config")) return true;

  std::string missing = "ncHWkyxpquvljg";
  std::set<std::string_view> seen;
  bool takes_all = true;
  for (std::size_t i = 1; i + 1 < parts.size(); i += 2) {
    const std::string_view flag = parts[i];
    const std::string_view value = parts[i + 1];
    const bool layout = flag == "-f" || flag == "-I" || flag == "-O";
    if (layout && value.find_first_of("Gg01") != std::string_view::npos) return true;
    const bool size = flag.size() == 2 && std::erase(missing, flag[1]) != 0;
    const bool known = size || layout || flag == "-t" || (flag == "-m" && value == "conv") ||
                       (flag == "-F" && is_direction(value));
    takes_all = takes_all && known && seen.insert(flag).second;
  }
  return takes_all && missing.empty();
}

LineContent read_rocmlir_conv(std::string_view line) {
  const std::string_view first = words(line).front();
  std::vector<std::string> types{"f32", "f16", "bf16", "i8"};
  const bool typed = is_conv_word(first);
  if (typed) {
    const auto type = conv_type_of(first);
    if (const auto* unsupported = std::get_if<Unsupported>(&type)) return *unsupported;
    types = {std::get<std::string>(type)};
  }
  const RocmlirFlags flags(line.substr(typed ? first.size() : 0), kGrammar);
  if (flags.texts("m", {"conv"}).front() == "trans") return Unsupported{"a transposed convolution"};

  LineContent content;
  if (!typed) content.skip({"fp8, one of the five types of a convolution line that names none"});
  Convolution shape = shape_of(flags);
  for (const std::string& type : types) {
    shape.type = type;
    for (const Convolution& conv : in_each_layout(shape, flags))
      conv.add_to(content, directions_of(flags, type));
  }
  return content;
}

}  // namespace ksweep
