#include <algorithm>
#include <set>

#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "interop/problems/convolution.hpp"
#include "interop/problems/text_scan.hpp"
#include "interop/rocmlir/flags.hpp"
#include "interop/rocmlir/problem_line.hpp"

namespace ksweep::interop {
namespace {

// -m and -t are MIOpenDriver's mode and its switch for timing.
constexpr auto kConvFlags = std::to_array<std::string_view>(
    {"n", "c", "h", "w", "k", "y", "x", "p", "q", "u",           "v",
     "l", "j", "g", "F", "f", "i", "o", "m", "t", "perf_config", "supportssplitk"});
constexpr RocmlirFlags::Grammar kConvGrammar{
    "convolution", kConvFlags,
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

/// If layouts are omitted, there is one convolution with all of those NHWC, and one with NCHW.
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
  if (!flags.has("F")) return type.ends_with('8') ? 1 : 7;
  const std::string text = flags.texts("F", {}).front();
  if (!is_direction(text)) fail("-F takes 1, 2 or 4, not '{}'", excerpt(text));
  return static_cast<unsigned>(flags.size("F"));
}

}  // namespace

bool is_bare_conv_line(std::string_view line) {
  const auto parts = words(line);
  if (parts.size() > 1 && is_conv_word(parts[0])) return parts[1].starts_with('-');
  return line.starts_with('-') && std::ranges::any_of(parts, [](std::string_view word) {
           const std::string_view flag = flag_of(word);
           return lower(flag) == "-y" || lower(flag) == "-x" || lower(flag) == "-f" ||
                  flag == "-H" || flag == "--in_h" || flag == "--fil_h";
         });
}

bool is_rocmlir_conv_line(std::string_view line) {
  if (!is_bare_conv_line(line)) return false;
  std::string spaced(line);
  std::ranges::replace(spaced, '=', ' ');
  const auto parts = words(spaced);
  std::string missing = "ncHWkyxpquvljg";
  std::set<std::string_view> seen;
  bool takes_all = true;
  for (std::size_t i = line.starts_with('-') ? 0 : 1; i + 1 < parts.size(); i += 2) {
    const std::string_view flag = parts[i];
    const std::string_view value = parts[i + 1];
    const bool layout = flag == "-f" || flag == "-I" || flag == "-O";
    if (layout && value.find_first_of("Gg01") != kNotFound) return true;
    if (flag == "-h" || lower(flag) == "-perf_config" || lower(flag) == "-supportssplitk" ||
        flag.ends_with("Fusions"))
      return true;
    const bool size = flag.size() == 2 && std::erase(missing, flag[1]) != 0;
    const bool known = size || layout || flag == "-t" || (flag == "-m" && value == "conv") ||
                       (flag == "-F" && is_direction(value));
    takes_all = takes_all && known && seen.insert(flag).second;
  }
  return takes_all && missing.empty();
}

LineContent read_rocmlir_conv(std::string_view line) {
  const std::string_view first = words(line).front();
  const bool typed = is_conv_word(first);
  const std::vector<std::string> types =
      typed ? std::vector{conv_type_of(first)}
            : std::vector<std::string>{"f32", "f16", "bf16", "fp8", "i8"};
  const RocmlirFlags flags(line.substr(typed ? first.size() : 0), kConvGrammar);
  Convolution shape = shape_of(flags);
  const std::string mode = flags.texts("m", {"conv"}).front();
  if (mode != "conv" && mode != "trans") fail("-m takes conv or trans, not '{}'", excerpt(mode));
  shape.transposed = mode == "trans";
  LineContent content;
  for (const std::string& type : types) {
    shape.type = type;
    for (const Convolution& conv : in_each_layout(shape, flags))
      conv.add_to(content, directions_of(flags, type));
  }
  flags.skip_if_unknown(content);
  return content;
}

}  // namespace ksweep::interop
