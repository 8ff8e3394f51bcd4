add_library(ksweep_options INTERFACE)
target_include_directories(ksweep_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(ksweep_options INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${KSWEEP_WERROR}>:-Werror>
  # GCC 12 sees overlapping copies in std::string's operator+ that are not there (GCC bug 105329).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -Wno-overlength-strings
  # GCC objects to private types in a source file that another includes, as in a unity build.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  # Objects do not depend on where the checkout is, so ccache can share them.
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_link_libraries(ksweep_options INTERFACE fmt::fmt)

# Adds source files, and all the sources of folders, to a target. Most of a file's build time goes
# to the headers that it includes, so the files of one folder are compiled as one translation unit.
# Their private names must therefore differ. -DKSWEEP_UNITY=OFF compiles each file by itself.
function(ksweep_sources target)
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    set(files ${path})
    if(IS_DIRECTORY ${path})
      file(GLOB files CONFIGURE_DEPENDS ${path}/*.cpp)
    endif()
    list(GET files 0 first)
    cmake_path(GET first PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${files})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KSWEEP_UNITY} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

# ksweep_library(NAME SOURCES files and folders [PUBLIC libraries] [PRIVATE libraries])
function(ksweep_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC)
  ksweep_sources(${name} ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ksweep_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# ksweep_program(NAME FOLDER SOURCES ... LIBRARIES ...), with FOLDER under the prefix. Programs in
# bin and libexec are installed.
function(ksweep_program name folder)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name})
  ksweep_sources(${name} ${arg_SOURCES})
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
