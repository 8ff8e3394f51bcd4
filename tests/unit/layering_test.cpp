// Reads the source tree, and checks that includes run one way.

#include <algorithm>
#include <map>

#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::layering_test {
namespace {

struct Include {
  std::string file;
  std::string header;
};

/// The folders that each one may include, besides itself.
const std::map<std::string, Texts> kAllowed{
    {"cli/",
     {"engine/", "orchestrator/", "rank_worker/", "interop/", "kernel_library/", "analysis/",
      "results/", "blas/", "common/"}},
    {"engine/",
     {"orchestrator/", "rank_worker/", "interop/", "kernel_library/", "analysis/", "results/",
      "runtime/interposer/call.hpp", "blas/", "common/"}},
    {"orchestrator/", {"results/", "common/"}},
    {"rank_worker/", {"results/journal/", "blas/", "common/"}},
    {"interop/", {"analysis/", "results/", "blas/", "common/"}},
    {"runtime/", {"kernel_library/", "blas/", "common/"}},
    {"kernel_library/", {"analysis/", "results/", "common/"}},
    {"analysis/", {"results/", "blas/", "common/"}},
    {"results/", {"common/"}},
    {"blas/", {"common/"}},
    {"common/", {}},
};

bool starts_with_any(const std::string& text, const Texts& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](const auto& prefix) { return text.starts_with(prefix); });
}

/// The text of each file, by its path from the root of the source tree.
std::map<std::string, std::string> files_under(const std::string& folder) {
  const Path root = KSWEEP_SOURCE_DIR;
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root / folder)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(root)] = read_file(entry.path());
  }
  return files;
}

std::vector<Include> includes_under(const std::string& folder) {
  std::vector<Include> found;
  for (const auto& [file, text] : files_under(folder)) {
    for (const std::string_view line : split(text, '\n')) {
      const auto parts = words(line);
      if (parts.size() < 2 || parts[0] != "#include") continue;
      found.push_back({file, std::string(parts[1].substr(1, parts[1].size() - 2))});
    }
  }
  return found;
}

void expect_only_under(const std::string& home, const Texts& headers) {
  int uses = 0;
  for (const auto& layer : kAllowed) {
    for (const auto& [file, header] : includes_under(layer.first)) {
      if (!starts_with_any(header, headers)) continue;
      ++uses;
      EXPECT_TRUE(file.starts_with(home)) << file << " includes " << header;
    }
  }
  EXPECT_GT(uses, 0);
}

TEST(Layering, IncludesRunOneWay) {
  Texts layers{"tests/", "../"};
  for (const auto& layer : kAllowed) layers.push_back(layer.first);
  int checked = 0;
  for (const auto& [layer, allowed] : kAllowed) {
    for (const auto& [file, header] : includes_under(layer)) {
      if (!starts_with_any(header, layers) || header.starts_with(layer)) continue;
      ++checked;
      EXPECT_TRUE(starts_with_any(header, allowed)) << file << " includes " << header;
    }
  }
  EXPECT_GT(checked, 0);
}

TEST(Layering, FamiliesPlansAndExpressionsIncludeOnlySupport) {
  const Texts allowed{"common/plan/", "common/family/", "common/device/", "common/expr/",
                      "common/support/"};
  for (const std::string& folder : allowed) {
    const auto includes = includes_under(folder);
    EXPECT_FALSE(includes.empty()) << folder;
    for (const auto& [file, header] : includes) {
      EXPECT_TRUE(!header.starts_with("common/") || starts_with_any(header, allowed))
          << file << " includes " << header;
    }
  }
}

TEST(Layering, AnApplicationLoadsNothingThatReadsResults) {
  for (const auto& [file, header] : includes_under("kernel_library/")) {
    EXPECT_TRUE(file.starts_with("kernel_library/build/") ||
                !starts_with_any(header, {"analysis/", "results/", "kernel_library/build/"}))
        << file << " includes " << header;
  }
}

TEST(Layering, TheEngineAndTheAnalysesPrintNothing) {
  const Regex printing(
      R"(fmt::v?print|\b(f?printf|f?puts|perror|std(out|err)|STD(OUT|ERR)_FILENO)\b|std::c(out|err|log))");
  ASSERT_TRUE(printing.find(R"(  fmt::print("{}", text);)"));
  for (const char* folder : {"engine/", "analysis/"}) {
    const auto files = files_under(folder);
    EXPECT_FALSE(files.empty()) << folder;
    for (const auto& [file, text] : files) {
      const auto found = printing.find(text);
      EXPECT_FALSE(found) << file << " has " << found->whole;
    }
  }
}

TEST(Layering, OnlyTheTransportKnowsMpi) { expect_only_under("engine/transport/", {"mpi.h"}); }
TEST(Layering, OnlyTheStoreKnowsHdf5) { expect_only_under("results/hdf5/", {"hdf5", "H5"}); }
TEST(Layering, OnlyTheCliParsesOptions) { expect_only_under("cli/", {"boost/program_options"}); }

}  // namespace
}  // namespace ksweep::layering_test
