#include "common/manifest/launch_manifest.hpp"

#include "common/manifest/source_text.hpp"
#include "common/plan/plan.hpp"
#include "common/support/error.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {

Expression read_type(const TomlItem& item, const Family& family) {
  return item.word(family, is_buffer_type, buffer_type_names());
}

void LaunchReader::read_tensor_maps() {
  for (const TomlItem& item : root_->entries_at("tensor_maps")) maps_.push_back(tensor_map(item));
}

TensorMapSpec LaunchReader::tensor_map(const TomlItem& item) const {
  item.allow_only({"buffer", "shape", "strides", "box", "swizzle", "lower_corner", "upper_corner",
                   "steps", "offset", "round_to_tf32"});
  const auto& buffers = family_->buffers;
  if (find_named(buffers, item.name) != nullptr)
    item.reject(fmt::format("'{}' is the name of a buffer too", item.name));
  const BufferSpec* buffer = find_named(buffers, item.at("buffer").text());
  if (buffer == nullptr)
    item.at("buffer").reject(fmt::format("'buffer' must be one of {}", names_of(buffers)));
  TensorMapSpec spec{item.name, static_cast<std::size_t>(buffer - buffers.data()), buffer->shape,
                     buffer->strides, item.at("box").expressions(*family_, TensorMap::kMostAxes)};
  if (const TomlItem* shape = item.find("shape")) {
    spec.shape = shape->expressions(*family_, TensorMap::kMostAxes);
    spec.strides.clear();
  }
  if (const TomlItem* strides = item.find("strides"))
    spec.strides = strides->expressions(*family_, TensorMap::kMostAxes);
  if (!spec.strides.empty() && spec.strides.size() != spec.shape.size())
    item.at("strides").reject("give one stride for each axis");
  if (item.find("lower_corner") != nullptr || item.find("upper_corner") != nullptr ||
      item.find("steps") != nullptr) {
    read_windows(item, spec);
  } else if (spec.box.size() != spec.shape.size()) {
    item.at("box").reject("give one side of the box for each axis");
  }
  spec.swizzle = item.expression_at(*family_, "swizzle").value_or(spec.swizzle);
  spec.offset = item.expression_at(*family_, "offset").value_or(spec.offset);
  spec.round_to_tf32 = item.expression_at(*family_, "round_to_tf32").value_or(spec.round_to_tf32);
  return spec;
}

void LaunchReader::read_windows(const TomlItem& item, TensorMapSpec& spec) const {
  const auto for_space = [&](const TomlItem& list) {
    std::vector<Expression> numbers = list.expressions(*family_, TensorMap::kMostAxes);
    if (numbers.size() + 2 != spec.shape.size())
      list.reject("give one number for each axis between the images and the channels");
    return numbers;
  };
  spec.lower_corner = for_space(item.at("lower_corner"));
  spec.upper_corner = for_space(item.at("upper_corner"));
  const TomlItem* steps = item.find("steps");
  spec.steps =
      steps != nullptr ? for_space(*steps) : std::vector(spec.shape.size() - 2, Expression{1});
  if (spec.box.size() != 2) item.at("box").reject("give the box as [windows, channels]");
}

LaunchSpec LaunchReader::launch(const TomlItem& item) {
  for (const std::string_view kind : {kCallable, kTriton}) {
    if (item.find(kind) != nullptr) return python_launch(item, kind);
  }
  LaunchSpec spec{.host_function = item.find("function") != nullptr};
  if (spec.host_function) {
    item.allow_only({"function", "source", "when", "timed", "macros", "args"});
  } else if (item.find("library") != nullptr) {
    item.allow_only({"entry", "library", "when", "timed", "args"});
  } else {
    item.allow_only({"entry", "function", "source", "library", "when", "timed", "macros", "grid",
                     "block", "cluster", "cooperative", "shared_bytes", "args"});
  }
  const TomlItem& entry = item.at(spec.host_function ? "function" : "entry");
  spec.when = item.expression_at(*family_, "when").value_or(spec.when);
  spec.timed = item.expression_at(*family_, "timed").value_or(spec.timed);
  for (const TomlItem& given : item.at("args").list())
    spec.arguments.push_back(argument(given, spec.host_function));
  if (const TomlItem* library = item.find("library")) {
    if (const std::string& name = library->text();
        name == kPython || name == kCallable || name == kTriton)
      library->reject(fmt::format("write {} = \"FILE.py:FUNCTION\"", name));
    spec.entry = entry.text();
    spec.library = library->text();
    return spec;
  }
  const TomlItem* own = item.find("source");
  spec.source = sources_->add(own != nullptr ? *own : root_->at("source"), SourceKind::code);
  read_entry(entry, spec);
  for (const TomlItem& macro : item.entries_at("macros")) {
    if (!is_identifier(macro.name))
      macro.reject(fmt::format("'{}' is not a C identifier", macro.name));
    spec.macros.push_back({macro.name, macro.expression(*family_)});
  }
  if (spec.host_function) return spec;
  spec.grid = item.at("grid").expressions(*family_, 3);
  spec.block = item.at("block").expressions(*family_, 3);
  if (const TomlItem* cluster = item.find("cluster"))
    spec.cluster = cluster->expressions(*family_, 3);
  spec.cooperative = item.expression_at(*family_, "cooperative").value_or(spec.cooperative);
  spec.shared_bytes = item.expression_at(*family_, "shared_bytes").value_or(spec.shared_bytes);
  return spec;
}

void LaunchReader::read_entry(const TomlItem& entry, LaunchSpec& spec) const {
  static const Regex fixed_name(R"(^\s*(?:\w*\s*::\s*)*(\w+)\s*(?:<|$))");
  const NamedText& file = family_->files.sources[spec.source];
  const auto code = all_code(family_->files, file, family_->implementation.include_dirs);
  const auto name = fixed_name.find(entry.text());
  const bool computed = entry.text().find('{') != std::string::npos;
  if (name ? code && !may_define(*code, name->value) : !computed) {
    entry.reject(fmt::format("{} has no {} '{}'", file.name,
                             spec.host_function ? "function" : "kernel", entry.text()));
  }
  if (is_identifier(entry.text()) && !spec.host_function) {
    spec.entry = entry.text();
  } else {
    spec.entry_expression = entry.text_template(*family_);
  }
}

LaunchSpec LaunchReader::python_launch(const TomlItem& item, std::string_view kind) {
  if (kind == kTriton) {
    item.allow_only({kind, "when", "timed", "grid", "args", "constants"});
  } else if (kind == kCallable) {
    item.allow_only({kind, "when", "timed"});
  } else {
    item.allow_only({kind, "when"});
  }
  const TomlItem& python = item.at(kind);
  const std::size_t colon = python.text().rfind(':');
  LaunchSpec spec{.entry = python.text().substr(colon + 1), .library = std::string(kind)};
  if (colon == std::string::npos || !is_identifier(spec.entry))
    python.reject("name a file and a function in it, as in \"answer.py:f\"");
  spec.when = item.expression_at(*family_, "when").value_or(spec.when);
  spec.source = sources_->add(python, python.text().substr(0, colon), SourceKind::text);
  add_imports(python, spec.source, spec.modules);
  spec.timed = item.expression_at(*family_, "timed").value_or(spec.timed);
  if (kind != kTriton) return spec;
  spec.grid = item.at("grid").expressions(*family_, 3);
  for (const TomlItem& given : item.at("args").list()) {
    if (given.kind == TomlItem::Kind::table) given.reject("a Triton kernel takes no struct");
    spec.arguments.push_back(argument(given, false));
  }
  for (const TomlItem& constant : item.entries_at("constants"))
    spec.macros.push_back({constant.name, constant.expression(*family_)});
  return spec;
}

/// Adds the modules beside a Python file that it imports, directly or not.
void LaunchReader::add_imports(const TomlItem& item, std::size_t source,
                               std::vector<std::size_t>& modules) {
  static const Regex statement(R"((?:^|[;:])\s*(?:from|import)\s+([\w\s,]+))");
  const NamedText file = family_->files.sources[source];
  for (std::size_t from = 0; const auto found = statement.find(file.text, from);) {
    from = static_cast<std::size_t>(found->value.data() - file.text.data());
    for (const std::string_view clause : split(found->value, ',')) {
      if (words(clause).empty()) continue;
      const std::string name =
          Path(file.name).replace_filename(std::string(words(clause).front()) + ".py");
      if (!sources_->exists(name)) continue;
      const std::size_t module = sources_->add(item, name, SourceKind::text);
      if (std::ranges::count(modules, module) != 0) continue;
      modules.push_back(module);
      add_imports(item, module, modules);
    }
  }
}

/// A buffer with or without an offset, a tensor map, `TYPE(expression)`, a struct or the stream.
ArgumentSpec LaunchReader::argument(const TomlItem& item, bool of_host_function) const {
  if (item.kind == TomlItem::Kind::table) return struct_argument(item);
  const std::string_view text = trim(item.text());
  const auto part = [&](std::size_t from, std::size_t length) {
    TomlItem piece = item;
    piece.value = std::string(trim(text.substr(from, length)));
    return piece;
  };
  const std::size_t plus =
      find_named(family_->buffers, text) == nullptr ? text.find('+') : SIZE_MAX;
  if (const BufferSpec* buffer = find_named(family_->buffers, trim(text.substr(0, plus)))) {
    BufferArgumentSpec pointer{static_cast<std::size_t>(buffer - family_->buffers.data())};
    if (plus != std::string_view::npos)
      pointer.offset = part(plus + 1, SIZE_MAX).expression(*family_);
    return pointer;
  }
  if (const TensorMapSpec* map = find_named(maps_, text)) return *map;
  if (of_host_function && text == "stream") return StreamArgumentSpec{};
  const std::size_t bracket = text.find('(');
  if (bracket == std::string_view::npos || !is_identifier(part(0, bracket).text())) {
    item.reject(
        fmt::format("the argument '{}' is neither a buffer ({}) nor a typed value such as i32(n)",
                    text, names_of(family_->buffers)));
  }
  return ScalarArgumentSpec{read_type(part(0, bracket), *family_),
                            part(bracket, SIZE_MAX).expression(*family_)};
}

StructArgumentSpec LaunchReader::struct_argument(const TomlItem& item) const {
  item.allow_only({"struct", "align"});
  StructArgumentSpec spec;
  spec.alignment = item.expression_at(*family_, "align").value_or(spec.alignment);
  for (const TomlItem& member : item.at("struct").list()) {
    std::visit(Overloaded{[&](const TensorMapSpec&) {
                            member.reject("a tensor map must be an argument of its own");
                          },
                          [](const StreamArgumentSpec&) {},
                          [&](const auto& plain) { spec.members.emplace_back(plain); }},
               argument(member, false));
  }
  return spec;
}

}  // namespace ksweep
