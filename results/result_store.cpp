#include "results/result_store.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/manifest/data_files.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/regex.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/journal/journal.hpp"
#include "results/outdated.hpp"

namespace ksweep {
namespace {

namespace fs = std::filesystem;

std::string prefix_of(std::int64_t run) { return fmt::format("run{:06}-", run); }

/// Sorted by run, with each run's description before its ranks' journals.
std::vector<Path> journals_in(const Path& folder) {
  static const Regex journal_name(R"(^run\d+-(begin|rank\d+)\.log$)");
  std::vector<Path> paths;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (journal_name.find(name)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

void add_run(Results& results, RunInfo run, const Path& folder) {
  const auto index = static_cast<std::size_t>(run.index);
  if (index == results.runs().size()) {
    DataFiles known;
    for (const RunInfo& earlier : results.runs()) {
      for (const FamilyInfo& family : earlier.families)
        known.insert(family.files.data.begin(), family.files.data.end());
    }
    for (FamilyInfo& family : run.families)
      restore_data(family.files, known, [&](const auto& id) { return read_file(folder / id); });
    results.add(std::move(run));
    mark_outdated(results);
  } else if (index > results.runs().size() || results.runs()[index].started != run.started) {
    fail(
        "{}: these journals belong to a result file that was removed or replaced; bring it back, "
        "make a new one with ksweep rebuild, or remove the folder",
        folder.string());
  }
}

/// The runs are renumbered so that run `first` becomes run 0.
void read_journals(const Path& folder, Results& results, std::int64_t first = 0) {
  for (const Path& journal : journals_in(folder)) {
    read_journal(journal, [&](JournalEntry entry) {
      std::visit(Overloaded{[&](RunInfo& run) {
                              run.index -= first;
                              add_run(results, std::move(run), folder);
                            },
                            [&](auto& result) {
                              result.run -= first;
                              results.add(result);
                            }},
                 entry);
    });
  }
}

Results read_published(const Path& file) {
  const bool published = fs::exists(file) && !(fs::is_regular_file(file) && fs::is_empty(file));
  return published ? read_result_file(file) : Results();
}

Results load_results(const Path& file, const Path& folder) {
  Results results;
  try {
    results = read_published(file);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    if (journals_in(folder).empty()) throw;
    fail("{}; ksweep rebuild makes a new one from its journals", error.what());
  }
  read_journals(folder, results);
  return results;
}

Path writable(const Path& file) {
  if (fs::exists(file) && !fs::is_regular_file(file))
    fail("{}: cannot write: not a regular file", file.string());
  if (fs::exists(file) && access(file.c_str(), W_OK) != 0)
    fail_errno(file.string() + ": cannot write");
  return fs::weakly_canonical(fs::absolute(file));
}

}  // namespace

Path journal_folder(const Path& file) {
  return fs::weakly_canonical(fs::absolute(file)).string() + ".journal";
}

bool is_journal_folder(const Path& path) {
  return path.extension() == ".journal" &&
         (fs::is_regular_file(Path(path).replace_extension()) || fs::exists(path / "lock") ||
          !journals_in(path).empty());
}

ResultStore::ResultStore(const Path& file)
    : file_(writable(file)), folder_(journal_folder(file)), lock_(folder_ / "lock", file) {}

Results ResultStore::load() const { return load_results(file_, folder_); }

Results ResultStore::recover(std::vector<std::string>& notes) const {
  Results results;
  std::string damage;
  try {
    results = read_published(file_);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error& error) {
    damage = error.what();
  }
  std::int64_t first = 0;
  if (results.runs().empty()) {
    read_journal(journals_in(folder_).at(0), [&](const JournalEntry& entry) {
      if (const auto* run = std::get_if<RunInfo>(&entry)) first = run->index;
    });
  }
  read_journals(folder_, results, first);
  if (results.runs().empty()) fail("{}: the journals hold no run", folder_.string());
  if (!damage.empty()) {
    Path aside = file_.string() + ".damaged";
    while (fs::exists(aside)) aside += "~";
    fs::rename(file_, aside);
    notes.push_back(fmt::format("{}; it is kept as {}", damage, aside.string()));
  }
  if (first > 0) {
    notes.push_back(fmt::format("the trials of the first {} were only in the old file",
                                pluralize(static_cast<std::uint64_t>(first), "run")));
  }
  return results;
}

bool ResultStore::has_journals() const { return !journals_in(folder_).empty(); }

void ResultStore::merge_journals(Results& results) const { read_journals(folder_, results); }

void ResultStore::begin(const RunInfo& run) const {
  for (const FamilyInfo& family : run.families) save_data(family.files.data, folder_);
  JournalWriter writer(folder_ / (prefix_of(run.index) + "begin.log"));
  writer.append(run);
  writer.sync(0);
}

Path ResultStore::journal(std::int64_t run, std::size_t rank) const {
  return folder_ / fmt::format("{}rank{}.log", prefix_of(run), rank);
}

void ResultStore::cancel(std::int64_t run) const {
  lock_.confirm();
  // The run's start goes last, so that a kill leaves no entry without it.
  std::vector<Path> journals = journals_in(folder_);
  std::ranges::reverse(journals);
  for (const Path& journal : journals) {
    if (journal.filename().string().starts_with(prefix_of(run))) fs::remove(journal);
  }
  if (!has_journals()) remove_journals();
}

void ResultStore::publish(const Results& results) const {
  lock_.confirm();
  const Path next = folder_ / "next.h5";
  try {
    write_result_file(results, next, file_);
    if (fs::exists(file_)) fs::permissions(next, fs::status(file_).permissions());
    lock_.confirm();
    replace_durably(next, file_);
  } catch (const Error&) {
    fs::remove(next);
    throw;
  }
}

void ResultStore::remove_journals() const {
  lock_.confirm();
  for (const Path& journal : journals_in(folder_)) fs::remove(journal);
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (is_data_id(entry.path().filename().string())) fs::remove(entry);
  }
}

Results read_results(const Path& file) {
  try {
    Results results = load_results(file, journal_folder(file));
    if (!results.runs().empty()) return results;
  } catch (const Error&) {
    // A job that has just finished takes its journals away; the file then has everything.
    if (!journals_in(journal_folder(file)).empty()) throw;
    if (file.extension() == ".json" && fs::exists(file))
      fail("{}: is no result file; ksweep import makes one from JSON", file.string());
  }
  return read_result_file(file);
}

}  // namespace ksweep
