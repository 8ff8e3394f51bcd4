#include "common/support/random.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::integrity_test {
namespace {

class DamagedFile : public ::testing::Test {
 public:
  DamagedFile() {
    Results results;
    results.add(run_of(0));
    for (TrialId id = 1; id <= 40; ++id) {
      Record record = id % 2 == 0 ? passed(id, 10) : ended(id, Status::wrong);
      record.outcome.message = std::string(id * 10, 'x');
      results.add(record);
    }
    write_result_file(results, folder / "whole.h5", "whole.h5");
    sealed = read_file(folder / "whole.h5");
    unsealed = sealed.substr(0, sealed.rfind("ksweep checksum"));
  }

  /// A flipped bit, a sector of zeros or of noise, or a lost end.
  static std::string damaged(std::string bytes, Random& random) {
    const std::size_t at = random.below(bytes.size());
    const std::uint64_t kind = random.below(8);
    if (kind == 0) return bytes.substr(0, std::min(at, bytes.size() - 40));
    if (kind < 4) bytes[at] = static_cast<char>(bytes[at] ^ (1 << random.below(8)));
    for (std::size_t i = at; kind >= 4 && i < std::min(at + 512, bytes.size()); ++i)
      bytes[i] = kind < 6 ? '\0' : static_cast<char>(random.next());
    return bytes;
  }

  void read(const std::string& bytes) const { read_result_file(folder.write("a.h5", bytes)); }

  Folder folder;
  std::string sealed;
  std::string unsealed;  ///< As the first release wrote it, or as an edit through HDF5 leaves it.
};

TEST_F(DamagedFile, IsAlwaysRefusedIfItHasAChecksum) {
  read(sealed);
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const std::string bytes = damaged(sealed, random);
    if (bytes == sealed) continue;
    EXPECT_TRUE(fails_with("a.h5: ", [&] { read(bytes); })) << seed;
  }
}

TEST_F(DamagedFile, WithoutAChecksumNeverHangsOrCrashesTheReader) {
  read(unsealed);
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    try {
      read(damaged(unsealed, random));
    } catch (const Error& error) {
      EXPECT_TRUE(contains(error.what(), "a.h5: ")) << seed;
      ++refused;
    }
  }
  EXPECT_GT(refused, 150);
}

TEST_F(DamagedFile, ALostSectorOfAHeapIsNamedAsDamage) {
  for (std::string bytes : {sealed, unsealed}) {
    bytes.replace(bytes.find("GCOL") + 16, 512, 512, '\0');
    EXPECT_TRUE(fails_with("the file is damaged", [&] { read(bytes); }));
  }
}

}  // namespace
}  // namespace ksweep::integrity_test
