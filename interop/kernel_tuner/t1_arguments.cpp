#include <algorithm>
#include <array>
#include <numbers>

#include "common/device/element_type.hpp"
#include "common/manifest/data_files.hpp"
#include "common/manifest/headers.hpp"
#include "common/manifest/source_text.hpp"
#include "common/support/parse.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "interop/kernel_tuner/t1_draft.hpp"

namespace ksweep::interop::t1 {
namespace {

struct Type {
  std::string_view name, element_type;
  std::int64_t lanes = 1;

  [[nodiscard]] const TypeInfo& facts() const {
    return type_info(parse_element_type(element_type));
  }
};

constexpr auto kTypes = std::to_array<Type>({
    {"int8", "i8"},
    {"uint8", "u8"},
    {"int16", "i16"},
    {"uint16", "u16"},
    {"int32", "i32"},
    {"uint32", "u32"},
    {"int64", "i64"},
    {"uint64", "u64"},
    {"bool", "u8"},
    {"int", "i32"},
    {"uint", "u32"},
    {"half", "f16"},
    {"float", "f32"},
    {"double", "f64"},
});

constexpr const char* kCopyName = "ksweep_expect.hip";
constexpr const char* kCopySource = R"(
extern "C" __global__ void ksweep_expect(char* ksweep_to, const char* ksweep_from, long ksweep_end) {
  for (long ksweep_at = blockIdx.x * 256L + threadIdx.x; ksweep_at < ksweep_end; ksweep_at += 65536)
    ksweep_to[ksweep_at] = ksweep_from[ksweep_at];
}
)";

Type type_named(const std::string& name) {
  if (const Type* plain = find_named(kTypes, name)) return *plain;
  static const Regex vector_name("^(half|float|double)(?:2|4|8|16)$");
  const auto vector = vector_name.find(name);
  if (!vector) {
    fail("the Type {} is not supported; there are {}, and vectors such as float4", name,
         names_of(kTypes));
  }
  Type type = *find_named(kTypes, vector->value);
  type.lanes = parse_integer(name.substr(type.name.size())).value_or(1);
  return type;
}

/// The key's value, which must be one of `known` in any letter case.
std::string choice_at(const Json& object, const std::string& key, const std::string& otherwise,
                      const std::vector<std::string>& known) {
  const std::string word = text_at(object, key, otherwise);
  for (const std::string& candidate : known) {
    if (lower(candidate) == lower(word)) return candidate;
  }
  fail("the {} {} is not supported; there are {}", key, word, join(known, ", "));
}

class Arguments {
 public:
  Arguments(const Json& kernel, Json launch, ManifestDraft& draft)
      : kernel_(&kernel), launch_(std::move(launch)), draft_(&draft) {
    launch_["args"] = Json::array();
  }

  void read() {
    std::size_t position = 0;
    for (const Json& argument : list_at(*kernel_, "Arguments")) {
      const std::string name = text_at(argument, "Name", fmt::format("argument{}", ++position));
      for_argument(name, [&] { add(name, argument); });
    }
    Json references = Json::array();
    for (const Json& expected : list_at(*kernel_, "ReferenceArguments"))
      for_argument(text_at(expected, "Name"),
                   [&] { references.push_back(add_expected(expected)); });
    draft_->against_default = !unchecked_.empty();
    if (draft_->against_default) {
      references.insert(references.begin(), launch_);
      draft_->manifest["description"] = fmt::format(
          "no reference is given for {}, so each config's output is compared with the default "
          "config's",
          join(unchecked_, ", "));
    }
    if (references.empty()) fail("no argument is an output, so there is nothing to check");
    draft_->manifest["launch"] = Json::array({launch_});
    draft_->manifest["reference"] = references;
    draft_->manifest["buffers"] = buffers_;
  }

 private:
  static void for_argument(const std::string& name, auto action) {
    try {
      action();
    } catch (const Error& error) {
      fail("the argument {}: {}", name, error.what());
    }
  }

  void add(const std::string& name, const Json& argument) {
    draft_->note_unused_keys(
        argument, {"Name", "Type", "MemoryType", "MemType", "Size", "TypeSize", "AccessType",
                   "Output", "FillType", "FillValue", "DataSource"});
    const Type type = type_named(required_text(argument, "Type"));
    const std::string memory =
        choice_at(argument, "MemoryType", required_text(argument, "MemoryType"),
                  {"Scalar", "Vector", "Local", "Symbol"});
    if (memory == "Scalar") {
      add_scalar(argument, type);
    } else if (memory == "Local") {
      launch_["shared_bytes"] = fmt::format("{} + {} * {}", text_at(launch_, "shared_bytes"),
                                            draft_->count(required(argument, "Size"), "Size"),
                                            type.lanes * type.facts().bytes);
    } else {
      add_buffer(name, argument, type, memory == "Vector");
    }
  }

  void add_scalar(const Json& argument, const Type& type) {
    if (type.lanes > 1) fail("a Scalar of this Type is not supported");
    choice_at(argument, "FillType", "Constant", {"Constant"});
    launch_["args"].push_back(
        fmt::format("{}({})", type.element_type,
                    draft_->expression(required(argument, "FillValue"), "FillValue")));
  }

  void add_buffer(const std::string& name, const Json& argument, const Type& type, bool passed) {
    if (buffers_.contains(name)) fail("another has the same name");
    // The size must be constant, or a config's output could not be compared with another's.
    const Json size = passed ? required(argument, "Size") : Json(text_at(argument, "Size", "1"));
    const std::int64_t elements =
        draft_->constant(fmt::format("{} * {}", draft_->count(size, "Size"), type.lanes), "Size")
            .integer();
    const bool constant =
        !passed || choice_at(argument, "MemType", "Global", {"Global", "Constant"}) == "Constant";
    const std::string access =
        choice_at(argument, "AccessType", "ReadWrite", {"ReadOnly", "WriteOnly", "ReadWrite"});
    const bool output = !constant && (access != "ReadOnly" ||
                                      from_json(argument.value("Output", Json(0))).truthy());
    buffers_[name] = {{"type", type.element_type},
                      {"role", output ? "inout" : "in"},
                      {"size", elements},
                      {"init", init_of(argument, type)}};
    types_[name] = type;
    if (output) unchecked_.push_back(name);
    if (passed) launch_["args"].push_back(name);
    if (constant) copy_to_symbol(name, passed);
  }

  void copy_to_symbol(const std::string& name, bool passed) {
    const NamedText& source = draft_->files.sources.front();
    const auto code = all_code(draft_->files, source, draft_->include_dirs);
    if (!code || may_define_constant(*code, name)) {
      buffers_[name]["symbol"] = name;
      return;
    }
    const std::string lack = no_such_constant(source.name, name);
    if (!passed) throw Error(lack);
    draft_->warnings.push_back(lack + ", so that argument is only passed as a pointer");
  }

  /// Random values are uniform. They run from 0 to FillValue as in KTT or, in a file of Kernel
  /// Tuner, have the mean and variance of its normal distribution.
  Json init_of(const Json& argument, const Type& type) {
    const std::string fill = choice_at(argument, "FillType", "Constant",
                                       {"Constant", "Random", "Generator", "BinaryRaw"});
    if (fill == "Random" && has(*kernel_, "ProblemSize") && type.facts().is_real())
      return {{"min", -std::numbers::sqrt3}, {"max", std::numbers::sqrt3}};
    if (fill == "Constant" || fill == "Random") {
      const Json given =
          has(argument, "FillValue") ? argument["FillValue"] : Json(fill == "Random" ? 1 : 0);
      Json value = draft_->constant(draft_->expression(given, "FillValue"), "FillValue").real();
      if (fill == "Constant") return value;
      return {{"min", std::min(value, Json(0))}, {"max", std::max(value, Json(0))}};
    }
    const std::string source = required_text(argument, "DataSource");
    if (fill == "Generator") {
      if (type.lanes > 1) fail("a Generator of this Type is not supported");
      return {{"element", source}};
    }
    if (find_named(draft_->files.sources, source) == nullptr)
      draft_->files.sources.push_back(
          {source, add_data_file(draft_->files.data, draft_->find(source))});
    return {{"file", source}};
  }

  /// Adds a buffer of expected values, and returns the launch that copies them into the output.
  Json add_expected(const Json& expected) {
    draft_->note_unused_keys(expected, {"Name", "TargetName", "FillType", "FillValue", "DataSource",
                                        "ValidationMethod", "ValidationThreshold"});
    const std::string target = required_text(expected, "TargetName");
    if (std::erase(unchecked_, target) == 0)
      fail("its target {} is no output, or has two references", target);
    choice_at(expected, "FillType", "Constant", {"Constant", "Generator", "BinaryRaw"});
    const Type& type = types_.at(target);
    const std::int64_t elements = buffers_[target]["size"];
    const std::string copy = "expected_" + target;
    buffers_[copy] = {{"type", type.element_type},
                      {"role", "in"},
                      {"size", elements},
                      {"init", init_of(expected, type)}};
    set_tolerance(expected, buffers_[target]);
    if (find_named(draft_->files.sources, kCopyName) == nullptr)
      draft_->files.sources.push_back({kCopyName, kCopySource});
    return {{"entry", "ksweep_expect"},
            {"source", kCopyName},
            {"grid", 256},
            {"block", 256},
            {"args", {target, copy, fmt::format("i64({} * {})", elements, type.facts().bytes)}}};
  }

  void set_tolerance(const Json& expected, Json& buffer) {
    const std::string method =
        choice_at(expected, "ValidationMethod", "SideBySideComparison",
                  {"SideBySideComparison", "SideBySideRelativeComparison", "AbsoluteDifference"});
    if (method == "AbsoluteDifference")
      draft_->warnings.emplace_back(
          "the threshold of AbsoluteDifference bounds each element, not their sum");
    if (!has(expected, "ValidationThreshold")) return;
    const bool relative = method == "SideBySideRelativeComparison";
    buffer["tolerance"] = {{relative ? "relative" : "absolute", expected["ValidationThreshold"]},
                           {relative ? "absolute" : "relative", 0}};
  }

  const Json* kernel_;
  Json launch_;
  ManifestDraft* draft_;
  Json buffers_ = Json::object();
  std::map<std::string, Type> types_;
  std::vector<std::string> unchecked_;  ///< Outputs without a reference.
};

}  // namespace

void add_arguments(const Json& kernel, Json launch, ManifestDraft& draft) {
  Arguments(kernel, std::move(launch), draft).read();
}

}  // namespace ksweep::interop::t1
