#include <cstdlib>

#include "interop/problems/problem_list.hpp"
#include "interop/problems/problem_reader.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace ksweep {
namespace {

std::string read_in_pieces(std::string_view text, std::size_t size) {
  interop::CallCounter counter;
  interop::ProblemReader reader("input", counter);
  for (std::size_t at = 0; at < text.size(); at += size) reader.feed(text.substr(at, size));
  reader.end(true);
  std::string all;
  for (std::size_t i = 0; i < counter.size(); ++i) all += interop::native_line(counter.problem(i));
  for (const interop::SkippedLines& lines : counter.skipped()) all += lines.describe();
  return all;
}

}  // namespace

/// Logs, lists and tables have one reader. Where its pieces end must not matter.
void try_input(const std::string& text) {
  const std::string whole = read_in_pieces(text, text.size());
  if (read_in_pieces(text, 1 + text.size() % 7) != whole) std::abort();
}

}  // namespace ksweep
