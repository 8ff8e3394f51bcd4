# Debian's Python sees the packages that scripts/test installs. Without Triton, its tests skip.
set(KSWEEP_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, NumPy and pandas")
file(GLOB files CONFIGURE_DEPENDS test_*.py device/test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name} COMMAND ${KSWEEP_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(Python.${name} PROPERTIES LABELS python ${seeded}
    ENVIRONMENT_MODIFICATION PYTHONPATH=set:${PROJECT_BINARY_DIR}/python
    # pytest gives this status if a whole file is skipped.
    SKIP_RETURN_CODE 5)
endforeach()
