ksweep_library(ksweep_analysis
  SOURCES comparison.cpp conditions.cpp correlation.cpp coverage.cpp families.cpp importing.cpp
          junit.cpp message_groups.cpp metrics.cpp set_cover.cpp shelving.cpp shortlist.cpp study.cpp
          summary.cpp tuning.cpp winners.cpp
          export/rocmlir.cpp export/t4.cpp export/tables.cpp
          report/figures.cpp report/images.cpp report/page.cpp
  PUBLIC ksweep_formats ksweep_process ksweep_shelf ksweep_store
  PRIVATE Boost::headers)
ksweep_embed(ksweep_analysis report/page.html)
ksweep_embed(ksweep_analysis report/page.js)

find_file(KSWEEP_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist
  DOC "chart.min.js of Chart.js 3, which reports carry")
if(KSWEEP_CHART_JS)
  ksweep_embed(ksweep_analysis ${KSWEEP_CHART_JS})
  set_source_files_properties(report/page.cpp PROPERTIES COMPILE_DEFINITIONS KSWEEP_WITH_CHART_JS)
else()
  message(STATUS "There is no Chart.js: ksweep report will write only image files")
endif()
