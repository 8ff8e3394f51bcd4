// Installations away from the checkout: by `cmake --install`, and from the Debian package.

#include <fmt/format.h>

#include "common/support/text.hpp"
#include "tests/cluster/loopback.hpp"

namespace ksweep::test::install_test {
namespace {

namespace fs = std::filesystem;

class Install : public ::testing::Test, protected Workspace {
 protected:
  Install() { keep_to_loopback(*this); }

  void expect_whole(const std::string& prefix) {
    for (const char* name :
         {"share/doc/ksweep/copyright", "share/doc/ksweep/docs/families.md",
          "share/ksweep/examples/sweep.toml", "share/ksweep/slurm/job.sh",
          "share/ksweep/slurm/one_node.sbatch", "share/ksweep/slurm/many_nodes.sbatch"}) {
      EXPECT_TRUE(fs::is_regular_file(path(prefix) / name)) << name;
    }
    for (const auto& entry : fs::recursive_directory_iterator(path(prefix)))
      EXPECT_FALSE(entry.is_symlink() && fs::read_symlink(entry).has_parent_path()) << entry.path();
    EXPECT_FALSE(fs::exists(path(prefix) / "tests"));
    for (const char* folder : {"bin", "libexec/ksweep"}) {
      for (const auto& built : fs::directory_iterator(install_prefix() / folder)) {
        if (built.is_regular_file())
          expect_self_contained(path(prefix) / folder / built.path().filename());
      }
    }
  }

  void expect_an_application_to_launch(const std::string& prefix) {
    const std::string ksweep = shell_quote(path(prefix + "/bin/ksweep").string());
    const std::string cmake = shell_quote(KSWEEP_CMAKE);
    write("calls.log",
          "./rocblas-bench -f gemm -r f32_r -m 8 -n 4 -k 12 --lda 8 --ldb 12 --ldc 8\n");
    for (const std::string& command :
         {ksweep + " tune calls.log -o tuned.h5 --backend host --trials 1",
          ksweep + " library build tuned.h5 -o library",
          fmt::format("{} -S {} -B application -DCMAKE_PREFIX_PATH={}", cmake,
                      shell_quote(prefix + "/share/ksweep/examples/application"),
                      shell_quote(path(prefix).string())),
          cmake + " --build application"})
      ASSERT_TRUE(exited(program(command), 0)) << command;
    const Finished launched = program("application/tuned_gemm library f32 NN 8 4 12");
    EXPECT_TRUE(exited(launched, 0));
    EXPECT_TRUE(contains(launched.out, "exact: "));
    const std::string needed = program("ldd application/tuned_gemm").out;
    EXPECT_TRUE(contains(needed, prefix + "/lib/libksweep_runtime_host.so.1"));
    for (const char* name : {"libmpi", "libhdf5"}) EXPECT_FALSE(contains(needed, name));
    for (const auto& entry : fs::directory_iterator(path(prefix + "/lib"))) {
      if (entry.is_regular_file()) expect_self_contained(entry.path());
    }
  }

  /// The checkout is still there, so this shows that the installation's own files are used.
  void expect_a_sweep_under_mpirun(const std::string& prefix) {
    const std::string ksweep = shell_quote(path(prefix + "/bin/ksweep").string());
    EXPECT_EQ(program(ksweep + " --version").out, "ksweep " KSWEEP_VERSION "\n");

    edit(prefix + "/share/ksweep/kernels/gemm/kernel.toml", "name = \"gemm\"", "name = \"moved\"");
    const std::string sweep = fmt::format(
        "mpirun --oversubscribe --bind-to none -n 2 {} run {} -o results.h5 --backend host "
        "--set m=64 --trials 2 --samples 1",
        ksweep, shell_quote(prefix + "/share/ksweep/sweeps/quickstart.toml"));
    ASSERT_TRUE(exited(program(sweep), 0));
    EXPECT_EQ(results().count(Status::pass), 2U);
    EXPECT_EQ(results().runs().at(0).workers.size(), 2U);
    EXPECT_EQ(rows().at(0).family, "moved");

    fs::remove(path(prefix + "/libexec/ksweep/ksweep-host-compiler"));
    const Finished broken = program(ksweep + " run gemm -o other.h5 --backend host");
    EXPECT_TRUE(exited(broken, 2));
    EXPECT_TRUE(contains(broken.err, prefix + "/libexec/ksweep/ksweep-host-compiler"));
  }

 private:
  /// It looks for libraries neither in the checkout, nor in the build, nor among CUDA's stubs.
  void expect_self_contained(const Path& file) {
    const Finished dynamic = program("readelf --dynamic " + shell_quote(file.string()));
    ASSERT_TRUE(exited(dynamic, 0));
    for (const Path& folder : {Path(KSWEEP_SOURCE_DIR), install_prefix(), Path("/stubs")})
      EXPECT_FALSE(contains(dynamic.out, folder.string())) << file;
  }
};

TEST_F(Install, AMovedInstallationRunsASweepAndServesAnApplication) {
  ASSERT_TRUE(
      exited(program(fmt::format("{} --install {} --prefix first", shell_quote(KSWEEP_CMAKE),
                                 shell_quote(install_prefix().string()))),
             0));
  fs::rename(path("first"), path("second place"));
  expect_whole("second place");
  expect_an_application_to_launch("second place");
  expect_a_sweep_under_mpirun("second place");
}

TEST_F(Install, TheUnpackedDebianPackageRunsASweepAndNeedsNoGpuStack) {
  if (program("dpkg-shlibdeps --version").exit_status != 0 ||
      program("dpkg-query --show libopenmpi-dev libhdf5-dev").exit_status != 0) {
    ASSERT_NE(environment("CI"), "true") << "CI must be able to build the package";
    GTEST_SKIP() << "the package takes dpkg-dev, and Debian's own MPI and HDF5";
  }
  ASSERT_TRUE(
      exited(program(fmt::format("{} -B . --config {}", shell_quote(KSWEEP_CPACK),
                                 shell_quote((install_prefix() / "CPackConfig.cmake").string()))),
             0));
  const std::string package = "ksweep_" KSWEEP_VERSION "_*.deb";
  const std::string depends = program("dpkg-deb --field " + package + " Depends").out;
  for (const char* name : {"libhdf5", "libopenmpi", "openmpi-bin", "libfmt", "g++"})
    EXPECT_TRUE(contains(depends, name));
  for (const char* name : {"hip", "rocm", "cuda", "nvidia", "nvrtc"})
    EXPECT_FALSE(contains(depends, name));

  ASSERT_TRUE(exited(program("dpkg-deb --extract " + package + " unpacked"), 0));
  expect_whole("unpacked/usr");
  expect_a_sweep_under_mpirun("unpacked/usr");
}

}  // namespace
}  // namespace ksweep::test::install_test
