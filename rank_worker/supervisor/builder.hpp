#pragma once

#include <unordered_map>

#include "common/sweep/run_options.hpp"
#include "rank_worker/supervisor/binary_cache.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep::worker {

/// Gives each binary from memory, from the disk cache or from the pool, and builds it only once.
class Builder {
 public:
  Builder(std::span<const Family> families, const std::string& backend, const RunOptions& options);

  /// Must come before any binary is asked for.
  void set_target(std::string arch, std::size_t compilers, const Cores& cores);

  std::shared_ptr<Build> kernel(std::size_t family, const BinarySpec& spec);
  /// Makes `kernel` give this binary from now on.
  void adopt(std::size_t family, const BinarySpec& spec, Binary binary);
  std::shared_ptr<Build> script(const Script& script);
  /// The executor's own kernels.
  std::shared_ptr<Build> support();

  /// True if a build has ended.
  bool step();
  void finish();

  [[nodiscard]] ScriptRequest request_for(const Script& script) const { return {script, files_}; }
  [[nodiscard]] const CompilerPool& pool() const { return pool_; }
  [[nodiscard]] const BinaryCache& cache() const { return cache_; }
  [[nodiscard]] double typical_build_s() const { return typical_build_s_; }

 private:
  struct Unit {
    std::string text;
    std::vector<std::string> options;
    std::vector<std::string> entries;
    bool data = false;
    std::uint64_t hash = 0;
    std::string includes{};
  };

  /// Two families of a merged library may have the same text and yet different code.
  static BinaryKey adopted_key(std::size_t family, const BinarySpec& spec);
  [[nodiscard]] BinaryKey key_of(const Unit& unit, const std::string& preamble) const;
  std::shared_ptr<Build> obtain(const Unit& unit, const std::string& preamble);
  std::shared_ptr<Build> obtain(BinaryKey key, std::function<BuildRequest()> request);
  /// Nothing if a header of the binary has changed since it was built.
  std::optional<Binary> find_cached(BinaryKey key);
  void remember(std::shared_ptr<Build> build);

  std::vector<Unit> units_;               ///< The families' sources, then the support kernels.
  std::vector<std::size_t> first_units_;  ///< Of each family.
  std::unordered_map<BinaryKey, std::shared_ptr<Build>> adopted_;
  std::vector<NamedText> files_;  ///< A command family has these, and no units.
  std::string arch_;
  CompilerPool pool_;
  BinaryCache cache_;
  std::unordered_map<std::string, std::uint64_t> header_hashes_;
  std::unordered_map<BinaryKey, std::weak_ptr<Build>> known_;
  std::deque<std::shared_ptr<Build>> recent_;  ///< Keeps binaries in memory between batches.
  std::size_t recent_bytes_ = 0;
  double typical_build_s_ = 1;
};

}  // namespace ksweep::worker
