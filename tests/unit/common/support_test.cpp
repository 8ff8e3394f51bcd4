#include "common/support/format.hpp"
#include "common/support/hash.hpp"
#include "common/support/id_index.hpp"
#include "common/support/parse.hpp"
#include "common/support/random.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"
#include "common/support/wire.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::support_test {
namespace {

Record varied_record() {
  Record record = passed(UINT64_MAX, 12.5);
  record.trial.config = {true, -3, 0.25, "f16", Value::list({1, "x"})};
  record.outcome = {Status::wrong, std::string("a\0b", 3), {1.5F, 2.5F}};
  return record;
}

TEST(Wire, TheByteFormIsFixed) {
  EXPECT_EQ(wire::encode(300U), "\xac\x02");
  EXPECT_EQ(wire::encode(-1, 1, -2), "\x01\x02\x03");
  EXPECT_EQ(wire::encode(std::string("xy"), Status::wrong), "\x02xy\x07");
  EXPECT_EQ(wire::encode(1.0F), std::string("\0\0\x80\x3f", 4));
  EXPECT_EQ(wire::encode(Value(5), std::optional(true)), "\x01\x0a\x01\x01");
}

TEST(Wire, IntegersOfEveryWidthComeBack) {
  std::vector<std::int64_t> values{0, INT64_MIN, INT64_MAX};
  Random random(1);
  for (int i = 0; i < 640; ++i)
    values.push_back(static_cast<std::int64_t>(random.next()) >> (i % 64));
  EXPECT_EQ(wire::decode<std::vector<std::int64_t>>(wire::encode(values)), values);
}

TEST(Wire, ARecordComesBack) {
  const Record sent = varied_record();
  const auto got = wire::decode<Record>(wire::encode(sent));
  EXPECT_EQ(got.trial.id, UINT64_MAX);
  EXPECT_EQ(got.trial.config, sent.trial.config);
  EXPECT_TRUE(got.trial.config[0].is_bool());
  EXPECT_EQ(got.outcome.message, sent.outcome.message);
  EXPECT_EQ(got.outcome.samples_us, sent.outcome.samples_us);
  EXPECT_EQ(got.time_us, 12.5);
  EXPECT_TRUE(std::isnan(got.flops));
}

TEST(Wire, AMessageOfTheWrongLengthIsDamaged) {
  const std::string bytes = wire::encode(varied_record());
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_TRUE(fails_with("damaged", [&] { wire::decode<Record>(bytes.substr(0, length)); }))
        << length;
  }
  EXPECT_TRUE(fails_with("damaged", [&] { wire::decode<Record>(bytes + "x"); }));
}

TEST(Wire, ImpossibleCountsAreDamage) {
  EXPECT_TRUE(fails_with("damaged", [] { wire::decode<Point>(wire::encode(UINT64_MAX)); }));
  EXPECT_TRUE(fails_with("damaged", [] { wire::decode<Value>("\x09\x01"); }));
  EXPECT_TRUE(fails_with("damaged", [] { wire::decode<unsigned>(std::string(11, '\xff')); }));
}

TEST(Hash, IsXxh3) { EXPECT_EQ(to_hex(hash_bytes("")), "2d06800538d394c2"); }

TEST(Hash, HexHasSixteenDigits) {
  EXPECT_EQ(to_hex(255), "00000000000000ff");
  EXPECT_EQ(from_hex("00000000000000ff"), 255U);
  EXPECT_FALSE(from_hex("00000000000000fg"));
}

TEST(Random, IsSplitMix64) { EXPECT_EQ(Random(0).next(), 0xe220a8397b1dcdafU); }

TEST(Statistics, AnOutlierMovesNeitherMedianNorSpread) {
  const SampleSummary summary = summarise({11, 1000, 9, 10, 8});
  EXPECT_DOUBLE_EQ(summary.median, 10);
  EXPECT_DOUBLE_EQ(summary.spread, 0.2);
  EXPECT_DOUBLE_EQ(summarise({1, 3}).median, 2);
  EXPECT_TRUE(std::isnan(summarise({}).median));
}

TEST(Text, ReadsDurations) {
  for (const auto& [text, seconds] :
       std::initializer_list<std::pair<const char*, double>>{{"90", 90},
                                                             {"250ms", 0.25},
                                                             {"10s", 10},
                                                             {"1.5h", 5400},
                                                             {"1h30m", 5400},
                                                             {"5 MIN", 300},
                                                             {"2d", 172800},
                                                             {"01:02:03", 3723}}) {
    EXPECT_DOUBLE_EQ(parse_duration_s(text), seconds) << text;
  }
  for (const char* text : {"", "0", "-5", "-5s", "s", "1h30", "10 years", "inf", "nan", "1:30"}) {
    EXPECT_TRUE(fails_with("is not a duration", [&] { parse_duration_s(text); })) << text;
  }
}

TEST(Text, ReadsSizes) {
  EXPECT_EQ(parse_bytes("0"), 0U);
  EXPECT_EQ(parse_bytes("1.5k"), 1536U);
  EXPECT_EQ(parse_bytes("500M"), 524'288'000U);
  EXPECT_EQ(parse_bytes("4GiB"), 4'294'967'296U);
  for (const char* text : {"", "-1", "4X", "1e30"}) {
    EXPECT_TRUE(fails_with("is not a size", [&] { parse_bytes(text); })) << text;
  }
}

TEST(Text, WritesDurationsAndSizes) {
  EXPECT_EQ((Texts{format_duration(0.25), format_duration(12.34), format_duration(65),
                   format_duration(5400), format_duration(259200)}),
            (Texts{"250ms", "12.3s", "1m05s", "1h30m", "3d"}));
  EXPECT_EQ((Texts{format_bytes(12), format_bytes(1536), format_bytes(0x1p32)}),
            (Texts{"12 B", "1.5 KiB", "4 GiB"}));
}

TEST(Text, QuotesOnlyWhatAShellWouldChange) {
  EXPECT_EQ(shell_quote("out/a-1.h5"), "out/a-1.h5");
  EXPECT_EQ(shell_quote(""), "''");
  EXPECT_EQ(shell_quote("a $b"), "'a $b'");
  EXPECT_EQ(shell_quote("it's"), R"('it'\''s')");
}

TEST(Text, SanitizedOutputIsBoundedUtf8WithoutControlCharacters) {
  EXPECT_EQ(sanitize_output(" a\x1b\x07\tb\nc\xff\n", 100), "a\tb\nc");
  EXPECT_EQ(sanitize_output("abcdef", 3), "abc [cut]");
  EXPECT_EQ(sanitize_output("5 \xc2\xb5s", 100), "5 \xc2\xb5s");
}

TEST(Text, ACutInsideACharacterLeavesTheMarkWhole) {
  EXPECT_EQ(sanitize_output("ab\xe2\x80\x98xyz", 3), "ab [cut]");
}

TEST(Text, TablesAlignNumbersToTheRight) {
  EXPECT_EQ(format_table({{"name", "us"}, {"a", "100"}, {"b", "-"}}),
            "  name   us\n  a     100\n  b       -\n");
}

TEST(IdIndex, AgreesWithAMap) {
  Random random(1);
  IdIndex index;
  std::map<std::uint64_t, std::size_t> numbers;
  for (int i = 0; i < 5000; ++i) {
    const std::uint64_t id = random.below(1000) << random.below(10);
    EXPECT_EQ(index.find(id).has_value(), numbers.contains(id));
    const auto [known, fresh] = numbers.try_emplace(id, numbers.size());
    ASSERT_EQ(index.insert(id), std::pair(known->second, fresh));
    ASSERT_EQ(index.find(id), known->second);
  }
}

}  // namespace
}  // namespace ksweep::support_test
