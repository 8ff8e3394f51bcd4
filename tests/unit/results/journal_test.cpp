#include "results/journal/journal.hpp"

#include "common/json/json.hpp"
#include "common/support/hash.hpp"
#include "common/support/wire.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::journal_test {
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
      "newer ksweep", [&] { static_cast<void>(read(replaced(bytes, "journal 2", "journal 3"))); }));
}

std::vector<JournalEntry> entries_of(const Path& journal) {
  std::vector<JournalEntry> entries;
  read_journal(journal, [&](JournalEntry entry) { entries.push_back(std::move(entry)); });
  return entries;
}

/// Reads a journal whose payloads another MessagePack library has written, from JSON.
std::vector<JournalEntry> entries_from_json(const Texts& payloads) {
  std::string bytes = "ksweep journal 2\n";
  for (const std::string& json : payloads) {
    std::string payload;
    Json::to_msgpack(Json::parse(json), payload);
    const auto frame =
        std::bit_cast<std::array<char, 16>>(std::array{payload.size(), hash_bytes(payload)});
    bytes += std::string(frame.begin(), frame.end()) + payload;
  }
  return entries_of(Folder().write("a.log", bytes));
}

TEST(JournalEntries, UnknownKindsAndTagsAreSkippedAndMissingTagsGetDefaults) {
  const auto entries =
      entries_from_json({R"(["weather", {"rain": true}])",
                         R"(["record", {"rank": 3, "colour": {"red": [1, 2]}, "time_us": 12,
                      "outcome": {"mood": null, "status": "timeout"}}])"});
  ASSERT_EQ(entries.size(), 1U);
  const auto& record = std::get<Record>(entries[0]);
  EXPECT_EQ(record.rank, 3);
  EXPECT_EQ(record.time_us, 12);
  EXPECT_EQ(record.outcome.status, Status::timeout);
  EXPECT_TRUE(std::isnan(record.flops));
  EXPECT_EQ(record.resources.registers, -1);
}

TEST(JournalEntries, AValueOfTheWrongTypeIsAnErrorThatNamesTheFile) {
  for (const char* payload : {R"(["record", {"rank": "three"}])", R"(["record", 3])", "[]", "7"}) {
    EXPECT_TRUE(fails_with("a.log: an entry holds a value of the wrong type", [&] {
      entries_from_json({payload});
    })) << payload;
  }
}

TEST(JournalEntries, EveryKindComesBackBitForBit) {
  Record record = passed(UINT64_MAX, 12);
  record.trial.config = {true, 2, 2.0, -0.0, INT64_MIN, "f16", Value::list({1, "x"})};
  record.outcome = {Status::unchecked, std::string("a\0\xff", 3), {1.5F, 2.5F}};
  record.outcome.measurements = {{"energy_j", 0.25}};
  const std::vector<JournalEntry> written{run_of(0, {"card", "other card"}), record,
                                          Retiming{{{1, 5, {5}}, {2}}, 7, 0, 1},
                                          TrialStarted{9, 0, 1, true}, HeadersRead{"a.h\n", 0, 1}};
  const Folder folder;
  JournalWriter writer(folder / "a.log");
  for (const JournalEntry& entry : written) writer.append(entry);
  EXPECT_EQ(wire::encode(entries_of(folder / "a.log")), wire::encode(written));
}

TEST(Timings, AreEncodedCompactlyAndComeBackBitForBit) {
  using Timings = std::vector<float>;
  EXPECT_LT(wire::encode(Timings{500, 500.25F, 501, 500.5F, 500.75F, 500}).size(), 6 * 4U);
  for (const Timings& sent : {Timings{}, Timings{7}, Timings{7, 7}, Timings{500, 500.25F, 499},
                              Timings{10, 10.5F, 30}, Timings{0, -0.0F, NAN, -INFINITY, 1e-40F}}) {
    const auto bits = [](float timing) { return std::bit_cast<std::uint32_t>(timing); };
    EXPECT_TRUE(
        std::ranges::equal(wire::decode<Timings>(wire::encode(sent)), sent, {}, bits, bits));
  }
}

/// The stored journals of each version hold the same run, with a different value in each member.
class StoredJournal : public ::testing::TestWithParam<const char*> {
 public:
  static std::vector<JournalEntry> read(const std::string& name) {
    return entries_of(Path(KSWEEP_SOURCE_DIR) / "tests/formats" / GetParam() /
                      "results.h5.journal" / name);
  }
};
INSTANTIATE_TEST_SUITE_P(Versions, StoredJournal, ::testing::Values("finals-1", "journal-2"));

TEST_P(StoredJournal, GivesItsRun) {
  const auto run = std::get<RunInfo>(read("run000000-begin.log").at(0));
  EXPECT_EQ(std::tie(run.version, run.started, run.strategy, run.mode, run.retry),
            std::tuple("0.1.0", "2026-12-25T21:21:58.437306Z", "grid", "cold", "crash"));
  EXPECT_EQ(std::tie(run.seed, run.timeout_s, run.build_timeout_s, run.budget_s),
            std::tuple(-7, 10, 120, 90));
  const FamilyInfo& family = run.families.at(0);
  EXPECT_EQ(std::tie(family.name, family.problem_names, family.config_names),
            std::tuple("twice", Texts{"n"}, Texts{"BLOCK"}));
  EXPECT_TRUE(contains(family.files.manifest.text, "twice_reference"));
  EXPECT_EQ(family.files.sources.at(0).name, "twice.hip");
  EXPECT_EQ(run.inputs.at(0).text, "n=101,102");
  const WorkerInfo& worker = run.workers.at(0);
  EXPECT_EQ(std::tie(worker.device.backend, worker.device.name, worker.device.wave_size),
            std::tuple("host", "host CPU", 32));
  EXPECT_TRUE(contains(worker.toolchain, "prelude"));
  EXPECT_EQ(run.space_size.valid, 4);
  EXPECT_EQ(run.space_size.excluded.at(0).constraint, "BLOCK <= device.max_block_size");
}

TEST_P(StoredJournal, GivesItsRecordsAndItsFinal) {
  constexpr TrialId kFirst = 0x00d91184f574ce4e;
  constexpr TrialId kSecond = 0xa6ff8110531b82f8;
  const auto entries = read("run000000-rank0.log");
  ASSERT_EQ(entries.size(), 7U);
  const auto& record = std::get<Record>(entries[1]);
  const Outcome& outcome = record.outcome;
  EXPECT_EQ(std::tie(record.family, record.trial.id, record.trial.problem, record.trial.config),
            std::tuple("twice", kFirst, Point{101}, Point{32}));
  EXPECT_EQ(std::tie(outcome.status, outcome.message, outcome.samples_us, outcome.flaky),
            std::tuple(Status::pass, "a note", std::vector<float>{9, 10, 11}, true));
  EXPECT_EQ(std::tie(outcome.max_error, outcome.error_ratio, outcome.launch_us),
            std::tuple(0.125, 0.25, 1.5));
  EXPECT_EQ(std::tie(record.time_us, record.spread, record.flops), std::tuple(10, 0.1, 101));
  EXPECT_EQ(Resources::fields(record.resources), std::tuple(40, 8, 1024));
  EXPECT_EQ(std::tie(record.build_s, record.cached, record.run_s, record.finished_s),
            std::tuple(0.75, true, 0.5, 2));
  EXPECT_FALSE(std::get<TrialStarted>(entries[0]).finalist);
  EXPECT_TRUE(std::get<TrialStarted>(entries[5]).finalist);
  const auto& final = std::get<Retiming>(entries[6]);
  EXPECT_EQ(final.finished_s, 3);
  const Retiming::Entry& entry = final.entries.at(1);
  EXPECT_EQ(std::tie(entry.id, entry.time_us, entry.samples_us),
            std::tuple(kSecond, 12, std::vector<float>{12, 12}));
}

}  // namespace
}  // namespace ksweep::journal_test
