#include "rank_worker/backends/build_folder.hpp"

#include <fmt/format.h>

#include <csignal>
#include <set>

#include "common/process/child.hpp"
#include "common/support/regex.hpp"

namespace ksweep::worker {
namespace {

/// A folder that holds exactly the files that it was last given.
class Mirror {
 public:
  const Path& hold(std::span<const NamedText> files) {
    if (std::ranges::equal(files, held_)) return folder_.path();
    held_.clear();
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
      std::filesystem::remove_all(entry);
    for (const NamedText& file : files) {
      std::filesystem::create_directories((folder_.path() / file.name).parent_path());
      write_file(folder_.path() / file.name, file.text);
    }
    held_.assign(files.begin(), files.end());
    return folder_.path();
  }

 private:
  TemporaryFolder folder_;
  std::vector<NamedText> held_;
};

/// Whether the compiler's driver was killed, or reports that one of its passes was.
bool was_killed(const CommandResult& result) {
  const auto says = [&](std::string_view text) {
    return result.output.find(text) != std::string::npos;
  };
  return result.ending.signal == SIGKILL || says("Killed signal terminated program") ||
         says("terminated with signal 9") || says("unable to execute command: Killed");
}

/// The files after the colon of the rule that `-MD` writes for Make.
std::vector<Path> prerequisites(std::string_view rule) {
  std::vector<Path> files;
  std::string name;
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      name += rule[++i];
    } else if (pair == "\\\n" || rule[i] == ' ' || rule[i] == '\n') {
      if (!name.empty()) files.emplace_back(std::exchange(name, {}));
      if (pair == "\\\n") {
        ++i;
      } else if (rule[i] == '\n') {
        break;
      }
    } else {
      name += rule[i];
    }
  }
  return files;
}

/// nvcc's rule also has the names that `#line` directives give to files, as if it had opened them.
/// A name stays if an `#include` could have opened a file by it.
std::vector<Path> without_line_names(std::vector<Path> files,
                                     std::span<const std::string> options) {
  static const Regex directive(R"re(^[ \t]*#[ \t]*line[ \t]+\d+[ \t]+"(.*)")re");
  std::set<Path> names;
  for (const Path& file : files) {
    if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) continue;
    const std::string text = read_file(file);
    for (const std::string_view name : directive.find_all(text)) names.emplace(name);
  }
  const std::vector<Path> folders = added_folders(options);
  std::erase_if(files, [&](const Path& file) {
    if (!names.contains(file)) return false;
    const auto holds_it = [&](const Path& folder) {
      const Path within = file.lexically_relative(folder);
      return !within.empty() && *within.begin() != "..";
    };
    std::error_code absent;
    return !std::filesystem::exists(file, absent) ||
           (file.is_relative() && std::ranges::none_of(folders, holds_it));
  });
  return files;
}

}  // namespace

std::vector<std::string> write_sources(const BuildRequest& request,
                                       std::span<const NamedText> stand_ins) {
  static Mirror sources;
  static Mirror system_headers;
  const Path& root = sources.hold(request.files);
  std::vector<std::string> options{"-I" + root.string()};
  for (const std::string& folder : request.folders) {
    if (Path(folder).is_relative()) std::filesystem::create_directories(root / folder);
    options.push_back("-I" + (root / folder).string());
  }
  options.push_back("-I" + system_headers.hold(stand_ins).string());
  return options;
}

std::vector<Header> headers_read(const BuildRequest& request, BuildReads reads) {
  // The worker gives each compiler a temporary folder of its own.
  const std::string temporary = std::filesystem::temp_directory_path().filename();
  std::erase_if(reads.files, [&](const Path& file) {
    return std::count(file.begin(), file.end(), temporary) != 0;
  });
  std::vector<std::string> options = request.options;
  for (const std::string& option : request.options) {
    if (option.starts_with('@')) reads.files.emplace_back(option.substr(1));
  }
  for (const std::string& folder : request.folders) {
    if (Path(folder).is_absolute()) options.push_back("-I" + folder);
  }
  std::string text = request.source;
  for (const NamedText& file : request.files) text += file.text;
  return identify_headers(reads, text, options);
}

bool DriverBuild::run(std::vector<std::string> command) {
  command.insert(command.end(), request_->options.begin(), request_->options.end());
  const CommandResult result = run_command(command);
  // A kill says nothing about the source. Dying the same way makes the pool try again.
  if (was_killed(result)) static_cast<void>(std::raise(SIGKILL));
  log_ = result.ending.signal == 0
             ? result.output
             : fmt::format("the compiler {}\n{}", result.ending.describe(), result.output);
  return result.ending.succeeded();
}

bool DriverBuild::run_on_source(std::vector<std::string> command) {
  command.insert(command.end(), {"-MD", "-MT", "kernel", "-MF", path("kernel.d")});
  if (!run(std::move(command))) return false;
  if (std::filesystem::exists(path("kernel.d"))) return true;
  log_ = "the compiler did not list the headers that it read, as -MD -MF asks";
  return false;
}

Binary DriverBuild::finish(Binary binary) const {
  const Path rule = path("kernel.d");
  const std::vector<Path> listed =
      prerequisites(std::filesystem::exists(rule) ? read_file(rule) : "");
  binary.headers =
      headers_read(*request_, {without_line_names(listed, request_->options), started_});
  return binary;
}

}  // namespace ksweep::worker
