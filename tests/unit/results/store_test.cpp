#include "results/hdf5/hdf5_file.hpp"
#include "results/hdf5/result_file.hpp"
#include "results/journal/journal.hpp"
#include "results/result_store.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::store_test {
namespace {

namespace fs = std::filesystem;

/// A journal of the trials 1, 2 and 3.
class Journal : public ::testing::Test {
 public:
  Journal() {
    JournalWriter writer(folder / "whole.log");
    for (TrialId id = 1; id <= 3; ++id) {
      writer.append(passed(id, 10));
      ends.push_back(fs::file_size(folder / "whole.log"));
    }
    bytes = read_file(folder / "whole.log");
  }

  [[nodiscard]] std::vector<TrialId> read(const std::string& content) const {
    std::vector<TrialId> ids;
    read_journal(folder.write("changed.log", content), [&](const JournalEntry& entry) {
      ids.push_back(std::get<Record>(entry).trial.id);
    });
    return ids;
  }

  [[nodiscard]] std::vector<TrialId> whole_within(std::size_t length) const {
    std::vector<TrialId> ids;
    for (const std::size_t end : ends) {
      if (end <= length) ids.push_back(ids.size() + 1);
    }
    return ids;
  }

  Folder folder;
  std::vector<std::size_t> ends;
  std::string bytes;
};

TEST_F(Journal, CutAtAnyByteGivesItsWholeEntries) {
  EXPECT_EQ(read(bytes), (std::vector<TrialId>{1, 2, 3}));
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    ASSERT_EQ(read(bytes.substr(0, length)), whole_within(length)) << length;
  }
}

TEST_F(Journal, IsReadUpToACorruptByte) {
  for (std::size_t at = bytes.find('\n') + 1; at < bytes.size(); ++at) {
    std::string corrupt = bytes;
    corrupt[at] = static_cast<char>(~corrupt[at]);
    ASSERT_EQ(read(corrupt), whole_within(at)) << at;
  }
}

TEST_F(Journal, ZerosAfterAPowerCutAreNoEntries) {
  EXPECT_EQ(read(bytes + std::string(4096, '\0')).size(), 3U);
}

TEST_F(Journal, ANewerVersionIsRefused) {
  EXPECT_TRUE(fails_with(
      "newer ksweep", [&] { static_cast<void>(read(replaced(bytes, "journal 1", "journal 2"))); }));
}

Results results_of(const std::vector<Record>& records, const RunInfo& run = run_of(0)) {
  Results results;
  results.add(run);
  for (const Record& record : records) results.add(record);
  return results;
}

Results through_a_file(const Results& results) {
  const Folder folder;
  write_result_file(results, folder / "out.h5", "out.h5");
  return read_result_file(folder / "out.h5");
}

TEST(ResultFile, KeepsRecordsAndFinals) {
  Record fast = passed(UINT64_MAX, 10.25);
  fast.outcome.samples_us = {10, 10.5};
  fast.resources = {40, 8, 1024};
  fast.rank = 1;
  Record wrong = ended(2, Status::wrong);
  wrong.outcome.message = "y[3] is 1\n" + std::string(3000, 'x');
  Record invalid = ended(3, Status::invalid);
  invalid.outcome.message = "over a limit";
  Results written = results_of({fast, wrong, invalid}, run_of(0, {"card", "card"}));
  written.add(Retiming{{{UINT64_MAX, 11, {11, 11}}}});

  const Results read = through_a_file(written);
  EXPECT_EQ(read.describe_counts(), "1 pass, 1 invalid, 1 wrong");
  const Record got = read.get(UINT64_MAX);
  EXPECT_EQ(got.time_us, 10.25);
  EXPECT_EQ(got.outcome.samples_us, fast.outcome.samples_us);
  EXPECT_EQ(got.resources.spill_bytes, 8);
  EXPECT_EQ(got.rank, 1);
  EXPECT_EQ(read.get(2).outcome.message, wrong.outcome.message);
  EXPECT_TRUE(std::isnan(read.get(2).time_us));
  EXPECT_EQ(read.get(3).outcome.message, "over a limit");
  ASSERT_NE(read.retimed(UINT64_MAX), nullptr);
  EXPECT_EQ(read.retimed(UINT64_MAX)->time_us, 11);
}

TEST(ResultFile, KeepsParametersOfEveryKind) {
  RunInfo run = run_of(0);
  run.families[0].config_names = {"FLAG", "SIZE", "ALPHA", "TYPE"};
  std::vector records{passed(1, 1), passed(2, 1)};
  records[0].trial.config = {true, INT64_MAX, 1, "i8"};
  records[1].trial.config = {false, -1, 0.1, "a much longer name"};
  const Results read = through_a_file(results_of(records, run));
  for (const Record& record : records)
    EXPECT_EQ(read.get(record.trial.id).trial.config, record.trial.config);
}

TEST(ResultFile, KeepsARunWithoutTrials) {
  RunInfo run = run_of(0);
  run.seed = 42;
  run.complete = true;
  run.inputs = {{"sweep.toml", "kernel = 'scale'\n"}};
  run.space_size = {12, {{"BLOCK <= n", 3}}, false};
  const RunInfo read = through_a_file(results_of({}, run)).runs().at(0);
  EXPECT_EQ(read.seed, 42);
  EXPECT_TRUE(read.complete);
  EXPECT_EQ(read.inputs, run.inputs);
  EXPECT_EQ(read.space_size.excluded.at(0).points, 3);
  EXPECT_EQ(read.families.at(0).files.sources, run.families[0].files.sources);
  EXPECT_EQ(read.workers.at(0).device.model(), "card (gfx90a, 110 compute units)");
}

TEST(ResultFile, OtherHdf5FilesAreRefused) {
  const Folder folder;
  Hdf5File(folder / "other.h5", Hdf5File::Mode::create).close();
  EXPECT_TRUE(
      fails_with("other.h5: not a ksweep result file", [&] { read_results(folder / "other.h5"); }));
  Hdf5File(folder / "new.h5", Hdf5File::Mode::create).write_attribute("format_version", 99);
  EXPECT_TRUE(
      fails_with("new.h5: has format version 99", [&] { read_results(folder / "new.h5"); }));
}

TEST(Output, HasOneWriterAtATime) {
  const Folder folder;
  {
    const ResultStore first(folder / "out.h5");
    EXPECT_TRUE(fails_with("another ksweep is writing it",
                           [&] { const ResultStore second(folder / "out.h5"); }));
  }
  EXPECT_EQ(ResultStore(folder / "out.h5").load().size(), 0U);
  EXPECT_TRUE(fs::is_empty(folder / ""));
}

TEST(Output, JournalsAddToWhatWasPublished) {
  const Folder folder;
  {
    const ResultStore killed(folder / "out.h5");
    killed.begin(run_of(0));
    JournalWriter journal(killed.journal(0, 0));
    journal.append(passed(1, 10));
    killed.publish(killed.load());
    journal.append(ended(2, Status::crash));
  }
  EXPECT_EQ(read_result_file(folder / "out.h5").describe_counts(), "1 pass");
  EXPECT_EQ(read_results(folder / "out.h5").describe_counts(), "1 pass, 1 crash");
  {
    const ResultStore resumed(folder / "out.h5");
    resumed.publish(resumed.load());
    resumed.remove_journals();
  }
  EXPECT_EQ(read_result_file(folder / "out.h5").describe_counts(), "1 pass, 1 crash");
  EXPECT_FALSE(fs::exists(folder / "out.h5.journal"));
}

TEST(Output, ACancelledRunLeavesNothing) {
  const Folder folder;
  const ResultStore output(folder / "out.h5");
  output.begin(run_of(0));
  EXPECT_EQ(output.load().runs().size(), 1U);
  output.cancel(0);
  EXPECT_TRUE(output.load().runs().empty());
}

TEST(Output, JournalsOfARemovedFileAreRefused) {
  const Folder folder;
  const ResultStore output(folder / "out.h5");
  output.begin(run_of(1));
  EXPECT_TRUE(fails_with("removed or replaced", [&] { static_cast<void>(output.load()); }));
}

TEST(Output, AForeignFileIsRefusedAndLeftAlone) {
  Folder folder;
  const Path notes = folder.write("notes.txt", "keep me");
  EXPECT_TRUE(fails_with("notes.txt", [&] { static_cast<void>(ResultStore(notes).load()); }));
  EXPECT_EQ(read_file(notes), "keep me");
  EXPECT_FALSE(fs::exists(folder / "notes.txt.journal"));
}

TEST(Output, APlaceThatCannotBeWrittenIsRefusedAtOnce) {
  const Folder folder;
  EXPECT_TRUE(fails_with("out.h5: cannot write",
                         [&] { const ResultStore output(folder / "gone/out.h5"); }));
  EXPECT_TRUE(fails_with("not a regular file", [&] { const ResultStore output(folder / ""); }));
}

}  // namespace
}  // namespace ksweep::store_test
