#include <map>

#include "common/support/text.hpp"
#include "engine/load_sweep.hpp"
#include "interop/problems/problem_list.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::conv_lines_test {
namespace {

/// Each problem's values in short, with those of the dimensions joined, as in `in=4x5`.
Texts listed(const std::string& text) {
  Texts lines;
  for (const ListedProblem& problem : read_problem_lists({{"list", text}}).problems) {
    EXPECT_EQ(problem.family, "conv");
    std::string line = std::to_string(problem.count);
    std::string last;
    for (const auto& [name, value, assumed] : problem.values) {
      const bool spatial = name.size() > 2 && name[name.size() - 2] == '_';
      const std::string stem = spatial ? name.substr(0, name.size() - 2) : name;
      if (name == "spatial_dims") continue;
      line += stem == last ? "x" : value.is_text() ? " " : " " + stem + "=";
      line += value.str();
      last = stem;
    }
    lines.push_back(line);
  }
  return lines;
}

/// One parameter of each problem.
Texts column(const std::string& name, const std::string& text) {
  Texts values;
  for (const ListedProblem& problem : read_problem_lists({{"list", text}}).problems)
    values.push_back(find_named(problem.values, name)->value.str());
  return values;
}

/// The warnings about a line, in a list that also has a valid problem.
Texts skipped(const std::string& line) {
  Texts messages;
  for (const auto& lines : read_problem_lists({{"l", line + "\nMIOpenDriver conv -F 1"}}).skipped)
    messages.push_back(replaced(lines.describe(), " 1 line, the first at l:1", ""));
  return messages;
}

void expect_mistakes(const std::string& start, const std::vector<NamedText>& mistakes) {
  for (const NamedText& mistake : mistakes) {
    EXPECT_TRUE(
        fails_with("list:2: " + mistake.text, [&] { listed("\n" + start + mistake.name); }));
  }
}

// No two sizes are alike, so that none can stand in for another.
const std::string kSizes =
    " -n 7 -c 24 -H 30 -W 31 -k 36 -y 3 -x 5 -p 0 -q 8 -u 9 -v 10 -l 11 -j 6 -g 2";
const std::string kShape =
    " batch=7 groups=2 c=12 k=18 in=30x31 filter=3x5 stride=9x10 dilation=11x6 pad_left=0x8 "
    "pad_right=0x8 ";
const std::string kChannelsFirst = "NGCHW GKCYX NGKHW";
const Texts kAllDirections{"forward", "backward_data", "backward_weight"};

TEST(RocmlirConvLines, EachFlagSetsItsOwnParameter) {
  EXPECT_EQ(listed("convbfp16 -F 2 -f G0NC1 -I 01NGC -O N01GC -m conv -t 1" + kSizes),
            Texts{"1 backward_data bf16" + kShape + "HWNGC GYKCX NHWGK"});
}

TEST(RocmlirConvLines, WhatIsLeftOutIsExpanded) {
  EXPECT_EQ(listed("conv -F 4" + kSizes),
            (Texts{"1 backward_weight f32" + kShape + "NHWGC GKYXC NHWGK",
                   "1 backward_weight f32" + kShape + kChannelsFirst}));
  const std::string layouts = "-f NCHW -I NCHW -O NCHW";
  EXPECT_EQ(column("direction", "convfp16 " + layouts + kSizes), kAllDirections);
  EXPECT_EQ(column("type", "-F 1 " + layouts + kSizes), (Texts{"f32", "f16", "bf16", "i8"}));
  EXPECT_EQ(listed(kSizes).size(), 2U * (3 + 3 + 3 + 1));
}

TEST(RocmlirConvLines, WhatTheFamilyLacksIsNamed) {
  const std::string fp8 = "skipped part of: a convolution in fp8";
  EXPECT_EQ(skipped("-F 1" + kSizes), Texts{fp8});
  EXPECT_EQ(skipped("-F 2" + kSizes),
            (Texts{fp8, "skipped part of: a backward convolution in i8"}));
  EXPECT_EQ(skipped("convfp8_bf8" + kSizes), Texts{"skipped: a convolution in fp8_bf8"});
  EXPECT_EQ(skipped("convint8 -F 4" + kSizes), Texts{"skipped: a backward convolution in i8"});
}

TEST(RocmlirConvLines, AMistakeNamesTheLineAndTheCause) {
  expect_mistakes("", {{"-I NGC01 -y 3 -x 3", "-n is missing; a convolution line needs"},
                       {"conv -I NGC01 -n 1", "-g is missing"},
                       {"-I NGC01 -F 3" + kSizes, "-F takes 1, 2 or 4, not '3'"},
                       {"-I NC0" + kSizes, "the layout 'nc0' is not an order of the letters NCHW"},
                       {"-I NGC01 -y 3 -z 1", "unknown convolution flag '-z'"},
                       {replaced(kSizes, "-p 0", "-p -1"), "-p takes a whole number from 0 up"},
                       {replaced(kSizes, "-g 2", "-g 8"), "24 input and 36 output channels do not"},
                       {replaced(kSizes, "-H 30", "-H 22"), "there is no output"}});
}

TEST(MiopenLines, ShortAndLongFlagsSetTheSameParameters) {
  EXPECT_EQ(listed("./bin/MIOpenDriver convfp16 -F 1 -t 1" + kSizes +
                   "\nconvfp16 --forw 1 --batchsize 7 --in_channels=24 --in_h 30 --in_w 31 "
                   "--out_channels 36 --fil_h 3 --fil_w 5 --pad_w 8 --conv_stride_h 9 "
                   "--conv_stride_w 10 --dilation_h 11 --dilation_w 6 --group_count 2 "
                   "--conv_stride_d 0 --in_layout NCHW"),
            Texts{"2 forward f16" + kShape + kChannelsFirst});
}

TEST(MiopenLines, OmittedFlagsHaveTheDriversDefaultsAndTheLastRepeatCounts) {
  EXPECT_EQ(listed("MIOpenDriver conv -F 1 -W 9 --in_w 5 -I NHWC"),
            Texts{"1 forward f32 batch=100 groups=1 c=3 k=32 in=32x5 filter=3x3 stride=1x1 "
                  "dilation=1x1 pad_left=0x0 pad_right=0x0 NHWGC GKCYX NGKHW"});
}

TEST(MiopenLines, TheDepthsFlagsAreNoCommentAndMayBeQuoted) {
  const std::string start = "\nMIOpenDriver convint8 -F 1 -f NDHWC" + kSizes;
  EXPECT_EQ(listed(start + " -_ 3 -! 40 -@ 2 -$ 1 -^ 4 -# 13 # note" + start +
                   R"( --spatial_dim 3 '-!' 40 -@ 2 -\$ 1 "-^" 4 -\# 13 2>&1 | tee log)"),
            Texts{"2 forward i8 batch=7 groups=2 c=12 k=18 in=40x30x31 filter=2x3x5 stride=13x9x10 "
                  "dilation=4x11x6 pad_left=1x0x8 pad_right=1x0x8 NGCDHW GKZYXC NGKDHW"});
}

TEST(MiopenLines, TheMaskOrElseAnOldPrefixGivesTheDirections) {
  for (const auto& [line, directions] : std::map<std::string, Texts>{
           {"MIOpenDriver conv -n 1", kAllDirections},
           {"MIOpenDriver conv -F 0", kAllDirections},
           {"MIOpenDriver conv -F 6", {"backward_data", "backward_weight"}},
           {"conv -F 5" + kSizes, {"forward", "backward_weight"}},
           {"miopenConvolutionForward: ./bin/MIOpenDriver conv -n 1", {"forward"}},
           {"miopenConvolutionBackwardData: MIOpenDriver conv -n 1", {"backward_data"}},
           {"miopenConvolutionBackwardWeights: MIOpenDriver conv -n 1", {"backward_weight"}},
           {"miopenConvolutionForward: MIOpenDriver conv -F 2", {"backward_data"}}}) {
    EXPECT_EQ(column("direction", line), directions) << line;
  }
}

TEST(MiopenLines, OnlyALoneNumberInFrontIsACount) {
  const std::string call = " conv -F 1" + kSizes + "\n";
  EXPECT_EQ(listed("   40 ./bin/MIOpenDriver" + call +
                   "517 MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver" + call +
                   R"(C:\rocm\MIOpenDriver.exe)" + call),
            Texts{"42 forward f32" + kShape + kChannelsFirst});
}

TEST(MiopenLines, FlagsAloneAreTheDriversIfRocmlirWouldNotTakeThem) {
  EXPECT_EQ(column("direction", "-F 3" + kSizes), (Texts{"forward", "backward_data"}));
  EXPECT_EQ(column("batch", "-F 1 -y 3 -x 3"), Texts{"100"});
  EXPECT_TRUE(contains(skipped("-F 3" + kSizes).at(0), "are read as MIOpenDriver conv's, in f32"));
}

TEST(MiopenLines, OldModesAndAScriptsVariablesAreRead) {
  for (const std::string start : {"$MIOpenDriver conv -m group", "${BIN}MIOpenDriver conv -m dw",
                                  "${MIOpenDriver} conv -in_layout=NCHW"}) {
    EXPECT_EQ(listed(start + " -F 1" + kSizes), Texts{"1 forward f32" + kShape + kChannelsFirst});
  }
}

TEST(MiopenLines, ANewFlagOnAWholeLoggedLineLeavesItUntuned) {
  EXPECT_EQ(skipped("MIOpenDriver conv" + replaced(kSizes, "-g", "-m conv -g") + " -F 1 --new 1"),
            Texts{"skipped: the unknown flag '--new'"});
}

TEST(MiopenLines, PadModesFollowTheDriver) {
  const std::string start = "MIOpenDriver conv -F 1 -p 9 -y 7 ";
  EXPECT_EQ(column("pad_right_h", start + "-z valid"), Texts{"0"});
  EXPECT_EQ(column("pad_right_h", start + "-z same"), Texts{"3"});
  EXPECT_EQ(column("pad_right_h", start + "-z same -u 2 -H 32"), Texts{"2"});
  EXPECT_EQ(column("pad_right_h", start + "-z same -u 2 -H 33"), Texts{"3"});
  EXPECT_EQ(column("pad_right_h", start + "-z same -j 2"), Texts{"9"});
}

TEST(MiopenLines, WhatTheFamilyLacksIsNamed) {
  for (const auto& [line, reason] : std::vector<NamedText>{
           {"MIOpenDriver bnormfp16 -n 1 -m 1", ": MIOpenDriver's bnormfp16"},
           {"MIOpenDriver convfp8 -n 1", ": a convolution in fp8"},
           {"MIOpenDriver conv -m trans", ": a transposed convolution"},
           {"MIOpenDriver conv -U fp8", ": a convolution with cast types"},
           {"MIOpenDriver conv -Z 1", ": a convolution in a vectorised layout, such as NCHWc4"},
           {"MIOpenDriver convint8 -F 0", " part of: a backward convolution in i8"},
           {"MIOpenDriver: done", ": not a problem line"},
           {"MIOpen(HIP): Command [LogCmdFindConvolution] ./bin/MIOpenDriver conv -F 1",
            ": MIOpen's search for an algorithm, which is not a call"}}) {
    EXPECT_EQ(skipped(line), Texts{"skipped" + reason});
  }
}

TEST(MiopenLines, AMistakeNamesTheLineAndTheCause) {
  expect_mistakes(
      "MIOpenDriver conv ",
      {{"-H 64 -W 3 -x 4",
        "there is no output: a 3x4 filter with dilation 1x1 does not fit a 64x3"},
       {"-c 64 -k 64 -g 3", "64 input and 64 output channels do not divide into 3 groups"},
       {"-u 0 -z same", "stride_h is 0; it must be from 1"},
       {"-n 9999999999", "batch is 9999999999; it must be from 1 to"},
       {"-n 1.5", "-n (--batchsize) takes a whole number, not '1.5'"},
       {"-n", "-n has no value"},
       {"--batch 2", "unknown MIOpenDriver flag '--batch'"},
       {"-F 8", "-F (--forw) takes 0, or a sum of 1, 2 and 4"},
       {"-_ 4", "-_ (--spatial_dim) takes 2 or 3"},
       {"-z full", "-z (--pad_mode) takes default, same or valid"},
       {"-I NDHWC", "the layout 'ndhwc' is not an order of the letters NCHW"}});
}

const std::string kCkShape = " 2  2 7 18 12  3 5  30 31  9 10  11 6  0 8  0 8";

TEST(CkProfilerLines, TheSameCodesMeanOtherThingsInOtherDirections) {
  for (const auto& [settings, problem] : std::vector<NamedText>{
           {"fwd 2 1 0", "forward bf16" + kShape + "NHWGC GKYXC NHWGK"},
           {"fwd 3 0 1", "forward i8" + kShape + "GNHWC GKYXC GNHWK"},
           {"fwd 0 3", "forward f32" + kShape + kChannelsFirst},
           {"bwd_data 1 2", "backward_data f16" + kShape + "NGCHW GKYXC NGKHW"},
           {"bwd_weight 5 2", "backward_weight bf16" + kShape + "NHWGC GKYXC NHWGK"},
           {"bwd_weight 1 0", "backward_weight f16" + kShape + "GNCHW GKCYX GNKHW"}}) {
    const std::string line = "./bin/ckProfiler grouped_conv_" + settings + " 1 1 0 1" + kCkShape;
    EXPECT_EQ(listed(line), Texts{"1 " + problem});
    const char* more = settings.starts_with("fwd") ? " --instance 3" : " -1";
    EXPECT_EQ(listed(line + more), Texts{"1 " + problem});
  }
}

TEST(CkProfilerLines, ThereAreOneToThreeDimensions) {
  EXPECT_EQ(listed("grouped_conv_bwd_data 0 1 1 1 0 1 3 1 1 1 1 2 3 4 50 60 70 5 6 7 8 9 10 11 12 "
                   "13 14 15 16\ngrouped_conv_fwd 1 1 0 1 1 0 1 1 1 1 1 1 2 50 3 4 5 6"),
            (Texts{"1 backward_data f32 batch=1 groups=1 c=1 k=1 in=50x60x70 filter=2x3x4 "
                   "stride=5x6x7 dilation=8x9x10 pad_left=11x12x13 pad_right=14x15x16 NDHWGC "
                   "GKZYXC NDHWGK",
                   "1 forward f16 batch=1 groups=1 c=1 k=1 in=1x50 filter=1x2 stride=1x3 "
                   "dilation=1x4 pad_left=0x5 pad_right=0x6 NHWGC GKYXC NHWGK"}));
}

TEST(CkProfilerLines, WhatTheFamilyLacksIsNamed) {
  const std::string rest = " 1 1 1 0 1" + kCkShape + " 1";
  for (const auto& [line, reason] :
       std::vector<NamedText>{{"grouped_conv_bwd_weight 2" + rest, "a convolution in bf16/f32"},
                              {"grouped_conv_bwd_weight 4" + rest, "a backward convolution in i8"},
                              {"grouped_conv_bwd_data 3" + rest, "a convolution in tf32"},
                              {"ckProfiler gemm 1 1 1", "ckProfiler's gemm"},
                              {"ckProfiler grouped_conv_fwd 1 1 2 --instances",
                               "a listing of ckProfiler's instances, which has no shape"}}) {
    EXPECT_EQ(skipped(line), Texts{"skipped: " + reason});
  }
}

TEST(CkProfilerLines, AMistakeNamesTheLineAndTheCause) {
  expect_mistakes(
      "ckProfiler grouped_conv_bwd_data ",
      {{"", "grouped_conv_bwd_data takes TYPE LAYOUT VERIFY"},
       {"1 1 0 1 1 0 1" + kCkShape, "grouped_conv_bwd_data takes TYPE LAYOUT VERIFY"},
       {"4 1 1 1 0 1" + kCkShape, "grouped_conv_bwd_data has the type codes 0 to 3, not 4"},
       {"1 4 1 1 0 1" + kCkShape, "grouped_conv_bwd_data has the layout codes 0 to 3, not 4"},
       {"1 1 1 1 0 1" + replaced(kCkShape, "18", "$K"), "expected a whole number, not '$K'"},
       {"1 1 1 1 0 1" + replaced(kCkShape, "30", "22"), "there is no output"}});
}

TEST(ConvLines, ALineInThreeDimensionsPinsAllOfTheFamilysProblem) {
  const Folder folder;
  folder.write("list", "MIOpenDriver conv -F 1 -_ 3");
  const Sweep sweep =
      load_sweep(folder.write("s.toml", "kernel = 'conv'\nrun.problems = 'list'"), {});
  ASSERT_EQ(sweep.problems.size(), 1U);
  for (std::size_t i = 0; i < sweep.family.problem_size; ++i)
    EXPECT_TRUE(sweep.problems[0][i].has_value()) << sweep.family.parameters[i].name;
}

}  // namespace
}  // namespace ksweep::interop::conv_lines_test
