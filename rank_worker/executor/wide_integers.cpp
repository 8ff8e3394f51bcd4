#include "rank_worker/executor/extra_checks.hpp"

namespace ksweep::worker {
namespace {

using device::Change;

constexpr ExtraCheck kWideIntegersCheck = ExtraCheck::wide_integers;
constexpr int kNarrowBits = 8;
/// Used as indices, values of this many bits reach no further than the guard bands.
constexpr int kTrialBits = 11;
constexpr int kMarginBits = 3;
constexpr double kBeyondTheEnd = 1U << kTrialBits;
/// A buffer with fewer elements cannot be a lookup table for the default values.
constexpr std::int64_t kSmallestTable = 128;

bool could_be_wider(const Buffer& buffer) {
  const TypeInfo& type = type_info(buffer.type);
  return is_input(buffer) && buffer.default_init && !type.is_real() && type.bytes > 1;
}

/// How the largest value of each output depends on the width of the inputs.
class OutputGrowth {
 public:
  OutputGrowth(const InputSet& narrow, const InputSet& wider) {
    for (std::size_t i = 0; i < narrow.buffers.size(); ++i) {
      const double largest = wider.buffers[i].largest;
      const double power =
          std::log2(std::max(largest, 1.0) / std::max(narrow.buffers[i].largest, 1.0)) /
          (kTrialBits - kNarrowBits);
      if (power > 2.0 / 3) outputs_.push_back({i, std::log2(largest), std::round(power)});
    }
  }

  [[nodiscard]] bool any() const { return !outputs_.empty(); }

  /// The widest inputs with which no output overflows.
  [[nodiscard]] int most_bits(const Program& program) const {
    double bits = 64;
    for (const Output& output : outputs_) {
      const double room =
          std::log2(type_info(program.buffers[output.index].type).highest) - output.bits;
      bits = std::min(bits, kTrialBits + std::floor((room + 0.01) / output.power));
    }
    return static_cast<int>(bits);
  }

  /// Whether the outputs keep growing as predicted. If not, the reference has overflowed inside,
  /// and a correct kernel may differ from it.
  [[nodiscard]] bool continues_to(const InputSet& inputs, int bits) const {
    return std::ranges::all_of(outputs_, [&](const Output& output) {
      const double predicted = output.bits + (output.power * (bits - kTrialBits));
      return std::abs(std::log2(inputs.buffers[output.index].largest) - predicted) < 0.5;
    });
  }

 private:
  struct Output {
    std::size_t index;
    double bits;   ///< The bits of its largest value, with inputs of kTrialBits.
    double power;  ///< 1 for sums, and 2 for products.
  };
  std::vector<Output> outputs_;
};

class IntegerWidener {
 public:
  IntegerWidener(Reference& reference, const InputSet& first)
      : reference_(&reference), first_(&first), buffers_(&reference.program().buffers) {}

  /// Whether the input holds values rather than indices.
  bool holds_values(std::size_t input) {
    if (const auto growth = growth_of({input}); !growth || growth->any()) return growth.has_value();
    // The output does not grow for a hash or a bit count, but nor does it for a lookup. So there
    // must be no table, and values beyond the end of the buffers must do no harm.
    const std::int64_t elements = (*buffers_)[input].elements();
    const auto may_be_table = [&](const Buffer& other) {
      const bool only_written = other.role == Role::out && other.default_init;
      return other.present && !other.is_scratch() && !only_written &&
             other.elements() >= kSmallestTable && other.elements() != elements;
    };
    if (std::ranges::any_of(*buffers_, may_be_table)) return false;
    Changes changes(buffers_->size());
    changes[input] =
        change_of(Change::redraw, (*buffers_)[input], reference_->seed(kWideIntegersCheck, 0));
    changes[input].amount = 1;
    changes[input].low = static_cast<double>(elements);
    changes[input].high = changes[input].low + kBeyondTheEnd - 1;
    const auto beyond = make_if_in_bounds(changes);
    // A reference that checks its bounds gives one value, or none, for all such indices.
    return beyond && beyond->proves_something && !is_uniform(*beyond);
  }

  std::optional<InputSet> widest(const std::vector<std::size_t>& inputs) {
    const auto growth = growth_of(inputs);
    const auto narrow =
        reference_->make_changed(*first_, widened(inputs, kNarrowBits), kWideIntegersCheck);
    const auto wider =
        reference_->make_changed(*first_, widened(inputs, kTrialBits), kWideIntegersCheck);
    if (!growth || !narrow || !wider) return std::nullopt;
    // Results such as the index of a maximum depend little on the width, until the reference
    // overflows.
    const double unsteady = share_that_differs(*narrow);
    const bool steady = !growth->any() && unsteady < 0.5;
    int bits = growth->most_bits(reference_->program());
    for (const std::size_t i : inputs) {
      // Other results would not show an overflow, so a product must fit, unless it wraps by rule.
      const bool wraps = inputs.size() == 1 && type_info((*buffers_)[i].type).lowest == 0;
      bits = std::min(bits, growth->any() || steady || wraps ? bits_of(i) : bits_of(i) / 2);
    }
    for (const int most = bits; bits > kNarrowBits; bits -= std::max(bits / 8, 1)) {
      auto wide = make_if_in_bounds(widened(inputs, bits));
      if (!wide || !wide->proves_something || !growth->continues_to(*wide, bits)) continue;
      if (steady && share_that_differs(*wider) > unsteady + 0.01) continue;
      if (bits == most) return wide;
      // Just below a width at which the largest result overflows, others still may.
      bits -= kMarginBits;
      return bits > kNarrowBits ? make_if_in_bounds(widened(inputs, bits)) : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] int bits_of(std::size_t input) const {
    return static_cast<int>(8 * type_info((*buffers_)[input].type).bytes);
  }

  /// The share of the reference's last results that differ from those of a set.
  [[nodiscard]] double share_that_differs(const InputSet& inputs) const {
    const Reports reports = compare(reference_->working(), inputs, false);
    double share = 0;
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (reports[i].wrong > 0)
        share = std::max(share, static_cast<double>(reports[i].wrong) /
                                    static_cast<double>((*buffers_)[i].elements()));
    }
    return share;
  }

  /// The same seed gives the same leading bits at every width.
  [[nodiscard]] Changes widened(const std::vector<std::size_t>& inputs, int bits) const {
    Changes changes(buffers_->size());
    for (const std::size_t i : inputs) {
      changes[i] =
          change_of(Change::widen, (*buffers_)[i], reference_->seed(kWideIntegersCheck, 0));
      changes[i].amount = std::min(bits, bits_of(i));
    }
    return changes;
  }

  /// Gives nothing if the reference writes out of bounds, or its results depend on the guard bands.
  std::optional<InputSet> make_if_in_bounds(const Changes& changes) {
    auto inputs = reference_->make_changed(*first_, changes, kWideIntegersCheck);
    if (!inputs) return std::nullopt;
    InputSet again;
    reference_->run_changed(again, *first_, changes, InitKernels::rerun, kWideIntegersCheck,
                            reference_->seed(kWideIntegersCheck, 1));
    if (!outputs_match(compare(reference_->working(), *inputs, false))) return std::nullopt;
    return inputs;
  }

  std::optional<OutputGrowth> growth_of(const std::vector<std::size_t>& inputs) {
    const auto narrow =
        reference_->make_changed(*first_, widened(inputs, kNarrowBits), kWideIntegersCheck);
    const auto wider = narrow ? make_if_in_bounds(widened(inputs, kTrialBits)) : std::nullopt;
    if (!narrow || !wider) return std::nullopt;
    return OutputGrowth(*narrow, *wider);
  }

  /// Whether each output of several elements has one size throughout, and there is such an output.
  [[nodiscard]] bool is_uniform(const InputSet& inputs) const {
    bool any = false;
    for (std::size_t i = 0; i < buffers_->size(); ++i) {
      if (!(*buffers_)[i].is_output() || (*buffers_)[i].elements() < 2) continue;
      if (inputs.buffers[i].rms < 0.999 * inputs.buffers[i].largest) return false;
      any = true;
    }
    return any;
  }

  Reference* reference_;
  const InputSet* first_;
  const std::vector<Buffer>* buffers_;
};

}  // namespace

void make_wide_inputs(Reference& reference, ProblemData& data) {
  const auto& buffers = reference.program().buffers;
  const auto has_own_tolerance = [](const Buffer& b) {
    return b.is_output() && (b.tolerance.absolute || b.tolerance.relative || b.tolerance.scale);
  };
  // Such a tolerance is meant for the default values.
  if (std::ranges::any_of(buffers, has_own_tolerance)) return;
  // Real arithmetic is not exact on wide integers, however right the kernel.
  const bool exact = std::ranges::none_of(buffers, [](const Buffer& b) {
    return b.present && !b.is_scratch() && type_info(b.type).is_real();
  });
  IntegerWidener widening(reference, data.first);
  std::vector<std::size_t> values;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (exact && could_be_wider(buffers[i]) && widening.holds_values(i)) values.push_back(i);
  }
  if (auto wide = values.empty() ? std::nullopt : widening.widest(values)) {
    data.wide.sets.push_back(std::move(*wide));
  } else {
    values.clear();
  }
  std::vector<std::string> narrow;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (could_be_wider(buffers[i]) && std::ranges::count(values, i) == 0)
      narrow.push_back(buffers[i].name);
  }
  if (narrow.empty()) return;
  data.wide.note = fmt::format(
      "not checked beyond 8 bits of {}, since wider values may not be valid; an 'init' gives the "
      "range",
      join(narrow, ", "));
}

}  // namespace ksweep::worker
