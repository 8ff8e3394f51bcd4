// Inputs from NumPy's files, and expected values from files, from Python and from the default
// config.

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::answers_test {
namespace {

/// `y` is the transpose of `x`, which has `n` rows of 3, times FACTOR. Only 2 is right.
class Answers : public System {
 protected:
  Answers() {
    write("k.hip", R"(__global__ void k(float* y, const float* x, int n) {
  y[threadIdx.x * n + blockIdx.x] = FACTOR * x[blockIdx.x * 3 + threadIdx.x];
})");
    write("kernel.toml", R"x(name = "t"
source = "k.hip"
problem.n = [4, 5]
tune.FACTOR = [2, 3]
[buffers]
x = { type = "f32", role = "in", shape = ["n", 3] }
y = { type = "f32", role = "out", shape = [3, "n"] }
[[launch]]
entry = "k"
grid = "n"
block = 3
args = ["y", "x", "i32(n)"]
)x");
  }

  void numpy(const std::string& statements) {
    ASSERT_TRUE(exited(
        program("\"$KSWEEP_PYTHON\" -c " + shell_quote("import numpy as np\n" + statements)), 0));
  }

  void use_files() {
    numpy(R"(for n in 4, 5:
    x = np.arange(3 * n, dtype='f4').reshape(n, 3) + 1
    np.save(f'x_{n}.npy', x.astype('>f4') if n == 4 else np.asfortranarray(x))
    np.save(f'y_{n}.npy', 2 * x.T))");
    edit("kernel.toml", R"(["n", 3])", R"(["n", 3], init = { file = "x_{n}.npy" })");
    edit("kernel.toml", R"([3, "n"])", R"([3, "n"], expected = { file = "y_{n}.npy" })");
  }

  void use_python(const std::string& text) const {
    write("answer.py", text);
    if (read_file(path("kernel.toml")).find("python") == std::string::npos)
      edit("kernel.toml", "[[launch]]", "[[reference]]\npython = 'answer.py:f'\n[[launch]]");
  }

  void expect_only_2_passes(const std::string& column, const std::string& summary) {
    const Finished job = ksweep(sweep("kernel.toml", "--samples 3"));
    ASSERT_TRUE(exited(job, 1));
    EXPECT_TRUE(contains(job.out, "checked against " + summary));
    ASSERT_EQ(rows().size(), 4U);
    for (const Row& row : rows())
      EXPECT_TRUE(ended_as(row, row["FACTOR"] == 2 ? Status::pass : Status::wrong));
    ASSERT_TRUE(exited(ksweep("export results.h5 -o trials.csv"), 0));
    const std::string table = read_text(path("trials.csv"));
    EXPECT_TRUE(contains(table, ",checked_against"));
    EXPECT_TRUE(contains(table, "," + column));
  }

  void expect_refused(const std::string& cause, const std::string& options = "") {
    const Finished job = ksweep(sweep("kernel.toml", options));
    EXPECT_TRUE(exited(job, 2));
    EXPECT_TRUE(contains(job.err, cause));
    EXPECT_FALSE(std::filesystem::exists(path("results.h5"))) << cause;
  }

  void expect_replay_needs_no_file() {
    for (const char* name : {"x_4.npy", "x_5.npy", "y_4.npy", "y_5.npy", "answer.py", "helper.py"})
      std::filesystem::remove(path(name));
    for (const Row& row : rows())
      EXPECT_TRUE(
          exited(ksweep("replay results.h5 " + to_hex(row.trial.id)), row["FACTOR"] == 2 ? 0 : 1));
  }
};

TEST_F(Answers, WithoutAReferenceTheDefaultConfigIsOne) {
  expect_only_2_passes("default", "the default config, which passes a bug that all configs share");
  std::filesystem::remove(path("results.h5"));
  edit("kernel.toml", R"([3, "n"])", R"(["FACTOR", "n"])");
  expect_refused("y differs between configs");
}

TEST_F(Answers, TheKernelOnAnotherGridIsNoReferenceAndEverySummarySaysSo) {
  edit("kernel.toml", "[[launch]]",
       "[[reference]]\nentry = 'k'\ngrid = ['n', 1]\nblock = [3]\nargs = ['y', 'x', "
       "'i32(n)']\n[[launch]]");
  const std::string caveat = "the default config, which passes a bug";
  expect_only_2_passes("default", caveat);
  ksweep("show results.h5 --junit trials.xml");
  EXPECT_TRUE(contains(read_text(path("trials.xml")), caveat));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(contains(ksweep("library verify library").out, caveat));
}

TEST_F(Answers, ADefaultConfigThatCannotRunIsNamedAsTheCause) {
  const std::string manifest = read_file(path("kernel.toml"));
  write("k.hip", read_file(path("k.hip")) +
                     "\nint declines(float*, const float*, int) { return FACTOR == 2 ? 7 : 0; }");
  for (const auto& [from, to] : std::vector<std::array<std::string, 2>>{
           {"block = 3", "block = '3 if FACTOR == 3 else 4096'"},
           {"\"i32(n)\"]", "\"i32(n)\"]\nshared_bytes = '0 if FACTOR == 3 else 2 ** 30'"},
           {"entry = \"k\"\ngrid = \"n\"\nblock = 3", "function = 'declines'"}}) {
    write("kernel.toml", manifest);
    edit("kernel.toml", from, to);
    std::filesystem::remove(path("results.h5"));
    EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", "--set FACTOR=3 --set n=4")), 1));
    for (const char* part : {"in the reference: ", "the default config, FACTOR=2;"})
      EXPECT_TRUE(contains(rows().at(0).outcome.message, part)) << to;
  }
}

TEST_F(Answers, NpyFilesInAnyOrderGiveInputsAndExpectedValues) {
  use_files();
  expect_only_2_passes("file", "files of expected values");
  expect_replay_needs_no_file();
}

TEST_F(Answers, ALibraryIsVerifiedOnTheProblemsThatHaveFiles) {
  use_files();
  numpy("np.save('x_9.npy', np.ones((9, 3), 'f4')); np.save('y_9.npy', np.full((3, 9), 2, 'f4'))");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 1 --set n=4,9 --set FACTOR=2")), 0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
}

TEST_F(Answers, ABadNpyFileIsRefused) {
  use_files();
  expect_refused("there is no file x_6.npy", "--set n=6");
  for (const auto& [statement, cause] : std::vector<std::array<std::string, 2>>{
           {"np.save('x_5.npy', np.ones((5, 3)))", "x_5.npy holds float64, but x needs float32"},
           {"np.save('x_5.npy', np.ones((3, 5), 'f4'))",
            "has the shape (3, 5), but x needs (5, 3)"},
           {"np.save('x_5.npy', np.array([{}], object))",
            "x_5.npy: it holds pickled Python objects"},
           {"np.save('x_5.npy', np.ones(15, [('a', 'f4')]))", "no plain array of numbers"},
           {"np.save('x_5.npy', np.ones(15, 'f4')); open('x_5.npy', 'r+').truncate(150)",
            "cut short"},
           {"np.ones(15, 'f4').tofile('x_5.npy')", "is not in NumPy's format"}}) {
    numpy(statement);
    expect_refused(cause);
  }
  edit("kernel.toml", R"(, init = { file = "x_{n}.npy" })", "");
  expect_refused("x is random, so no file can hold the expected values");
}

TEST_F(Answers, APythonFunctionIsCalledOnceForEachProblem) {
  write("helper.py", "FACTOR = 2\n");
  use_python(R"(import os; from helper import FACTOR
def f(n, x, unused=None):
    assert type(n) is int and x.shape == (n, 3) and x.dtype == 'float32'
    with open('calls', 'a') as calls:
        calls.write(str(n))
    x *= FACTOR
    return {'y': x.T.astype('f8')}
)");
  expect_only_2_passes("python", "a Python reference");
  // A wrong trial is repeated in a new executor, which must ask again.
  std::filesystem::remove(path("calls"));
  edit("k.hip", "FACTOR", "2");
  ASSERT_TRUE(exited(ksweep("run kernel.toml -o right.h5 --backend host --set n=4"), 0));
  edit("k.hip", "= 2", "= FACTOR");
  EXPECT_EQ(read_file(path("calls")), "4");
  write("helper.py", "FACTOR = 3\n");
  EXPECT_TRUE(contains(ksweep(sweep("kernel.toml")).err, "helper.py has changed"));
  expect_replay_needs_no_file();
}

TEST_F(Answers, APythonFunctionThatGivesNoAnswerStopsTheRun) {
  for (const auto& [text, cause] : std::vector<std::array<std::string, 2>>{
           {"def f(x):\n    return 1 / 0\n", "line 2, in f\n    return 1 / 0\n"},
           {"def f(x): raise SystemExit(0)\n", "exits without an answer"},
           {"def f(x:\n", "SyntaxError"},
           {"def g(x): pass\n", "answer.py has no function f"},
           {"def f(FACTOR): pass\n", "'FACTOR' is no buffer or parameter; there are x, y, n"},
           {"def f(x): return x\n", "it must return a dict"},
           {"def f(x): return {}\n", "no value for the output y"},
           {"def f(x): return {'y': x}\n", "for y, which needs (3, "},
           {"def f(x): return {'y': x.T, 'x': x}\n", "it returns 'x', but the outputs are y"}}) {
    use_python(text);
    expect_refused(cause);
  }
  use_python("import time\ndef f(): time.sleep(1000)\n");
  expect_refused("the Python reference f gave no answer within", "--timeout 100ms");
  set_variable("KSWEEP_PYTHON", "/absent/python");
  expect_refused("KSWEEP_PYTHON");
}

TEST_F(Answers, PythonSeesEveryTypeAndLayout) {
  write("k.hip",
        R"(__global__ void k(float* y, unsigned short* b2, unsigned char* e2, double2* z2, bool* m2,
    const unsigned short* b, const unsigned char* e, const double2* z, const bool* m) {
  const int i = threadIdx.x, at = i / 8 + i % 8 * 10;
  const unsigned size = e[i] & 127;
  y[at] += __uint_as_float(b[i] << 16) + (e[i] > 127 ? -1.0f : 1.0f) * (size < 8 ? size : (8 + size % 8) << (size / 8 - 1)) / 512.0f;
  b2[i] = b[i] ^ 0x8000;
  e2[i] = e[i] ^ 0x80;
  z2[i] = make_double2(z[i].y, z[i].x);
  m2[i] = !m[i];
})");
  write("kernel.toml", R"(name = "t"
source = "k.hip"
problem = { word = "a b", on = true, a = 0.5 }
[buffers]
b = { type = "bf16", role = "in", size = 64 }
e = { type = "f8e4m3", role = "in", size = 64 }
z = { type = "c128", role = "in", size = 64 }
m = { type = "bool", role = "in", size = 64 }
gone = { type = "f32", role = "in", size = 1, when = false }
y = { type = "f32", role = "inout", shape = [8, 8], strides = [1, 10] }
b2 = { type = "bf16", role = "out", size = 64, tolerance = { absolute = 0, relative = 0 } }
e2 = { type = "f8e4m3", role = "out", size = 64, tolerance = { absolute = 0, relative = 0 } }
z2 = { type = "c128", role = "out", size = 64 }
m2 = { type = "bool", role = "out", size = 64 }
[[launch]]
entry = "k"
grid = 1
block = 64
args = ["y", "b2", "e2", "z2", "m2", "b", "e", "z", "m"]
)");
  use_python(R"(def f(y, b, e, z, m, gone, word, on, a):
    assert (gone, word, on, a) == (None, 'a b', True, 0.5)
    return dict(y=y + (b + e).reshape(8, 8), b2=-1.0001 * b, e2=-1.01 * e, z2=1j * z.conj(), m2=~m)
)");
  EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3")), 0));
}

TEST_F(Answers, TheKernelsAndPythonAgreeOnEveryFormOfFp8) {
  write("k.hip", R"(#include <ksweep/types.h>
using namespace ks;
__global__ void k(f32* y, u8* negated, const f8e4m3* a, const f8e5m2* b, const f8e4m3fnuz* c,
                  const f8e5m2fnuz* d) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  y[4 * i] = cast<f32>(a[i]), y[4 * i + 1] = cast<f32>(b[i]);
  y[4 * i + 2] = cast<f32>(c[i]), y[4 * i + 3] = cast<f32>(d[i]);
  negated[i] = c[i].bits == 0 ? 0 : c[i].bits ^ 0x80;
})");
  write("kernel.toml", R"(name = "t"
source = "k.hip"
problem = { most = [0.0001, 0.02, 3.0, 240.0] }
[buffers]
a = { type = "f8e4m3", role = "in", size = 1024, init = { min = "-most", max = "most" } }
b = { type = "f8e5m2", role = "in", size = 1024, init = { min = "-most", max = "most" } }
c = { type = "f8e4m3fnuz", role = "in", size = 1024, init = { min = "-most", max = "most" } }
d = { type = "f8e5m2fnuz", role = "in", size = 1024, init = { min = 0, max = "most * 238" } }
y = { type = "f32", role = "out", shape = [1024, 4], tolerance = { absolute = 0, relative = 0 } }
negated = { type = "f8e4m3fnuz", role = "out", size = 1024, tolerance = { absolute = 0, relative = 0 } }
[[launch]]
entry = "k"
grid = 4
block = 256
args = ["y", "negated", "a", "b", "c", "d"]
)");
  use_python(R"(import numpy
def f(a, b, c, d, most):
    assert abs(abs(c).mean() - most / 2) < most / 20 + 2**-11 and abs(d.mean() / most - 119) < 12
    return dict(y=numpy.stack([a, b, c, d], axis=1), negated=-1.01 * c)
)");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 1")), 0));
  EXPECT_EQ(results().count(Status::pass), 4U);
}

}  // namespace
}  // namespace ksweep::test::answers_test
