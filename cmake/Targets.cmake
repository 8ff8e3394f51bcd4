add_library(ksweep_options INTERFACE)
target_include_directories(ksweep_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(ksweep_options INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${KSWEEP_WERROR}>:-Werror>
  # GCC 12 sees overlapping copies in std::string's operator+ that are not there (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -Wno-overlength-strings)
target_link_libraries(ksweep_options INTERFACE fmt::fmt)

# ksweep_library(NAME SOURCES ... [PUBLIC libraries] [PRIVATE libraries])
function(ksweep_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ksweep_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# ksweep_program(NAME FOLDER SOURCES ... LIBRARIES ...), with FOLDER under the prefix. Programs in
# bin and libexec are installed.
function(ksweep_program name folder)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ksweep_options ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  if(folder MATCHES "^(bin|libexec)(/|$)")
    install(TARGETS ${name} RUNTIME DESTINATION ${folder})
  endif()
endfunction()

# Makes a file's text available to a target as a string literal: #include "embedded/NAME.inc".
function(ksweep_embed target file)
  cmake_path(ABSOLUTE_PATH file)
  cmake_path(GET file FILENAME name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc
       CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
