find_package(GTest REQUIRED)
include(GoogleTest)

# Compiling the executor's own kernels is most of the time of a small sweep. So ctest compiles them
# once, and each test's binary cache starts as a copy of the result.
set(seed ${CMAKE_CURRENT_BINARY_DIR}/seed)
add_test(NAME SeedBinaryCache COMMAND sh -ec "rm -rf '${seed}'; mkdir '${seed}'
  for arch in wave32 wave64; do
    '$<TARGET_FILE:ksweep>' run '${PROJECT_SOURCE_DIR}/examples/row_sum' --backend host --arch $arch \
      --trials 1 --binary-cache '${seed}/cache' -o '${seed}'/$arch.h5
  done")
set_tests_properties(SeedBinaryCache PROPERTIES FIXTURES_SETUP seed)
set(seeded FIXTURES_REQUIRED seed ENVIRONMENT KSWEEP_TEST_SEED_CACHE=${seed}/cache)

add_subdirectory(unit)
add_subdirectory(support)
add_subdirectory(contract)
add_subdirectory(system)
add_subdirectory(cluster)
add_subdirectory(python)
