// Times Library::lookup, with all the parameters of a BLAS call, for 64 problems in turn.
//
//   lookup_time_BACKEND LIBRARY TYPE NN|NT|TN|TT M N K

#include <fmt/format.h>

#include <chrono>
#include <ksweep/runtime.hpp>

namespace {

namespace ks = ksweep::runtime;

constexpr int kProblems = 64;
constexpr int kRounds = 20'000;

template <class Action>
double nanoseconds(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 6) throw ks::Error("usage: lookup_time LIBRARY TYPE NN|NT|TN|TT M N K");
  const ks::Library library(words[0]);
  const bool trans_a = words[2].at(1) == 'T';
  const bool trans_b = words[2].at(0) == 'T';
  const std::int64_t rows = std::stoll(words[4]);
  const std::int64_t n = std::stoll(words[3]);
  const std::int64_t k = std::stoll(words[5]);
  int found = 0;
  const auto round = [&] {
    for (std::int64_t i = 0; i < kProblems; ++i) {
      const std::int64_t m = rows + (16 * i);
      const ks::Kernel kernel = library.lookup("gemm", {{"type", words[1]},
                                                        {"trans_a", trans_a},
                                                        {"trans_b", trans_b},
                                                        {"m", m},
                                                        {"n", n},
                                                        {"k", k},
                                                        {"lda", trans_a ? m : k},
                                                        {"ldb", trans_b ? k : n},
                                                        {"ldc", n},
                                                        {"alpha", 1.0},
                                                        {"beta", 0.0}});
      found += kernel ? 1 : 0;
    }
  };
  const double first = nanoseconds(round);
  const double later = nanoseconds([&] {
    for (int i = 0; i < kRounds; ++i) round();
  });
  fmt::print("look-up: {:.0f} ns once seen, {:.0f} us the first time; {} of {} have a kernel\n",
             later / kProblems / kRounds, first / kProblems / 1e3, found / (kRounds + 1),
             kProblems);
  return 0;
} catch (const std::exception& error) {
  std::fputs((std::string(error.what()) + "\n").c_str(), stderr);
  return 2;
}
