#include "rank_worker/implementations/command/supervisor/tools.hpp"

#include <glob.h>

#include "common/family/domain_values.hpp"
#include "common/family/scope.hpp"
#include "common/support/regex.hpp"

namespace ksweep::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostPoints = 1024;
/// Stands for a part of a word that depends on a parameter.
constexpr std::string_view kAnything = "?*";

/// The texts that one template can give, over the values of its parameters.
class Spellings {
 public:
  Spellings(const Template& text, const Family& family, const DeviceFacts& device)
      : text_(&text), family_(&family), scope_(family, device) {
    std::set<std::size_t> needed;
    const auto need = [&](const std::vector<Expression>& expressions) {
      for (const Expression& expression : expressions) {
        for (const std::size_t i : family.parameters_of(expression)) needed.insert(i);
      }
    };
    need(text.expressions());
    for (std::size_t i = family.parameters.size(); i-- > 0;) {
      if (needed.contains(i)) need(expressions_of(family.parameters[i].domain));
    }
    parameters_.assign(needed.begin(), needed.end());
    visit(0);
    if (!parameters_.empty()) add_pattern();
  }

  [[nodiscard]] const std::set<std::string>& all() const { return all_; }

 private:
  void visit(std::size_t depth) try {
    if (depth == parameters_.size()) {
      ++points_;
      add(*text_);
      return;
    }
    const Parameter& parameter = family_->parameters[parameters_[depth]];
    const DomainValues choices(parameter, parameter.domain, scope_);
    for (std::uint64_t i = 0; i < choices.size() && points_ < kMostPoints; ++i) {
      scope_.set(parameters_[depth], choices.at(i));
      visit(depth + 1);
    }
    if (choices.size() == 0) ++points_;
  } catch (const Error&) {
    ++points_;  // A constraint may exclude this point. If none does, its trial reports the error.
  }

  /// A sweep may give the parameters other values than the manifest does.
  void add_pattern() try {
    Template pattern = *text_;
    for (auto& part : pattern.parts) {
      const auto* expression = std::get_if<Expression>(&part);
      if (expression != nullptr && !family_->parameters_of(*expression).empty())
        part = std::string(kAnything);
    }
    add(pattern);
  } catch (const Error&) {
    ++points_;
  }

  void add(const Template& text) {
    for (const Word& word : text.words(scope_, {})) all_.insert(word.expanded(""));
  }

  const Template* text_;
  const Family* family_;
  Scope scope_;
  std::vector<std::size_t> parameters_;
  std::size_t points_ = 0;
  std::set<std::string> all_;
};

/// Expands `$NAME` and `${NAME}` as a shell would.
std::string with_shell_variables(const std::string& text) {
  static const Regex variable(R"(\$\{?([A-Za-z_]\w*)\}?)");
  std::string result;
  std::size_t done = 0;
  while (const auto found = variable.find(text, done)) {
    const auto start = static_cast<std::size_t>(found->whole.data() - text.data());
    const std::string name(found->value);
    // A step has its own scratch folder in these two.
    const std::string value = name == "PWD" || name == "TMPDIR" ? "" : environment(name.c_str());
    result.append(text, done, start - done).append(value.empty() ? "." : value);
    done = start + found->whole.size();
  }
  return result.append(text, done);
}

/// Leaves out files that change by themselves, such as devices and a result file that is in use.
bool can_be_input(const Path& file) {
  static const Regex live(R"(\A/(dev|proc|sys)/|\.journal/|/__pycache__/|/\.git/)");
  std::error_code absent;
  return fs::is_regular_file(file, absent) && !live.find(file.native()) &&
         !fs::is_directory(file.native() + ".journal", absent);
}

/// Sorts the words of a command, in their order, into files and folders.
class FileFinder {
 public:
  explicit FileFinder(Path home) : home_(std::move(home)) {}

  /// Takes all the texts that one argument can be.
  void take_argument(const std::set<std::string>& texts) {
    const std::string before = last_;
    for (const std::string& text : texts) {
      last_ = before;
      take_text(with_shell_variables(text));
    }
  }

  void add_file(const Path& file) {
    if (can_be_input(file)) found_[file.lexically_normal()].insert(file.lexically_normal());
  }

  /// A step runs in its scratch folder, so a relative name counts only in a folder that it names,
  /// or as a program in the PATH.
  NamedFiles finish() {
    for (const std::string& name : relative_) {
      for (const Path& folder : folders_) add_file(folder / name);
      if (name.find('/') == std::string::npos) add_file(find_program(name, {}).value_or(""));
    }
    std::set<Path> files;
    for (const auto& [path, members] : found_) {
      if (path.has_filename()) files.insert(path);
    }
    std::set<std::string> texts = relative_;
    for (const Path& file : files) texts.insert(file.filename().string());
    for (const Path& source : mentioned_sources(texts, files, folders_)) {
      const auto holds_it = [&](const auto& named) { return named.second.contains(source); };
      if (std::ranges::none_of(found_, holds_it)) add_file(source);
    }
    return std::move(found_);
  }

 private:
  void take_text(const std::string& text) {
    // A path may hold the characters that otherwise separate words.
    if (const std::size_t slash = text.find('/'); slash != std::string::npos) {
      std::error_code absent;
      if (fs::exists(text.substr(slash), absent)) {
        const std::size_t start = text.find_last_of(" \t\n<>|&;(,:", slash) + 1;
        take_words(text.substr(0, start));
        take_word(text.substr(start));
        return;
      }
    }
    take_words(text);
  }

  void take_words(const std::string& text) {
    static const Regex word(R"re((?:"[^"]*"|'[^']*'|[^\s"'`<>|&;(),:=])+|>+)re");
    for (const std::string_view found : word.find_all(text)) {
      std::string unquoted(found);
      std::erase_if(unquoted, [](char c) { return c == '"' || c == '\''; });
      // Quotes may enclose a path with spaces, or a whole command.
      if (unquoted == found) {
        take_word(unquoted);
      } else {
        take_text(unquoted);
      }
    }
  }

  void take_word(const std::string& word) {
    static const Regex option(R"(\A(-[\w-]*=?|\w+=|@)/)");
    static const Regex output(
        R"((?i)\A(>+|tee|touch|mkdir|rm|-o|(-*(out|output|log)|.*(cache|te?mp|dump))[-_]?(file|dir|path)?)=?\z)");
    const auto prefix = option.find(word);
    const std::string name = word.substr(prefix ? prefix->value.size() : 0);
    const std::string before = prefix ? std::string(prefix->value) : last_;
    const bool writes = output.find(before).has_value();
    // In `tee -a FILE` and `mkdir -p FOLDER`, the option does not hide the program.
    if (!writes || prefix || before.starts_with('-') || !word.starts_with('-')) last_ = word;
    if (writes) return;
    std::error_code absent;
    if (!name.starts_with('/')) {
      relative_.insert(name);
    } else if (fs::is_directory(name, absent)) {
      add_folder(name, before);
    } else {
      add_matches(name);
    }
  }

  void add_matches(const std::string& pattern) {
    add_file(pattern);
    // A name that is nothing but a parameter could be any file, even a report.
    if (pattern.find('*') == std::string::npos || pattern.ends_with("/" + std::string(kAnything)))
      return;
    glob_t matches{};
    if (glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
      for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) add_file(match);
    }
    globfree(&matches);
  }

  /// Folders such as /tmp, or the manifest's own, hold much that has nothing to do with a step.
  void add_folder(const std::string& name, const std::string& option) {
    static const Regex header(R"(\.(h|hh|hpp|hxx|cuh|inc|inl)\z)");
    folders_.insert(name);
    const Path folder = (Path(name) / "").lexically_normal();
    const bool includes = option == "-I" || option == "-isystem" || option == "-iquote";
    const std::string home = (home_ / "").string();
    if (!includes && (!name.starts_with(home) || home.starts_with(folder.native()))) return;
    for (const auto& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if ((!includes || header.find(entry.path().native())) && can_be_input(entry.path()))
        found_[folder].insert(entry.path());
    }
  }

  Path home_;
  std::string last_;
  NamedFiles found_;
  std::set<Path> folders_;
  std::set<std::string> relative_;
};

}  // namespace

bool is_in_scratch(const Path& program, const Family& family) {
  if (program.is_absolute() || !program.has_parent_path()) return false;
  const auto is_it = [&](const Path& file) { return file.filename() == program.filename(); };
  return (family.implementation.commands &&
          std::ranges::any_of(family.implementation.commands->build.outputs, is_it)) ||
         std::ranges::any_of(family.files.sources, is_it, &NamedText::name);
}

NamedFiles named_files(const StepSpec& step, const Path& home, const Family& family,
                       const DeviceFacts& device) {
  FileFinder finder(home);
  for (const Template* text : step.templates())
    finder.take_argument(Spellings(*text, family, device).all());
  const Spellings programs(step.arguments.front(), family, device);
  for (const std::string& name : programs.all()) {
    if (!is_in_scratch(name, family)) finder.add_file(find_program(name, home).value_or(""));
  }
  return finder.finish();
}

}  // namespace ksweep::worker
