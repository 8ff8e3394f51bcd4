#include <algorithm>
#include <array>
#include <numbers>

#include "common/formats/kernel_source.hpp"
#include "common/formats/tuners/t1_parts.hpp"
#include "common/model/element_type.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::t1 {
namespace {

struct TypeName {
  std::string_view name, ours;
};

constexpr auto kTypes = std::to_array<TypeName>({
    {"bool", "u8"},
    {"int8", "i8"},
    {"uint8", "u8"},
    {"int16", "i16"},
    {"uint16", "u16"},
    {"int32", "i32"},
    {"uint32", "u32"},
    {"int64", "i64"},
    {"uint64", "u64"},
    {"int", "i32"},
    {"uint", "u32"},
    {"half", "f16"},
    {"float", "f32"},
    {"double", "f64"},
});

constexpr const char* kCopyName = "ksweep_expect.hip";
constexpr const char* kCopySource = R"(
extern "C" __global__ void ksweep_expect(unsigned char* to, const unsigned char* from, long bytes) {
  for (long i = blockIdx.x * 256L + threadIdx.x; i < bytes; i += gridDim.x * 256L) to[i] = from[i];
}
)";

struct Type {
  std::string name;
  std::int64_t lanes = 1;

  [[nodiscard]] const TypeInfo& facts() const { return info(parse_element_type(name)); }
};

Type type_of(const Json& argument) {
  const std::string name = from_json(required(argument, "Type")).str();
  if (const TypeName* plain = find_named(kTypes, name)) return {std::string(plain->ours)};
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const TypeName* lane = find_named(kTypes, name.substr(0, digits));
  if (lane == nullptr) fail("the Type {} is not supported", name);
  return {std::string(lane->ours), parse_integer(name.substr(digits)).value_or(1)};
}

/// Random values are uniform: from 0 to FillValue as in KTT, or for a file of Kernel Tuner's with
/// the mean and the variance of its normal ones.
Json init_of(const Json& argument, const Type& type, bool kernel_tuner, Draft& draft) {
  const std::string fill = text_at(argument, "FillType", "Constant");
  const Json value = argument.value("FillValue", Json(fill == "Random" ? 1 : 0));
  if (fill == "Constant") return value;
  if (fill == "Random" && kernel_tuner && type.facts().is_real())
    return {{"min", -std::numbers::sqrt3}, {"max", std::numbers::sqrt3}};
  if (fill == "Random") return {{"min", 0}, {"max", value}};
  if (fill != "Generator" && fill != "BinaryRaw") fail("the FillType {} is not supported", fill);
  const std::string source = from_json(required(argument, "DataSource")).str();
  if (fill == "Generator" && type.lanes > 1) fail("a Generator of vectors is not supported");
  if (fill == "Generator") return {{"element", source}};
  if (find_named(draft.sources, source) == nullptr)
    draft.sources.push_back({source, read_data_source(draft.folder / source)});
  return {{"file", source}};
}

class Arguments {
 public:
  Arguments(const Json& kernel, Json launch, Draft& draft)
      : kernel_(&kernel), launch_(std::move(launch)), draft_(&draft) {
    launch_["args"] = Json::array();
  }

  void read() {
    std::size_t position = 0;
    for (const Json& argument : list_at(*kernel_, "Arguments")) {
      const std::string name = text_at(argument, "Name", fmt::format("argument{}", ++position));
      named(name, [&] { add(name, argument); });
    }
    Json references = Json::array();
    for (const Json& expected : list_at(*kernel_, "ReferenceArguments"))
      named(text_at(expected, "Name"), [&] { references.push_back(expect(expected)); });
    if (!unchecked_.empty()) {
      references.insert(references.begin(), launch_);
      draft_->warnings.push_back(
          fmt::format("no reference is given for {}, so each config's output is compared with the "
                      "default config's",
                      join(unchecked_, ", ")));
    }
    if (references.empty()) fail("no argument is an output, so there is nothing to check");
    draft_->manifest["launch"] = Json::array({launch_});
    draft_->manifest["reference"] = references;
    draft_->manifest["buffers"] = buffers_;
  }

 private:
  static void named(const std::string& name, auto action) {
    try {
      action();
    } catch (const Error& error) {
      fail("the argument {}: {}", name, error.what());
    }
  }

  void add(const std::string& name, const Json& argument) {
    draft_->use_only(argument, {"Name", "Type", "MemoryType", "MemType", "Size", "TypeSize",
                                "AccessType", "Output", "FillType", "FillValue", "DataSource"});
    const Type type = type_of(argument);
    const std::string memory = from_json(required(argument, "MemoryType")).str();
    if (memory == "Scalar") {
      if (type.lanes > 1 || type.name == "f16" ||
          text_at(argument, "FillType", "Constant") != "Constant")
        fail("a Scalar must be one constant, and no half");
      launch_["args"].push_back(
          fmt::format("{}({})", type.name, draft_->expression(required(argument, "FillValue"))));
      return;
    }
    const Json given =
        memory == "Symbol" ? argument.value("Size", Json(1)) : required(argument, "Size");
    const std::string size = fmt::format("({}) * {}", draft_->expression(given), type.lanes);
    if (memory == "Local") {
      launch_["shared_bytes"] =
          fmt::format("{} + {} * {}", text_at(launch_, "shared_bytes"), size, type.facts().bytes);
      return;
    }
    if (memory != "Vector" && memory != "Symbol")
      fail("the MemoryType {} is not supported", memory);
    const std::string place =
        text_at(argument, "MemType", memory == "Symbol" ? "Constant" : "Global");
    if (place != "Constant" && place != "Global") fail("the MemType {} is not supported", place);
    if (buffers_.contains(name)) fail("another has the same name");
    const bool output =
        place != "Constant" && (text_at(argument, "AccessType") != "ReadOnly" ||
                                from_json(argument.value("Output", Json(0))).truthy());
    buffers_[name] = {{"type", type.name},
                      {"role", output ? "inout" : "in"},
                      {"size", size},
                      {"init", init_of(argument, type, kernel_->contains("ProblemSize"), *draft_)}};
    if (place == "Constant") buffers_[name]["symbol"] = name;
    if (memory == "Vector") launch_["args"].push_back(name);
    if (output) unchecked_.push_back(name);
  }

  /// Gives the launch that copies the expected values into the output.
  Json expect(const Json& expected) {
    draft_->use_only(expected, {"Name", "TargetName", "FillType", "FillValue", "DataSource",
                                "ValidationMethod", "ValidationThreshold"});
    const std::string target = from_json(required(expected, "TargetName")).str();
    if (std::erase(unchecked_, target) == 0)
      fail("its target {} is no output, or has two references", target);
    if (text_at(expected, "FillType") == "Random") fail("a Random reference is not supported");
    const Type type{text_at(buffers_[target], "type")};
    const std::string size = text_at(buffers_[target], "size");
    const std::string copy = "expected_" + target;
    buffers_[copy] = {{"type", type.name},
                      {"role", "in"},
                      {"size", size},
                      {"init", init_of(expected, type, false, *draft_)}};
    const std::string method = text_at(expected, "ValidationMethod", "SideBySideComparison");
    if (method == "AbsoluteDifference")
      draft_->warnings.emplace_back(
          "the threshold of AbsoluteDifference bounds each element, not their sum");
    if (expected.contains("ValidationThreshold")) {
      const bool relative = method == "SideBySideRelativeComparison";
      buffers_[target]["tolerance"] = {
          {relative ? "relative" : "absolute", expected["ValidationThreshold"]},
          {relative ? "absolute" : "relative", 0}};
    }
    if (find_named(draft_->sources, kCopyName) == nullptr)
      draft_->sources.push_back({kCopyName, kCopySource});
    return {{"entry", "ksweep_expect"},
            {"source", kCopyName},
            {"grid", 256},
            {"block", 256},
            {"args", {target, copy, fmt::format("i64({} * {})", size, type.facts().bytes)}}};
  }

  const Json* kernel_;
  Json launch_;
  Draft* draft_;
  Json buffers_ = Json::object();
  std::vector<std::string> unchecked_;  ///< Outputs without a reference.
};

}  // namespace

void add_arguments(const Json& kernel, Json launch, Draft& draft) {
  Arguments(kernel, std::move(launch), draft).read();
}

}  // namespace ksweep::t1
