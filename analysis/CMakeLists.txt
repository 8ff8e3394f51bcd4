ksweep_library(ksweep_analysis
  SOURCES . report
  PUBLIC ksweep_process ksweep_results
  PRIVATE Boost::headers)
ksweep_embed(ksweep_analysis report/page.html)
ksweep_embed(ksweep_analysis report/page.js)

find_file(KSWEEP_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js share/nodejs/chart.js/dist
  DOC "chart.min.js of Chart.js 3, which reports carry")
if(KSWEEP_CHART_JS)
  ksweep_embed(ksweep_analysis ${KSWEEP_CHART_JS})
  target_compile_definitions(ksweep_analysis PRIVATE KSWEEP_WITH_CHART_JS)
else()
  message(STATUS "There is no Chart.js: ksweep report will write only image files")
endif()
target_link_libraries(ksweep_analysis PRIVATE ksweep_blas)
