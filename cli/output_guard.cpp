#include "cli/output_guard.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/support/error.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

/// The path that a write would go to. Unlike `weakly_canonical`, this follows a dangling link.
Path target_of(const Path& file) {
  Path target = fs::absolute(file);
  for (int links = 0; links < kMaxLinks && fs::is_symlink(target); ++links)
    target = target.parent_path() / fs::read_symlink(target);
  target = fs::weakly_canonical(target);
  return target.has_filename() ? target : target.parent_path();
}

void refuse_journals(const Path& output) {
  for (Path place = target_of(output); place.has_relative_path(); place = place.parent_path()) {
    if (is_journal_folder(place))
      fail("{}: is where a result file keeps its journals; choose another name", output.string());
  }
}

void refuse_result_file(const Path& output) {
  if (fs::is_regular_file(output) && result_file_kind().matches(head_of(output)))
    fail("{}: is a result file; choose another name", output.string());
  // A job that was killed early has left only its journals.
  if (!is_stream(output) && fs::is_directory(journal_folder(target_of(output))))
    fail("{}: is the result file of the journals beside it; choose another name", output.string());
}

}  // namespace

bool is_stream(const Path& file) {
  const std::string name = fs::absolute(file).lexically_normal();
  return fs::is_fifo(file) || fs::is_character_file(file) || name == "/dev/stdout" ||
         name == "/dev/stderr" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/");
}

void replace_files(const std::map<Path, std::string>& files) {
  const auto draft = [](const Path& file) {
    return fmt::format("{}.{}.tmp", fs::weakly_canonical(file).string(), getpid());
  };
  try {
    for (const auto& [file, text] : files) write_file(draft(file), text);
    for (const auto& [file, text] : files) replace_durably(draft(file), fs::weakly_canonical(file));
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const auto& [file, text] : files) fs::remove(draft(file), ignored);
    throw;
  }
}

void OutputGuard::refuse_input(const Path& file) const {
  if (!fs::is_regular_file(file) || !inputs_.holds(file)) return;
  fail("{}: is {} that this command reads; choose another name", file.string(),
       result_file_kind().matches(head_of(file)) ? "the result file" : "an input");
}

void OutputGuard::check(const Path& file, const FileKind& kind) const {
  if (file.empty()) fail("the name of an output is empty");
  if (!result_file_.empty() && !is_stream(file) &&
      (target_of(file) == result_file_ || target_of(file) == journal_folder(result_file_)))
    fail("{}: is the result file; choose another name", file.string());
  refuse_input(file);
  refuse_result_file(file);
  if (is_stream(file)) {
    // Opening a named pipe would wait for its reader, and closing it would end that reader.
    if (access(file.c_str(), W_OK) != 0) fail_errno(file.string() + ": cannot write");
    return;
  }
  refuse_journals(file);
  if (!fs::exists(file)) {
    open_file(file, O_WRONLY | O_CREAT);
    fs::remove(target_of(file));
    return;
  }
  if (!fs::is_regular_file(file)) fail("{}: cannot write: it is not a file", file.string());
  if (!fs::is_empty(file) && !kind.matches(head_of(file)))
    fail("{}: exists, and is not {}; remove it, or choose another name", file.string(), kind.name);
  open_file(file, O_WRONLY | O_CREAT);
}

void OutputGuard::check_folder(const Path& folder) {
  if (folder.empty()) fail("the name of an output is empty");
  refuse_journals(folder);
  Path existing = target_of(folder);
  for (;; existing = existing.parent_path()) {
    refuse_result_file(existing);
    if (fs::exists(existing)) break;
  }
  if (!fs::is_directory(existing))
    fail("{}: cannot write: {} is not a folder", folder.string(), existing.string());
}

void OutputGuard::check_result_file(const Path& file) {
  // `ResultStore` refuses a file that holds anything but results.
  refuse_input(file);
  refuse_journals(file);
  result_file_ = target_of(file);
}

void OutputGuard::write(const Path& file, const FileKind& kind, std::string_view bytes) const {
  check(file, kind);
  if (!is_stream(file)) {
    write_file(file, bytes);
  } else if (std::error_code other;
             file == "/dev/stdout" || fs::equivalent(file, "/dev/stdout", other)) {
    fmt::print("{}", bytes);
  } else {
    write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND), bytes, file);
  }
}

}  // namespace ksweep::cli
