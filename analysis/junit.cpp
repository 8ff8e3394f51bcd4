
#include <fmt/format.h>

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "analysis/families.hpp"
#include "analysis/known_failures.hpp"
#include "analysis/summary.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"

namespace ksweep {

std::string junit_xml(const Results& results, const Path& file) {
  using Tree = boost::property_tree::ptree;
  const auto clean = [](const std::string& text) { return sanitize_output(text, text.size()); };
  Tree document;
  Tree& suite = document.add_child("testsuites.testsuite", {});
  const std::string family = names_of(results.runs().back().families);
  const auto add_case = [&](const std::string& group, const std::string& name) -> Tree& {
    Tree& test = suite.add_child("testcase", {});
    test.put("<xmlattr>.classname", group);
    test.put("<xmlattr>.name", clean(name));
    return test;
  };
  const std::string checks = describe_checks(results);
  KnownFailures known(results);
  std::size_t skipped = 0;
  std::size_t failed = 0;
  for (std::size_t row = 0; row < results.size(); ++row) {
    const Record record = results.at(row);
    const Outcome& outcome = record.outcome;
    Tree& test = add_case(record.family, describe_trial(results, record));
    test.put("<xmlattr>.time", fmt::format("{:.6f}", record.run_s));
    const std::string headline = clean(outcome.message.substr(0, outcome.message.find('\n')));
    if (const KnownFailure* line = known.accepting(record)) {
      test.put("skipped", clean(outcome.message + "\n" + replay_command(file, record.trial.id)));
      test.put("skipped.<xmlattr>.message",
               clean(fmt::format("known failure ({}{}{}): {}", line->origin,
                                 line->note.empty() ? "" : ", ", line->note, headline)));
      ++skipped;
    } else if (is_failure(outcome.status)) {
      ++failed;
      test.put("failure", clean(outcome.message + "\n" + replay_command(file, record.trial.id)));
      test.put("failure.<xmlattr>.type", std::string(name_of(outcome.status)));
      test.put("failure.<xmlattr>.message", (outcome.flaky ? "flaky: " : "") + headline);
    } else if (!counts_as_trial(outcome.status) || outcome.status == Status::unchecked) {
      test.put("skipped.<xmlattr>.message", headline);
      ++skipped;
    }
  }
  const std::size_t vacuous = skipped == results.size() ? 1 : 0;
  if (vacuous > 0)
    add_case(family, "some trial applies")
        .put("failure.<xmlattr>.message", clean(why_failed(results)));
  const std::vector<KnownFailures::Finding> findings = known.findings();
  for (const KnownFailures::Finding& finding : findings)
    add_case("known failures", finding.known->line)
        .put("system-out", clean(finding.known->origin + ": " + finding.describe()));
  if (!checks.empty()) suite.put("system-out", checks);
  suite.put("<xmlattr>.name", family);
  suite.put("<xmlattr>.tests", results.size() + vacuous + findings.size());
  suite.put("<xmlattr>.failures", failed + vacuous);
  suite.put("<xmlattr>.errors", 0);
  suite.put("<xmlattr>.skipped", skipped);
  std::ostringstream text;
  write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
  return text.str();
}

}  // namespace ksweep
