# Finds MPI. -DMPI_C_COMPILER=mpicc chooses a site's own.
option(RTLENS_MPI "Build the MPI transport if MPI is found" ON)
if(RTLENS_MPI)
  block(PROPAGATE MPI_C_FOUND)
    if(MPI_C_COMPILER)
      # CMAKE_PREFIX_PATH precedes the wrapper's directories, and would select the environment's MPICH.
      set(CMAKE_FIND_USE_CMAKE_PATH OFF)
      # The environment's linker has its own sysroot, which lacks the site library's dependencies.
      string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--allow-shlib-undefined")
    endif()
    find_package(MPI 3 COMPONENTS C)
  endblock()
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "No training on several ranks (MPI was not found, or RTLENS_MPI is off)")
endif()
