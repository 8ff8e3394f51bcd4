# Run by CPack on the staged files, to fill in the package's Depends and Suggests.
#
# CPack's own scan would make every user install the libraries of every GPU back end. Those back
# ends are programs of their own, and ksweep works without them.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "A Debian package needs dpkg-shlibdeps; install dpkg-dev")
endif()

set(staged "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")
set(scratch "${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps")
file(WRITE "${scratch}/debian/control" "")

# Sets `packages` to those that hold the libraries of these programs, or `error` to why it cannot.
function(find_packages_of)
  execute_process(COMMAND ${shlibdeps} -O ${ARGN} WORKING_DIRECTORY "${scratch}"
    RESULT_VARIABLE status OUTPUT_VARIABLE found ERROR_VARIABLE error)
  set(packages "")
  if(status EQUAL 0 AND found MATCHES "shlibs:Depends=([^\n]+)")
    string(REPLACE ", " ";" packages "${CMAKE_MATCH_1}")
  endif()
  set(packages "${packages}" PARENT_SCOPE)
  set(error "${error}" PARENT_SCOPE)
endfunction()

file(GLOB programs "${staged}/bin/*" "${staged}/libexec/ksweep/ksweep-*")
list(FILTER programs EXCLUDE REGEX "/ksweep-(hip|cuda)-[^/]*$")
find_packages_of(${programs})
if(NOT packages)
  message(FATAL_ERROR "A Debian package must be built against Debian's libraries:\n${error}")
endif()
# The host back end compiles kernels at run time.
set(depends ${packages} "g++ | c++-compiler")
if(depends MATCHES "libopenmpi")
  list(APPEND depends openmpi-bin)
endif()

# Only a packaged HIP can be named. CUDA's packages have other names in each repository.
set(suggests slurm-client coinor-cbc gnuplot-nox)
file(GLOB programs "${staged}/libexec/ksweep/ksweep-hip-*")
if(programs)
  find_packages_of(${programs})
  list(FILTER packages INCLUDE REGEX "hip")
  if(packages)
    # hipcc brings the device libraries, which hiprtc needs.
    list(APPEND suggests ${packages} hipcc)
  endif()
endif()

list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
list(JOIN suggests ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
