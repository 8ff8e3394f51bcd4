find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(unit)
add_subdirectory(support)
add_subdirectory(contract)
add_subdirectory(system)
add_subdirectory(cluster)
