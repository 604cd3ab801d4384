# What the tests of several ranks start: `collectives_driver` beside rtlens, and in the directory ranks/ copies
# of both beside a simulated CUDA back end that has NCCL.
set(directory ${PROJECT_BINARY_DIR}/ranks)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_executable(collectives_driver collectives_driver.c)
set_target_properties(collectives_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(collectives_driver PRIVATE trainer)

# The stand-in must share the simulator's streams, so it is in the same library, whose soname makes
# dlopen take it for NCCL.
add_library(simulated_nccl MODULE nccl.cpp $<TARGET_OBJECTS:simulated_cuda>)
set_target_properties(simulated_nccl PROPERTIES OUTPUT_NAME rtlens_cuda
                                                LIBRARY_OUTPUT_DIRECTORY ${directory})
target_compile_definitions(simulated_nccl PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
target_link_options(simulated_nccl PRIVATE LINKER:-soname,libnccl.so.2)
target_link_libraries(simulated_nccl PRIVATE simulator MPI::MPI_C)

add_custom_target(ranks_programs DEPENDS rtlens collectives_driver rtlens_mpi simulated_nccl
                  COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:rtlens>
                          $<TARGET_FILE:rtlens_shared>
                          $<TARGET_FILE:collectives_driver> $<TARGET_FILE:rtlens_mpi> ${directory})
