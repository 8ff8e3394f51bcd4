#include "orchestrator/space/instances.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"
#include "engine/load_sweep.hpp"
#include "interop/kernel_tuner/t1_file.hpp"
#include "orchestrator/space/instance_subset.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/tools.hpp"

namespace ksweep::cli {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;
using Picker = std::function<Lines(const Lines&)>;

constexpr double kDefaultShare = 0.2;
/// The options that `run` has too.
constexpr auto kSweepOptions = std::to_array<std::string_view>(
    {"set", "problems", "instances", "backend", "arch", "build-timeout"});

/// Empty if no rule was asked for.
Picker picker_of(const Arguments& arguments) {
  const auto every = arguments.value("every");
  const auto subset = arguments.value("subset");
  if (every && subset) fail("give --every or --subset, not both");
  if (every) {
    const std::int64_t step = parse_integer(*every).value_or(0);
    if (step < 1) fail("--every {}: expected a whole number from 1 up", *every);
    return [step](const Lines& lines) {
      Lines picks = orchestrator::every_nth(lines, static_cast<std::size_t>(step));
      if (picks.empty())
        print_warning(
            fmt::format("--every {} picks none of {}", step, pluralize(lines.size(), "line")));
      return picks;
    };
  }
  if (!subset && !arguments.has("tree")) return {};
  const double share = subset ? parse_real(*subset).value_or(0) : kDefaultShare;
  if (std::isnan(share) || share <= 0 || share > 1)
    fail("--subset {}: expected a share above 0 and up to 1, such as 0.2", subset.value_or(""));
  return [share](const Lines& lines) { return orchestrator::covering_subset(lines, share); };
}

std::string text_of(const Lines& lines) { return lines.empty() ? "" : join(lines, "\n") + "\n"; }

/// No file is replaced until all are written.
void replace_files(const std::map<Path, Lines>& files) {
  const auto draft = [](const Path& file) {
    return fmt::format("{}.{}.tmp", fs::weakly_canonical(file).string(), getpid());
  };
  try {
    for (const auto& [file, lines] : files) write_file(draft(file), text_of(lines));
    for (const auto& [file, lines] : files)
      replace_durably(draft(file), fs::weakly_canonical(file));
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const auto& [file, lines] : files) fs::remove(draft(file), ignored);
    throw;
  }
}

Lines read_lines(const Path& file) {
  Lines lines = instance_lines(read_text(file));
  if (lines.empty()) fail("{}: holds no instance", file.string());
  return lines;
}

Lines lines_of(const orchestrator::Instances& instances, const std::string& group,
               const Family& family) {
  Lines lines;
  for (const Point& config : instances.of(group)) lines.push_back(instance_line(family, config));
  if (lines.empty())
    fail("{}: there is no valid config{}{}", family.files.manifest.name,
         group.empty() ? "" : " for ", group.empty() ? instances.exclusions() : group);
  return lines;
}

struct Source {
  Sweep sweep;
  DeviceFacts device;
};

Source load(const Arguments& arguments) {
  std::vector<NamedText> options = arguments.options;
  std::erase_if(options,
                [](const NamedText& o) { return std::ranges::count(kSweepOptions, o.name) == 0; });
  Sweep sweep = load_sweep(arguments.operands.front(), options, RequiredPart::space);
  worker::enable_listing(sweep);
  // A T1 file's space is the same on every device.
  DeviceFacts device =
      sweep.family.is_recorded()
          ? DeviceFacts{}
          : worker::choose_backend(sweep.options.backend, sweep.options.arch, true, sweep.warnings)
                .devices.at(0);
  std::ranges::for_each(sweep.warnings, print_warning);
  return {std::move(sweep), std::move(device)};
}

void write_tree(const Arguments& arguments, const Path& root, const Picker& pick,
                const OutputGuard& guard) {
  OutputGuard::check_folder(root);
  auto [sweep, device] = load(arguments);
  const Family family = sweep.family;
  if (!family.instance_tree) fail("--tree: {} has no [instance_tree]", family.files.manifest.name);
  const InstanceTree& tree = *family.instance_tree;
  for (const auto& [index, domain] : tree.domains) {
    if (!sweep.narrowed[index]) sweep.domains[index] = domain;
  }
  const auto name = [](const Value& value) {
    std::string text = value.str();
    if (text.empty() || text.starts_with('.') || text.find('/') != std::string::npos)
      fail("'{}' cannot be the name of a file or folder", text);
    return text;
  };
  const auto group_of = [&](Scope& scope) {
    return scope.evaluate(tree.folder, name) + "/" + scope.evaluate(tree.file, name);
  };
  const orchestrator::Instances instances(std::move(sweep), device, group_of,
                                          {tree.folder, tree.file});
  std::map<Path, Lines> files;
  for (const Path group : instances.groups()) {
    const auto path = [&](std::string_view set) {
      return root / group.parent_path() / set / (group.filename().string() + ".conf");
    };
    const Lines all = arguments.has("tests-only")
                          ? read_lines(path("profiler"))
                          : files[path("profiler")] = lines_of(instances, group, family);
    files[path("tests")] = pick(all);
    for (const Path& file : {path("profiler"), path("tests")}) {
      if (!files.contains(file)) continue;
      OutputGuard::check_folder(file.parent_path());
      if (fs::exists(file)) guard.check(file, instance_list_kind(all));
    }
  }
  for (const auto& [file, lines] : files) fs::create_directories(file.parent_path());
  replace_files(files);
  for (const auto& [file, lines] : files)
    fmt::print("{}: {}\n", file.string(), pluralize(lines.size(), "instance"));
}

/// Anything but TOML or T1 is a list of lines.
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
    const auto [sweep, device] = load(arguments);
    // What an earlier list looks like is known only once the tool has listed its instances.
    if (output) guard.check(*output, {"", [](std::string_view) { return true; }});
    const orchestrator::Instances all(sweep, device);
    if (arguments.has("count") && !pick) {
      const double count = all.count("");
      fmt::print("{}\n",
                 count < 0x1p53 ? fmt::format("{:.0f}", count) : fmt::format("{:.9g}", count));
      return kExitDone;
    }
    lines = lines_of(all, "", sweep.family);
  }
  if (output) guard.check(*output, instance_list_kind(lines));
  if (pick) lines = pick(lines);
  if (output && is_stream(*output)) {
    guard.write(*output, instance_list_kind(lines), text_of(lines));
  } else if (output) {
    replace_files({{*output, lines}});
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
    options.push_back(option_of(name));
    if (name == "arch") options.back().help = "list for this target, such as gfx90a or sm_90";
  }
  return {"instances",
          "FILE",
          1,
          1,
          "List the valid configs of a family or sweep, or pick from any list of lines.",
          options,
          instances};
}

}  // namespace ksweep::cli
