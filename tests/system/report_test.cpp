// The report, in a real browser.

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"
#include "engine/run_summary.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::report_test {
namespace {

/// 360 trials of `gemm`, in f16 and f32. Its table `runs` has the command.
constexpr const char* kH100Sweep = KSWEEP_SOURCE_DIR "/tests/recorded/h100.h5.gz";

class Page : public Analysis {
 protected:
  void SetUp() override {
    if (environment("CI") != "true" && program("sh -c 'command -v chromium'").exit_status != 0)
      GTEST_SKIP() << "there is no chromium";
  }

  /// Opens report.html with `browse.py`, and evaluates these JavaScript expressions in it.
  Json browse(const std::vector<std::string>& expressions) {
    std::string command =
        shell_quote(KSWEEP_SOURCE_DIR "/tests/support/browse.py") + " report.html";
    for (const std::string& expression : expressions) command += " " + shell_quote(expression);
    const Finished browser = python(command);
    EXPECT_TRUE(exited(browser, 0));
    return Json::parse(browser.out);
  }

  /// The page must load with no error and no request.
  Json values_of(const std::vector<std::string>& expressions) {
    const Json seen = browse(expressions);
    EXPECT_EQ(seen["errors"], Json::array());
    EXPECT_EQ(seen["requests"], Json::array());
    return seen["values"];
  }
};

/// A JavaScript expression for the texts of the matching elements that are visible.
std::string shown(const std::string& selector) {
  return fmt::format(
      "[...document.querySelectorAll('{}')].filter(e => e.offsetParent).map(e => e.textContent)",
      selector);
}

/// A JavaScript expression that sets a filter, and gives the headings that remain.
std::string after_choosing(const std::string& filter, const std::string& value) {
  return fmt::format(
      "{{ const box = document.getElementById('{}'); box.value = '{}'; "
      "box.dispatchEvent(new Event('change')); {} }}",
      filter, value, shown(".view h2, .failure h3"));
}

TEST_F(Page, TheBrowserSeesErrorsAndRequests) {
  write("report.html", "<img src='missing.png'><script>nothing()</script>");
  const Json seen = browse({});
  EXPECT_TRUE(contains(seen["errors"].dump(), "nothing is not defined"));
  EXPECT_TRUE(contains(seen["requests"].dump(), "missing.png"));
}

TEST_F(Page, ARealSweepIsDrawnOfflineAndFiltered) {
  output("report --top 100 -o report.html " + shell_quote(kH100Sweep));
  const Json values = values_of({shown("h3"), shown(".view tr:nth-child(2) td"), R"js(
    [...document.querySelectorAll('.plot')].map(box => {
      const chart = Chart.getChart(box.firstChild), {x, y} = chart.options.scales;
      const pixels = chart.ctx.getImageData(0, 0, chart.width, chart.height).data;
      return {x: x.title.text.join(' '), y: y.title.text.join(' '), width: chart.width,
              drawn: pixels.some((red, i) => i % 4 === 0 && pixels[i + 2] > red + 100)};
    }))js",
                                 "document.documentElement.scrollWidth <= innerWidth",
                                 shown(".view h2"), after_choosing("type", "f32"),
                                 after_choosing("family", "gemm"), after_choosing("type", "")});
  for (const char* heading : {"Winners", "Roofline", "Search progress", "Spearman correlations",
                              "What matters most", "Metrics against"})
    EXPECT_TRUE(contains(values[0].dump(), heading));
  EXPECT_TRUE(contains(values[1].dump(), "\"96.68\",\"355.39\""));
  for (const Json& plot : values[2])
    EXPECT_TRUE(plot["drawn"] == true && plot["width"] > 100) << plot;
  for (const char* label : {"speed (TFLOP/s)", "occupancy (waves / slot)", "BLOCK_M"})
    EXPECT_TRUE(contains(values[2].dump(), label));
  EXPECT_EQ(values[3], true);
  ASSERT_EQ(values[4].size(), 2U);
  EXPECT_TRUE(contains(values[4][1], "gemm f32 on NVIDIA H100"));
  EXPECT_EQ(values[5], Json::array({values[4][1]}));
  EXPECT_EQ(values[6], values[5]);
  EXPECT_EQ(values[7], values[4]);
}

TEST_F(Page, MarkupInNamesAndMessagesStaysText) {
  const std::string markup = "</script><!--<script>hit()</script><img src=x onerror=hit()>&amp;";
  DeviceFacts device = facts_of_architecture("gfx942");
  device.name = "card " + markup;
  MadeUp made("gemm", device);
  for (int m = 64; m < 84; ++m)
    made.add({{"m", m}, {"activation", fmt::format("Gemm<{}>{}", m, markup)}}, 10);
  made.add({{"SCHEDULE", markup}}, 10);
  const TrialId id =
      made.fail({{"type", "f32"}}, Status::build_error, "error: no Tile<T> " + markup).trial.id;
  made.save(path("<b>.h5"));
  output("report '<b>.h5' -o report.html");
  const std::string ticks =
      "Object.values(Chart.instances).flatMap(chart => chart.scales.x.ticks.map(t => t.label))";
  const Json values = values_of(
      {"document.body.innerText", "document.querySelectorAll('img, b, body script').length",
       after_choosing("type", "f16"), after_choosing("type", "f32"), ticks});
  for (const std::string& text :
       {"card " + markup, "Gemm<64>" + markup, "no Tile<T> " + markup, "<b>.h5' " + to_hex(id)})
    EXPECT_TRUE(contains(values[0], text));
  EXPECT_EQ(values[1], 3) << "the data, Chart.js and the page's own script";
  EXPECT_EQ(values[2], Json{"gemm f16 on " + device.model()});
  ASSERT_EQ(values[3].size(), 1U);
  EXPECT_TRUE(contains(values[3][0], "1 x build_error"));
  EXPECT_GT(std::ranges::count(values[4], Json(markup)), 0) << "a text parameter has an axis";
}

TEST_F(Page, AHuntOpensWithItsFailuresAndItsGaps) {
  MadeUp made("gemm");
  made.run.strategy = "hunt";
  made.run.space_size.valid = 1e6;
  for (int m = 1; m <= 40; ++m) made.add({{"m", m}}, 10);
  made.fail({{"type", "f32"}}, Status::wrong);
  made.fail({{"STAGES", 3}}, Status::crash);
  made.save(path("a.h5"));
  write("known.txt", "crash when STAGES == 3  # <b>ticket</b>\n");
  output("report a.h5 --known known.txt -o report.html");
  const Json values = values_of(
      {shown("main > section > h2, summary"), shown(".chips span"), "document.body.innerText"});
  EXPECT_EQ(values[0], Json({"1 new kind of failure, in 1 trial", "New failures", "Known failures",
                             "Never reached", "Times of the trials that passed", "The run"}));
  EXPECT_TRUE(contains(values[1].dump(), "SCHEDULE=thin"));
  EXPECT_TRUE(contains(values[2], "<b>ticket</b>"));
  EXPECT_FALSE(contains(values[2], "Winners"));
}

TEST_F(Page, ASeriesShowsWhenEachKindCameAndHowSpeedMoved) {
  // The files' names sort against the order of the nights.
  for (int night = 0; night < 8; ++night) {
    MadeUp made("gemm");
    made.run.started = fmt::format("2026-03-0{}T01:00:00Z", night + 1);
    for (int m = 1; m <= 12; ++m) {
      made.add({{"m", m}}, night < 5 ? 100 : 125);
      for (const int stages : {3, 4}) {
        const Json values{{"m", m}, {"STAGES", stages}};
        const bool broken = stages == 3 ? night >= 1 && night <= 3 : night == 7;
        broken ? made.fail(values, Status::wrong) : made.add(values, 200);
      }
    }
    made.save(path(fmt::format("n{}.h5", 9 - night)));
  }
  output("report n2.h5 n3.h5 n4.h5 n5.h5 n6.h5 n7.h5 n8.h5 n9.h5 -o report.html");
  const Json values =
      values_of({shown(".headline h2"),
                 "[...document.querySelectorAll('tr')].map(row => [...row.cells].map(cell => "
                 "cell.firstChild.textContent).join('|')).join('\\n')",
                 "Object.values(Chart.instances)[0].data.datasets[0].data.map(point => point.y)"});
  EXPECT_EQ(values[0][0], "The last night: 1 new kind of failure");
  for (const char* row :
       {"new|gemm wrong, only when STAGES == 4|n2|n2||||||||12\n",
        "gone|gemm wrong, only when STAGES == 3|n8|n6||12|12|12||||\n",
        "gemm f16|-20.0%|100|100|100|100|100|80|80|80\n", "|n4|100.00|125.00|-20.0%"})
    EXPECT_TRUE(contains(values[1], row));
  EXPECT_EQ(values[2], Json({100, 100, 100, 100, 100, 80, 80, 80}));
  EXPECT_TRUE(refuses("report n2.h5 n3.h5 --type f16 -o report.html", "not to a series"));
}

class PageData : public Analysis {
 protected:
  /// The JSON from which the page of `report ARGUMENTS` is built.
  Json page(const std::string& arguments) {
    output("report -o report.html " + arguments);
    const std::string text = read_file(path("report.html"));
    const std::size_t start = text.find('{', text.find("<script id=\"data\""));
    return Json::parse(text.substr(start, text.find("</script>", start) - start));
  }
};

TEST_F(PageData, ATunedApplicationOpensWithItsGainAndItsHeaviestCalls) {
  MadeUp made("gemm");
  std::string listed;
  for (const auto& [m, calls] : std::map<int, int>{{64, 1}, {128, 30}}) {
    const Point problem = made.add({{"m", m}}, 10).trial.problem;
    const Family& family = made.family();
    const Point usual =
        engine::default_configs()(family, facts_of_architecture("gfx942"), problem).value();
    Json values = to_json(info_of(family).config_names, usual);
    values["m"] = m;
    made.add(values, m == 64 ? 20 : 41);
    listed +=
        fmt::format("gemm {} calls={}\n", describe(info_of(family).problem_names, problem), calls);
  }
  made.run.inputs = {{kTunedProblems, listed}};
  made.save(path("a.h5"));
  const Json data = page("a.h5");
  EXPECT_EQ(data["headline"]["text"], "Tuning gains 4.03x over the default configs");
  const Json& heaviest = data["sections"][0]["table"][1];
  EXPECT_TRUE(contains(heaviest[0]["text"], "m=128"));
  EXPECT_EQ(heaviest[1]["text"], "96.8%");
  EXPECT_EQ(heaviest[5], "4.10x");
}

TEST_F(PageData, TheRoofIsTheDevicesAndNeverTheBestKernels) {
  const auto roof = [&](const DeviceFacts& device, const std::string& options = "") {
    MadeUp made("gemm", device);
    for (int m = 1; m <= 10; ++m) made.add({{"m", 100 * m}}, 50 + m);
    made.save(path("a.h5"));
    return page("a.h5 " + options)["views"][0]["figures"][0]["plots"][0]["series"][1]["points"];
  };
  DeviceFacts device = facts_of_architecture("gfx942");
  const Json nominal = roof(device);
  EXPECT_NEAR(nominal[1][1], 1307.4, 0.1);
  EXPECT_NEAR(nominal[1][0], 1307.4 / 5.3, 0.1);
  EXPECT_EQ(roof(device, "--peak-tflops 600 --peak-gbs 3000")[1], Json({200, 600}));
  // A partition has a clock and compute units, but no known bandwidth.
  device.compute_units = 38;
  device.clock_khz = 2'000'000;
  const Json flat = roof(device);
  EXPECT_NEAR(flat[0][1], 38 * 2048 * 2e-3, 0.01);
  EXPECT_EQ(flat[0][1], flat[1][1]);
  device.backend = "host";
  EXPECT_EQ(roof(device), Json::array());
}

TEST_F(PageData, ConstantsAndAHandfulOfPointsAreNotPlotted) {
  MadeUp few("gemm");
  for (int i = 0; i < 6; ++i) few.add({{"m", 64 << (i % 2)}, {"STAGES", 1 + (i / 2)}}, 20 - i);
  few.save(path("a.h5"));
  EXPECT_EQ(page("a.h5 --top 100")["views"][0]["figures"], Json::array());

  std::size_t plots = 0;
  const Json data = page("--top 100 " + shell_quote(kH100Sweep));
  for (const Json& figure : data["views"][0]["figures"]) {
    for (const Json& plot : figure["plots"]) {
      EXPECT_NE(plot["y"]["label"], "k (elements)") << "every problem has k=1024";
      ++plots;
    }
  }
  EXPECT_GT(plots, 10U);
}

TEST_F(PageData, EnergyAndTimelinesArePlottedOnceThereAreEnoughTrials) {
  MadeUp made("gemm");
  made.run.elapsed_s = 10;
  for (int i = 1; i <= 8; ++i) {
    Record& record = made.add({{"BLOCK_M", 16 * i}}, 10 + i);
    record.outcome.measurements = {{"energy_j", 1.0 / i}};
    record.finished_s = i;
    record.run_s = 0.5;
  }
  made.save(path("a.h5"));
  const Json data = page("a.h5");
  EXPECT_EQ(data["views"][0]["figures"][0]["title"], "Time against energy");
  EXPECT_EQ(data["closing"][0]["figure"]["plots"][0]["series"][0]["points"].size(), 16U);
}

TEST_F(PageData, SeveralOfRocmlirsFilesAreReadAsOne) {
  for (const int m : {64, 128}) {
    write(fmt::format("{}.tsv", m),
          tabbed(fmt::format("# arch|testVector|perfConfig|TFlops\ngfx942|-t f16 -out_datatype f16 "
                             "-transA false -transB false -g 1 -m {} -n 64 -k 64|"
                             "v2:64,64,4,32,32,4,1,1,1|2.5\n",
                             m)));
  }
  const Json data = page("64.tsv 128.tsv --compute-units 304");
  EXPECT_EQ(data["views"][0]["problems"], 2);
  EXPECT_TRUE(contains(data["views"][0]["title"], "304 compute units"));
  EXPECT_EQ(json("analyze 64.tsv 128.tsv --json")[0]["problems"], 2);
  output("import 64.tsv -o a.h5");
  EXPECT_TRUE(refuses("analyze a.h5 128.tsv", "ksweep import"));
  EXPECT_TRUE(refuses("analyze a.h5 a.h5", "give one result file"));
}

TEST_F(Analysis, PlotsAreWrittenAsImagesAndNamesStayText) {
  DeviceFacts device = facts_of_architecture("gfx942");
  device.name = "it's `touch hit` <b> @x";
  MadeUp made("gemm", device);
  for (int i = 0; i < 64; ++i) {
    made.add({{"m", 64 * (1 + (i % 8))},
              {"BLOCK_M", 16 << (i / 32)},
              {"BLOCK_N", 16 << (i / 16 % 2)},
              {"STAGES", 1 + (i / 8 % 2)}},
             100 - i);
  }
  made.save(path("a.h5"));
  const std::string files = output("report a.h5 --top 100 --images plots --image-format svg");
  for (const char* name :
       {"roofline", "progress", "correlations", "influences", "metrics", "sizes"}) {
    const std::string file = fmt::format("plots/gemm-f16-{}.svg", name);
    ASSERT_TRUE(contains(files, file));
    EXPECT_TRUE(contains(read_file(path(file)), "it's `touch hit` &lt;b> @x")) << name;
  }
  EXPECT_FALSE(std::filesystem::exists(path("hit")));
  EXPECT_TRUE(contains(read_file(path("plots/gemm-f16-roofline.svg")), "speed (TFLOP/s)"));
  output("report a.h5 --images plots");
  EXPECT_TRUE(read_file(path("plots/gemm-f16-roofline.png")).starts_with("\x89PNG"));
  EXPECT_TRUE(refuses("report a.h5 --images plots --image-format bmp", "png, svg or pdf"));
}

}  // namespace
}  // namespace ksweep::test::report_test
