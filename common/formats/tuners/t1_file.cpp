#include "common/formats/tuners/t1_file.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "common/formats/manifest.hpp"
#include "common/formats/tuners/manifest_text.hpp"
#include "common/formats/tuners/t1_parts.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace t1 {

const Json& required(const Json& object, const std::string& key) {
  if (!object.contains(key) || object[key].is_null()) fail("'{}' is missing", key);
  return object[key];
}

std::string text_at(const Json& object, const std::string& key, const std::string& otherwise) {
  return object.contains(key) && !object[key].is_null() ? from_json(object[key]).str() : otherwise;
}

Json list_at(const Json& object, const std::string& key) {
  if (!object.contains(key) || object[key].is_null()) return Json::array();
  return object[key].is_array() ? object[key] : Json::array({object[key]});
}

void Draft::use_only(const Json& object, std::initializer_list<std::string_view> keys) {
  if (!object.is_object()) fail("expected an object, not {}", printable(json_text(object, -1), 60));
  for (const auto& [key, value] : object.items()) {
    const bool says_nothing = value.empty() || value == false || value == "";
    if (!says_nothing && std::ranges::count(keys, key) == 0 && std::ranges::count(unused, key) == 0)
      unused.push_back(key);
  }
}

std::string Draft::expression(const Json& item) const {
  std::string text = from_json(item).str();
  for (const auto& [name, values] : manifest["tune"].items()) {
    boost::replace_all(text, "max(" + name + ")",
                       json_text(*std::max_element(values.begin(), values.end())));
    boost::replace_all(text, "min(" + name + ")",
                       json_text(*std::min_element(values.begin(), values.end())));
  }
  return text;
}

namespace {

Json values_of(const Json& parameter, const std::string& name) {
  const Json& given = required(parameter, "Values");
  Json values = given;
  if (!given.is_array()) {
    // KTT's files are read as Python too, but some spell booleans as JSON does.
    const Expression list(from_json(given).str(), "the Values of " + name,
                          [](std::string_view word) {
                            if (word != "true" && word != "false") fail("unknown name '{}'", word);
                            return std::size_t{word == "true" ? 1U : 0U};
                          });
    const Value result = evaluate_with(list, std::array<Value, 2>{false, true});
    values = Json::array();
    for (const Value& value : result.is_list() ? result.items() : Value::List{result})
      values.push_back(to_json(value));
  }
  if (values.empty()) fail("{} has no values", name);
  for (Json& value : values) {
    if (text_at(parameter, "Type") == "float" && value.is_number()) value = value.get<double>();
  }
  return values;
}

void add_space(const Json& root, Draft& draft) {
  const Json& space = required(root, "ConfigurationSpace");
  Json& manifest = draft.manifest;
  draft.use_only(space, {"TuningParameters", "Conditions"});
  manifest["tune"] = Json::object();
  required(space, "TuningParameters");
  for (const Json& parameter : list_at(space, "TuningParameters")) {
    draft.use_only(parameter, {"Name", "Type", "Values", "Default"});
    const std::string name = from_json(required(parameter, "Name")).str();
    if (manifest["tune"].contains(name)) fail("the parameter {} is given twice", name);
    const Json values = values_of(parameter, name);
    manifest["tune"][name] = values;
    for (const Json& usual : list_at(parameter, "Default")) {
      if (std::find(values.begin(), values.end(), usual) != values.end())
        manifest["default"][name] = usual;
    }
  }
  for (const Json& condition : list_at(space, "Conditions"))
    manifest["constraints"].push_back(condition.is_object() ? required(condition, "Expression")
                                                            : condition);
  const Json constants = root.value("BenchmarkConfig", Json::object());
  for (const auto& [name, value] : constants.items()) {
    if (value.is_number() && is_identifier(name) && !manifest["tune"].contains(name))
      manifest["derived"][name] = value;
  }
}

/// Kernel Tuner divides the problem's size, by the block's side unless it is told otherwise.
std::string grid_side(const Json& kernel, std::size_t axis, const std::string& block,
                      const Draft& draft) {
  const std::string letter(1, "XYZ"[axis]);
  if (const Json sizes = list_at(kernel, "ProblemSize"); !sizes.empty()) {
    if (axis >= sizes.size()) return "1";
    std::string divisor = kernel.contains("GridDiv" + letter) ? "1" : "(" + block + ")";
    for (const Json& factor : list_at(kernel, "GridDiv" + letter))
      divisor += " * (" + draft.expression(factor) + ")";
    return fmt::format("ceil_div({}, {})", draft.expression(sizes[axis]), divisor);
  }
  const std::string size = draft.expression(text_at(required(kernel, "GlobalSize"), letter, "1"));
  return text_at(kernel, "GlobalSizeType") == "OpenCL"
             ? fmt::format("ceil_div({}, {})", size, block)
             : size;
}

void add_kernel(const Json& kernel, Draft& draft) {
  draft.use_only(kernel,
                 {"Language", "KernelName", "KernelFile", "CompilerOptions", "GlobalSize",
                  "GlobalSizeType", "LocalSize", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ",
                  "SharedMemory", "Arguments", "ReferenceArguments", "BenchmarkName"});
  const std::string language = from_json(required(kernel, "Language")).str();
  if (lower(language) != "cuda" && lower(language) != "hip")
    fail("the Language {} is not supported; ksweep runs CUDA and HIP kernels", language);
  const std::string entry = from_json(required(kernel, "KernelName")).str();
  if (!is_identifier(entry))
    fail(
        "the KernelName {} is not supported: call a template or a kernel in a namespace from a "
        "plain one",
        entry);
  std::vector<std::string> sizes;
  for (const Json& size : list_at(kernel, "ProblemSize")) sizes.push_back(draft.expression(size));
  if (!sizes.empty()) draft.manifest["derived"]["ProblemSize"] = "[" + join(sizes, ", ") + "]";
  Json launch{{"entry", entry},
              {"shared_bytes", draft.expression(text_at(kernel, "SharedMemory", "0"))}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string block =
        draft.expression(text_at(required(kernel, "LocalSize"), {"XYZ"[axis]}, "1"));
    launch["block"].push_back(block);
    launch["grid"].push_back(grid_side(kernel, axis, block, draft));
  }
  add_source(kernel, launch, draft);
  add_arguments(kernel, std::move(launch), draft);
}

void set_search(const Json& root, Draft& draft, RunOptions& options) {
  const Json search = root.value("Search", Json::object());
  if (!search.is_null()) draft.use_only(search, {"Name"});
  const std::string name = lower(text_at(search, "Name"));
  if (name == "random" || name == "random_sample") {
    options.strategy = "random";
  } else if (name == "brute_force" || name == "deterministic" || name == "exhaustive") {
    options.strategy = "grid";
  } else if (!name.empty()) {
    options.strategy = "model";
    draft.warnings.push_back(fmt::format("the Search {} is not offered; --strategy model stands in",
                                         text_at(search, "Name")));
  }
  for (const Json& budget : list_at(root, "Budget")) {
    const std::string type = text_at(budget, "Type");
    const Value amount = from_json(required(budget, "BudgetValue"));
    if (type != "TuningDuration" && type != "ConfigurationCount") {
      draft.warnings.push_back(
          fmt::format("the Budget {} is not supported; give --trials or --time", type));
      continue;
    }
    find_named(run_options(), type == "TuningDuration" ? "time" : "trials")
        ->apply(options, amount.is_whole() ? std::to_string(amount.integer()) : amount.str());
  }
}

Sweep read(const Json& root, const Path& path, Need need) {
  Draft draft{path.parent_path(), Json::object()};
  const Json kernel = root.is_object() ? root.value("KernelSpecification", Json::object()) : Json();
  if (!root.contains("ConfigurationSpace"))
    fail("this is no T1 file: it has no ConfigurationSpace");
  draft.use_only(root, {"ConfigurationSpace", "KernelSpecification", "Search", "Budget", "General",
                        "BenchmarkConfig"});
  draft.manifest["name"] = as_family_name(text_at(kernel, "KernelName", path.stem()));
  add_space(root, draft);
  if (need == Need::kernel) {
    add_kernel(required(root, "KernelSpecification"), draft);
  } else {
    draft.manifest["recorded_by"] = "T1";
  }
  Sweep sweep =
      whole_sweep(parse_family({{"as a manifest", manifest_text(draft.manifest)}, draft.sources}));
  sweep.family.files.manifest.name = path.string() + " as a manifest";
  if (need == Need::space) return sweep;
  set_search(root, draft, sweep.options);
  if (!list_at(root, "General").empty())
    draft.use_only(root["General"], {"FormatVersion", "BenchmarkName"});
  if (!draft.unused.empty())
    draft.warnings.push_back("these keys are not used: " + join(draft.unused, ", "));
  for (const std::string& warning : draft.warnings)
    sweep.warnings.push_back(fmt::format("{}: {}", path.string(), warning));
  return sweep;
}

}  // namespace
}  // namespace t1

bool is_t1_file(const Path& path) { return lower(path.extension().string()) == ".json"; }

Sweep read_t1_file(const Path& path, Need need) {
  const std::string text = read_text(path);
  const Json root = parse_json(text, path);
  try {
    Sweep sweep = t1::read(root, path, need);
    sweep.inputs.push_back({path, text});
    return sweep;
  } catch (const std::exception& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace ksweep
