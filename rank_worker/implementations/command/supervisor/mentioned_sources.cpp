// Which scripts and sources a command reaches without giving their paths: a Python module, a
// Makefile, and what those mention in turn.

#include <unistd.h>

#include <system_error>

#include "common/support/regex.hpp"
#include "rank_worker/implementations/command/supervisor/tools.hpp"

namespace ksweep::worker {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostSearchedBytes = std::uintmax_t{1} << 20U;

bool is_source(const Path& file) {
  static const Regex source(
      R"(/((GNUm|M|m)akefile|CMakeLists\.txt)\z|\.(py|pyx|sh|bash|zsh|pl|pm|rb|lua|jl|js|mk|cmake|)"
      R"(c|cc|cpp|cxx|cu|hip|cl|f90|rs|go|mlir|h|hh|hpp|hxx|cuh|inc|inl)\z)");
  return source.find(file.native()).has_value();
}

/// Whether it is a build tree, a Python environment, or the output of `replay --write-source`.
bool is_generated(const Path& folder) {
  std::error_code absent;
  return fs::exists(folder / "CMakeCache.txt", absent) ||
         fs::exists(folder / "pyvenv.cfg", absent) ||
         fs::exists(folder / "ksweep-trial.sh", absent);
}

class Search {
 public:
  void add_words(std::string_view text) {
    static const Regex word(R"(\*\.\w+|\w[\w-]*)");
    for (const std::string_view found : word.find_all(text)) words_.emplace(found);
    if (words_.contains("make") || words_.contains("gmake"))
      words_.insert({"Makefile", "makefile", "GNUmakefile"});
    if (words_.contains("cmake")) words_.insert("CMakeLists");
  }

  void add_folder(const Path& name) {
    std::error_code absent;
    const Path folder = fs::canonical(name, absent);
    if (absent || folder == folder.root_path() || !listed_.insert(folder).second) return;
    for (const auto& entry : fs::directory_iterator(name, absent))
      waiting_.insert(entry.path().lexically_normal());
  }

  void add_source(const Path& file) {
    std::error_code absent;
    if (sources_.insert(file).second && fs::file_size(file, absent) <= kMostSearchedBytes &&
        access(file.c_str(), R_OK) == 0)
      add_words(read_file(file));
  }

  std::set<Path> finish() {
    for (bool grew = true; grew;) {
      grew = false;
      for (const Path& path : std::exchange(waiting_, {})) {
        if (is_mentioned(path)) {
          take(path);
          grew = true;
        } else {
          waiting_.insert(path);
        }
      }
    }
    return std::move(sources_);
  }

 private:
  [[nodiscard]] bool is_mentioned(const Path& path) const {
    const std::string name = path.filename().string();
    return words_.contains(name.substr(0, name.find('.'))) ||
           words_.contains("*" + path.extension().string());
  }

  void take(const Path& path) {
    std::error_code absent;
    if (fs::is_directory(path, absent)) {
      if (!is_generated(path)) add_folder(path);
    } else if (is_source(path) && fs::is_regular_file(path, absent)) {
      add_source(path);
    }
  }

  std::set<std::string> words_{"__init__", "__main__"};
  std::set<Path> listed_, waiting_, sources_;
};

}  // namespace

std::set<Path> mentioned_sources(const std::set<std::string>& texts, const std::set<Path>& files,
                                 const std::set<Path>& folders) {
  Search search;
  for (const std::string& text : texts) search.add_words(text);
  for (const Path& folder : folders) search.add_folder(folder);
  for (const Path& file : files) {
    if (!is_source(file)) continue;
    search.add_source(file);
    search.add_folder(file.parent_path());
  }
  return search.finish();
}

}  // namespace ksweep::worker
