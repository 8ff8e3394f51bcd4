# What is installed besides the programs, which ksweep_program installs, and the Debian package.
#
# ksweep finds its back ends and families from its own path, so the folders under the prefix are
# fixed, and an installation can be moved as a whole.

# Libraries from modules are then found without the modules.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
# The toolkit's stub must never be loaded in the driver's place, and this keeps it off every RPATH.
if(CUDA_DRIVER_LIBRARY)
  cmake_path(GET CUDA_DRIVER_LIBRARY PARENT_PATH folder)
  list(APPEND CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES ${folder})
endif()

# Whatever the umask, since an installation is usually shared.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

install(DIRECTORY configs/ examples slurm DESTINATION share/ksweep
  DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS}
  PATTERN "*.h5" EXCLUDE PATTERN "*.h5.*" EXCLUDE PATTERN "ksweep-*.log" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/ksweep
  DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
install(FILES README.md DESTINATION share/doc/ksweep OPTIONAL)
install(FILES LICENSE DESTINATION share/doc/ksweep RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/DebianDependencies.cmake)
set(CPACK_PACKAGE_CONTACT "The ksweep authors" CACHE STRING "The maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Build, check and time kernels on every GPU of an MPI job")
set(CPACK_PACKAGE_DESCRIPTION
  "ksweep sweeps GPU kernels over problem shapes and tuning configs, and keeps
every result and failure in one HDF5 file.

The host back end runs kernels on the CPU. The hip and cuda back ends, where
they are included, need the release of ROCm or CUDA that they were built with.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
include(CPack)
