#include "common/store/output.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/journal/journal.hpp"
#include "common/store/result_file.hpp"
#include "common/support/error.hpp"
#include "common/support/overloaded.hpp"

namespace ksweep {
namespace {

namespace fs = std::filesystem;

Path folder_of(const Path& file) {
  return fs::weakly_canonical(fs::absolute(file)).string() + ".journal";
}

std::string prefix_of(std::int64_t run) { return fmt::format("run{:06}-", run); }

/// By run, and each run's start before its workers.
std::vector<Path> journals_in(const Path& folder) {
  std::vector<Path> paths;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".log") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

void add_run(Results& results, RunInfo run, const Path& folder) {
  const auto index = static_cast<std::size_t>(run.index);
  if (index == results.runs().size()) {
    results.add(std::move(run));
  } else if (index > results.runs().size() || results.runs()[index].started != run.started) {
    fail(
        "{}: these journals belong to a result file that was removed or replaced; bring it back, "
        "or remove the folder",
        folder.string());
  }
}

Results load_results(const Path& file, const Path& folder) {
  const bool published = fs::exists(file) && !(fs::is_regular_file(file) && fs::is_empty(file));
  Results results = published ? read_result_file(file) : Results();
  for (const Path& journal : journals_in(folder)) {
    read_journal(journal, [&](JournalEntry entry) {
      std::visit(Overloaded{[&](RunInfo& run) { add_run(results, std::move(run), folder); },
                            [&](const auto& result) { results.add(result); }},
                 entry);
    });
  }
  return results;
}

}  // namespace

Output::Output(const Path& file)
    : file_(fs::weakly_canonical(fs::absolute(file))), folder_(folder_of(file)) {
  if (fs::exists(file_) && !fs::is_regular_file(file_))
    fail("{}: cannot write: not a regular file", file.string());
  if ((fs::exists(file_) && access(file_.c_str(), W_OK) != 0) ||
      (mkdir(folder_.c_str(), 0777) != 0 && errno != EEXIST)) {
    fail_errno(file.string() + ": cannot write");
  }
  lock_ = open_file(folder_ / "lock", O_RDWR | O_CREAT);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("{}: another ksweep is writing it", file.string());
  }
}

Output::~Output() {
  std::error_code still_in_use;
  fs::remove(folder_ / "lock", still_in_use);
  lock_ = Descriptor();
  fs::remove(folder_, still_in_use);
}

Results Output::load() const { return load_results(file_, folder_); }

void Output::begin(const RunInfo& run) const {
  JournalWriter writer(folder_ / (prefix_of(run.index) + "begin.log"));
  writer.append(run);
  writer.sync(0);
}

Path Output::journal(std::int64_t run, std::size_t rank) const {
  return folder_ / fmt::format("{}rank{}.log", prefix_of(run), rank);
}

void Output::cancel(std::int64_t run) const {
  for (const Path& journal : journals_in(folder_)) {
    if (journal.filename().string().starts_with(prefix_of(run))) fs::remove(journal);
  }
}

void Output::publish(const Results& results) const {
  const Path next = folder_ / "next.h5";
  try {
    write_result_file(results, next, file_);
    if (fs::exists(file_)) fs::permissions(next, fs::status(file_).permissions());
    replace_durably(next, file_);
  } catch (const Error&) {
    fs::remove(next);
    throw;
  }
}

void Output::remove_journals() const {
  for (const Path& journal : journals_in(folder_)) fs::remove(journal);
}

Results read_results(const Path& file) {
  try {
    Results results = load_results(file, folder_of(file));
    if (!results.runs().empty()) return results;
  } catch (const Error&) {
    // A job that has just finished takes its journals away; the file then has everything.
    if (!journals_in(folder_of(file)).empty()) throw;
  }
  return read_result_file(file);
}

}  // namespace ksweep
