// What earlier releases stored, in tests/formats, must open whole and resume.

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::formats_test {
namespace {

/// The folder `1` holds a finished run of `twice` over n = 0, 1, 2, 100 and both values of BLOCK,
/// in which n = 1 crashed and n = 2 was wrong. The journals are of a second run, which added n =
/// 101 and was killed during n = 102 before it had published anything.
class Format1 : public System {
 protected:
  Format1() {
    std::filesystem::copy(KSWEEP_SOURCE_DIR "/tests/formats/1", path(""),
                          std::filesystem::copy_options::recursive);
  }
};

TEST_F(Format1, TheFileOpensWhole) {
  std::filesystem::remove_all(path("results.h5.journal"));
  const Results all = results();
  EXPECT_EQ(all.describe_counts(), "2 pass, 2 invalid, 2 crash, 2 wrong");
  EXPECT_EQ(all.finals().size(), 1U);
  for (const Row& row : rows()) {
    EXPECT_EQ(row.outcome.message.empty(), row["n"] == 100) << row.describe();
    EXPECT_EQ(row.outcome.samples_us.size(), row["n"] == 100 ? 3U : 0U) << row.describe();
    EXPECT_EQ(row.time_us > 0, row["n"] == 100) << row.describe();
    if (row["n"] != 2) continue;
    const Finished replayed = ksweep("replay results.h5 " + to_hex(row.trial.id));
    EXPECT_TRUE(exited(replayed, 1));
    EXPECT_TRUE(contains(replayed.out, "written outside y"));
  }
  EXPECT_TRUE(contains(ksweep("show results.h5").out, "Winners for 1 of"));
}

TEST_F(Format1, TheFileAndItsJournalsResume) {
  EXPECT_EQ(results().describe_counts(), "4 pass, 2 invalid, 2 crash, 2 wrong");
  EXPECT_EQ(results().interruptions().size(), 1U);
  const std::vector<Row> stored = rows();
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=102 --allow-changed")), 0));
  const Results all = results();
  EXPECT_EQ(all.describe_counts(), "2 pass, 10 outdated");
  for (const Row& row : stored) {
    EXPECT_EQ(all.get(row.trial.id).outcome.status, row.outcome.status) << row.describe();
    EXPECT_TRUE(all.get(row.trial.id).outcome.samples_us == row.outcome.samples_us);
  }
}

/// Its parameter `D` had the values 2 and 2.5, and only the integer 2 is right.
TEST_F(Format1, AnIntegerThatWasStoredAmongRealsGetsItsTypeBack) {
  const std::string file = shell_quote(KSWEEP_SOURCE_DIR "/tests/formats/mixed-types-1.h5");
  ASSERT_TRUE(exited(ksweep("library build " + file + " -o library"), 0));
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
}

/// These folders hold only the journals of a job that was killed after its final, in which BLOCK=64
/// beat the BLOCK=32 that had been faster before. Those of `finals-1` have version 1.
class StoredJournals : public System, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Versions, StoredJournals, ::testing::Values("finals-1", "journal-2"));

TEST_P(StoredJournals, TheFinalDecidesAndSurvivesAResume) {
  std::filesystem::copy(KSWEEP_SOURCE_DIR "/tests/formats/" + GetParam(), path(""),
                        std::filesystem::copy_options::recursive);
  const Results stored = results();
  const Winner winner = stored.winner(stored.rankings().at(0)).value_or(Winner{});
  ASSERT_NE(winner.retimed, nullptr);
  EXPECT_EQ(winner.retimed->time_us, 12);
  EXPECT_EQ(stored.get(winner.id).trial.config, Point{64});
  EXPECT_TRUE(stored.interruptions().empty());

  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=5 --set BLOCK=32 --allow-changed")), 0));
  EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
  const Results all = results();
  EXPECT_EQ(all.describe_counts(), "1 pass, 2 outdated");
  EXPECT_EQ(all.finals().at(0).entries.at(1).samples_us, winner.retimed->samples_us);
  EXPECT_EQ(all.get(winner.id).outcome.measurements, stored.get(winner.id).outcome.measurements);
}

using StoredMeasurements = System;

TEST_F(StoredMeasurements, ComeFromAJournalAndFromAFile) {
  const std::vector<Measurement> measured{{"energy_j", 0.5}, {"power_w", 300}};
  for (const std::string name : {"journal-2/results.h5", "measurements-1.h5"}) {
    const std::vector<Row> stored = rows(KSWEEP_SOURCE_DIR "/tests/formats/" + name);
    ASSERT_EQ(stored.size(), 2U);
    EXPECT_TRUE(stored[0].outcome.measurements.empty()) << name;
    EXPECT_EQ(stored[1].outcome.measurements, measured) << name;
  }
}

TEST_F(StoredMeasurements, AreColumnsOfAnExport) {
  std::filesystem::copy(KSWEEP_SOURCE_DIR "/tests/formats/measurements-1.h5", path("results.h5"));
  const Finished csv = ksweep("export results.h5");
  EXPECT_TRUE(exited(csv, 0));
  EXPECT_TRUE(contains(csv.out, ",energy_j,power_w,checked_against,family,"));
  EXPECT_TRUE(contains(csv.out, ",0.5,300,reference,twice,"));
  EXPECT_TRUE(contains(ksweep("export --format json results.h5").out, R"("power_w":300)"));
}

}  // namespace
}  // namespace ksweep::test::formats_test
