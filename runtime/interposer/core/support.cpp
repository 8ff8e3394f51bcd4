#include "runtime/interposer/core/support.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <mutex>
#include <set>

#include "blas/gemm_problem.hpp"

namespace ksweep::interposer {

std::unique_ptr<blas::Library> open_called(const CalledLibrary& called) {
  Dl_info file{};
  if (dladdr(called.address, &file) == 0) fail("the file of {} cannot be found", called.name);
  return blas::open_library(called.name, file.dli_fname);
}

void say_once(const std::string& message) {
  // Calls may come while the process exits, so these are never destroyed.
  static auto* const mutex = new std::mutex;
  static auto* const said = new std::set<std::string>;
  const std::scoped_lock lock(*mutex);
  if (said->insert(message).second) std::fprintf(stderr, "ksweep: %s\n", message.c_str());
}

std::string problem_line(const blas::Gemm& gemm) {
  std::string line(blas::operation_of(gemm));
  for (const NamedValue& given : blas::problem_of(gemm))
    line += fmt::format(" {}={}", given.name, given.value.str());
  return line;
}

}  // namespace ksweep::interposer
