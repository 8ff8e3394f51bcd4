# With the build's folder `python` on PYTHONPATH, the package runs the program of that build. A wheel
# has a whole installation inside the package's folder instead; see pyproject.toml.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ksweep)
file(GLOB files CONFIGURE_DEPENDS ksweep/*)
list(FILTER files EXCLUDE REGEX __pycache__)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files ITEMS ${PROJECT_BINARY_DIR}/bin)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
