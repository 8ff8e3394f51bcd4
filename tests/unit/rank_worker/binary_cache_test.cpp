#include "rank_worker/supervisor/binary_cache.hpp"

#include "common/support/hash.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::worker::binary_cache_test {
namespace {

namespace fs = std::filesystem;

class Cache : public ::testing::Test {
 public:
  [[nodiscard]] Path entry(BinaryKey key) const {
    return folder / "binaries-1" / (to_hex(key) + ".bin");
  }

  Folder folder;
  BinaryCache cache{folder / "", 3500};
  Binary binary{.code = std::string(1000, 'x')};
};

TEST_F(Cache, AnotherRankFindsWhatOneStored) {
  cache.store(1, binary);
  const BinaryCache other(folder / "", 3500);
  EXPECT_EQ(other.find(1).value().code, binary.code);
  EXPECT_FALSE(other.find(2));
}

TEST_F(Cache, ADamagedOrMisplacedEntryIsAMiss) {
  cache.store(1, binary);
  const std::string bytes = read_file(entry(1));
  write_file(entry(2), bytes);
  EXPECT_FALSE(cache.find(2));
  for (const std::string& damaged :
       {std::string(), bytes.substr(0, 500), replaced(bytes, "xx", "xy")}) {
    write_file(entry(1), damaged);
    EXPECT_FALSE(cache.find(1));
  }
  cache.store(1, binary);
  EXPECT_TRUE(cache.find(1));
}

TEST_F(Cache, PastItsBoundTheLeastRecentlyUsedGoes) {
  for (BinaryKey key = 1; key <= 3; ++key) {
    cache.store(key, binary);
    fs::last_write_time(entry(key), fs::last_write_time(entry(key)) - std::chrono::hours(10 - key));
  }
  EXPECT_TRUE(cache.find(1));
  cache.store(4, binary);
  for (BinaryKey key = 1; key <= 4; ++key) EXPECT_EQ(fs::exists(entry(key)), key != 2) << key;
}

TEST_F(Cache, ABoundOfZeroTurnsItOff) {
  BinaryCache off(folder / "off", 0);
  off.store(1, binary);
  EXPECT_FALSE(off.find(1));
  EXPECT_FALSE(fs::exists(folder / "off"));
}

TEST_F(Cache, AnUnusableFolderOnlyCostsBuilds) {
  BinaryCache broken(folder.write("file", ""), 3500);
  broken.store(1, binary);
  EXPECT_FALSE(broken.find(1));
  EXPECT_TRUE(contains(broken.warning(), "cannot be written"));
}

}  // namespace
}  // namespace ksweep::worker::binary_cache_test
