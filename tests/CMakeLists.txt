# The tests that ctest runs. This tree mirrors the sources.

# rtlens_script_test(NAME SCRIPT ARGUMENT...): a script that needs third-party programs. Without
# them it is skipped, or fails if CI=true.
function(rtlens_script_test name script)
  if(NOT RTLENS_SANITIZE)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/${script} ${ARGN} $<TARGET_FILE:rtlens>)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
  endif()
endfunction()

set(RTLENS_PYTHON python3 CACHE STRING "A Python that has tests/{mcp,readers}/requirements.txt")
rtlens_script_test(test_readers_h5py readers/run.sh ${RTLENS_PYTHON} h5py)
rtlens_script_test(test_readers_tensorboard readers/run.sh ${RTLENS_PYTHON} tensorboard)
rtlens_script_test(test_mcp_client mcp/run.sh ${RTLENS_PYTHON})
rtlens_script_test(test_slurm_cluster slurm/run.sh)

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka>=2)
if(NOT CMOCKA_FOUND)
  return()
endif()

rtlens_library(test_support support)
set_target_properties(test_support PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_libraries(test_support PUBLIC bench_native inference reporting sweep trojan_trainer
                                          PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")

add_custom_target(tests DEPENDS rtlens)
function(rtlens_test name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
  # Inside a Slurm job, a test that signals a run would otherwise requeue that job.
  set_property(TEST ${name} PROPERTY ENVIRONMENT_MODIFICATION SLURM_JOB_ID=unset:
                                     SLURM_ARRAY_JOB_ID=unset:)
  # A sanitizer's exit status could be taken for rejected input. Tests do not free everything.
  set_property(TEST ${name} PROPERTY ENVIRONMENT
               ASAN_OPTIONS=abort_on_error=1:detect_leaks=0:allocator_may_return_null=1
               UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
               TSAN_OPTIONS=abort_on_error=1:halt_on_error=1)
endfunction()

# Every fuzz/fuzz_NAME.c is the target test_fuzz_NAME.
set(driver quick)
if(RTLENS_SANITIZE STREQUAL "fuzz")
  set(driver libfuzzer)
endif()
add_library(fuzz_driver OBJECT EXCLUDE_FROM_ALL fuzz/harness.c fuzz/${driver}.c)
target_link_libraries(fuzz_driver PUBLIC test_support)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  if(NOT RTLENS_SANITIZE STREQUAL "thread")
    rtlens_test(test_${name} ${source})
    target_link_libraries(test_${name} PRIVATE fuzz_driver)
  endif()
  if(driver STREQUAL "libfuzzer")
    set_target_properties(test_${name} PROPERTIES LINKER_LANGUAGE C LINK_OPTIONS -fsanitize=fuzzer)
  endif()
endforeach()

# Every A/B/test_NAME.c is a cmocka program, the target test_A_B_NAME. Sanitizers cannot follow
# the simulator's stack switches, and MPI is not built for them.
set(excluded "^$")
if(RTLENS_SANITIZE)
  set(excluded "simulat|_distributed_")
endif()
set(included ".")
if(RTLENS_SANITIZE STREQUAL "thread")
  set(included "base_parallel|kernels_cpu_tasks|rtl_frontend|mining_(inputs|structured)")
  string(APPEND included "|netflow_learning|trainer_prefetch")
endif()
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(source ${test_sources})
  string(REGEX REPLACE "(.+)/test_([^/]+)\\.c$" "test_\\1_\\2" name ${source})
  string(REPLACE / _ name ${name})
  if(name MATCHES "${included}" AND NOT name MATCHES "${excluded}")
    rtlens_test(${name} ${source})
    list(APPEND test_names ${name})
    if(name MATCHES "^test_api_")
      target_link_libraries(${name} PRIVATE rtlens_shared)
    endif()
  endif()
endforeach()
if(RTLENS_SANITIZE)
  return()
endif()

add_library(malloc_fault MODULE EXCLUDE_FROM_ALL faults/malloc_fault.c)
set_target_properties(malloc_fault PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(test_faults_faults malloc_fault)

# Compiling it is the test: our declarations of cuDNN and NCCL against NVIDIA's headers.
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND NCCL_INCLUDE_DIR)
  set(constants "")
  foreach(header ../kernels/cuda/cudnn_api.h ../runtime/distributed/nccl_api.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "[A-Za-z0-9_]+ = [0-9]" enumerators "${text}")
    list(TRANSFORM enumerators REPLACE "(.+) = ." "CHECK_CONSTANT(\\1)\n")
    string(APPEND constants ${enumerators})
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/nvidia_constants.h CONTENT "${constants}")
  add_library(nvidia_prototypes OBJECT EXCLUDE_FROM_ALL runtime/nvidia_prototypes.cu)
  target_include_directories(nvidia_prototypes SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
  add_dependencies(tests nvidia_prototypes)
else()
  message(STATUS "The cuDNN and NCCL prototypes are not checked (their headers were not found)")
endif()

add_subdirectory(simulator EXCLUDE_FROM_ALL)

# Without MPI, the tests of several ranks report that they were skipped.
set(mpiexec "")
if(TARGET rtlens_mpi AND MPIEXEC_EXECUTABLE)
  set(mpiexec ${MPIEXEC_EXECUTABLE})
  add_subdirectory(runtime/distributed EXCLUDE_FROM_ALL)
endif()
foreach(name ${test_names})
  if(name MATCHES "_simulat")
    add_dependencies(${name} simulated)
  elseif(name MATCHES "_distributed_")
    target_compile_definitions(${name} PRIVATE MPIEXEC="${mpiexec}")
    if(mpiexec)
      add_dependencies(${name} ranks_programs)
    else()
      set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
  endif()
endforeach()
