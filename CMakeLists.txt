cmake_minimum_required(VERSION 4.4)
project(rtlens VERSION 0.1.0 LANGUAGES C CXX)

option(RTLENS_WERROR "Treat compiler warnings as errors" OFF)

if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "${CMAKE_C_COMPILER} is GCC ${CMAKE_C_COMPILER_VERSION}; expected 16 or later")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${RTLENS_WERROR})
# The library looks for its plugins in its own directory.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE RTLENS_VERSION="${PROJECT_VERSION}")
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wvla>")
# All code is linked into librtlens.so, whose internal functions cannot be interposed.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fPIC;-fno-semantic-interposition>")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
include(cmake/sanitize.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# rtlens_library(NAME DIRECTORY...): a static library of the sources directly in those directories.
function(rtlens_library name)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE c_patterns)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE cpp_patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${c_patterns} ${cpp_patterns})
  add_library(${name} STATIC ${sources})
endfunction()

include(cmake/cuda.cmake)
include(cmake/mpi.cmake)

# Each directory imports only from those before it; scripts/check_imports.py has the exact rules.
foreach(directory base net kernels runtime rtl datasets features trojan models trainer inference
                  reporting sweep bench api cli)
  add_subdirectory(${directory})
endforeach()

enable_testing()
add_subdirectory(tests)
include(cmake/install.cmake)
