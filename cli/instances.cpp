#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/sweep/instance_list.hpp"
#include "engine/list_instances.hpp"
#include "interop/import.hpp"
#include "orchestrator/space/instances.hpp"

namespace ksweep::cli {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;
using Picker = std::function<Lines(const Lines&)>;

constexpr double kDefaultShare = 0.2;
/// The options that `run` has too.
constexpr auto kSweepOptions = std::to_array<std::string_view>(
    {"set", "problems", "instances", "backend", "arch", "build-timeout"});

/// The rule that picks a test set from a list. It is empty if none was asked for.
Picker picker_of(const Arguments& arguments) {
  const auto subset = arguments.value("subset");
  if (arguments.has("every") && subset) fail("give --every or --subset, not both");
  if (const std::size_t step = arguments.count("every", 0, 1); step > 0) {
    return [step](const Lines& lines) {
      if (lines.size() < step)
        print_warning(
            fmt::format("--every {} picks none of {}", step, pluralize(lines.size(), "line")));
      return orchestrator::every_nth(lines, step);
    };
  }
  if (!subset && !arguments.has("tree")) return {};
  const double share = subset ? parse_real(*subset).value_or(0) : kDefaultShare;
  if (std::isnan(share) || share <= 0 || share > 1)
    fail("--subset {}: expected a share above 0 and up to 1, such as 0.2", subset.value_or(""));
  return [share](const Lines& lines) { return orchestrator::covering_subset(lines, share); };
}

std::string text_of(const Lines& lines) { return lines.empty() ? "" : join(lines, "\n") + "\n"; }

Lines read_lines(const Path& file) {
  Lines lines = instance_lines(read_text(file));
  if (lines.empty()) fail("{}: holds no instance", file.string());
  return lines;
}

engine::InstanceLister lister_of(const Arguments& arguments) {
  return {arguments.operands.front(), arguments.only({kSweepOptions.begin(), kSweepOptions.end()}),
          print_warning};
}

void write_tree(const Arguments& arguments, const Path& root, const Picker& pick,
                const OutputGuard& guard) {
  OutputGuard::check_folder(root);
  engine::InstanceLister lister = lister_of(arguments);
  const bool tests_only = arguments.has("tests-only");
  std::map<Path, std::string> files;
  for (const Path group : lister.group_by_tree()) {
    const auto path = [&](std::string_view set) {
      return root / group.parent_path() / set / (group.filename().string() + ".conf");
    };
    const Lines all = tests_only ? read_lines(path("profiler")) : lister.lines(group);
    const auto add = [&](const Path& file, const Lines& lines) {
      OutputGuard::check_folder(file.parent_path());
      if (fs::exists(file)) guard.check(file, instance_list_kind(all));
      files[file] = text_of(lines);
    };
    if (!tests_only) add(path("profiler"), all);
    add(path("tests"), pick(all));
  }
  for (const auto& [file, text] : files) fs::create_directories(file.parent_path());
  replace_files(files);
  for (const auto& [file, text] : files) {
    const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
    fmt::print("{}: {}\n", file.string(), pluralize(lines, "instance"));
  }
}

/// Whether the operand is a plain list of lines, which is anything but a TOML or T1 file.
bool is_list(const Arguments& arguments) {
  const Path file = find_family(arguments.operands.front(), {});
  if (lower(file.extension().string()) == ".toml" || interop::is_t1_file(file)) return false;
  for (const NamedText& option : arguments.options) {
    if (option.name == "tree" || std::ranges::count(kSweepOptions, option.name) != 0)
      fail("--{} needs a family, and {} is a list of lines", option.name, arguments.operands[0]);
  }
  return true;
}

int instances(const Arguments& arguments) {
  const Picker pick = picker_of(arguments);
  const OutputGuard guard;
  const bool list = is_list(arguments);
  const auto output = arguments.value("output");
  if (arguments.has("count") && output) fail("give --count or -o, not both");
  if (const auto root = arguments.value("tree")) {
    if (arguments.has("count") || output) fail("--tree does not go with --count or -o");
    write_tree(arguments, *root, pick, guard);
    return kExitDone;
  }
  if (arguments.has("tests-only")) fail("--tests-only needs --tree DIR");
  Lines lines;
  if (list) {
    lines = read_lines(arguments.operands.front());
  } else {
    engine::InstanceLister lister = lister_of(arguments);
    // Check all but the kind now. An earlier list can be recognised only by the tool's own list.
    if (output) guard.check(*output, {"", [](std::string_view) { return true; }});
    if (arguments.has("count") && !pick) {
      const double count = lister.count();
      fmt::print("{}\n",
                 count < 0x1p53 ? fmt::format("{:.0f}", count) : fmt::format("{:.9g}", count));
      return kExitDone;
    }
    lines = lister.lines();
  }
  if (output) guard.check(*output, instance_list_kind(lines));
  if (pick) lines = pick(lines);
  if (output && is_stream(*output)) {
    guard.write(*output, instance_list_kind(lines), text_of(lines));
  } else if (output) {
    replace_files({{*output, text_of(lines)}});
  } else {
    fmt::print("{}", arguments.has("count") ? fmt::format("{}\n", lines.size()) : text_of(lines));
  }
  return kExitDone;
}

}  // namespace

Command instances_command() {
  std::vector<Option> options{
      {"count", "", "print only their number"},
      {"subset", "SHARE", "pick a test set that covers every parameter value, such as 0.2"},
      {"every", "N", "pick lines N, 2N and so on"},
      {"output,o", "FILE", "write this file, unless the listing fails"},
      {"tree", "DIR", "write all lists and their test sets (default: --subset 0.2) under DIR"},
      {"tests-only", "", "with --tree: pick the test sets anew from the lists that are there"}};
  for (const std::string_view name : kSweepOptions) {
    options.push_back(run_option(name));
    if (name == "arch") options.back().help = "list for this target, such as gfx90a or sm_90";
  }
  return {"instances", "FILE",
          "List the valid configs of a family or sweep, or pick from any list of lines.", options,
          instances};
}

}  // namespace ksweep::cli
