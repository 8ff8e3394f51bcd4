#pragma once

// The parts of a page, as the JSON from which page.js builds it.
//
// A section has a `title`, and any of `text`, `table`, `chips`, `failures`, `figure` and `pre`. A
// table's first row is its head. A cell is text, or an object with `text` and any of `tone`, `bar`
// (a share), `lines` (smaller text below) and `prose` (it is aligned to the left, and may wrap).

#include "analysis/report/report.hpp"
#include "common/json/json.hpp"

namespace ksweep {

/// A page's first lines answer its question: a sentence, a remark and some figures. A tone is
/// `good`, `bad` or `plain`.
struct Headline {
  std::string text;
  std::string tone = "plain";
  std::string remark{};
  Json tiles = Json::array();

  void add_tile(const std::string& value, const std::string& label);
};

inline Json prose_cell(const std::string& text) { return {{"text", text}, {"prose", true}}; }
Json figure_json(const Figure& figure);

/// The devices of the last run, with a note if their times are a CPU's.
std::string devices_remark(const Results& results);
/// How many trials passed and failed, and in how many ways.
Headline trials_headline(const Results& results);
/// The new failures, and the state of the known ones. Replay commands name `file`.
void add_failure_sections(Json& sections, const Results& results, const Path& file);
void add_gaps_section(Json& sections, const Results& results);

/// What tuning gained, and the calls that take the most time.
Headline tuning_headline(const TuneSummary& tuning, const Results& results);
void add_tuning_sections(Json& sections, const TuneSummary& tuning);

/// `data` has the `title`, and the `sections` that follow the headline. It may have `views` of
/// groups of trials, and `closing` sections.
std::string page_of(const Headline& headline, Json data);

}  // namespace ksweep
