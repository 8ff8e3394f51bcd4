#include "interop/problems/convolution.hpp"

#include <algorithm>

#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using Dimension = Convolution::Dimension;

constexpr std::int64_t kTooLarge = std::int64_t{1} << 30U;

struct TypeWord {
  std::string_view name, type;
};
constexpr auto kTypeWords = std::to_array<TypeWord>(
    {{"conv", "f32"}, {"convfp16", "f16"}, {"convbfp16", "bf16"}, {"convint8", "i8"}});

struct Field {
  std::string_view name;
  std::int64_t Dimension::* member;
  std::int64_t least;
};
constexpr auto kFields = std::to_array<Field>({{"in", &Dimension::in, 1},
                                               {"filter", &Dimension::filter, 1},
                                               {"stride", &Dimension::stride, 1},
                                               {"dilation", &Dimension::dilation, 1},
                                               {"pad_left", &Dimension::pad_left, 0},
                                               {"pad_right", &Dimension::pad_right, 0}});

NamedValue bounded(std::string name, std::int64_t value, std::int64_t least) {
  if (value < least || value >= kTooLarge)
    fail("{} is {}; it must be from {} to {}", name, value, least, kTooLarge - 1);
  return {std::move(name), value};
}

std::string box(const std::vector<Dimension>& space, std::int64_t Dimension::* member) {
  std::vector<std::string> sides;
  for (const Dimension& dimension : space) sides.push_back(std::to_string(dimension.*member));
  return join(sides, "x");
}

}  // namespace

void Convolution::set_total_channels(std::int64_t in, std::int64_t out) {
  if (groups < 1 || in % groups != 0 || out % groups != 0)
    fail("{} input and {} output channels do not divide into {} groups", in, out, groups);
  c = in / groups;
  k = out / groups;
}

void Convolution::set_layout(Tensor tensor, std::string_view spelling) {
  const bool is_filter = tensor == Tensor::filter;
  const std::string_view depth = space.size() == 3 ? "d" : "";
  const std::string axes = fmt::format("ngc{}hw", depth);
  std::string order = lower(spelling);
  for (char& letter : order) {
    const auto digit = static_cast<std::size_t>(letter - '0');
    if (digit < space.size()) letter = axes[3 + digit];
  }
  // A group's channels are adjacent, so the groups are the next slower axis.
  const std::size_t channels = order.find(is_filter ? 'n' : 'c');
  if (!contains(order, 'g') && channels != kNotFound) order.insert(channels, "g");
  if (!std::ranges::is_permutation(order, axes)) {
    fail("the layout '{}' is not an order of the letters {}", excerpt(spelling),
         depth.empty() ? "NCHW" : "NCDHW");
  }
  const std::string_view ours = is_filter                 ? "KGCZYX"
                                : tensor == Tensor::input ? "NGCDHW"
                                                          : "NGKDHW";
  for (char& letter : order) letter = ours[std::string_view("ngcdhw").find(letter)];
  (is_filter ? filter_layout : tensor == Tensor::input ? in_layout : out_layout) = order;
}

ListedProblem Convolution::listed(std::string_view direction) const {
  std::vector<NamedValue> values{{"direction", std::string(direction)},
                                 {"type", type},
                                 {"spatial_dims", std::int64_t{std::ssize(space)}},
                                 bounded("batch", batch, 1),
                                 bounded("groups", groups, 1),
                                 bounded("c", c, 1),
                                 bounded("k", k, 1)};
  const std::string_view letters = std::string_view("dhw").substr(3 - space.size());
  for (const Field& field : kFields) {
    for (std::size_t d = 0; d < space.size(); ++d) {
      values.push_back(
          bounded(std::string(field.name) + '_' + letters[d], space[d].*field.member, field.least));
    }
  }
  for (const Dimension& d : space) {
    if ((d.filter - 1) * d.dilation < d.pad_left + d.in + d.pad_right) continue;
    fail(
        "there is no output: a {} filter with dilation {} does not fit a {} input padded by {} and "
        "{}",
        box(space, &Dimension::filter), box(space, &Dimension::dilation),
        box(space, &Dimension::in), box(space, &Dimension::pad_left),
        box(space, &Dimension::pad_right));
  }
  values.insert(
      values.end(),
      {{"in_layout", in_layout}, {"filter_layout", filter_layout}, {"out_layout", out_layout}});
  return {"conv", std::move(values)};
}

double Convolution::flops() const {
  double flops = 2;
  for (const std::int64_t size : {batch, groups, c, k}) flops *= static_cast<double>(size);
  for (const Dimension& d : space) {
    const auto real = [](std::int64_t size) { return static_cast<double>(size); };
    const double room =
        real(d.pad_left) + real(d.in) + real(d.pad_right) - (real(d.filter) - 1) * real(d.dilation);
    flops *= real(d.filter) * (transposed ? real(d.in) : std::ceil(room / real(d.stride)));
  }
  return flops > 0 && std::isfinite(flops) ? flops : NAN;
}

void Convolution::add_to(LineContent& content, unsigned directions) const {
  for (std::size_t bit = 0; bit < kConvDirections.size(); ++bit) {
    if ((directions >> bit & 1U) == 0) continue;
    std::string reason = transposed ? "a transposed convolution" : why_untuned;
    if (std::ranges::count(kTypeWords, type, &TypeWord::type) == 0)
      reason = "a convolution in " + type;
    if (reason.empty() && bit > 0 && type == "i8") reason = "a backward convolution in i8";
    if (reason.empty()) {
      content.problems.push_back(listed(kConvDirections.at(bit)));
    } else {
      content.skip({reason, 1, flops()});
    }
  }
}

bool is_conv_word(std::string_view word) {
  const std::string lowered = lower(word);
  if (!lowered.starts_with("conv") || !is_identifier(lowered)) return false;
  return lowered == "conv" || lowered.find_first_of("0123456789") != kNotFound;
}

std::string conv_type_of(std::string_view word) {
  const TypeWord* known = find_named(kTypeWords, lower(word));
  return known != nullptr ? std::string(known->type) : excerpt(lower(word.substr(4)));
}

}  // namespace ksweep::interop
