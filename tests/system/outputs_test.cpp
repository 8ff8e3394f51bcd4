// What `-o` and `--junit` may replace.

#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::outputs_test {
namespace {

namespace fs = std::filesystem;

/// Each writes its own kind of file, except that the last four form two pairs of one kind each.
const std::vector<std::string> kWriters{"report a.h5 -o",
                                        "export a.h5 --format csv -o",
                                        "export a.h5 --format json -o",
                                        "export a.h5 --format t4 -o",
                                        "show a.h5 --junit",
                                        "run tool.toml --backend host -o a.h5 --junit",
                                        "shortlist a.h5 -o",
                                        "instances tool.toml --backend host -o"};

class Outputs : public WithTools {
 protected:
  void SetUp() override {
    write("tool.toml", R"toml(name = "tool"
files = "empty.txt"
[problem]
n = 1
[tune]
T = [1, 2]
[command.run]
args = ["echo", "time: {T}"]
time = { pattern = '^time: (\S+)', unit = "us" }
)toml");
    write("empty.txt", "");
    ASSERT_TRUE(exited(ksweep("run tool.toml --backend host -o a.h5"), 0));
  }

  void expect_kept(const std::string& command, const std::string& file, const std::string& cause) {
    SCOPED_TRACE(command + " " + file);
    const std::string before = read_file(path(file));
    const Finished finished = ksweep(command + " " + file);
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, file + ": "));
    EXPECT_TRUE(contains(finished.err, cause));
    EXPECT_TRUE(read_file(path(file)) == before);
  }
};

TEST_F(Outputs, NoneReplacesAResultFileUnderAnyName) {
  fs::copy(path("a.h5"), path("other.h5"));
  fs::create_symlink("other.h5", path("link.html"));
  fs::create_hard_link(path("a.h5"), path("twin.csv"));
  for (const std::string& writer : kWriters) {
    for (const char* file : {"other.h5", "link.html", "twin.csv", "a.h5"})
      expect_kept(writer, file, "result file");
  }
  expect_kept("library build a.h5 -o", "other.h5", "result file");
  expect_kept("report a.h5 --images", "other.h5", "result file");
  EXPECT_EQ(rows("other.h5").size(), 2U);
}

TEST_F(Outputs, NoneReplacesAnInputOrAFileOfTheUsers) {
  write("notes.txt", "Try T=3 next.\n");
  write("settings.env", "MODE=fast\nTOKEN=abc\n");
  write("shapes.csv", "m,n,k\n1,2,3\n");
  for (const std::string& writer : kWriters) {
    for (const char* file : {"notes.txt", "settings.env", "shapes.csv", "tool.toml"})
      expect_kept(writer, file, "choose another name");
  }
  write("configs.txt", "T=1\nT=2\n");
  expect_kept("instances configs.txt --every 2 -o", "configs.txt", "an input");
  expect_kept("instances tool.toml --instances configs.txt -o", "configs.txt", "an input");
  expect_kept("run tool.toml -o", "empty.txt", "an input");
  expect_kept("run tool.toml -o b.h5 --junit", "empty.txt", "an input");
  expect_kept("run tool.toml -o", "notes.txt", "HDF5");
}

TEST_F(Outputs, EachReplacesOnlyAnEarlierOutputOfItsOwnKind) {
  const auto kind = [](std::size_t writer) { return writer < 4 ? writer : writer / 2 * 2; };
  const auto file = [](std::size_t writer) { return "output" + std::to_string(writer); };
  for (std::size_t first = 0; first < kWriters.size(); ++first) {
    write(file(first), "");
    ASSERT_TRUE(exited(ksweep(kWriters[first] + " " + file(first)), 0));
    EXPECT_TRUE(exited(ksweep(kWriters[first] + " " + file(first)), 0)) << kWriters[first];
    for (std::size_t second = 0; second < kWriters.size(); ++second) {
      if (kind(first) != kind(second)) expect_kept(kWriters[second], file(first), "is not");
    }
  }
}

TEST_F(Outputs, NoneLandsOnTheJournalsOrOnTheResultFileToCome) {
  EXPECT_TRUE(exited(ksweep("run tool.toml -o b.h5 --junit ./b.h5"), 2));
  EXPECT_TRUE(exited(ksweep("export a.h5 --format csv -o a.h5.journal"), 2));
  EXPECT_FALSE(fs::exists(path("b.h5")) || fs::exists(path("a.h5.journal")));
}

TEST_F(Outputs, AStreamIsWritten) {
  EXPECT_EQ(ksweep("instances tool.toml --backend host -o /dev/stdout").out, "T=1\nT=2\n");
  EXPECT_TRUE(exited(ksweep("show a.h5 --junit /dev/null"), 0));
}

}  // namespace
}  // namespace ksweep::test::outputs_test
