// The report, in a real browser.

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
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
  output("report -o report.html " + shell_quote(kH100Sweep));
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
                              "What matters most", "Metrics against", "Sizes against", "timeline"})
    EXPECT_TRUE(contains(values[0].dump(), heading));
  EXPECT_TRUE(contains(values[1].dump(), "\"96.68\",\"355.39\""));
  for (const Json& plot : values[2])
    EXPECT_TRUE(plot["drawn"] == true && plot["width"] > 100) << plot;
  for (const char* label : {"speed (TFLOP/s)", "occupancy (waves / slot)", "k (elements)",
                            "BLOCK_M", "time since the start (s)"})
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
  for (const int m : {64, 128})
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

TEST_F(Analysis, PlotsAreWrittenAsImagesAndNamesStayText) {
  DeviceFacts device = facts_of_architecture("gfx942");
  device.name = "it's `touch hit` <b> @x";
  MadeUp made("gemm", device);
  for (int i = 1; i <= 8; ++i)
    made.add({{"m", 64 * (1 + (i % 2))}, {"BLOCK_M", 16 * ((i + 1) / 2)}}, 10 + i);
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
