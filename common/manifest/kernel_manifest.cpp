#include "common/manifest/kernel_manifest.hpp"

#include "common/family/elements.hpp"
#include "common/manifest/launch_manifest.hpp"
#include "common/manifest/source_text.hpp"
#include "common/plan/planner.hpp"
#include "common/plan/tolerance.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

bool may_be_output(const TomlItem& buffer) {
  const std::string& role = buffer.at("role").text();
  return role != "in" && role != "scratch" && role != kMutableRole;
}

class KernelReader {
 public:
  KernelReader(const TomlItem& root, Family& family, FamilySources& sources)
      : root_(&root), family_(&family), sources_(&sources), launches_(root, family, sources) {}

  void read() {
    read_buffers();
    launches_.read_tensor_maps();
    for (const TomlItem& item : nonempty("launch"))
      family_->implementation.launches.push_back(launches_.launch(item));
    read_references();
    check_expected_files();
    for (const TomlItem& item : root_->list_at("ask_caller")) {
      if (item.text() != "verdict" && item.text() != "score")
        item.reject(R"(the caller can be asked for a "verdict" and a "score")");
      Operation& operation = family_->operation;
      (item.text() == "verdict" ? operation.asks_verdict : operation.asks_score) = true;
    }
  }

 private:
  [[nodiscard]] std::vector<TomlItem> nonempty(std::string_view key) const {
    const TomlItem& list = root_->at(key);
    if (list.list().empty()) list.reject(fmt::format("there must be at least one [[{}]]", key));
    return list.list();
  }

  void read_references() {
    Operation& operation = family_->operation;
    if (root_->find("reference") != nullptr) {
      for (const TomlItem& item : nonempty("reference")) {
        operation.references.push_back(item.find("python") != nullptr
                                           ? launches_.python_launch(item, kPython)
                                           : launches_.launch(item));
      }
      operation.checks_against_default =
          std::ranges::equal(root_->at("reference").list(), root_->at("launch").list(), same_call);
      return;
    }
    const auto needs_reference = [](const TomlItem& buffer) {
      return may_be_output(buffer) && buffer.find("expected") == nullptr;
    };
    const auto& buffers = root_->at("buffers").entries();
    if (std::ranges::none_of(buffers, needs_reference)) return;
    if (root_->find("operation") != nullptr)
      root_->at("operation").reject("the operation has no [[reference]]");
    if (const BufferSpec* tuned = tuned_shared_buffer(*family_)) {
      root_->at("buffers")
          .at(tuned->name)
          .reject(fmt::format("{} differs between configs, so they cannot be compared with the "
                              "default config; add a "
                              "[[reference]]",
                              tuned->name));
    }
    operation.references = family_->implementation.launches;
    operation.checks_against_default = true;
  }

  /// Whether two launches give the same code the same arguments, whatever their grids.
  static bool same_call(const TomlItem& a, const TomlItem& b) {
    const auto without_grid = [](TomlItem launch) {
      std::erase_if(launch.children, [](const TomlItem& entry) {
        return entry.name == "grid" || entry.name == "block" || entry.name == "shared_bytes";
      });
      return launch;
    };
    return same_items(without_grid(a), without_grid(b));
  }

  static bool same_items(const TomlItem& a, const TomlItem& b) {
    const auto in_b = [&](const TomlItem& entry) {
      return b.find(entry.name) != nullptr && same_items(entry, b.at(entry.name));
    };
    if (a.kind != b.kind || a.value != b.value || a.children.size() != b.children.size())
      return false;
    return a.kind == TomlItem::Kind::table ? std::ranges::all_of(a.children, in_b)
                                           : std::ranges::equal(a.children, b.children, same_items);
  }

  /// No file can hold the answer for inputs that change with the seed.
  void check_expected_files() const {
    const auto& items = root_->at("buffers").entries();
    const auto given = [](const TomlItem& item) { return item.find("expected") != nullptr; };
    if (std::ranges::none_of(items, given)) return;
    for (const TomlItem& item : items) {
      const std::string& role = item.at("role").text();
      const TomlItem* init = item.find("init");
      if ((role == "in" || role == "inout" || role == kMutableRole) &&
          (init == nullptr ||
           (init->kind == TomlItem::Kind::table && init->find("min") != nullptr)))
        item.reject(fmt::format(
            "{} is random, so no file can hold the expected values; give it an 'init' that is not",
            item.name));
    }
  }

  void read_buffers() {
    const TomlItem& table = root_->at("buffers");
    // An initialising kernel may name any buffer.
    for (const TomlItem& item : table.entries()) family_->buffers.push_back({.name = item.name});
    bool any_output = false;
    for (std::size_t i = 0; i < family_->buffers.size(); ++i) {
      const TomlItem& item = table.entries()[i];
      read_buffer(item, family_->buffers[i]);
      any_output = any_output || may_be_output(item) || item.at("role").text() == kMutableRole;
    }
    if (!any_output)
      table.reject("no buffer has the role out or inout, so there is nothing to check");
  }

  void read_buffer(const TomlItem& item, BufferSpec& spec) {
    item.allow_only({"type", "role", "size", "shape", "strides", "when", "init", "tolerance",
                     "reduction", "accumulate", "scale", "precision", "symbol", "expected"});
    spec.when = item.expression_at(*family_, "when").value_or(spec.when);
    spec.type = read_type(item.at("type"), *family_);
    spec.role = item.at("role").word(*family_, is_role, kRoleNames);
    const TomlItem* shape = item.find("shape");
    if (shape != nullptr && item.find("size") != nullptr)
      shape->reject("give 'size' or 'shape', not both");
    spec.shape = shape == nullptr ? item.at("size").expressions(*family_, 1)
                                  : shape->expressions(*family_, kMaxAxes);
    if (const TomlItem* strides = item.find("strides")) {
      spec.strides = strides->expressions(*family_, kMaxAxes);
      if (spec.strides.size() != spec.shape.size())
        strides->reject("give one stride for each axis");
    }
    if (const TomlItem* init = item.find("init")) read_init(*init, spec);
    if ((spec.init_file || !spec.init_element.empty()) &&
        (!spec.strides.empty() || item.at("role").text() == "scratch"))
      item.at("init").reject("'element' and 'file' do not go with strides or scratch");
    if (const TomlItem* expected = item.find("expected")) {
      if (!spec.strides.empty()) expected->reject("'expected' does not go with strides");
      spec.expected_file = sources_->add_data_files(*expected);
    }
    if (const TomlItem* symbol = item.find("symbol")) {
      spec.symbol = symbol->text();
      const NamedText& main = family_->files.sources.front();
      if (item.at("role").text() != "in") symbol->reject("'symbol' applies only to an input");
      for (const char* key : {"launch", "reference"}) {
        if (std::ranges::any_of(root_->list_at(key), [](const TomlItem& launch) {
              return launch.find("function") != nullptr;
            }))
          symbol->reject("'symbol' does not reach a host function; pass the buffer as an argument");
      }
      const auto code = all_code(family_->files, main, family_->implementation.include_dirs);
      if (!is_identifier(spec.symbol) || (code && !may_define_constant(*code, spec.symbol)))
        symbol->reject(no_such_constant(main.name, spec.symbol));
    }
    for (const std::string_view key :
         {"tolerance", "reduction", "accumulate", "scale", "precision", "expected"}) {
      if (item.find(key) != nullptr && !may_be_output(item))
        item.at(key).reject(fmt::format("'{}' applies only to an output", key));
    }
    spec.tolerance.reduction = item.expression_at(*family_, "reduction");
    spec.tolerance.scale = item.expression_at(*family_, "scale");
    if (const TomlItem* accumulate = item.find("accumulate"))
      spec.tolerance.accumulate = read_type(*accumulate, *family_);
    if (const TomlItem* precision = item.find("precision"))
      spec.tolerance.precision = precision->word(*family_, is_precision, kPrecisionNames);
    if (const TomlItem* tolerance = item.find("tolerance")) {
      tolerance->allow_only({"absolute", "relative"});
      spec.tolerance.absolute = tolerance->expression_at(*family_, "absolute");
      spec.tolerance.relative = tolerance->expression_at(*family_, "relative");
    }
  }

  void read_init(const TomlItem& init, BufferSpec& spec) {
    if (init.kind != TomlItem::Kind::table) {
      spec.init_min = spec.init_max = init.expression(*family_);
    } else if (init.find("entry") != nullptr || init.find("function") != nullptr ||
               init.find(kTriton) != nullptr || init.find(kCallable) != nullptr) {
      spec.init_kernel = launches_.launch(init);
    } else if (const TomlItem* element = init.find("element")) {
      init.allow_only({"element"});
      spec.init_min = spec.init_max = Expression(0);
      spec.init_element = element_formula(element->scalar().str(), element->origin).text();
    } else if (init.find("file") != nullptr || init.find("given") != nullptr) {
      spec.init_min = spec.init_max = Expression(0);
      spec.init_file = sources_->add_data_files(init);
    } else {
      init.allow_only({"min", "max", "entry", "element", "file"});
      spec.init_min = init.at("min").expression(*family_);
      spec.init_max = init.at("max").expression(*family_);
    }
  }

  const TomlItem* root_;
  Family* family_;
  FamilySources* sources_;
  LaunchReader launches_;
};

}  // namespace

void read_kernels(const TomlItem& root, Family& family, FamilySources& sources) {
  KernelReader(root, family, sources).read();
}

}  // namespace ksweep
