#pragma once

#include <map>
#include <unordered_map>

#include "common/sweep/run_options.hpp"
#include "rank_worker/supervisor/backend.hpp"
#include "rank_worker/supervisor/binary_cache.hpp"
#include "rank_worker/supervisor/compiler_pool.hpp"

namespace ksweep::worker {

/// Gives each binary from memory, from the disk cache or from a compiler, and builds it only once.
class Builder {
 public:
  /// The families must outlive the builder. Each compiler starts when it is first needed.
  Builder(std::span<const Family> families, std::string backend, RunOptions options,
          Platform& platform = Platform::real());

  /// Must be called before any binary is asked for.
  void set_target(std::string arch, std::size_t compilers, const Cores& cores);

  /// Builds with any compiler. `source_hash` must cover all of the request but its `arch`.
  std::shared_ptr<Build> build(const ChildProgram& compiler, std::uint64_t source_hash,
                               const std::function<BuildRequest()>& request);
  /// Builds one of a family's sources with the back end's compiler.
  std::shared_ptr<Build> kernel(std::size_t family, const BinarySpec& spec);
  /// Makes `kernel` give this binary from now on.
  void adopt(std::size_t family, const BinarySpec& spec, Binary binary);
  /// Builds the kernels with which the executor fills, compares and times.
  Builds check_kernels();

  /// Returns true if a build has ended.
  bool step();
  void watch(std::vector<pollfd>& descriptors) const;
  void finish();

  CompilerPool& pool(const ChildProgram& compiler) { return started(compiler).pool; }
  CompilerPool& pool() { return pool(backend_); }
  /// Identifies the compilers that `kernel` uses.
  std::string toolchain();
  [[nodiscard]] const ChildProgram& backend() const { return backend_; }
  /// Whether some compiler has enough builds queued to stay busy.
  [[nodiscard]] bool saturated() const;
  /// Why the disk cache cannot be written; empty if it can.
  [[nodiscard]] const std::string& cache_warning() const { return cache_warning_; }
  [[nodiscard]] double typical_build_s() const { return typical_build_s_; }

 private:
  struct Compiler {
    CompilerPool pool;
    BinaryCache cache;
  };
  /// One source, without the macros of a config.
  struct TranslationUnit {
    BuildRequest request{};
    std::uint64_t hash = 0;
  };

  Compiler& started(const ChildProgram& compiler);
  /// Gives nothing if one of the binary's headers has changed since it was built.
  std::optional<Binary> find_cached(const BinaryCache& cache, BinaryKey key);
  void keep_in_memory(std::shared_ptr<Build> build);

  std::span<const Family> families_;
  ChildProgram backend_;
  RunOptions options_;
  Platform* platform_;
  std::optional<Toolkit> toolkit_;  ///< Only if a family needs it.
  std::string arch_, cache_warning_;
  std::size_t pool_size_ = 1;
  std::map<std::string, Compiler> compilers_;
  std::map<std::pair<std::size_t, std::size_t>, TranslationUnit> units_;  ///< By family and source.
  std::unordered_map<BinaryKey, std::shared_ptr<Build>> adopted_;
  std::unordered_map<std::string, std::uint64_t> header_hashes_;
  std::unordered_map<BinaryKey, std::weak_ptr<Build>> known_;
  std::deque<std::shared_ptr<Build>> recent_;  ///< Keeps binaries in memory between batches.
  std::size_t recent_bytes_ = 0;
  double typical_build_s_ = 1;
};

}  // namespace ksweep::worker
