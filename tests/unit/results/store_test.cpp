#include "results/hdf5/result_file.hpp"
#include "results/hdf5/tables.hpp"
#include "results/journal/journal.hpp"
#include "results/result_store.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::store_test {
namespace {

namespace fs = std::filesystem;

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

/// The cell of a trial's row, as an export gives it.
Value exported(const Results& results, TrialId id, const std::string& column) {
  const auto names =
      TrialTable::names(results.runs()[0].families[0], results.measurement_names("scale"));
  const auto cells = TrialTable(results).cells(results.get(id));
  EXPECT_EQ(cells.size(), names.size());
  return cells.at(static_cast<std::size_t>(std::ranges::find(names, column) - names.begin()));
}

TEST(ResultFile, GivesEachMeasurementAColumn) {
  std::vector records{passed(1, 10), passed(2, 20), passed(3, 30)};
  records[0].outcome.measurements = {{"energy_j", 0.5}, {"power_w", 300}};
  // These names are taken by a parameter and by one of ksweep's columns.
  records[1].outcome.measurements = {{"BLOCK", 7}, {"time_us", 8}};
  const Results read = through_a_file(results_of(records));
  for (const Record& record : records)
    EXPECT_EQ(read.get(record.trial.id).outcome.measurements, record.outcome.measurements);
  EXPECT_EQ(exported(read, 1, "energy_j"), 0.5);
  EXPECT_TRUE(std::isnan(exported(read, 3, "energy_j").real()));
  EXPECT_EQ(exported(read, 2, "BLOCK"), 2);
  EXPECT_EQ(exported(read, 2, "ksweep.BLOCK"), 7);
  EXPECT_EQ(exported(read, 2, "time_us"), 20);
  EXPECT_EQ(exported(read, 2, "ksweep.time_us"), 8);
}

TEST(ResultFile, UnknownColumnsAreIgnoredAndOnlyParametersAreRequired) {
  const Folder folder;
  Hdf5File created(folder / "a.h5", Hdf5File::Mode::create);
  created.write_table("t", {{"colour"}, {"BLOCK"}, {"time_us"}, {"n"}}, 1,
                      [](std::size_t, Point& cells) { cells = {"red", 32, 1.5, 64}; });
  created.close();
  const Hdf5File file(folder / "a.h5", Hdf5File::Mode::read);
  FamilyInfo family = run_of(0).families[0];
  Record record;
  const auto read = [&] {
    tables::read(file, "t", tables::TrialRow(family, {}),
                 [&](const tables::TrialRow& row) { record = row.record; });
  };
  read();
  EXPECT_EQ(record.time_us, 1.5);
  EXPECT_EQ(record.trial.config, Point{32});
  EXPECT_EQ(record.resources.registers, -1);
  family.config_names = {"UNROLL"};
  EXPECT_TRUE(fails_with("it has no column 'UNROLL'", read));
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

TEST(ResultStore, HasOneWriterAtATime) {
  const Folder folder;
  {
    const ResultStore first(folder / "out.h5");
    EXPECT_TRUE(fails_with("another ksweep is writing it",
                           [&] { const ResultStore second(folder / "out.h5"); }));
  }
  EXPECT_EQ(ResultStore(folder / "out.h5").load().size(), 0U);
  EXPECT_TRUE(fs::is_empty(folder / ""));
}

TEST(ResultStore, JournalsAddToWhatWasPublished) {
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

TEST(ResultStore, ACancelledRunLeavesNothing) {
  const Folder folder;
  const ResultStore output(folder / "out.h5");
  output.begin(run_of(0));
  EXPECT_EQ(output.load().runs().size(), 1U);
  output.cancel(0);
  EXPECT_TRUE(output.load().runs().empty());
}

TEST(ResultStore, JournalsOfARemovedFileAreRefused) {
  const Folder folder;
  const ResultStore output(folder / "out.h5");
  output.begin(run_of(1));
  EXPECT_TRUE(fails_with("removed or replaced", [&] { static_cast<void>(output.load()); }));
}

TEST(ResultStore, AForeignFileIsRefusedAndLeftAlone) {
  Folder folder;
  const Path notes = folder.write("notes.txt", "keep me");
  EXPECT_TRUE(fails_with("notes.txt", [&] { static_cast<void>(ResultStore(notes).load()); }));
  EXPECT_EQ(read_file(notes), "keep me");
  EXPECT_FALSE(fs::exists(folder / "notes.txt.journal"));
}

TEST(ResultStore, APlaceThatCannotBeWrittenIsRefusedAtOnce) {
  const Folder folder;
  EXPECT_TRUE(fails_with("out.h5: cannot write",
                         [&] { const ResultStore output(folder / "gone/out.h5"); }));
  EXPECT_TRUE(fails_with("not a regular file", [&] { const ResultStore output(folder / ""); }));
}

}  // namespace
}  // namespace ksweep::store_test
