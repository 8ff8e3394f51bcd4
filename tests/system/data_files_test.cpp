// Buffers whose content comes from a file: stored once, and there when the file has gone.

#include <boost/algorithm/hex.hpp>
#include <csignal>

#include "common/manifest/data_files.hpp"
#include "common/support/hash.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::data_files_test {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kElements = 1U << 18U;

/// The kernel is right only if it gets the file's content, which the reference does not read.
class DataFile : public System {
 protected:
  DataFile() {
    std::vector<std::int32_t> squares(kElements);
    for (std::size_t i = 0; i < kElements; ++i)
      squares[i] = static_cast<std::int32_t>(i % 1000 * (i % 1000));
    content_.assign(reinterpret_cast<const char*>(squares.data()), 4 * kElements);
    write("squares.bin", content_);
    write("last.hip", R"(
extern "C" __global__ void last(int* y, const int* x, int n) { *y = x[262143 - n]; }
extern "C" __global__ void square(int* y, int n) { *y = (143 - n) * (143 - n); }
)");
    write("kernel.toml", R"toml(name = "last"
source = "last.hip"
problem = { n = 0 }
[buffers]
x = { type = "i32", role = "in", size = 262144, init = { file = "squares.bin" } }
y = { type = "i32", role = "out", size = 1 }
[[launch]]
entry = "last"
grid = [1]
block = [1]
args = ["y", "x", "i32(n)"]
[[reference]]
entry = "square"
grid = [1]
block = [1]
args = ["y", "i32(n)"]
)toml");
  }

  void expect_stored_once() const {
    EXPECT_GT(fs::file_size(path("results.h5")), content_.size());
    EXPECT_LT(fs::file_size(path("results.h5")), content_.size() * 5 / 4);
  }

  [[nodiscard]] std::string replay() const {
    return "replay results.h5 " + to_hex(rows().at(0).trial.id);
  }

  std::string content_;
};

TEST_F(DataFile, ItIsStoredOnceAndServesReplayAndALibraryAfterItHasGone) {
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=0,1"), 2), 0));
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=2")), 0));
  EXPECT_EQ(results().describe_counts(), "3 pass");
  expect_stored_once();
  EXPECT_FALSE(fs::exists(path("results.h5.journal")));

  write("squares.bin", std::string(content_.size(), '\1'));
  EXPECT_TRUE(contains(ksweep(sweep("kernel.toml")).err, "cannot resume, since squares.bin"));
  EXPECT_TRUE(exited(ksweep(replay() + " --source squares.bin"), 1));
  fs::remove(path("squares.bin"));
  EXPECT_TRUE(exited(ksweep(replay()), 0));
  ASSERT_TRUE(exited(ksweep(replay() + " --write-source out"), 0));
  EXPECT_TRUE(read_file(path("out/squares.bin")) == content_);
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  fs::remove(path("results.h5"));
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
}

TEST_F(DataFile, TheJournalsOfAKilledJobHaveIt) {
  edit("kernel.toml", "n = 0", "n = { min = 0, max = 143 }, repeat = { min = 0, max = 99999 }");
  Process job = start(sweep("kernel.toml"));
  ASSERT_TRUE(published(job, 1));
  job.signal(SIGKILL);
  job.wait();
  fs::remove(path("results.h5"));
  fs::remove(path("squares.bin"));
  ASSERT_TRUE(exited(ksweep("rebuild results.h5"), 0));
  expect_stored_once();
  EXPECT_TRUE(exited(ksweep(replay()), 0));
}

TEST_F(DataFile, TheHexadecimalDigitsOfRelease01BecomeTheSameData) {
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml")), 0));
  Results old = results();
  FamilyFiles& files = old.last_run().families.at(0).files;
  files.data.clear();
  ASSERT_TRUE(is_data_id(files.sources.at(1).text));
  files.sources[1].text = boost::algorithm::hex(content_);
  write_result_file(old, path("results.h5"), path("results.h5"));
  ASSERT_GT(fs::file_size(path("results.h5")), 2 * content_.size());

  EXPECT_TRUE(exited(ksweep(replay()), 0));
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=0,1")), 0));
  EXPECT_EQ(results().describe_counts(), "2 pass");
  EXPECT_EQ(rows().at(0).run, 0);
  expect_stored_once();
}

}  // namespace
}  // namespace ksweep::test::data_files_test
