// Nightly jobs and their lists of known failures.

#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::nightly_test {
namespace {

/// Runs the nightly command of the manual on a command family, whose tool has the bugs of the day.
class Nightly : public Analysis {
 protected:
  Nightly() {
    write("hunt.toml",
          "kernel = 'kernel.toml'\n"
          "run = { strategy = 'hunt', trials = 80, backend = 'host', no_confirm = true }\n");
    write("kernel.toml", R"toml(name = "tool"
files = "tool.sh"
problem = { n = { min = 1, max = 5000 }, type = ["f16", "f32", "i8"] }
tune.SPLIT = [1, 2, 4]
[command.run]
args = ["sh", "tool.sh", "{n}", "{type}", "{SPLIT}"]
wrong = '^mismatch.*'
)toml");
    write("known.txt", "");
    std::filesystem::create_directory(path("nights"));
  }

  static constexpr const char* kSplitBug = "[ $3 = 4 ] && echo mismatch in row $1\n";
  static constexpr const char* kTypeBug = "[ $2 = i8 ] && echo mismatch in row $1\n";

  Finished night(const std::string& date, const std::string& bugs) {
    write("tool.sh", bugs + "echo done\n");
    const std::string page = read_file(Path(KSWEEP_SOURCE_DIR) / "docs/hunting.md");
    const std::size_t start = page.find(" -o \"nights/");
    const std::string options = page.substr(start, page.find("\n```", start) - start);
    set_variable("PATH", (install_prefix() / "bin").string() + ":" + environment("PATH"));
    write("night.sh", "night=" + date + "\nksweep run hunt.toml" + options + "\n");
    return program("sh night.sh");
  }

  /// Adds the line that the summary suggests to the list.
  void accept(const Finished& job) {
    const auto line = Regex("for --known: (.*)").find(job.out);
    ASSERT_TRUE(line) << job.out;
    write("known.txt", read_file(path("known.txt")) + std::string(line->value) + "  # ticket\n");
  }
};

TEST_F(Nightly, OnlyANewKindFailsTheJobAndAFixIsNoticed) {
  const Finished first = night("20260101", kSplitBug);
  ASSERT_TRUE(exited(first, 1));
  accept(first);
  const Finished second = night("20260102", kSplitBug);
  ASSERT_TRUE(exited(second, 0));
  EXPECT_TRUE(contains(second.out, "Failed: 0, Known: "));
  EXPECT_TRUE(contains(read_file(path("hunt.xml")), "failures=\"0\""));
  EXPECT_TRUE(contains(read_file(path("hunt.xml")), "known failure (known.txt:1, ticket)"));

  const Finished third = night("20260103", std::string(kSplitBug) + kTypeBug);
  ASSERT_TRUE(exited(third, 1));
  EXPECT_TRUE(contains(third.out, "only when type == 'i8'\n"));
  accept(third);

  // The fix comes on the same day, so the job meets that day's file.
  const Finished fixed = night("20260103", kTypeBug);
  ASSERT_TRUE(exited(fixed, 0));
  EXPECT_TRUE(contains(fixed.err, "the known failure at known.txt:1 is gone"));
  EXPECT_TRUE(contains(fixed.out, "known.txt:2: still fails"));
  EXPECT_TRUE(exited(night("20260104", ""), 0));

  std::filesystem::remove(path("known.txt"));
  const Json stored = json("show nights/20260102.h5 --json");
  EXPECT_EQ(stored["ok"], true);
  EXPECT_EQ(stored["failures"][0]["known"], "known.txt:1");
}

TEST_F(Nightly, CompareFailsOnARareNewKindAndOnAnOldOneThatSpreads) {
  ASSERT_TRUE(exited(night("1", ""), 0));
  ASSERT_TRUE(exited(night("2", "mkdir " + path("once").string() + " && exit 9\n" + kSplitBug), 1));
  ASSERT_TRUE(exited(night("3", kSplitBug), 1));
  ASSERT_TRUE(exited(night("4", "echo mismatch in row $1\n"), 1));
  EXPECT_TRUE(exited(ksweep("compare nights/2.h5 nights/3.h5"), 0));
  for (const char* pair : {"nights/3.h5 nights/2.h5", "nights/3.h5 nights/4.h5"}) {
    const Finished compared = ksweep(std::string("compare ") + pair);
    EXPECT_TRUE(exited(compared, 1));
    EXPECT_TRUE(contains(compared.err, "1 new kind")) << pair;
  }
}

TEST_F(Nightly, ABadListStopsTheJobBeforeAnyWork) {
  write("known.txt", "# Accepted.\nwrong when SPLITS == 4\n");
  const Finished job = night("20260101", kSplitBug);
  EXPECT_TRUE(exited(job, 2));
  EXPECT_TRUE(contains(job.err, "known.txt:2: in \"SPLITS == 4\": unknown name 'SPLITS'"));
  EXPECT_TRUE(std::filesystem::is_empty(path("nights")));
}

class KnownList : public Analysis {
 protected:
  KnownList() {
    MadeUp made("gemm");
    for (int m = 1; m <= 6; ++m) made.add({{"m", m}}, 10);
    made.fail({{"m", 7}}, Status::wrong, "element #3 differs");
    made.fail({{"m", 8}}, Status::crash, "memory fault");
    made.fail({{"m", 9}, {"type", "f32"}}, Status::timeout, "no end");
    made.save(path("a.h5"));
  }

  /// The state and the number of failures of each line.
  std::string states(const std::string& list) {
    write("known.txt", list);
    const Json summary = json("show a.h5 --json --known known.txt");
    std::vector<std::string> all;
    for (const Json& line : summary["known"])
      all.push_back(line["state"].get<std::string>() + " " + line["failures"].dump());
    return join(all, "; ");
  }
};

TEST_F(KnownList, EachPartOfALineNarrowsIt) {
  const std::map<std::string, std::string> cases{
      {"m > 6", "still fails 3"},
      {"only when m > 7 and type == 'f16'", "still fails 1"},
      {"crash, timeout", "still fails 2"},
      {"gemm: wrong \"#3\" when device.arch == 'gfx942'  # a 'note", "still fails 1"},
      {"\xef\xbb\xbf# Title\r\n\r\n\tCrash: 'memory' when m == 8 \r\n", "still fails 1"},
      {"crash \"assertion\"", "gone 0"},
      {"\"memory\"", "still fails 1"},
      {"'f16' == type and m > 7", "still fails 1"},
      {"wrong when type", "not reached 0"},
      {"wrong when m > 100", "not reached 0"},
      {"wrong when m % (m - m) == 0", "not reached 0"},
      {"conv: wrong when groups > 1", ""},
      {"wrong when m < 8\nwrong when m == 7", "gone 1; still fails 1"},
      {"wrong\nwrong", "gone 1; still fails 1"}};
  for (const auto& [list, expected] : cases) EXPECT_EQ(states(list), expected) << list;
}

TEST_F(KnownList, AMalformedLineIsNamed) {
  const std::map<std::string, std::string> cases{{"crash m > 3", "known.txt:1: expected 'when'"},
                                                 {"\nwrong when", "known.txt:2: the condition is"},
                                                 {"wrogn when m > 3", "STATUS is build_error"},
                                                 {"type == \u2018f16\u2019", "curly quotes"}};
  for (const auto& [list, phrase] : cases) {
    write("known.txt", list);
    EXPECT_TRUE(refuses("show a.h5 --known known.txt", phrase));
  }
  EXPECT_TRUE(refuses("show a.h5 --known absent.txt", "absent.txt"));
}

}  // namespace
}  // namespace ksweep::test::nightly_test
