// Every attention config is judged by the reference kernel, so that is judged here, by a loop that
// shares no code with it: whole matrices, an explicit mask, and a softmax in two passes.

#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "tests/system/plain_kernels.hpp"

namespace ksweep::test::attention_reference_test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Instance {
  Type qk, value;
};
constexpr auto kInstances =
    std::to_array<Instance>({{kF16, kF16}, {kBf16, kBf16}, {kF32, kF32}, {kI8, kF16}});

/// The reference once for each instance, behind entries of one signature.
std::string source_of_all() {
  std::string source;
  for (const Instance& instance : kInstances) {
    source += fmt::format(R"(
#define QK_TYPE {0}
#define V_TYPE {1}
#define attention_reference kernel_{0}
namespace space_{0} {{
#include <reference.hip>
extern "C" void entry_{0}(void* const* p, const i64* s, const bool* b, double score_scale) {{
  attention_reference((V_TYPE*)p[0], (f32*)p[1], (QK_TYPE*)p[2], (QK_TYPE*)p[3], (V_TYPE*)p[4],
                      (V_TYPE*)p[5], (V_TYPE*)p[6], (i32*)p[7], s[0], s[1], s[2], s[3], s[4], s[5],
                      s[6], b[0], b[1], b[2], b[3], b[4], score_scale);
}}
}}
#undef QK_TYPE
#undef V_TYPE
#undef attention_reference
)",
                          instance.qk.name, instance.value.name);
  }
  return source;
}

using Entry = void (*)(void* const* buffers, const std::int64_t* sizes, const bool* switches,
                       double score_scale);

struct Shape {
  std::int64_t batch, heads_q, heads_kv, queries, keys, dim_qk, dim_v;
  std::vector<std::int32_t> lengths;  ///< Of the KV cache, where there is one.
};

struct Options {
  explicit Options(unsigned bits)
      : trans_q((bits & 1U) != 0),
        trans_k((bits & 2U) != 0),
        trans_v((bits & 4U) != 0),
        trans_o((bits & 8U) != 0),
        scale((bits & 16U) != 0),
        bias((bits & 32U) != 0),
        causal((bits & 64U) != 0),
        cache((bits & 128U) != 0) {}

  bool trans_q, trans_k, trans_v, trans_o, scale, bias, causal, cache;
};
constexpr unsigned kOptionSets = 256;

/// A matrix for each head of each batch entry, stored by rows, or by columns if `flipped`.
class Tensor {
 public:
  Tensor(const Type& type, std::array<std::int64_t, 4> sizes, bool flipped, std::mt19937_64& random)
      : array_(type, sizes[0] * sizes[1] * sizes[2] * sizes[3], random),
        steps_{sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], flipped ? 1 : sizes[3],
               flipped ? sizes[2] : 1} {}

  void* data() { return array_.data(); }
  double operator()(std::int64_t entry, std::int64_t head, std::int64_t i, std::int64_t j) const {
    return array_[(entry * steps_[0]) + (head * steps_[1]) + (i * steps_[2]) + (j * steps_[3])];
  }

 private:
  Array array_;
  std::array<std::int64_t, 4> steps_;
};

/// One run of the reference, on random inputs.
class Case {
 public:
  Case(const Instance& instance, const Shape& s, Options options, std::mt19937_64& random)
      : out_(instance.value),
        shape_(s),
        options_(options),
        score_scale_(instance.qk.fraction_bits == 0 ? 1e-4 : 0.5),
        q_(instance.qk, {s.batch, s.heads_q, s.queries, s.dim_qk}, options.trans_q, random),
        k_(instance.qk, {s.batch, s.heads_kv, s.keys, s.dim_qk}, !options.trans_k, random),
        v_(out_, {s.batch, s.heads_kv, s.keys, s.dim_v}, options.trans_v, random),
        scale_(out_, {s.batch, s.heads_q, s.queries, s.keys}, false, random),
        bias_(out_, {s.batch, s.heads_q, s.queries, s.keys}, false, random),
        o_(out_, {s.batch, s.heads_q, s.queries, s.dim_v}, options.trans_o, random),
        lse_(kF32, {s.batch, s.heads_q, s.queries, 1}, false, random) {}

  void run(Entry entry) {
    const std::array<void*, 8> buffers{o_.data(),
                                       lse_.data(),
                                       q_.data(),
                                       k_.data(),
                                       v_.data(),
                                       options_.scale ? scale_.data() : nullptr,
                                       options_.bias ? bias_.data() : nullptr,
                                       options_.cache ? shape_.lengths.data() : nullptr};
    const std::array sizes{shape_.batch, shape_.heads_q, shape_.heads_kv, shape_.queries,
                           shape_.keys,  shape_.dim_qk,  shape_.dim_v};
    const std::array switches{options_.trans_q, options_.trans_k, options_.trans_v,
                              options_.trans_o, options_.causal};
    entry(buffers.data(), sizes.data(), switches.data(), score_scale_);
  }

  void expect_agreement() const {
    for (std::int64_t entry = 0; entry < shape_.batch; ++entry) {
      std::int64_t head = 0;
      for (std::int64_t kv_head = 0; kv_head < shape_.heads_kv; ++kv_head) {
        for (std::int64_t member = 0; member < shape_.heads_q / shape_.heads_kv; ++member, ++head) {
          for (std::int64_t query = 0; query < shape_.queries; ++query)
            expect_row(entry, head, kv_head, query);
        }
      }
    }
  }

 private:
  [[nodiscard]] bool hidden(std::int64_t entry, std::int64_t query, std::int64_t key) const {
    if (!options_.cache) return options_.causal && key > query;
    // Counted from their ends, a key may not come later than its query.
    const std::int64_t later_keys = shape_.lengths.at(static_cast<std::size_t>(entry)) - 1 - key;
    return later_keys < (options_.causal ? shape_.queries - 1 - query : 0);
  }

  void expect_row(std::int64_t entry, std::int64_t head, std::int64_t kv_head,
                  std::int64_t query) const {
    std::vector<double> scores;
    for (std::int64_t key = 0; key < shape_.keys; ++key) {
      double score = 0;
      for (std::int64_t i = 0; i < shape_.dim_qk; ++i)
        score += score_scale_ * q_(entry, head, query, i) * k_(entry, kv_head, key, i);
      if (options_.scale) score *= scale_(entry, head, query, key);
      if (options_.bias) score += bias_(entry, head, query, key);
      scores.push_back(hidden(entry, query, key) ? -kInfinity : score);
    }
    const double peak = std::ranges::max(scores);
    const bool empty = std::isinf(peak);
    double total = 0;
    for (const double score : scores) total += std::exp(score - peak);
    const double lse = peak + std::log(total);

    if (empty) {
      // `decode` gives an infinity the value that its bits would have as a number.
      ASSERT_EQ(lse_(entry, head, query, 0), -0x1p128);
    } else {
      ASSERT_NEAR(lse_(entry, head, query, 0), lse, rounding_error(lse, kF32));
    }
    for (std::int64_t column = 0; column < shape_.dim_v; ++column) {
      double sum = 0;
      for (std::int64_t key = 0; !empty && key < shape_.keys; ++key) {
        sum +=
            std::exp(scores[static_cast<std::size_t>(key)] - lse) * v_(entry, kv_head, key, column);
      }
      ASSERT_NEAR(o_(entry, head, query, column), sum, rounding_error(sum, out_))
          << fmt::format("at [{}, {}, {}, {}]", entry, head, query, column);
    }
  }

  Type out_;
  Shape shape_;
  Options options_;
  double score_scale_;
  Tensor q_, k_, v_, scale_, bias_, o_, lse_;
};

TEST(AttentionReference, AgreesWithADoublePrecisionLoop) {
  const Library library = load_plain_kernels("attention", source_of_all());
  const std::vector<Shape> shapes{{1, 1, 1, 1, 1, 1, 1, {1}},
                                  {4, 6, 2, 3, 5, 4, 2, {5, 0, 2, 4}},
                                  {2, 3, 3, 7, 4, 2, 3, {3, 4}},
                                  {2, 1, 1, 18, 70, 3, 2, {65, 64}},
                                  {1, 1, 1, 3, 3, 2, 1024, {3}}};
  std::mt19937_64 random(shapes.size());
  for (const Instance& instance : kInstances) {
    const std::string name = fmt::format("entry_{}", instance.qk.name);
    const auto entry = reinterpret_cast<Entry>(dlsym(library.get(), name.c_str()));
    ASSERT_TRUE(entry != nullptr) << name;
    for (const Shape& shape : shapes) {
      for (unsigned bits = 0; bits < kOptionSets && !HasFailure(); ++bits) {
        SCOPED_TRACE(fmt::format("{} with {} keys and the options {:#b}", name, shape.keys, bits));
        Case run(instance, shape, Options(bits), random);
        run.run(entry);
        run.expect_agreement();
      }
    }
  }
}

}  // namespace
}  // namespace ksweep::test::attention_reference_test
