# Finds the CUDA toolkit. The simulator in tests/ compiles `cuda_sources` even without one.
option(RTLENS_CUDA "Build the CUDA back end if nvcc is found" ON)
file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/cuda/*.cu runtime/cuda/*.cu runtime/distributed/*.cu)

find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH
             PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT RTLENS_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No CUDA back end (nvcc was not found, or RTLENS_CUDA is off)")
  return()
endif()

if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CUDA_HOST_COMPILER} -std=c++20
                        -arch=sm_90 -x cu -E -include cublas_v2.h /dev/null
                RESULT_VARIABLE nvcc_status ERROR_VARIABLE nvcc_errors OUTPUT_QUIET)
if(nvcc_status)
  message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} fails with the host compiler ${CMAKE_CUDA_HOST_COMPILER}. "
                      "Set CMAKE_CUDA_HOST_COMPILER to one that it supports (see docs/gpu.md), or "
                      "build without the CUDA back end with -DRTLENS_CUDA=OFF.\n${nvcc_errors}")
endif()

# Machine code for Ampere and Hopper, and PTX that the driver compiles for anything newer.
set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "GPUs to compile for")
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)
# The compiler's own libraries must win over those of another toolkit in the system directories.
set(toolkit_directories ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
list(FILTER toolkit_directories EXCLUDE REGEX "/stubs$")
list(APPEND CMAKE_LIBRARY_PATH ${toolkit_directories})
find_package(CUDAToolkit REQUIRED)
