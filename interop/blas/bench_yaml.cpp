#include "interop/blas/blas_logs.hpp"

#include <algorithm>

#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "interop/blas/yaml_document.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

constexpr std::size_t kMaxSteps = 4'000'000;
constexpr std::size_t kMaxLevels = 200;
constexpr int kMaxIncludes = 100;
/// A size with this value takes the value of the `scan` field.
constexpr std::string_view kScanned = "-999";

/// The anchors of the libraries' common files, each with its input, output and compute type.
constexpr auto kPrecisions = std::to_array<std::string_view>({
    "half_precision f16 f16 f16",
    "hpa_half_precision f16 f16 f32",
    "hpa_half_in_single_out_precision f16 f32 f32",
    "hpa_half_fp16dst_precision f16 f16 f32",
    "hpa_half_fp32dst_precision f16 f32 f32",
    "bf16_precision bf16 bf16 bf16",
    "hpa_bf16_precision bf16 bf16 f32",
    "hpa_bf16_in_single_out_precision bf16 f32 f32",
    "hpa_half_bf16_bf16dst_precision bf16 bf16 f32",
    "hpa_half_bf16_fp32dst_precision bf16 f32 f32",
    "single_precision f32 f32 f32",
    "xf32_precision f32 f32 xf32_r",
    "double_precision f64 f64 f64",
    "int8_precision i8 i32 i32",
    "i8_precision_dst_i32 i8 i32 i32",
    "i8_precision_dst_i8 i8 i8 i32",
    "single_precision_complex f32_c f32_c f32_c",
    "double_precision_complex f64_c f64_c f64_c",
    "f8_precision_dst_fp32 f8 f32 f32",
    "f8_precision_dst_fp16 f8 f16 f32",
    "f8_precision_dst_bf16 f8 bf16 f32",
});

/// The anchors that stand for lists of those.
constexpr std::string_view kPrecisionLists = R"(
- &single_double_precisions [*single_precision, *double_precision]
- &half_single_precisions [*half_precision, *single_precision]
- &half_single_double_precisions [*half_precision, *single_precision, *double_precision]
- &int8_half_single_precisions [*int8_precision, *half_precision, *single_precision]
- &hpa_half_single_precisions
  [*hpa_half_precision, *hpa_half_in_single_out_precision, *half_precision, *single_precision]
- &hpa_half_single_double_precisions [*hpa_half_precision, *hpa_half_in_single_out_precision,
  *half_precision, *single_precision, *double_precision]
- &single_double_precisions_complex [*single_precision_complex, *double_precision_complex]
- &single_double_precisions_complex_real
  [*single_precision, *double_precision, *single_precision_complex, *double_precision_complex]
- &real_precisions_2b [*hpa_half_precision, *hpa_bf16_precision]
- &integer_precisions_i8 [*i8_precision_dst_i32, *i8_precision_dst_i8]
)";

/// The keys whose maps are merged into the test, in this order; a later one overrides.
constexpr auto kMergedKeys =
    std::to_array<std::string_view>({"arguments", "transa_transb", "alpha_beta", "alphai_betai",
                                     "incx_incy", "matrix_size", "precision", "threads_streams"});

/// YAML that defines the anchors above. It stands in for the libraries' common files, which users
/// seldom have beside their own.
std::string standard_anchors(bool hipblaslt) {
  std::string text = fmt::format("- &c_scan_value [{}]\n", kScanned);
  for (const std::string_view precision : kPrecisions) {
    const auto parts = words(precision);
    text += fmt::format(
        "- &{0} {{a_type: {1}, b_type: {1}, c_type: {2}, d_type: {2}, compute_type: {3}}}\n",
        parts[0], parts[1], parts[2], parts[3]);
  }
  text += kPrecisionLists;
  if (hipblaslt)
    text += "- &real_precisions [*hpa_half_precision, *hpa_bf16_precision, *single_precision]\n";
  return text;
}

struct Range {
  std::int64_t first, last, step;
};

/// Parses `FIRST..LAST` or `FIRST..LAST..STEP`.
std::optional<Range> range_in(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (std::size_t dots = 0; dots != kNotFound;
       text.remove_prefix(std::min(dots + 2, text.size()))) {
    dots = text.find("..");
    const auto number = parse_integer(trim(text.substr(0, dots)));
    if (!number || *number > kLargestSize || *number < -kLargestSize) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.size() == 2) numbers.push_back(1);
  if (numbers.size() != 3 || numbers[2] < 1) return std::nullopt;
  return Range{numbers[0], numbers[1], numbers[2]};
}

/// Turns a test into its calls: one for each combination of the items of its lists and ranges.
class TestExpander {
 public:
  explicit TestExpander(const TakeYamlCall& take) : take_(&take) {}

  void expand(const YamlNode* defaults, const YamlNode& test, const std::string& file) {
    place_ = {file, test.line};
    if (test.kind != YamlNode::Kind::map) fail("{}: a test must be a map", place_.describe());
    expand(merged(defaults == nullptr ? Fields{} : merged({}, *defaults), test), 0);
  }

 private:
  using Fields = std::map<std::string_view, const YamlNode*>;

  static Fields merged(Fields fields, const YamlNode& map) {
    for (const auto& [key, value] : map.members) fields[key] = value;
    return fields;
  }

  /// The next field that is a list, map or range; `fields.end()` if there is none.
  static Fields::iterator next_to_expand(Fields& fields) {
    const auto is_nested = [](const auto& field) {
      return field.second->kind != YamlNode::Kind::scalar;
    };
    for (const std::string_view key : kMergedKeys) {
      const auto field = fields.find(key);
      if (field != fields.end() && is_nested(*field)) return field;
    }
    return std::ranges::find_if(fields, [&](const auto& field) {
      return is_nested(field) || range_in(field.second->text).has_value();
    });
  }

  void expand(Fields fields, std::size_t level) {
    if (++steps_ > kMaxSteps || level > kMaxLevels)
      fail("{}: the tests expand to too many calls; split the file", place_.describe());
    const auto field = next_to_expand(fields);
    if (field == fields.end()) {
      emit_call(fields);
      return;
    }
    const auto [key, node] = *field;
    const auto with = [&](const YamlNode& value) {
      field->second = &value;
      expand(fields, level + 1);
    };
    if (node->kind == YamlNode::Kind::list) {
      for (const YamlNode* item : node->items) with(*item);
    } else if (const auto range = range_in(node->text)) {
      for (std::int64_t value = range->first; value <= range->last; value += range->step)
        with({.text = std::to_string(value)});
    } else if (key == "function") {
      // A map of functions to their precisions.
      for (const auto& [function, precision] : node->members) {
        fields["precision"] = precision;
        with({.text = function});
      }
    } else if (std::ranges::count(kMergedKeys, key) > 0) {
      fields.erase(field);
      expand(merged(std::move(fields), *node), level + 1);
    } else {
      with({.text = "a map"});
    }
  }

  void emit_call(const Fields& fields) const {
    BlasCall call;
    call.raises_leading_dimensions = true;
    const auto scan = fields.find("scan");
    for (const auto& [key, node] : fields) {
      const bool scanned = scan != fields.end() && node->text == kScanned;
      if (key != "scan") call.set(key, (scanned ? scan->second : node)->text);
    }
    (*take_)(place_, [&] {
      call.set_function(call.text(BlasField::function));
      call.default_sizes();
      return call.content();
    });
  }

  const TakeYamlCall* take_;
  FileLine place_{};
  std::size_t steps_ = 0;
};

class BenchFiles {
 public:
  explicit BenchFiles(const TakeYamlCall& take) : expander_(take) {}

  /// Returns the file's last `Defaults`, which also apply to a file that includes it.
  const YamlNode* read(const NamedText& file, bool with_tests) {
    const YamlNode* included = nullptr;
    const auto include = [&](const std::string& name) {
      if (const YamlNode* theirs = read_include(file.name, name)) included = theirs;
    };
    const YamlNode* defaults = nullptr;
    for (const YamlNode* document : parser_.parse(file, include)) {
      const YamlNode* own = document->find("defaults");
      defaults = own != nullptr ? own : included;
      const bool plain = document->kind == YamlNode::Kind::list ||
                         document->find("function") != nullptr ||
                         document->find("rocblas_function") != nullptr;
      const YamlNode* tests = plain ? document : document->find("tests");
      if (!with_tests || tests == nullptr || tests->kind == YamlNode::Kind::scalar) continue;
      for (const YamlNode* test :
           tests->kind == YamlNode::Kind::list ? tests->items : std::vector{tests})
        expander_.expand(defaults, *test, file.name);
    }
    return with_tests ? defaults : nullptr;
  }

 private:
  const YamlNode* read_include(const std::string& including, const std::string& name) {
    if (++includes_ > kMaxIncludes) fail("{}: there are over {} includes", including, kMaxIncludes);
    const Path path = Path(including).parent_path() / name;
    const std::string stem = path.stem().string();
    const bool common =
        stem.ends_with("_common") || stem.ends_with("_template") || stem == "known_bugs";
    if (std::filesystem::is_regular_file(path))
      return read({path.string(), read_text(path)}, !common);
    if (!common)
      fail("{}: it includes {}, which is not beside it", including, sanitize_output(name, 200));
    if (stem == "known_bugs") return nullptr;
    return read({name, standard_anchors(stem.starts_with("hipblaslt"))}, false);
  }

  YamlParser parser_;
  TestExpander expander_;
  int includes_ = 0;
};

}  // namespace

void read_bench_yaml(const NamedText& file, const TakeYamlCall& take) {
  BenchFiles files(take);
  // The bench programs put their template before a file, so it needs no include of its own.
  files.read({"", standard_anchors(file.text.find("matmul") != kNotFound)}, false);
  files.read(file, true);
}

bool may_be_yaml(std::string_view line) {
  if (line.empty() || contains(" \t#-%.{}]", line[0])) return true;
  return trim(line) == "[" || contains(line, ": ") || trim(line).ends_with(':');
}

bool marks_bench_yaml(std::string_view line) {
  const std::string_view text = trim(line.substr(0, line.find(" #")));
  if (line.starts_with("Tests:") || line.starts_with("Definitions:"))
    return text.ends_with(':') || text.find_first_of("[&*") != kNotFound;
  if (!contains(text, "function")) return false;
  const auto has = [&](std::string_view part) { return contains(text, part); };
  if (text.starts_with("- {") || text.starts_with("- &"))
    return text.ends_with('}') &&
           (has(": [") || has(": *") || has("..") || has(": {") || has("- &"));
  const std::string_view key = text.substr(std::min(text.find_first_not_of("- \"'"), text.size()));
  if (text.ends_with('}') || (text.ends_with(',') && !text.starts_with('"'))) return false;
  return has(":") && (key.starts_with("rocblas_function") ||
                      (key.starts_with("function") && (has("gemm") || has("matmul"))));
}

}  // namespace ksweep::interop
