#include <algorithm>

#include "common/family/scope.hpp"
#include "common/manifest/manifest.hpp"
#include "interop/import.hpp"
#include "interop/kernel_tuner/t1_draft.hpp"

namespace ksweep::interop {
namespace t1 {
namespace {

Json values_of(const Json& parameter, const std::string& name) {
  Json values = required(parameter, "Values");
  if (!values.is_array()) {
    // KTT's files are read as Python too, but some spell booleans as JSON does.
    const Expression list(from_json(values).str(), "the Values of " + name,
                          [](std::string_view word) {
                            if (word != "true" && word != "false") fail("unknown name '{}'", word);
                            return std::size_t{word == "true" ? 1U : 0U};
                          });
    values = Json::array();
    try {
      const Value result = evaluate_with(list, std::array<Value, 2>{false, true});
      for (const Value& value : result.is_list() ? result.items() : Value::List{result})
        values.push_back(to_json(value));
    } catch (const Error& error) {
      fail("{}: {}", list.origin(), error.what());
    }
  }
  if (values.empty()) fail("{} has no values", name);
  for (Json& value : values) {
    if (text_at(parameter, "Type") == "float" && value.is_number()) value = value.get<double>();
  }
  return values;
}

void add_parameter(const Json& parameter, ManifestDraft& draft) {
  draft.note_unused_keys(parameter, {"Name", "Type", "Values", "Default"});
  const std::string name = required_text(parameter, "Name");
  if (draft.manifest["tune"].contains(name)) fail("the parameter {} is given twice", name);
  const Json::array_t values = values_of(parameter, name);
  draft.manifest["tune"][name] = values;
  const Json given = list_at(parameter, "Default");
  if (given.empty()) return;
  const auto usual = std::ranges::find(values, from_json(given[0]), from_json);
  if (usual != values.end()) {
    draft.manifest["default"][name] = *usual;
  } else {
    draft.warnings.push_back(
        fmt::format("the Default of {} is not used: it is none of the Values", name));
  }
}

void add_space(const Json& root, const Json& kernel, ManifestDraft& draft) {
  const Json& space = root["ConfigurationSpace"];
  Json& manifest = draft.manifest;
  draft.note_unused_keys(space, {"TuningParameters", "Conditions"});
  required(space, "TuningParameters");
  for (const Json& parameter : list_at(space, "TuningParameters")) add_parameter(parameter, draft);
  for (const Json& constants : list_at(root, "BenchmarkConfig")) {
    for (const auto& [name, value] : constants.items()) {
      if (value.is_number() && is_identifier(name) && !manifest["tune"].contains(name))
        manifest["derived"][name] = value;
    }
  }
  std::vector<std::string> sizes;
  for (const Json& size : list_at(kernel, "ProblemSize"))
    sizes.push_back(draft.count(size, "ProblemSize"));
  if (!sizes.empty()) {
    manifest["derived"]["ProblemSize"] =
        kernel["ProblemSize"].is_array() ? "[" + join(sizes, ", ") + "]" : sizes.front();
  }
  for (const Json& condition : list_at(space, "Conditions")) {
    const std::string text = draft.expression(
        condition.is_object() ? required(condition, "Expression") : condition, "Conditions");
    manifest["constraints"].push_back(text);
  }
}

/// Kernel Tuner's grid is the problem's size divided by `GridDiv`, or else by the block's size.
std::string grid_side(const Json& kernel, std::size_t axis, const std::string& block,
                      const ManifestDraft& draft) {
  const std::string letter(1, "XYZ"[axis]);
  if (const Json sizes = list_at(kernel, "ProblemSize"); !sizes.empty()) {
    if (axis >= sizes.size()) return "1";
    std::vector<std::string> factors;
    for (const Json& factor : list_at(kernel, "GridDiv" + letter))
      factors.push_back(draft.count(factor, "GridDiv" + letter));
    return fmt::format("ceil_div({}, {})", draft.count(sizes[axis], "ProblemSize"),
                       factors.empty() ? block : join(factors, " * "));
  }
  std::string size =
      draft.count(text_at(required(kernel, "GlobalSize"), letter, "1"), "GlobalSize");
  const std::string type = text_at(kernel, "GlobalSizeType", "CUDA");
  if (lower(type) == "opencl") return fmt::format("ceil_div({}, {})", size, block);
  if (lower(type) != "cuda" && lower(type) != "vulkan" && lower(type) != "hip")
    fail("the GlobalSizeType {} is not supported; there are CUDA, OpenCL, Vulkan", type);
  return size;
}

void add_kernel(const Json& kernel, ManifestDraft& draft) {
  draft.note_unused_keys(
      kernel, {"Language", "KernelName", "KernelFile", "CompilerOptions", "GlobalSize",
               "GlobalSizeType", "LocalSize", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ",
               "SharedMemory", "Arguments", "ReferenceArguments", "BenchmarkName"});
  const std::string language = required_text(kernel, "Language");
  if (lower(language) != "cuda" && lower(language) != "hip")
    fail("the Language {} is not supported; ksweep runs CUDA and HIP kernels", language);
  const bool divided = has(kernel, "ProblemSize");
  for (const std::string key : {"GlobalSize", "GridDivX", "GridDivY", "GridDivZ"}) {
    if (has(kernel, key) && divided == (key == "GlobalSize")) draft.unused.push_back(key);
  }
  Json launch{{"entry", required_text(kernel, "KernelName")},
              {"shared_bytes", draft.count(text_at(kernel, "SharedMemory", "0"), "SharedMemory")}};
  const Json& sides = required(kernel, "LocalSize");
  if (!has(sides, "X")) fail("'LocalSize' needs an 'X'");
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string block = draft.count(text_at(sides, {"XYZ"[axis]}, "1"), "LocalSize");
    const std::string grid = grid_side(kernel, axis, block, draft);
    launch["block"].push_back(block);
    launch["grid"].push_back(grid);
  }
  add_source(kernel, launch, draft);
  add_arguments(kernel, std::move(launch), draft);
}

void set_search(const Json& root, ManifestDraft& draft, RunOptions& options) {
  const Json search = has(root, "Search") ? root["Search"] : Json::object();
  draft.note_unused_keys(search, {"Name"});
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
    const std::string type = required_text(budget, "Type");
    const Value amount = from_json(required(budget, "BudgetValue"));
    if (type != "TuningDuration" && type != "ConfigurationCount") {
      draft.warnings.push_back(
          fmt::format("the Budget {} is not supported; give --trials or --time", type));
      continue;
    }
    try {
      find_named(run_options(), type == "TuningDuration" ? "time" : "trials")
          ->apply(options, amount.is_whole() ? std::to_string(amount.integer()) : amount.str());
    } catch (const Error& error) {
      fail("the Budget {}: {}", type, error.what());
    }
  }
}

/// Describes the default config, which has each parameter's Default, or else its first value.
std::string describe_default(const Family& family, const Json& manifest) {
  Scope scope(family, {});
  std::string text;
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    const std::string& name = family.parameters[i].name;
    const Json& values = manifest[has(manifest["default"], name) ? "default" : "tune"];
    scope.set(i, from_json(list_at(values, name)[0]));
    text += fmt::format(" {}={}", name, scope.parameter(i).str());
  }
  const bool valid = std::ranges::all_of(
      family.constraints, [&](const Expression& condition) { return scope.holds(condition); });
  if (valid) return ":" + text;
  return fmt::format(". As{} breaks a Condition, later parameters give way until one is valid",
                     text);
}

Sweep read(const Json& root, const Path& path, RequiredPart need) {
  if (!has(root, "ConfigurationSpace")) fail("this is no T1 file: it has no ConfigurationSpace");
  ManifestDraft draft{path.parent_path(), Json::object()};
  for (const char* table : {"tune", "default", "derived"}) draft.manifest[table] = Json::object();
  draft.note_unused_keys(root, {"ConfigurationSpace", "KernelSpecification", "Search", "Budget",
                                "General", "BenchmarkConfig"});
  const Json kernel = root.value("KernelSpecification", Json());
  const std::string name = text_at(kernel, "KernelName", path.stem());
  draft.manifest["name"] = as_family_name(name.substr(0, name.find('<')));
  add_space(root, kernel, draft);
  if (need == RequiredPart::kernel) {
    add_kernel(required(root, "KernelSpecification"), draft);
  } else {
    draft.manifest["recorded_by"] = "T1";
  }
  draft.files.manifest = {path.filename().string() + " as a manifest",
                          manifest_text(draft.manifest)};
  Sweep sweep = whole_sweep(parse_family(draft.files));
  if (need == RequiredPart::space) return sweep;
  set_search(root, draft, sweep.options);
  if (has(root, "General"))
    draft.note_unused_keys(root["General"], {"FormatVersion", "BenchmarkName"});
  if (!draft.unused.empty())
    draft.warnings.push_back("these keys are not used: " + join(draft.unused, ", "));
  if (draft.against_default) {
    draft.warnings.push_back(text_at(draft.manifest, "description") +
                             describe_default(sweep.family, draft.manifest));
  }
  for (const std::string& warning : draft.warnings)
    sweep.warnings.push_back(fmt::format("{}: {}", path.string(), warning));
  return sweep;
}

}  // namespace
}  // namespace t1

bool is_t1_file(const Path& path) { return lower(path.extension().string()) == ".json"; }

Sweep read_t1_file(const Path& path, RequiredPart need) {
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

}  // namespace ksweep::interop
