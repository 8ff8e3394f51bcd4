#include "interop/problems/problem_reader.hpp"

#include <algorithm>
#include <random>

#include "common/support/text.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::problem_reader_test {
namespace {

const Texts kLogged{kRocblasBench, kRocblasTrace, kRocblasProfile, kLtBench, kLtProfile,
                    kLtTrace,      kCublasLt,     kTunableOp,      kMiopen};
const Texts kListed{"-t f16 -transA true -transB false -g 1 -m 6 -n 5 -k 4", "gemm m=6 n=5 k=4",
                    "convfp16 -n 2 -F 1",
                    "ckProfiler grouped_conv_fwd 1 1 1 1 0 1 1 1 2 3 4 3 8 1 1 0 0"};

Texts all_lines() {
  Texts lines = kLogged;
  lines.insert(lines.end(), kListed.begin(), kListed.end());
  return lines;
}

Texts times(int calls, const std::string& line) {
  return {replaced(problems_in(line).at(0), "1 x", std::to_string(calls) + " x")};
}

TEST(LogLines, CountsAndRanksMayStandInFront) {
  for (const std::string& line : all_lines()) {
    for (const auto& [prefix, calls] :
         std::vector<std::pair<std::string, int>>{{"     12 ", 12},
                                                  {"  12 ", 12},
                                                  {" 3: ", 1},
                                                  {"     12  3: ", 12},
                                                  {"3:      12 ", 12},
                                                  {"[1,3]<stderr>:", 1},
                                                  {"[3] ", 1},
                                                  {"[rank3]: ", 1},
                                                  {"\t", 1}}) {
      EXPECT_EQ(problems_in(prefix + line), times(calls, line)) << prefix << line;
    }
  }
}

TEST(LogLines, AVariableThatAllowsTf32LeavesF32Untuned) {
  const std::string call = "hipblaslt-bench -m 6 -n 5 -k 4 -r f32_r\n";
  const std::string on = "HIPBLASLT_ALLOW_TF32=1 ";
  for (const std::string& script :
       Texts{on + call + call, on + call + "HIPBLASLT_ALLOW_TF32=0 " + call,
             "export " + on + "\n" + call + "unset HIPBLASLT_ALLOW_TF32\n" + call}) {
    const ProblemList list = read_problem_lists({{"log", script}});
    EXPECT_EQ(list.problems.at(0).count, 1U) << script;
    EXPECT_TRUE(contains(list.untuned.at(0).reason, "TF32"));
  }
}

TEST(LogLines, AnUnknownRocmlirFlagLeavesAWholeLineUntuned) {
  for (const std::string line :
       {"-t f16 -transC true -g 1 -m 6 -n 5 -k 4", "-t f16 -g 1 -m 6 -n 5 -k 4 -transC",
        "-transC=1 -g 1 -seq_len_q 4 -seq_len_k 4 -head_dim_qk 8 -head_dim_v 8",
        "conv -I NGC01 -n 1 -c 1 -H 4 -W 4 -k 1 -y 1 -x 1 -p 0 -q 0 -u 1 -v 1 -l 1 -j 1 -g 1 "
        "-transC -1"}) {
    const ProblemList list = read_problem_lists({{"log", line + "\ngemm m=1 n=1 k=1\n"}});
    EXPECT_EQ(list.problems.size(), 1U) << line;
    EXPECT_TRUE(contains(list.untuned.at(0).reason, "the unknown flag '-transC'"));
  }
}

TEST(LogLines, OtherOutputInFrontIsNeitherACountNorAComment) {
  for (const std::string& line : kLogged) {
    for (const std::string prefix : {"12:30 ", "16 --ldc 32", " 50%|#####     | 5/10 [00:01]",
                                     "step #3 ", "(worker pid=77) "}) {
      EXPECT_EQ(problems_in(prefix + line), times(1, line)) << prefix << line;
    }
  }
}

TEST(LogLines, ColoursMarksAndCommentsChangeNothing) {
  for (const std::string& line : all_lines()) {
    const std::string coloured =
        "\x1b[1;38:5:2m\x1b[K" + line.substr(0, 8) + "\x1b[31m" + line.substr(8) + "\x1b(B\x1b[m";
    for (const std::string& text :
         {coloured, "\xef\xbb\xbf" + line + "\r\n\r\n", "\n\xef\xbb\xbf" + line,
          "\xc2\xa0" + line + "  ", std::string(9, '\0') + line, "# " + line + "\n" + line + " # x",
          line + "#2"}) {
      EXPECT_EQ(problems_in(text), times(1, line)) << text;
      EXPECT_EQ(warnings_of(text), Texts{}) << text;
    }
  }
}

TEST(LogLines, AreNumberedAsEditorsNumberThem) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(warnings_of(join(Texts{kLtBench, "", "noise", ""}, end)),
              Texts{"skipped 1 line, the first at log:3: not a problem line"});
  }
  EXPECT_EQ(read_problem_lists({{"log", "\n1%\r2%\r" + kLtBench}}).problems.at(0).origin, "log:2");
}

TEST(Counting, ACallThatALibraryLogsInSeveralFormatsCountsOnce) {
  const std::string call = kRocblasTrace + "\n" + kRocblasBench + "\n";
  const std::string log = call + call + replaced(kRocblasProfile, "count: 1", "count: 2");
  EXPECT_EQ(problems_in(log), Texts{"2 x " + kRocblasProblem});
  EXPECT_EQ(warnings_of(log), Texts{"in 1 problem, the first at log:1: calls that one library "
                                    "logged in two formats count once"});
  EXPECT_EQ(read_problem_lists({{"a", kRocblasTrace}, {"b", kRocblasBench}}).problems.at(0).count,
            1U);
  const std::string extended = replaced(kLtProfile, "iters", "kernel_name: Cijk, iters");
  EXPECT_EQ(problems_in(join(Texts{kLtTrace, kLtBench, kLtProfile, extended}, "\n")),
            Texts{"1 x " + kLtProblem});
}

TEST(Counting, RanksFilesLibrariesAndListsAddUp) {
  EXPECT_EQ(problems_in("0: " + kLtProfile + "\n1: " + kLtProfile), Texts{"2 x " + kLtProblem});
  EXPECT_EQ(read_problem_lists({{"a", kLtBench}, {"b", kLtBench}}).problems.at(0).count, 2U);
  EXPECT_EQ(problems_in(join(Texts{kLtBench, kCublasLt, kTunableOp}, "\n")),
            Texts{"3 x " + kLtProblem});
  EXPECT_EQ(problems_in(kListed[0] + "\nm,n,k,type,trans_a\n6,5,4,half,true\n"),
            Texts{"2 x f16 f16 TN 1 6 5 4"});
}

TEST(Counting, ABenchProgramsResultsAreNoFurtherCalls) {
  const std::string results = "[0]:transA,transB,m,n,k,a_type,hipblaslt-Gflops\n  T,N,6,5,4,h,9\n";
  EXPECT_EQ(problems_in(results), Texts{"1 x f16 f16 NT 1 5 6 4"});
  EXPECT_EQ(problems_in(kLtBench + "\n" + results), Texts{"1 x " + kLtProblem});
}

TEST(Counting, NeitherOrderNorPiecesMatter) {
  std::mt19937 random(2);
  Texts lines = all_lines();
  lines.insert(lines.end(), {"noise", kLtBench, "      5 " + kMiopen});
  Texts expected;
  for (const ListedProblem& problem : read_problem_lists({{"log", join(lines, "\n")}}).problems)
    expected.push_back(native_line(problem));
  std::ranges::sort(expected);
  ASSERT_EQ(expected.size(), 7U);
  for (std::size_t size = 1; size < 40; ++size) {
    std::ranges::shuffle(lines, random);
    const std::string text = "\xef\xbb\xbf" + join(lines, "\r\n");
    CallCounter counter;
    ProblemReader reader("log", counter);
    for (std::size_t at = 0; at < text.size(); at += size) reader.feed(text.substr(at, size));
    reader.end(true);
    Texts read;
    for (std::size_t i = 0; i < counter.size(); ++i)
      read.push_back(native_line(counter.problem(i)));
    std::ranges::sort(read);
    EXPECT_EQ(read, expected);
  }
}

TEST(TornLines, ALogCutAtAnyByteGainsNoProblemAndWarnsOfALostCall) {
  for (const std::string& line : kLogged) {
    for (std::size_t size = 1; size < line.size(); ++size) {
      const std::string log = line + "\n" + line.substr(0, size);
      const Texts problems = problems_in(log);
      const bool warned = !warnings_of(log).empty();
      ASSERT_EQ(problems, times(warned ? 1 : 2, line)) << log;
    }
  }
}

TEST(TornLines, ALineThatAnotherProcessBreaksIntoLosesOnlyItself) {
  for (const std::string& first : {kRocblasBench, kRocblasTrace, kRocblasProfile, kMiopen}) {
    for (const std::string& second : {kRocblasBench, kRocblasProfile, kCublasLt, kMiopen}) {
      const std::string log = first.substr(0, 100) + second;
      EXPECT_EQ(problems_in(log), times(1, second)) << log;
      EXPECT_EQ(warnings_of(log), Texts{"skipped 1 torn or malformed line, the first at log:1: "
                                        "another line starts inside it"});
    }
  }
}

TEST(TornLines, ProfileEntriesThatShareALineAreWhole) {
  EXPECT_EQ(problems_in(kLtProfile + kRocblasProfile + kLtProfile),
            (Texts{"2 x " + kLtProblem, "1 x " + kRocblasProblem}));
}

TEST(TornLines, AShortCommandIsTornOnlyAfterWholeOnes) {
  const std::string line = "./bin/MIOpenDriver conv -n 2 -c 4 -H 8 -W 8 -k 6\n";
  EXPECT_EQ(problems_in(line + line).size(), 3U);
  EXPECT_EQ(warnings_of(kMiopen + "\n" + line),
            Texts{"skipped 1 torn or malformed line, the first at log:2: it ends sooner than the "
                  "lines before it"});
}

TEST(TornLines, InAListOnlyAnUnterminatedLastLineIsTorn) {
  const std::string list = kListed[0] + "\n-t f16 -g 1 -m";
  EXPECT_EQ(warnings_of(list),
            Texts{"skipped 1 torn or malformed line, the first at log:2: -m has no value"});
  EXPECT_TRUE(fails_with("log:2: -m has no value", [&] { problems_in(list + "\n"); }));
}

TEST(TornLines, OtherProgramsFlagsInAListAreNotTorn) {
  EXPECT_EQ(warnings_of("-O2 -g -Wall\n" + kListed[0] + "\n"),
            Texts{"skipped 1 line, the first at log:1: not a problem line"});
}

TEST(TornLines, ManyDoNotCrowdOutOtherReasons) {
  std::string log = kLtBench;
  for (int i = 0; i < 200; ++i) log += fmt::format("\nrocblas-bench -m x{} -n 1 -k 1", i);
  const Texts warnings = warnings_of(log + "\nrocblas-bench -f gemm -r c -m 1");
  ASSERT_EQ(warnings.size(), 12U);
  EXPECT_TRUE(contains(warnings[10], "skipped 190 torn or malformed lines, the first at log:12"));
  EXPECT_TRUE(contains(warnings[11], "complex numbers"));
}

TEST(Refusals, AFileWithoutAProblemNamesTheFormats) {
  for (const char* part :
       {"b: no problem found (skipped line 2: a product with a size of 0)", "rocBLAS trace",
        "hipBLASLt", "cuBLASLt", "TunableOp", "MIOpenDriver", "rocMLIR", "CSV"}) {
    EXPECT_TRUE(fails_with(part, [] {
      read_problem_lists({{"a", kLtBench}, {"b", "hello\nrocblas-bench -f gemm -m 0\n"}});
    }));
  }
  EXPECT_TRUE(fails_with("log: this is UTF-16 text", [] { problems_in("\xff\xfem"); }));
}

TEST(Refusals, ALongLineIsRefusedBeforeItEnds) {
  CallCounter counter;
  ProblemReader reader("log", counter);
  reader.feed(kLtBench + "\n" + std::string(std::size_t{1} << 20U, 'a'));
  EXPECT_TRUE(fails_with("log:2: the line is longer than 1 MiB", [&] { reader.feed("a"); }));
}

TEST(Refusals, ThereIsALimitToDistinctProblems) {
  CallCounter counter;
  std::vector<CallCounter::Increment> increments;
  LineContent content(std::vector<ListedProblem>{{"gemm", {{"m", 0}}}});
  const auto add = [&](std::int64_t m) {
    content.problems[0].values[0].value = m;
    counter.prepare(content, kTableFormat, {"log", 7}, increments);
  };
  for (int m = 0; m < 500'000; ++m) add(m);
  add(1);
  EXPECT_EQ(counter.problem(499'999).values[0].value, Value(499'999));
  EXPECT_TRUE(fails_with("log:7: there are over 500000 distinct problems", [&] { add(-1); }));
}

}  // namespace
}  // namespace ksweep::interop::problem_reader_test
