#include "common/manifest/kernel_manifest.hpp"

#include "common/family/elements.hpp"
#include "common/manifest/kernel_source.hpp"
#include "common/plan/planner.hpp"
#include "common/plan/tolerance.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

bool is_type(std::string_view name) { return find_named(element_types(), name) != nullptr; }

class KernelReader {
 public:
  KernelReader(const TomlItem& root, Family& family, AddSource source)
      : root_(&root), family_(&family), source_(std::move(source)) {}

  void read() {
    read_buffers();
    if (const TomlItem* maps = root_->find("tensor_maps")) {
      for (const TomlItem& item : maps->entries()) maps_.push_back(tensor_map(item));
    }
    family_->implementation.launches = launches(root_->at("launch"));
    family_->operation.references = launches(root_->at("reference"));
  }

 private:
  /// `f32` and `out` stand for themselves; other text is an expression that gives such a word.
  Expression word(const TomlItem& item, bool (*is_word)(std::string_view),
                  std::string_view known) const {
    const std::string& text = item.text();
    if (is_word(text)) return Expression(text, item.origin);
    if (is_identifier(text) && find_named(family_->parameters, text) == nullptr &&
        find_named(family_->derived, text) == nullptr) {
      item.reject(fmt::format("'{}' is neither a parameter nor one of {}", text, known));
    }
    return item.expression(*family_);
  }

  [[nodiscard]] Expression type(const TomlItem& item) const {
    return word(item, is_type, names_of(element_types()));
  }

  [[nodiscard]] std::vector<Expression> expressions(const TomlItem& list, std::size_t most) const {
    std::vector<Expression> result;
    for (const TomlItem& item : list.list()) result.push_back(item.expression(*family_));
    if (result.empty() || result.size() > most) {
      list.reject(fmt::format("'{}' takes 1 to {} values, not {}", list.name, most, result.size()));
    }
    return result;
  }

  [[nodiscard]] std::optional<Expression> optional(const TomlItem& table,
                                                   std::string_view key) const {
    if (const TomlItem* item = table.find(key)) return item->expression(*family_);
    return std::nullopt;
  }

  void read_buffers() {
    const TomlItem& table = root_->at("buffers");
    // An initialising kernel may name any buffer.
    for (const TomlItem& item : table.entries()) family_->buffers.push_back({.name = item.name});
    bool any_output = false;
    for (std::size_t i = 0; i < family_->buffers.size(); ++i) {
      const TomlItem& item = table.entries()[i];
      read_buffer(item, family_->buffers[i]);
      const std::string& role = item.at("role").text();
      any_output = any_output || (role != "in" && role != "scratch");
    }
    if (!any_output)
      table.reject("no buffer has the role out or inout, so there is nothing to check");
  }

  void read_buffer(const TomlItem& item, BufferSpec& spec) {
    item.allow_only({"type", "role", "size", "shape", "strides", "when", "init", "tolerance",
                     "reduction", "accumulate", "scale", "precision", "symbol"});
    spec.when = optional(item, "when").value_or(spec.when);
    spec.type = type(item.at("type"));
    spec.role = word(item.at("role"), is_role, "in, out, inout, scratch");
    const TomlItem* shape = item.find("shape");
    if (shape != nullptr && item.find("size") != nullptr)
      shape->reject("give 'size' or 'shape', not both");
    spec.shape = shape == nullptr ? expressions(item.at("size"), 1) : expressions(*shape, kMaxAxes);
    if (const TomlItem* strides = item.find("strides")) {
      spec.strides = expressions(*strides, kMaxAxes);
      if (spec.strides.size() != spec.shape.size())
        strides->reject("give one stride for each axis");
    }
    if (const TomlItem* init = item.find("init")) read_init(*init, spec);
    if ((spec.init_file || !spec.init_element.empty()) &&
        (!spec.strides.empty() || item.at("role").text() == "scratch"))
      item.at("init").reject("'element' and 'file' do not go with strides or scratch");
    if (const TomlItem* symbol = item.find("symbol")) {
      spec.symbol = symbol->text();
      const NamedText& main = family_->files.sources.front();
      if (item.at("role").text() != "in") symbol->reject("'symbol' applies only to an input");
      if (!is_identifier(spec.symbol) || !may_define_constant(main.text, spec.symbol))
        symbol->reject(no_such_constant(main.name, spec.symbol));
    }
    for (const std::string_view key :
         {"tolerance", "reduction", "accumulate", "scale", "precision"}) {
      const std::string& role = item.at("role").text();
      if (item.find(key) != nullptr && (role == "in" || role == "scratch"))
        item.at(key).reject(fmt::format("'{}' applies only to an output", key));
    }
    spec.tolerance.reduction = optional(item, "reduction");
    spec.tolerance.scale = optional(item, "scale");
    if (const TomlItem* accumulate = item.find("accumulate"))
      spec.tolerance.accumulate = type(*accumulate);
    if (const TomlItem* precision = item.find("precision"))
      spec.tolerance.precision = word(*precision, is_precision, "tf32, f16, bf16");
    if (const TomlItem* tolerance = item.find("tolerance")) {
      tolerance->allow_only({"absolute", "relative"});
      spec.tolerance.absolute = optional(*tolerance, "absolute");
      spec.tolerance.relative = optional(*tolerance, "relative");
    }
  }

  void read_init(const TomlItem& init, BufferSpec& spec) {
    if (init.kind != TomlItem::Kind::table) {
      spec.init_min = spec.init_max = init.expression(*family_);
    } else if (init.find("entry") != nullptr) {
      spec.init_kernel = launch(init);
    } else if (const TomlItem* element = init.find("element")) {
      init.allow_only({"element"});
      spec.init_min = spec.init_max = Expression(0);
      spec.init_element = element_formula(element->scalar().str(), element->origin).text();
    } else if (const TomlItem* file = init.find("file")) {
      init.allow_only({"file"});
      spec.init_min = spec.init_max = Expression(0);
      spec.init_file = source_(*file, SourceKind::data);
    } else {
      init.allow_only({"min", "max", "entry", "element", "file"});
      spec.init_min = init.at("min").expression(*family_);
      spec.init_max = init.at("max").expression(*family_);
    }
  }

  [[nodiscard]] TensorMapSpec tensor_map(const TomlItem& item) const {
    item.allow_only(
        {"buffer", "shape", "strides", "box", "swizzle", "lower_corner", "upper_corner", "steps"});
    const auto& buffers = family_->buffers;
    if (find_named(buffers, item.name) != nullptr)
      item.reject(fmt::format("'{}' is the name of a buffer too", item.name));
    const BufferSpec* buffer = find_named(buffers, item.at("buffer").text());
    if (buffer == nullptr)
      item.at("buffer").reject(fmt::format("'buffer' must be one of {}", names_of(buffers)));
    TensorMapSpec spec{item.name, static_cast<std::size_t>(buffer - buffers.data()), buffer->shape,
                       buffer->strides, expressions(item.at("box"), TensorMap::kMostAxes)};
    if (const TomlItem* shape = item.find("shape")) {
      spec.shape = expressions(*shape, TensorMap::kMostAxes);
      spec.strides.clear();
    }
    if (const TomlItem* strides = item.find("strides"))
      spec.strides = expressions(*strides, TensorMap::kMostAxes);
    if (!spec.strides.empty() && spec.strides.size() != spec.shape.size())
      item.at("strides").reject("give one stride for each axis");
    if (item.find("lower_corner") != nullptr || item.find("upper_corner") != nullptr ||
        item.find("steps") != nullptr) {
      read_windows(item, spec);
    } else if (spec.box.size() != spec.shape.size()) {
      item.at("box").reject("give one side of the box for each axis");
    }
    spec.swizzle = optional(item, "swizzle").value_or(spec.swizzle);
    return spec;
  }

  void read_windows(const TomlItem& item, TensorMapSpec& spec) const {
    const auto for_space = [&](const TomlItem& list) {
      std::vector<Expression> numbers = expressions(list, TensorMap::kMostAxes);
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

  std::vector<LaunchSpec> launches(const TomlItem& list) {
    std::vector<LaunchSpec> result;
    for (const TomlItem& item : list.list()) result.push_back(launch(item));
    if (result.empty()) list.reject(fmt::format("there must be at least one [[{}]]", list.name));
    return result;
  }

  LaunchSpec launch(const TomlItem& item) {
    item.allow_only(
        {"entry", "source", "library", "when", "grid", "block", "shared_bytes", "args"});
    const TomlItem& entry = item.at("entry");
    LaunchSpec spec{.entry = entry.text()};
    spec.when = optional(item, "when").value_or(spec.when);
    for (const TomlItem& given : item.at("args").list()) spec.arguments.push_back(argument(given));
    if (const TomlItem* library = item.find("library")) {
      item.allow_only({"entry", "library", "when", "args"});
      spec.library = library->text();
      return spec;
    }
    const TomlItem* own = item.find("source");
    spec.source = source_(own != nullptr ? *own : root_->at("source"), SourceKind::code);
    const NamedText& file = family_->files.sources[spec.source];
    if (!is_identifier(spec.entry) || !may_define(file.text, spec.entry)) {
      entry.reject(fmt::format("{} has no kernel '{}'", file.name, spec.entry));
    }
    spec.grid = expressions(item.at("grid"), 3);
    spec.block = expressions(item.at("block"), 3);
    spec.shared_bytes = optional(item, "shared_bytes").value_or(spec.shared_bytes);
    return spec;
  }

  /// The name of a buffer or a tensor map, or `TYPE(expression)`.
  [[nodiscard]] ArgumentSpec argument(const TomlItem& item) const {
    const std::string_view text = trim(item.text());
    if (const BufferSpec* buffer = find_named(family_->buffers, text)) {
      return BufferArgumentSpec{static_cast<std::size_t>(buffer - family_->buffers.data())};
    }
    if (const TensorMapSpec* map = find_named(maps_, text)) return *map;
    const std::size_t bracket = text.find('(');
    TomlItem head = item;
    head.value = std::string(trim(text.substr(0, bracket)));
    if (bracket == std::string_view::npos || !is_identifier(head.text())) {
      item.reject(
          fmt::format("the argument '{}' is neither a buffer ({}) nor a typed value such as i32(n)",
                      text, names_of(family_->buffers)));
    }
    TomlItem tail = item;
    tail.value = std::string(text.substr(bracket));
    return ScalarArgumentSpec{type(head), tail.expression(*family_)};
  }

  const TomlItem* root_;
  Family* family_;
  AddSource source_;
  std::vector<TensorMapSpec> maps_;
};

}  // namespace

void read_kernels(const TomlItem& root, Family& family, const AddSource& add_source) {
  KernelReader(root, family, add_source).read();
}

}  // namespace ksweep
