# librtlens holds the commands too, so that the program has no second copy of the code and weights.
file(GLOB sources CONFIGURE_DEPENDS *.c mcp/*.c)
list(FILTER sources EXCLUDE REGEX "/(main|program_trainer)\\.c$")
set(exports ${PROJECT_SOURCE_DIR}/api/exports.map)
add_library(rtlens_shared SHARED ${sources})
set_target_properties(rtlens_shared PROPERTIES OUTPUT_NAME rtlens EXPORT_NAME rtlens SOVERSION 0
                                               DEFINE_SYMBOL "" LINK_DEPENDS ${exports})
target_link_libraries(rtlens_shared PRIVATE api bench_native inference reporting sweep trojan_trainer)
# It cannot be unloaded, because it starts threads and hooks slang's allocations.
target_link_options(rtlens_shared PRIVATE LINKER:--version-script=${exports},-z,nodelete)
if(NOT RTLENS_SANITIZE) # clang links a sanitizer's runtime into executables only
  target_link_options(rtlens_shared PRIVATE LINKER:--no-undefined)
endif()
# A linker with a sysroot, such as conda's, cannot find the library's own dependencies.
target_link_options(rtlens_shared INTERFACE LINKER:--allow-shlib-undefined)
if(TARGET rtlens_mpi)
  add_dependencies(rtlens_shared rtlens_mpi)
endif()

add_executable(rtlens main.c)
target_link_libraries(rtlens PRIVATE rtlens_shared)
if(RTLENS_SANITIZE STREQUAL "thread") # TSan finds base's suppressions only in the executable
  target_link_libraries(rtlens PRIVATE base)
endif()

# The program of the GPU bundle: training and the checks, without the RTL front end or Git.
add_executable(rtlens_trainer EXCLUDE_FROM_ALL program_trainer.c main.c program.c command.c
                                               train.c selfcheck.c bench.c ranks.c)
target_link_libraries(rtlens_trainer PRIVATE bench_native)
target_link_options(rtlens_trainer PRIVATE "LINKER:-rpath,$ORIGIN/../lib/rtlens")
