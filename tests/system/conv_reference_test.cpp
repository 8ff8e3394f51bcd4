// Every conv config is judged by the reference kernel, so that is judged here, with the arguments
// that the manifest gives it. The judge shares no code with either: it lists the places of a
// padded image, and one loop over all products serves all three directions.

#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <map>

#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "tests/support/first_values.hpp"
#include "tests/system/plain_kernels.hpp"

namespace ksweep::test::conv_reference_test {
namespace {

/// In the order of the tensors that they compute: the input, the filter and the output.
constexpr auto kDirections =
    std::to_array<std::string_view>({"backward_data", "backward_weight", "forward"});
constexpr std::size_t kInput = 0;
constexpr std::size_t kFilter = 1;
constexpr std::size_t kOutput = 2;

struct Instance {
  Type type, out_type;
  std::size_t result;

  [[nodiscard]] std::string name() const {
    return fmt::format("{}_{}", kDirections.at(result), type.name);
  }
};

std::vector<Instance> instances() {
  std::vector<Instance> all{{kI8, kI32, kOutput}};
  for (const Type& type : {kF16, kBf16, kF32}) {
    for (const std::size_t result : {kInput, kFilter, kOutput}) all.push_back({type, type, result});
  }
  return all;
}

/// The reference once for each instance, behind entries of one signature.
std::string source_of_all() {
  std::string source = R"(#include <utility>
#include <problem.h>
template <class... Parameter>
void call(void (*kernel)(Parameter...), void* const* arguments) {
  [&]<unsigned long... I>(std::index_sequence<I...>) {
    kernel(*(Parameter*)arguments[I]...);
  }(std::index_sequence_for<Parameter...>{});
}
)";
  for (const Instance& instance : instances()) {
    source += fmt::format(R"(
#define IN_TYPE {1}
#define OUT_TYPE {2}
#define DIRECTION {3}
#define conv_reference kernel_{0}
namespace space_{0} {{
#include <reference.hip>
extern "C" void {0}(void* const* arguments) {{ call(conv_reference, arguments); }}
}}
#undef IN_TYPE
#undef OUT_TYPE
#undef DIRECTION
#undef conv_reference
)",
                          instance.name(), instance.type.name, instance.out_type.name,
                          kDirections.at(instance.result));
  }
  return source;
}

using Entry = void (*)(void* const* arguments);
using Letters = std::map<char, std::int64_t>;

/// A dense array whose axes have letters for names.
struct Tensor {
  std::string layout;
  Letters sizes;

  [[nodiscard]] std::int64_t elements() const {
    std::int64_t count = 1;
    for (const char axis : layout) count *= sizes.at(axis);
    return count;
  }
  [[nodiscard]] std::size_t offset(const Letters& at) const {
    std::int64_t offset = 0;
    for (const char axis : layout) offset = (offset * sizes.at(axis)) + at.at(axis);
    return static_cast<std::size_t>(offset);
  }
  /// Counts through the positions; false after the last.
  bool advance(Letters& at) const {
    for (const char axis : layout) {
      if (++at.at(axis) < sizes.at(axis)) return true;
      at.at(axis) = 0;
    }
    return false;
  }
  [[nodiscard]] Letters origin() const {
    Letters at;
    for (const char axis : layout) at[axis] = 0;
    return at;
  }
};

/// A random problem, in random layouts.
class Case {
 public:
  Case(const Instance& instance, int dims, std::mt19937_64& random)
      : instance_(instance), random_(&random) {
    values_ = {{"direction", std::string(kDirections.at(instance.result))},
               {"type", std::string(instance.type.name)},
               {"spatial_dims", dims}};
    const std::int64_t n = draw("batch", 1, 2);
    const std::int64_t g = draw("groups", 1, 2);
    const std::int64_t c = draw("c", 1, 3);
    const std::int64_t k = draw("k", 1, 3);
    tensors_ = {{{"NGC", {{'N', n}, {'G', g}, {'C', c}}},
                 {"GKC", {{'G', g}, {'K', k}, {'C', c}}},
                 {"NGK", {{'N', n}, {'G', g}, {'K', k}}}}};
    if (dims == 3) add_dimension('D', 'Z', "d");
    add_dimension('H', 'Y', "h");
    add_dimension('W', 'X', "w");
    std::size_t i = 0;
    for (const char* name : {"in_layout", "filter_layout", "out_layout"}) {
      Tensor& tensor = tensors_.at(i);
      std::ranges::shuffle(tensor.layout, random);
      values_[name] = tensor.layout;
      arrays_.emplace_back(type_of(i++), tensor.elements(), random);
    }
  }

  void expect_agreement(const Family& family, Entry entry) {
    const std::vector<double> exact = exact_result();
    Plan plan = planned(family);
    EXPECT_EQ(plan.flops, 2 * products_);
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      ASSERT_EQ(plan.reference.buffers[i].span(), tensors_.at(i).elements());
      EXPECT_EQ(plan.reference.buffers[i].is_output(), i == instance_.result);
    }
    run(entry, plan.reference.launches.front());
    const Type& type = type_of(instance_.result);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      ASSERT_NEAR(arrays_[instance_.result][static_cast<std::int64_t>(i)], exact[i],
                  type.fraction_bits == 0 ? 0 : rounding_error(exact[i], type))
          << "at " << i;
    }
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (const auto& [name, value] : values_) text += name + "=" + value.str() + " ";
    return text;
  }

 private:
  struct Dimension {
    char axis, tap;
    std::int64_t stride, dilation;
    std::vector<std::int64_t> padded;  ///< The input's position at each place, or -1.
  };

  [[nodiscard]] const Type& type_of(std::size_t tensor) const {
    return tensor == kOutput ? instance_.out_type : instance_.type;
  }

  std::int64_t draw(const std::string& name, std::int64_t least, std::int64_t most) {
    const std::int64_t value = std::uniform_int_distribution(least, most)(*random_);
    values_[name] = value;
    return value;
  }

  void add_dimension(char axis, char tap, const std::string& suffix) {
    const std::int64_t taps = draw("filter_" + suffix, 1, 3);
    Dimension d{axis, tap, draw("stride_" + suffix, 1, 3), draw("dilation_" + suffix, 1, 3), {}};
    const std::int64_t left = draw("pad_left_" + suffix, 0, 2);
    const std::int64_t right = draw("pad_right_" + suffix, 0, 2);
    const std::int64_t reach = (taps - 1) * d.dilation;
    const std::int64_t least = std::max<std::int64_t>(1, reach + 1 - left - right);
    const std::int64_t size = draw("in_" + suffix, least, least + 3);
    for (std::int64_t i = -left; i < size + right; ++i)
      d.padded.push_back(i >= 0 && i < size ? i : -1);
    std::int64_t outputs = 0;
    while ((outputs * d.stride) + reach < std::ssize(d.padded)) ++outputs;
    const auto extend = [&](std::size_t tensor, char letter, std::int64_t count) {
      tensors_.at(tensor).layout += letter;
      tensors_.at(tensor).sizes[letter] = count;
    };
    extend(kInput, axis, size);
    extend(kFilter, tap, taps);
    extend(kOutput, axis, outputs);
    dimensions_.push_back(d);
  }

  /// False if the tap lies in the padding.
  bool find_input(Letters& x, const Letters& w, const Letters& y) const {
    for (const Dimension& d : dimensions_) {
      const std::int64_t place = (y.at(d.axis) * d.stride) + (w.at(d.tap) * d.dilation);
      x[d.axis] = d.padded.at(static_cast<std::size_t>(place));
      if (x[d.axis] < 0) return false;
    }
    return true;
  }

  /// Each result is the gradient, by its own tensor, of the sum of input * filter * output.
  std::vector<double> exact_result() {
    std::vector<double> sums(static_cast<std::size_t>(tensors_.at(instance_.result).elements()));
    Letters x;
    Letters y = tensors_[kOutput].origin();
    Letters w = tensors_[kFilter].origin();
    do {
      do {
        if (w['G'] != y['G'] || w['K'] != y['K']) continue;
        ++products_;
        if (!find_input(x, w, y)) continue;
        x['N'] = y['N'];
        x['G'] = y['G'];
        x['C'] = w['C'];
        const std::array at{tensors_[kInput].offset(x), tensors_[kFilter].offset(w),
                            tensors_[kOutput].offset(y)};
        double product = 1;
        for (std::size_t i = 0; i < at.size(); ++i)
          product *= i == instance_.result ? 1 : arrays_[i][static_cast<std::int64_t>(at.at(i))];
        sums.at(at.at(instance_.result)) += product;
      } while (tensors_[kFilter].advance(w));
    } while (tensors_[kOutput].advance(y));
    return sums;
  }

  /// What the case leaves open takes the manifest's first value; BLOCK_K needs a larger one for i8.
  Plan planned(const Family& family) {
    values_["BLOCK_K"] = 32;
    const DeviceFacts device = facts_of_architecture("gfx90a");
    Scope scope = scope_with(family, device, values_);
    return std::get<Plan>(Planner(family, device).plan(scope.trial(), scope.config()));
  }

  void run(Entry entry, Launch& launch) {
    std::array buffers{arrays_[kInput].data(), arrays_[kFilter].data(), arrays_[kOutput].data()};
    std::vector<void*> arguments;
    for (Argument& argument : launch.arguments) {
      if (auto* scalar = std::get_if<ScalarArgument>(&argument)) {
        arguments.push_back(scalar->bytes.data());
      } else {
        arguments.push_back(
            static_cast<void*>(&buffers.at(std::get<BufferArgument>(argument).buffer)));
      }
    }
    entry(arguments.data());
  }

  Instance instance_;
  std::mt19937_64* random_;
  std::map<std::string, Value> values_;
  std::vector<Dimension> dimensions_;
  std::array<Tensor, 3> tensors_;
  std::vector<Array> arrays_;
  double products_ = 0;
};

TEST(ConvReference, AgreesWithADoublePrecisionLoop) {
  const Library library = load_plain_kernels("conv", source_of_all());
  const Family family = load_family(builtin_family("conv"));
  std::mt19937_64 random(kDirections.size());
  for (const Instance& instance : instances()) {
    const auto entry = reinterpret_cast<Entry>(dlsym(library.get(), instance.name().c_str()));
    ASSERT_TRUE(entry != nullptr) << instance.name();
    for (int i = 0; i < 30 && !HasFailure(); ++i) {
      Case problem(instance, i % 3 == 0 ? 3 : 2, random);
      SCOPED_TRACE(problem.describe());
      problem.expect_agreement(family, entry);
    }
  }
}

}  // namespace
}  // namespace ksweep::test::conv_reference_test
